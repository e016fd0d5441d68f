#pragma once
#include <cmath>
#include <concepts>
#include <utility>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>

// Newton's method, for every concave fit.
namespace sojourn::detail {

/// A concave function at one point, such as a penalised log-likelihood.
struct Quadratic {
  double value = 0.0;
  Vector<> gradient{};
  Matrix<>
      information{};  ///< Minus the Hessian, or a positive stand-in. Only its lower half is read.

  [[nodiscard]] static Quadratic zero(Index size) {
    return {0.0, Vector<>::Zero(size), Matrix<>::Zero(size, size)};
  }
};

template <class F>
concept ConcaveFunction = requires(F& f, const Vector<>& x) {
  { f(x) } -> std::same_as<Quadratic>;
};

struct NewtonOptions {
  /// Converged when a step promises no more gain than this. In a log-likelihood, the point is then
  /// within sqrt(2 tolerance) standard errors of the maximum.
  double tolerance = 1e-12;
  int max_steps = 100;
};

struct NewtonMaximum {
  Vector<> x{};
  Quadratic at{};          ///< The function at x.
  Vector<> next_step{};    ///< information^-1 gradient, which has not been taken.
  int steps = 0;           ///< How many were.
  bool converged = false;  ///< All is finite, and gradient' next_step / 2 is within the tolerance.
};

/// information^-1 gradient. The diagonal is raised by its own rounding, so that columns which
/// repeat each other share a step, and do not divide noise by noise.
[[nodiscard]] inline Vector<> newton_step(const Quadratic& at) {
  constexpr double rounding = 1e-14;
  constexpr double least = 1e-150;  // a slope with no curvature must not pass for a maximum
  Matrix<> information = at.information;
  information.diagonal() = (information.diagonal() * (1 + rounding)).array() + least;
  return Eigen::LDLT<Eigen::Ref<Matrix<>>>(information).solve(at.gradient);
}

/// Moves `point` along its next step, halved until the function does not fall. False if it always
/// does.
template <ConcaveFunction Function>
[[nodiscard]] bool take_newton_step(Function& f, NewtonMaximum& point, double tolerance) {
  constexpr int most_halvings = 60;
  constexpr double rounding = 1e-12;  // of a sum of many terms, as a share of it
  const double floor = point.at.value - tolerance - rounding * std::abs(point.at.value);
  double share = 1.0;
  for (int halving = 0; halving < most_halvings; ++halving) {
    Vector<> x = point.x + share * point.next_step;
    Quadratic at = f(x);
    const bool is_finite = std::isfinite(at.value) && at.gradient.allFinite();
    if (is_finite && at.value >= floor) {
      point.x = std::move(x);
      point.at = std::move(at);
      return true;
    }
    share /= is_finite ? 2 : 16;
  }
  return false;
}

/// The maximum of `f`, from a `start` at which it is already known.
template <ConcaveFunction Function>
[[nodiscard]] NewtonMaximum newton_maximum(Function&& f, Vector<> start, Quadratic at_start,
                                           const NewtonOptions& options) {
  NewtonMaximum point{.x = std::move(start), .at = std::move(at_start)};
  for (;; ++point.steps) {
    point.next_step = newton_step(point.at);
    const double gain = point.at.gradient.dot(point.next_step) / 2;  // half the squared decrement
    if (!std::isfinite(point.at.value) || !std::isfinite(gain)) return point;
    point.converged = std::abs(gain) <= options.tolerance;
    if (point.converged || gain < 0 || point.steps >= options.max_steps) return point;
    if (!take_newton_step(f, point, options.tolerance)) return point;
  }
}

template <ConcaveFunction Function>
[[nodiscard]] NewtonMaximum newton_maximum(Function&& f, const Vector<>& start,
                                           const NewtonOptions& options = {}) {
  return newton_maximum(f, start, f(start), options);
}

}  // namespace sojourn::detail
