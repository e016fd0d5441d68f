#pragma once
#include <algorithm>
#include <cmath>
#include <limits>

#include <sojourn/core/detail/search/nlopt_run.hpp>
#include <sojourn/core/detail/search/problem.hpp>
#include <sojourn/core/types.hpp>

// With gradient g and Hessian H, moving variable i alone gains g_i^2 / (2 H_ii): the gradient,
// scaled so that the variables' units do not matter. A point passes if no variable can gain more
// than an allowance within its bounds. For any two points with differences s in x and y in g,
// Cauchy-Schwarz gives H_ii >= y_i^2 / s'y, so the search's own last points clear most variables.
// Each of the rest costs one evaluation.
namespace sojourn::detail {

struct MinimumCheckRules {
  /// A search stops on the gain of one step, and many such steps may remain.
  static constexpr double tolerances_allowed = 100;
  /// The same for the length of a step.
  static constexpr double step_tolerances_allowed = 10;
  /// A sum of many terms is not known to a smaller share of itself.
  static constexpr double rounding = 1e-12;
  /// A point more allowances than this above the best says nothing of the curvature there.
  static constexpr double nearby = 1e5;
  /// No variable is moved further than this many times its size, or than this if it is below 1.
  static constexpr double reach = 1e6;
  /// A difference over a smaller share of a variable would show only rounding.
  static constexpr double least_difference = 1e-8;
  /// The factor by which a trial step grows or shrinks, and how often it may.
  static constexpr double step_factor = 16;
  static constexpr int step_changes = 24;
};

class MinimumCheck {
 public:
  using Rules = MinimumCheckRules;

  /// Examines the problem's best point, whose value is finite.
  MinimumCheck(SearchProblem& problem, bool has_gradient, double value_tolerance,
               double step_tolerance)
      : problem_(problem),
        has_gradient_(has_gradient),
        least_step_(Rules::step_tolerances_allowed * step_tolerance),
        allowance_(std::max(
            {Rules::tolerances_allowed * value_tolerance * std::min(1.0, problem.magnitude()),
             Rules::rounding * std::abs(problem.best.value), std::numeric_limits<double>::min()})),
        centre_(problem.best),
        curvature_(Array<>::Zero(centre_.x.size())) {
    if (!has_gradient) {
      centre_.gradient.resize(centre_.x.size());
      for (Index i = 0; i < centre_.x.size(); ++i) take_differences(i);
    } else if (centre_.gradient.size() == 0) {
      problem.evaluate(centre_, true);
    }
    for (const SearchPoint& point : problem.recent) learn_curvature(point);
    passed_ = std::isfinite(centre_.value);
    for (Index i = 0; i < centre_.x.size(); ++i)
      if (greatest_gain(i) > allowance_ && still_falls(i)) passed_ = false;
  }

  [[nodiscard]] bool passed() const { return passed_; }

  [[nodiscard]] double allowance() const { return allowance_; }

  /// What `value_tolerance` comes to, for an objective of this size.
  [[nodiscard]] double value_tolerance() const { return allowance_ / Rules::tolerances_allowed; }

  /// Units in which the Hessian's diagonal and the gain to come are about 1, as optimisers assume.
  [[nodiscard]] SearchUnits natural_units() {
    for (Index i = 0; i < centre_.x.size(); ++i) shorten_newton_step(i);
    SearchUnits units{
        .origin = centre_.x, .lengths = Vector<>(centre_.x.size()), .value = allowance_};
    for (Index i = 0; i < centre_.x.size(); ++i)
      if (std::isfinite(greatest_gain(i))) units.value = std::max(units.value, greatest_gain(i));
    for (Index i = 0; i < centre_.x.size(); ++i) {
      const double length = curvature_(i) > 0 ? std::sqrt(units.value / curvature_(i))
                                              : units.value / std::abs(centre_.gradient(i));
      const double width = problem_.upper(i) - problem_.lower(i);
      units.lengths(i) = std::isnormal(length) ? length : size_of(i);
      if (width > 0) units.lengths(i) = std::min(units.lengths(i), width / 2);
    }
    return units;
  }

 private:
  [[nodiscard]] double size_of(Index i) const { return std::max(1.0, std::abs(centre_.x(i))); }

  /// How far variable i may move downhill.
  [[nodiscard]] double room(Index i) const {
    const double bound = centre_.gradient(i) > 0 ? problem_.lower(i) : problem_.upper(i);
    return std::min(std::abs(bound - centre_.x(i)), Rules::reach * size_of(i));
  }

  [[nodiscard]] double greatest_gain(Index i) const {
    const double slope = std::abs(centre_.gradient(i));
    if (slope == 0 || room(i) == 0) return 0.0;
    return slope * std::min(room(i), slope / (2 * curvature_(i)));
  }

  /// H_ii >= y_i^2 / s'y. Summing |s_j y_j| keeps that true, and safe from cancellation.
  void learn_curvature(const SearchPoint& point) {
    if (!(point.value - centre_.value <= Rules::nearby * allowance_)) return;
    const auto s = (point.x - centre_.x).array();
    const auto y = (point.gradient - centre_.gradient).array();
    const double along = (s * y).abs().sum();
    if (std::isnormal(along)) curvature_ = curvature_.max(y * (y / along));
  }

  /// Moves variable i by `step`, within its bounds, and returns the change in the objective.
  double probe(Index i, double step) {
    probe_.x = centre_.x;
    probe_.x(i) = std::clamp(centre_.x(i) + step, problem_.lower(i), problem_.upper(i));
    if (probe_.x(i) == centre_.x(i)) return 0.0;
    problem_.evaluate(probe_, has_gradient_);
    return probe_.value - centre_.value;
  }

  /// Takes the step that would gain two allowances on a straight slope. On a parabola it gains over
  /// half of that just when g_i^2 / (2 H_ii) exceeds one allowance.
  [[nodiscard]] bool still_falls(Index i) {
    const double slope = centre_.gradient(i);
    if (std::isinf(slope)) return true;
    const double least = 4 * std::numeric_limits<double>::epsilon() * std::abs(centre_.x(i));
    double length =
        std::min(room(i), std::max({2 * allowance_ / std::abs(slope), least, least_step_}));
    for (int change = 0; change < Rules::step_changes; ++change) {
      const double rise = probe(i, std::copysign(length, -slope));
      const double expected = std::abs(slope) * length;
      if (std::isfinite(rise)) {
        if (!has_gradient_) return rise < -expected / 2;
        learn_curvature(probe_);
        const bool gradient_is_wrong =
            rise > expected / 2 && std::abs(probe_.gradient(i) / slope - 1) < 0.25;
        return rise < -expected / 2 || gradient_is_wrong;
      }
      length /= Rules::step_factor;
      if (length <= least || expected < Rules::rounding * std::abs(centre_.value)) break;
    }
    return true;  // up to the edge of where the objective is defined
  }

  /// Where a straight slope ends in a wall, Newton's step -g_i / H_ii is far too long. This raises
  /// H_ii until the step goes downhill.
  void shorten_newton_step(Index i) {
    const double slope = centre_.gradient(i);
    for (int change = 0; change < Rules::step_changes; ++change) {
      if (std::isinf(slope) || greatest_gain(i) <= value_tolerance()) return;
      const double length = std::min(room(i), std::abs(slope) / curvature_(i));
      const bool falls = probe(i, std::copysign(length, -slope)) <= 0;
      curvature_(i) = std::abs(slope) / length * (falls ? 1 : Rules::step_factor);
      if (falls) return;
    }
  }

  /// g_i and H_ii by differences, over a step that changes the objective by a few allowances.
  void take_differences(Index i) {
    double step = 1e-4 * size_of(i), ahead = 0.0, behind = 0.0;
    bool has_grown = false, has_shrunk = false;
    for (int change = 0; change < Rules::step_changes; ++change) {
      ahead = probe(i, step);
      behind = probe(i, -step);
      const double seen = std::max(std::abs(ahead), std::abs(behind));
      const bool too_short = seen < allowance_ && step < Rules::reach * size_of(i);
      const bool too_long = seen > Rules::nearby * allowance_ &&
                            step > Rules::least_difference * std::abs(centre_.x(i));
      has_grown = has_grown || too_short;
      has_shrunk = has_shrunk || too_long;
      if (too_short == too_long || (has_grown && has_shrunk)) break;
      step *= too_short ? Rules::step_factor : 1 / Rules::step_factor;
    }
    const double up = std::isfinite(ahead) ? std::min(step, problem_.upper(i) - centre_.x(i)) : 0.0;
    const double down =
        std::isfinite(behind) ? std::min(step, centre_.x(i) - problem_.lower(i)) : 0.0;
    const double right = up > 0 ? ahead / up : 0.0, left = down > 0 ? -behind / down : 0.0;
    const bool is_central = up > 0 && down > 0;
    centre_.gradient(i) = is_central ? (right * down + left * up) / (up + down) : right + left;
    curvature_(i) = is_central ? std::max(0.0, 2 * (right - left) / (up + down)) : 0.0;
  }

  SearchProblem& problem_;
  bool has_gradient_;
  double least_step_;
  double allowance_;
  SearchPoint centre_, probe_;
  Array<> curvature_;  ///< H_ii, or during the check a lower bound on it.
  bool passed_ = false;
};

}  // namespace sojourn::detail
