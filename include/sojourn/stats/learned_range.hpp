#pragma once
#include <algorithm>
#include <cmath>

#include <Eigen/Core>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/strays.hpp>

namespace sojourn {

/// The values of one column that a model learned from. By default nothing is known of them, and
/// no value is far outside.
struct LearnedRange {
  double least = -infinity;
  double mean = 0.0;
  double greatest = infinity;

  /// Whether a value is beyond either end. A missing one is not.
  [[nodiscard]] bool excludes(double value) const { return value < least || value > greatest; }

  /// Whether a value is further beyond an end than that end is from the mean, so that a long tail
  /// has a wide margin. Below a positive column that is judged by ratios, as a smaller unit can
  /// only bring a value near 0; but the margin is at least half of the distance.
  [[nodiscard]] bool is_far_outside(double value) const {
    const double share = least > 0 ? std::max(0.5, least / mean) : 1.0;
    return value - greatest > greatest - mean || least - value > share * (mean - least);
  }

  friend bool operator==(const LearnedRange&, const LearnedRange&) = default;
};

/// The range of a column without its strays, which are the values that the result `excludes`. A
/// stray, such as a code of 99999, lies beyond a gap that the column's own tail cannot explain. A
/// skewed marker's long tail has none, and nor has a second group of patients. Missing values are
/// passed over.
[[nodiscard]] inline LearnedRange learned_range(const Eigen::Ref<const Vector<>>& values) {
  LearnedRange range;
  for (bool narrowed = true; narrowed;) {  // a code at one end can hide another
    const detail::Tails tails = detail::tails_within(values, range.least, range.greatest);
    if (tails.count == 0) return {};
    range = {.least = -detail::last_before_strays(tails.lower, tails.count),
             .mean = tails.mean,
             .greatest = detail::last_before_strays(tails.upper, tails.count)};
    narrowed = range.excludes(tails.upper.levels.front().value) ||
               range.excludes(-tails.lower.levels.front().value);
  }
  range.mean = std::clamp(range.mean, range.least, range.greatest);  // against rounding
  return range;
}

}  // namespace sojourn
