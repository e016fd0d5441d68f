#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/rows.hpp>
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
/// may be in other units, or be codes. `measure` counts among the states' measures. States from a
/// model file of version 1 or 2 have no ranges, and so find none.
[[nodiscard]] inline std::vector<FarValues> far_outside(const Configuration& configuration,
                                                        const Rows& rows) {
  return rows.over(configuration.measures(), [&](const Rows::View& values) {
    std::vector<FarValues> found;
    for (Index j = 0; const LearnedRange& range : configuration.population().ranges) {
      const auto is_far = [&](Index i) { return range.is_far_outside(values(i, j)); };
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
  /// Whether each is instead moved to the nearer end of its range. That is so where leaving rows
  /// out would lose too much: with over 64 measures, or if strays mark over half of a type.
  bool clamped = false;
};

[[nodiscard]] inline Strays find_strays(const Samples& samples) {
  constexpr Index most_measures_to_drop_rows = 64;
  Strays strays;
  std::vector<std::uint8_t> has_stray(to_size(samples.size()));
  for (Index j = 0; j < samples.values().cols(); ++j) {
    const auto column = samples.values().col(j);
    const LearnedRange range = learned_range(column);
    auto rows = indices_where(samples.size(), [&](Index i) { return range.excludes(column[i]); });
    for (const Index row : rows) has_stray[to_size(row)] = 1;
    if (!rows.empty()) strays.measures.push_back({j, range, std::move(rows)});
  }
  if (strays.measures.empty()) return strays;

  Tally lost;
  Tally kept;
  for (const Index row : usable_rows(samples))
    (has_stray[to_size(row)] != 0 ? lost : kept).add(samples.status(row));
  strays.clamped = samples.values().cols() > most_measures_to_drop_rows ||
                   lost.positives > kept.positives || lost.negatives > kept.negatives;
  return strays;
}

}  // namespace sojourn::egps
