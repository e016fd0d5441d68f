#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/nnls.hpp>
#include <sojourn/core/optimise.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/fitting/condense_times.hpp>
#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/detail/fitting/mixture_terms.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn::detail {

struct LeastSquaresTuning {
  static constexpr Index grid = 7;  ///< Means tried for each component, evenly in the logarithm,
  static constexpr double greatest_mean = 20;  ///< up to this many times the follow-up.
  static constexpr Index ordered = 4;          ///< The components whose order tells starts apart.
  static constexpr Index start_points = 15;    ///< Of the curve, for ranking the starts,
  static constexpr Index search_points = 64;   ///< and for descending from them.
  static constexpr double close = 2e-3;        ///< Minima within this of the best are finished,
  static constexpr double same = 1e-5;         ///< but not twice. Both are in log(distance) / 100.
};

/// The squared distance from an Erlang mixture's survival to points of a step curve. Its variables
/// are the square roots of the weights, before they are divided by their sum, and the log means.
class CurveDistance {
 public:
  /// Uses at most `most` points, each the mean of a run of neighbours.
  CurveDistance(const Array<>& times, const Array<>& survival, const std::vector<int>& shapes,
                Index most) {
    for (const int shape : shapes) laws_.emplace_back(shape);
    const Index count = times.size();
    const Index run = (count + most - 1) / most;
    const Index points = (count + run - 1) / run;
    time_.x = survival_ = weight_ = Array<>(points);
    for (Index i = 0; i < points; ++i) {
      const Index length = std::min(run, count - i * run);
      time_.x(i) = times.segment(i * run, length).mean();
      survival_(i) = survival.segment(i * run, length).mean();
      weight_(i) = static_cast<double>(length);
    }
    time_.log = bounded_log(time_.x);
  }

  /// The right-hand side of the linear problem in the weights, whose last equation is that they
  /// sum to 1.
  [[nodiscard]] Vector<> target() const { return cdf_and_one(survival_); }

  /// A column of that problem.
  [[nodiscard]] Vector<> column(Index component, double log_mean) const {
    return cdf_and_one(exp_or_zero(log_survival(component, log_mean).value));
  }

  /// With weights a_c = x_c^2 / |x|^2 and S the sum of a_c S_c, dS / dx_c is
  /// 2 x_c (S_c - S) / |x|^2, and dS / d log mean_c is a_c S_c'.
  double operator()(const Vector<>& x, Vector<>& gradient) const {
    const Index m = std::ssize(laws_);
    Matrix<> survivals(weight_.size(), m);
    Matrix<> slopes(weight_.size(), m);
    for (Index c = 0; c < m; ++c) {
      const LogTerms log = log_survival(c, x(m + c));
      survivals.col(c) = exp_or_zero(log.value);
      slopes.col(c) = survivals.col(c).array() * log.slope;
    }
    const double total = x.head(m).squaredNorm();
    const Vector<> weights = x.head(m).cwiseAbs2() / total;
    const Vector<> model = survivals * weights;
    const Array<> residual = model.array() - survival_;
    const Vector<> by_model = 2 * weight_ * residual;
    const Array<> by_weight = survivals.transpose() * by_model;
    gradient.resize(2 * m);
    gradient.head(m) = 2 / total * x.head(m).array() * (by_weight - model.dot(by_model));
    gradient.tail(m) = weights.cwiseProduct(slopes.transpose() * by_model);
    return (weight_ * residual.square()).sum();
  }

 private:
  [[nodiscard]] static Vector<> cdf_and_one(const Array<>& survival) {
    return (Vector<>(survival.size() + 1) << (1 - survival).matrix(), 1.0).finished();
  }

  [[nodiscard]] LogTerms log_survival(Index c, double log_mean) const {
    return laws_[to_size(c)].survival(time_.over(std::exp(log_mean)));
  }

  std::vector<UnitErlang> laws_;
  ScaledTimes time_;
  Array<> survival_;
  Array<> weight_;
};

/// Tries means on a grid, with the weights by non-negative least squares. Returns the best start
/// for each order that the means can take, since the local minima differ mostly in that.
[[nodiscard]] inline std::vector<Minimum> nnls_starts(const CurveDistance& distance, Index count,
                                                      double least_mean) {
  constexpr Index grid = LeastSquaresTuning::grid;
  constexpr Index ordered = LeastSquaresTuning::ordered;
  const auto log_mean = [&](Index step) {
    return std::lerp(std::log(least_mean), std::log(LeastSquaresTuning::greatest_mean),
                     static_cast<double>(step) / (grid - 1));
  };
  const Vector<> target = distance.target();
  Matrix<> columns(target.size(), count * grid);
  for (Index i = 0; i < count * grid; ++i)
    columns.col(i) = distance.column(i / grid, log_mean(i % grid));

  std::vector<Minimum> best(1U << ordered);
  Matrix<> basis(target.size(), count);
  Vector<> x(2 * count);
  Random random(1);
  const Index tries = std::lround(std::pow(grid, std::min<Index>(count, 3)));
  for (Index attempt = 0; attempt < tries; ++attempt) {
    for (Index c = 0, digits = attempt; c < count; ++c, digits /= grid) {
      const Index step = count <= 3 ? digits % grid : random.below(grid);
      basis.col(c) = columns.col(c * grid + step);
      x(count + c) = log_mean(step);
    }
    Vector<> weights = nnls(basis, target).x;
    weights /= weights.sum();
    x.head(count) = (weights.array() + 1e-3).sqrt();
    std::size_t order = 0;
    for (Index c = 0; c < std::min(count, ordered); ++c)
      order = 2 * order + (x(count + c) < x(count + (c + 1) % count) ? 1 : 0);
    if (const double miss = (basis * weights - target).norm(); miss < best[order].value)
      best[order] = {x, miss};
  }
  return best;
}

/// Rubio and others' fit: the mixture nearest to Kaplan-Meier at its event times. Times are over
/// `unit`, and the score is minus the sum of squares.
[[nodiscard]] inline MixtureFit least_squares_mixture(const KaplanMeier& curve,
                                                      const std::vector<int>& given, double unit) {
  using Tuning = LeastSquaresTuning;
  const std::vector<int> shapes = given.empty() ? usual_shapes() : given;
  Array<> times(std::ranges::count_if(curve.events, [](double events) { return events > 0; }));
  require<NoEstimate>(times.size() > 0, "no event followed any time at risk");
  Array<> survival(times.size());
  for (Index i = 0, point = 0; point < times.size(); ++i) {
    if (curve.events[to_size(i)] == 0) continue;
    times(point) = to_30_bits(curve.times[to_size(i)] / unit);
    survival(point++) = curve.estimates[to_size(i)].survival;
  }
  const Index count = std::ssize(shapes);
  MinimiseOptions options;
  options.upper = Vector<>::Constant(2 * count, infinity);
  options.upper.tail(count).setConstant(30);
  options.lower = -options.upper;
  // The logarithm makes the tolerance relative, and the steps of a size with the variables.
  const auto descend = [&](const CurveDistance& distance, const Vector<>& start, double tolerance,
                           int restarts) {
    options.restarts = restarts;
    options.value_tolerance = tolerance;
    const auto log_distance = [&](const Vector<>& x, Vector<>& gradient) {
      const double sum = distance(x, gradient) + 1e-16;
      gradient /= 100 * sum;
      return std::log(sum) / 100;
    };
    return minimise(log_distance, start, options);
  };

  const double early = std::max(times[times.size() / 20], 1e-6);
  const CurveDistance thinned(times, survival, shapes, Tuning::search_points);
  std::vector<Minimum> minima =
      nnls_starts(CurveDistance(times, survival, shapes, Tuning::start_points), count, early);
  double least = infinity;
  for (Minimum& minimum : minima) {
    if (minimum.x.size() > 0) minimum = descend(thinned, minimum.x, 1e-7, 0);
    least = std::min(least, minimum.value);
  }

  // Thinning may rank close minima wrongly, so each distinct one is finished on all the points.
  const CurveDistance exact(times, survival, shapes, times.size());
  Minimum best;
  for (std::size_t i = 0; i < minima.size(); ++i) {
    bool is_new = minima[i].value <= least + Tuning::close;
    for (std::size_t j = 0; j < i; ++j)
      is_new = is_new && std::abs(minima[j].value - minima[i].value) >= Tuning::same;
    if (!is_new) continue;
    if (Minimum rival = descend(exact, minima[i].x, 1e-13, MinimiseOptions{}.restarts);
        rival.value < best.value)
      best = std::move(rival);
  }

  Vector<> unused;
  MixtureFit fit{.score = -exact(best.x, unused), .converged = best.converged};
  for (Index c = 0; c < count; ++c)
    fit.mixture.components.push_back({.weight = best.x(c) * best.x(c),
                                      .shape = static_cast<double>(shapes[to_size(c)]),
                                      .scale = std::exp(best.x(count + c))});
  normalise(fit.mixture);
  return fit;
}

}  // namespace sojourn::detail
