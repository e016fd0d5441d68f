#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>

#include <Eigen/QR>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::dbn::detail {

/// Minimise |figures(x) - values|^2 within bounds. A step of 1 in any coordinate is a large one.
struct BoundedSquares {
  std::function<Vector<>(const Vector<>&)> figures;  ///< NaN where x is not allowed.
  Vector<> values, lower, upper;
  Array<bool> is_log;  ///< Other coordinates may matter on a scale far below 1.
};

struct GaussNewtonRules {
  double difference = 1e-6;      ///< For the Jacobian, as a share of a coordinate's size,
  double least_size = 1e-5;      ///< which is at least this, so that rounding leaves five digits.
  double shortest_step = 1e-10;  ///< In the same unit. Shorter ones only stir rounding.
  double least_gain = 1e-13;     ///< Likewise, as a share of the squares.
  double widest_radius = 2;      ///< A factor of 7 in a positive parameter.
  double flat_gradient = 1e-3;   ///< Scaled; differences do not show a much smaller one.
  double met = 1e-4;             ///< Published figures have fewer digits, so no restart can gain.
};

/// Gauss-Newton steps in a trust region, with the Jacobian by differences. No step depends on the
/// scale of the misses, which may be 1e5 at the start and 1e-7 at the end.
class GaussNewton {
 public:
  struct Point {
    Vector<> x{}, figures{}, misses{};
    bool converged = false;
  };

  GaussNewton(BoundedSquares problem, double tolerance, int max_iterations)
      : problem_(std::move(problem)), tolerance_(tolerance), max_iterations_(max_iterations) {}

  /// From `start`; and then from random points, as it may lie where the figures have levelled off.
  [[nodiscard]] Point best_of(const Vector<>& start, int restarts, std::uint64_t seed,
                              const Progress& progress) const {
    Point best;
    Random random(seed);
    for (int run = 0; run <= restarts; ++run) {
      Vector<> x = start;
      for (Index i = 0; run > 0 && i < x.size(); ++i)
        x[i] = std::lerp(problem_.lower[i], problem_.upper[i], random.uniform());
      Point found = descend(at(x), [&](double share) {
        return !progress || progress((run + share) / (restarts + 1.0));
      });
      // Of two that are as near, the one that came from the given start is kept.
      if (run == 0 || found.misses.norm() < (1 - 1e-6) * best.misses.norm())
        best = std::move(found);
      if (is_within(best, std::max(tolerance_, rules.met))) break;
    }
    best.converged = is_within(best, tolerance_) || is_stationary(best);
    return best;
  }

 private:
  static constexpr GaussNewtonRules rules{};

  [[nodiscard]] static bool is_within(const Point& point, double tolerance) {
    return (point.misses.array().abs() <= tolerance).all();
  }

  [[nodiscard]] Point at(const Vector<>& x) const {
    Point point{.x = x.cwiseMax(problem_.lower).cwiseMin(problem_.upper)};
    point.figures = problem_.figures(point.x);
    point.misses = point.figures - problem_.values;
    return point;
  }

  [[nodiscard]] Array<> sizes(const Vector<>& x) const {
    return problem_.is_log.select(1.0, x.array().abs().max(rules.least_size));
  }

  /// By forward differences, or else backward ones. A column is 0 if a bound holds its coordinate.
  [[nodiscard]] Matrix<> jacobian(const Point& point) const {
    const Array<> steps = rules.difference * sizes(point.x);
    Matrix<> slopes = Matrix<>::Zero(point.misses.size(), point.x.size());
    for (Index i = 0; i < point.x.size(); ++i) {
      for (const double step : {steps[i], -steps[i]}) {
        Vector<> x = point.x;
        x[i] += step;
        if (x[i] < problem_.lower[i] || x[i] > problem_.upper[i]) continue;
        const Vector<> change = problem_.figures(x) - point.figures;
        if (!change.allFinite()) continue;
        slopes.col(i) = change / step;
        break;
      }
      const double gradient = slopes.col(i).dot(point.misses);
      if (point.x[i] == (gradient > 0 ? problem_.lower : problem_.upper)[i])
        slopes.col(i).setZero();
    }
    return slopes;
  }

  /// Levenberg's step d minimises |misses + J d|^2 + |damping d|^2. This is that for about the
  /// least damping that keeps it within the radius.
  [[nodiscard]] static Vector<> step_within(double radius, const Matrix<>& jacobian,
                                            const Vector<>& misses) {
    const Index size = jacobian.cols();
    const double norm = jacobian.stableNorm();
    Vector<> step = Vector<>::Zero(size);
    if (norm == 0) return step;
    Matrix<> left(misses.size() + size, size);
    Vector<> right(left.rows());
    right << -misses / norm, step;
    for (double damping = 1e-12; damping < 1e12; damping *= 2) {
      left << jacobian / norm, damping * Matrix<>::Identity(size, size);
      const Vector<> damped = left.householderQr().solve(right);
      const double length = damped.lpNorm<Eigen::Infinity>();
      if (length <= radius) return step.isZero(0) ? damped : step;
      step = damped * (radius / length);
    }
    return step;
  }

  [[nodiscard]] Point descend(Point point, const Progress& progress) const {
    if (!point.misses.allFinite()) return point;
    double radius = 1;
    for (int iteration = 0; iteration < max_iterations_ && !is_within(point, tolerance_);
         ++iteration) {
      report_progress(progress, static_cast<double>(iteration) / max_iterations_);
      const Matrix<> slopes = jacobian(point);
      const double squares = point.misses.squaredNorm();
      for (bool improved = false; !improved;) {
        const Vector<> step = step_within(radius, slopes, point.misses);
        if (!(step.array().abs() > rules.shortest_step * sizes(point.x)).any()) return point;
        Point trial = at(point.x + step);
        improved = trial.misses.squaredNorm() < (1 - rules.least_gain) * squares;
        const double length = step.lpNorm<Eigen::Infinity>();
        radius = improved ? std::clamp(2 * length, radius, rules.widest_radius) : length / 4;
        if (improved) point = std::move(trial);
      }
    }
    return point;
  }

  /// Whether each entry of the gradient J' misses is small: beside the lengths of its two factors,
  /// or else beside the squares, over a change of the coordinate by its own size.
  [[nodiscard]] bool is_stationary(const Point& point) const {
    const Matrix<> slopes = jacobian(point);
    const double miss = point.misses.norm();
    const Array<> gradient = slopes.transpose() * point.misses;
    const Array<> scale =
        (slopes.colwise().norm().transpose().array() * miss).max(miss * miss / sizes(point.x));
    return (gradient.abs() <= rules.flat_gradient * scale).all();
  }

  BoundedSquares problem_;
  double tolerance_;
  int max_iterations_;
};

}  // namespace sojourn::dbn::detail
