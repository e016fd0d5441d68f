#pragma once
#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/rows.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/learned_range.hpp>

// Values that a table's other rows, or the rows that states were learned from, come nowhere near.
namespace sojourn::egps {

/// Such values in one measure.
struct FarValues {
  Index measure = 0;
  LearnedRange range{};       ///< That they lie outside.
  std::vector<Index> rows{};  ///< In order.
};

/// The values far outside the range learned from, which predictions can only extrapolate to. They
/// may be in other units, or be codes. A value that has no logarithm is among them, if its
/// measure is on a log scale. `measure` counts among the states' measures. States from a
/// model file of version 1 or 2 have no ranges, and so find none.
[[nodiscard]] inline std::vector<FarValues> far_outside(const Configuration& configuration,
                                                        const Rows& rows) {
  return rows.over(configuration.measures(), [&](const Rows::View& values) {
    std::vector<FarValues> found;
    for (Index j = 0; const LearnedRange& range : configuration.population().ranges) {
      const Measure& measure = configuration.measures()[to_size(j)];
      const auto is_far = [&](Index i) {
        const double x = values(i, j);
        return range.is_far_outside(x) ||
               (measure.is_logarithmic() && x <= 0 && x < measure.log.floor);
      };
      if (auto far_rows = indices_where(values.rows(), is_far); !far_rows.empty())
        found.push_back({.measure = j, .range = range, .rows = std::move(far_rows)});
      ++j;
    }
    return found;
  });
}

/// The values, such as a code of 99999, that `learned_range` sets apart from their columns. One
/// would flatten every slope along its measure, so learning and the analyses take each as missing.
struct Strays {
  std::vector<FarValues> measures{};
  /// Whether each is instead moved to the nearer end of its range. That is so if those of one
  /// measure mark over half of a type, as they then tell too much to be lost.
  bool clamped = false;
};

namespace detail {

/// A code is negative, or 7 to 9, or begins as 777, 888 and 999 do. A ceiling such as 8,000 does
/// not.
[[nodiscard]] inline bool may_be_code(double value) {
  if (value < 10) return value <= 0 || value >= 7;
  const double leading = std::floor(value / std::pow(10.0, std::floor(std::log10(value)) - 1));
  return leading == 77 || leading == 88 || leading >= 97;
}

/// Far values that mostly differ, or that look like none, are no code. If they also go plainly with
/// the status, they are no slips either, but the few patients whom a marker gives away.
[[nodiscard]] inline bool seem_real(const Vector<>& values, const Tally& marked,
                                    const Tally& overall) {
  constexpr double unlikely = 0.01;
  const std::set<double> distinct(values.begin(), values.end());
  return (2 * std::ssize(distinct) > values.size() ||
          std::ranges::none_of(distinct, may_be_code)) &&
         marked.rows() > 0 && fisher_test(against_the_rest(marked, overall)).p < unlikely;
}

}  // namespace detail

[[nodiscard]] inline Strays find_strays(const Samples& samples) {
  Strays strays;
  const Tally overall = tally_of(samples.status());
  for (Index j = 0; j < samples.values().cols(); ++j) {
    const auto column = samples.values().col(j);
    const LearnedRange range = learned_range(column);
    auto rows = indices_where(samples.size(), [&](Index i) { return range.excludes(column[i]); });
    if (rows.empty()) continue;
    Tally marked;
    for (const Index row : rows) marked.add(samples.status(row));
    const bool marks_a_type =
        2 * marked.positives > overall.positives || 2 * marked.negatives > overall.negatives;
    if (!marks_a_type && detail::seem_real(column(std::span<const Index>(rows)), marked, overall))
      continue;
    strays.clamped = strays.clamped || marks_a_type;
    strays.measures.push_back({j, range, std::move(rows)});
  }
  return strays;
}

}  // namespace sojourn::egps
