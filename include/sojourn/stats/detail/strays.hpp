#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <Eigen/Core>

#include <sojourn/core/types.hpp>

// Finds the gap that parts a column's strays from its other values. The gap between neighbours
// a < b is measured by the ratio (b - q) / (a - q), where q is the quartile on the other side.
namespace sojourn::detail {

struct StrayRule {
  /// No narrower gap parts strays. In a normal column of 300 they then lie 14 deviations out.
  static constexpr double least_ratio = 4.0;
  /// But 999, 9999 and so on are so seldom measurements that this is enough for them,
  static constexpr double ratio_for_nines = 2.0;
  /// and this is needed where too few values show how heavy the tail is.
  static constexpr double ratio_without_tail = 50.0;
  /// In a Pareto tail of index g, k ln(ratio) below the kth greatest value is exponential with mean
  /// g. A gap must be this many such means, which has a chance of about 1 in 1,000.
  static constexpr double surprise = 7.0;
  /// g is Hill's estimate from so many values below the gap.
  static constexpr Index least_tail = 5, most_tail = 20;
  /// More rows than 1 in 50, within these bounds, are a group of their own, and no strays,
  static constexpr Index rows_per_stray = 50, least_few = 3, most_few = 100;
  /// unless they repeat at most so many codes, beyond a measurement of at least so many values.
  static constexpr std::size_t most_codes = 3, least_levels = 10;
};

/// The greatest distinct values of a column. For the lower tail, the column is negated.
struct Tail {
  struct Level {
    double value;
    Index count;
  };

  Index few = 0;                ///< The most strays that there can be, codes apart.
  std::vector<Level> levels{};  ///< The greatest first.
  double floor = -infinity;     ///< No value below it can join them.
  double quartile = 0.0;        ///< The lower one.

  void add(double value) {
    const auto place = std::ranges::lower_bound(levels, value, std::greater(), &Level::value);
    if (place != levels.end() && place->value == value) {
      ++place->count;
      return;
    }
    levels.insert(place, {.value = value, .count = 1});
    const std::size_t capacity = to_size(few + StrayRule::most_tail + 1);
    if (levels.size() > capacity) levels.pop_back();
    if (levels.size() == capacity) floor = levels.back().value;
  }
};

struct Tails {
  Tail upper{}, lower{};
  Index count = 0;
  double mean = 0.0;
};

/// Of the finite values from `least` to `greatest`. The quartiles only set a scale, so those of a
/// long column come from a thousand or so of its values.
[[nodiscard]] inline Tails tails_within(const Eigen::Ref<const Vector<>>& values, double least,
                                        double greatest) {
  const Index few = std::clamp(values.size() / StrayRule::rows_per_stray, StrayRule::least_few,
                               StrayRule::most_few);
  const Index stride = (values.size() / 1000) | 1;
  Tails tails{.upper = {.few = few}, .lower = {.few = few}};
  std::vector<double> thinned;
  double sum = 0.0;
  for (Index wait = 0; const double value : values) {
    if (!std::isfinite(value) || value < least || value > greatest) continue;
    if (value >= tails.upper.floor) tails.upper.add(value);
    if (-value >= tails.lower.floor) tails.lower.add(-value);
    if (wait-- == 0) {
      thinned.push_back(value);
      wait = stride - 1;
    }
    sum += value;
    ++tails.count;
  }
  if (tails.count == 0) return tails;
  tails.mean = sum / static_cast<double>(tails.count);
  const auto first = thinned.begin() + std::ssize(thinned) / 4;
  const auto third = thinned.end() - 1 - std::ssize(thinned) / 4;
  std::ranges::nth_element(thinned, first);
  tails.upper.quartile = *first;
  std::nth_element(first, third, thinned.end());
  tails.lower.quartile = -*third;
  return tails;
}

/// The number of digits of a value such as 99 or -9999, and otherwise 0.
[[nodiscard]] inline int nines_in(double value) {
  double nines = 9.0;
  for (int digits = 1; digits <= 15 && nines <= std::abs(value); ++digits, nines = 10 * nines + 9)
    if (std::abs(value) == nines) return digits;
  return 0;
}

/// Hill's estimate of the tail's index, the mean of ln((x - origin) / (t - origin)) over the
/// greatest values x, with t the least of them. Undefined if too few exceed the origin.
[[nodiscard]] inline double tail_index(std::span<const Tail::Level> levels, double origin) {
  Index taken = 0;
  double sum = 0.0;
  double last = 0.0;
  for (const auto [value, count] : levels) {
    if (value <= origin || taken > StrayRule::most_tail) break;
    last = std::log(value - origin);
    sum += static_cast<double>(count) * last;
    taken += count;
  }
  if (taken <= StrayRule::least_tail) return undefined;
  return (sum - static_cast<double>(taken) * last) / static_cast<double>(taken - 1);
}

/// Whether the `beyond` values above level `k`, among `count`, are strays.
[[nodiscard]] inline bool is_stray_gap(const Tail& tail, std::size_t k, Index beyond, Index count) {
  const std::span<const Tail::Level> rest = std::span(tail.levels).subspan(k);
  const double outer = tail.levels[k - 1].value;
  // Where one value fills most of the column, the step down to the next sets the scale.
  const double origin = tail.quartile < rest[0].value ? tail.quartile : rest[1].value;
  const double ratio = (outer - origin) / (rest[0].value - origin);
  const bool are_codes = k <= StrayRule::most_codes && outer != 0;
  if (are_codes && nines_in(outer) >= 3 && rest[0].value >= tail.quartile &&
      ratio > StrayRule::ratio_for_nines)
    return true;
  if (!(ratio > StrayRule::least_ratio) || 2 * beyond >= count) return false;

  const bool are_few = beyond <= tail.few;
  if (!are_few && !(are_codes && (rest.size() >= StrayRule::least_levels || nines_in(outer) > 0)))
    return false;
  const double index = tail_index(rest, origin);
  if (std::isnan(index)) return ratio > StrayRule::ratio_without_tail;
  return static_cast<double>(beyond) * std::log(ratio) > StrayRule::surprise * index;
}

/// The value below the outermost gap that parts strays, or the greatest if there is no such gap.
[[nodiscard]] inline double last_before_strays(const Tail& tail, Index count) {
  Index beyond = 0;
  for (std::size_t k = 1; k + 1 < tail.levels.size(); ++k) {
    beyond += tail.levels[k - 1].count;
    if (beyond > tail.few && k > StrayRule::most_codes) break;
    if (is_stray_gap(tail, k, beyond, count)) return tail.levels[k].value;
  }
  return tail.levels.front().value;
}

}  // namespace sojourn::detail
