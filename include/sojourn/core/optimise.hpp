#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <nlopt.h>

#include <sojourn/core/detail/search/minimum_check.hpp>
#include <sojourn/core/detail/search/nlopt_run.hpp>
#include <sojourn/core/detail/search/problem.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

enum class Algorithm {
  slsqp,   ///< Dense quasi-Newton: the fewest evaluations, for up to a few dozen variables.
  lbfgs,   ///< Limited-memory quasi-Newton, for more.
  bobyqa,  ///< Needs no gradient.
};

struct MinimiseOptions {
  Algorithm algorithm = Algorithm::slsqp;
  Vector<> lower{};  ///< Bounds; empty for none.
  Vector<> upper{};
  double value_tolerance = 1e-10;  ///< Stop when a step gains less than this.
  double step_tolerance = 0.0;     ///< Or when it moves no variable by more than this.
  int max_evaluations = 2000;      ///< For all searches together. The last check may add some.
  int restarts = 8;                ///< The most searches after the first.
};

struct Minimum {
  Vector<> x{};
  double value = infinity;
  int evaluations = 0;
  /// Checked at x: the value is finite, and no variable can lower it within its bounds by more than
  /// 100 value tolerances, or than rounding. For an objective below 1, the tolerance is relative.
  bool converged = false;
};

/// Returns the value at x, and writes the gradient unless that is empty. Where the objective
/// is undefined, it returns NaN or infinity.
using Objective = std::function<double(const Vector<>& x, Vector<>& gradient)>;

namespace detail {

[[nodiscard]] inline nlopt_algorithm nlopt_name(Algorithm algorithm) {
  if (algorithm == Algorithm::slsqp) return NLOPT_LD_SLSQP;
  return algorithm == Algorithm::lbfgs ? NLOPT_LD_LBFGS : NLOPT_LN_BOBYQA;
}

}  // namespace detail

/// A local minimum by NLopt, from `start` moved inside the bounds. It is the best point seen. An
/// answer that fails the check of `Minimum::converged` is searched from again, in better units.
[[nodiscard]] inline Minimum minimise(const Objective& objective, const Vector<>& start,
                                      const MinimiseOptions& options = {}) {
  const Index size = start.size();
  const auto or_else = [size](const Vector<>& bounds, double none) -> Vector<> {
    return bounds.size() > 0 ? bounds : Vector<>::Constant(size, none);
  };
  const Vector<> lower = or_else(options.lower, -infinity),
                 upper = or_else(options.upper, infinity);
  require(size > 0 && lower.size() == size && upper.size() == size,
          "minimise: the start must not be empty, and the bounds must have its size");
  for (Index i = 0; i < size; ++i)
    require(std::isfinite(start(i)) && lower(i) <= upper(i), "minimise: variable ", i,
            " needs a finite start, and lower <= upper");
  require(options.value_tolerance >= 0 && options.step_tolerance >= 0 && options.restarts >= 0 &&
              options.max_evaluations > 0,
          "minimise: max_evaluations must be positive, and no tolerance or count negative");

  detail::SearchProblem problem(objective, start.cwiseMax(lower).cwiseMin(upper), lower, upper);
  const bool has_gradient = options.algorithm != Algorithm::bobyqa;
  detail::SearchUnits units{.origin = Vector<>::Zero(size), .lengths = Vector<>::Ones(size)};
  double tolerance = options.value_tolerance, caution = 1.0;
  // A search that lasts this long is crawling, and does better in new units.
  const int patience = static_cast<int>(std::min<Index>(300 + 30 * size, options.max_evaluations));
  bool converged = false;
  for (int restart = 0; restart <= options.restarts; ++restart) {
    const double before = problem.best.value;
    detail::NloptRun search(detail::nlopt_name(options.algorithm), problem, std::move(units));
    if (restart > 0) search.start_with_unit_steps();
    const int left = options.max_evaluations - problem.evaluations;
    const bool is_last = restart == options.restarts;
    const nlopt_result status =
        search.run(tolerance, options.step_tolerance, is_last ? left : std::min(left, patience));
    if (problem.best.value == infinity || problem.evaluations >= options.max_evaluations) break;

    detail::MinimumCheck check(problem, has_gradient, options.value_tolerance,
                               options.step_tolerance);
    // The check cannot see along a narrow valley, but a sound search has followed it. One that
    // broke down, or whose tolerance was too coarse, is only believed once a further one gains
    // nothing.
    const bool was_sound = restart == 0 && status > 0 && status != NLOPT_MAXEVAL_REACHED &&
                           tolerance <= 1e3 * check.allowance();
    const bool is_confirmed = before - problem.best.value <= check.allowance();
    converged = check.passed() && (was_sound || is_confirmed || is_last);
    if (converged || is_last) break;
    // A search that got nowhere stepped too far, as into a region where the objective is undefined.
    caution = problem.best.value < before ? 1.0 : caution / 30;
    tolerance = check.value_tolerance();
    units = check.natural_units();
    units.lengths *= caution;
    if (problem.evaluations >= options.max_evaluations) break;
  }
  return {std::move(problem.best.x), problem.best.value, problem.evaluations, converged};
}

}  // namespace sojourn
