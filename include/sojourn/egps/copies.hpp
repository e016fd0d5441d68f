#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <sojourn/egps/samples.hpp>

// Repeats that nobody declared. Taken as independent rows, they would certify chance patterns.
namespace sojourn::egps {

namespace detail {

/// For each row, the first one that has the same values and blanks, by a hash of 64 bits.
[[nodiscard]] inline std::vector<Index> first_equal_rows(const Matrix<>& values) {
  std::vector<std::uint64_t> hashes(to_size(values.rows()));
  for (const auto column : values.colwise()) {
    for (Index row = 0; std::uint64_t& hash : hashes) {
      const double value = column[row++];
      hash ^= std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value + 0.0);
      hash = std::rotl(hash * 0x9e3779b97f4a7c15, 32) + 1;
    }
  }
  // Open addressing, since a node for each of a million rows would take longer than reading them.
  std::vector<Index> slots(std::bit_ceil(2 * hashes.size()), -1), first;
  first.reserve(hashes.size());
  for (const std::uint64_t hash : hashes) {
    std::size_t slot = hash & (slots.size() - 1);
    while (slots[slot] >= 0 && hashes[to_size(slots[slot])] != hash)
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] < 0) slots[slot] = std::ssize(first);
    first.push_back(slots[slot]);
  }
  return first;
}

/// The chance that an unrelated row equals each of the `distinct` ones, as a product over the
/// measures. A value's chance is its share of the other distinct rows, plus part of a row: nearly
/// all of one in a coarse measure, and next to none in one without ties. A blank, or a common value
/// such as a limit of detection, is no evidence, since those tend to come together.
[[nodiscard]] inline Vector<> chances_of_equal_rows(const Matrix<>& values,
                                                    const std::vector<Index>& distinct) {
  constexpr double common_share = 0.1;
  struct Count {
    double all = 0, distinct = 0;
  };
  const auto rows = static_cast<double>(distinct.size());
  Vector<> chances = Vector<>::Ones(values.rows());
  for (const auto column : values.colwise()) {
    std::unordered_map<double, Count> counts;
    for (const double value : column)
      if (!std::isnan(value)) counts[value].all += 1;
    for (const Index row : distinct)
      if (!std::isnan(column[row])) counts[column[row]].distinct += 1;
    const double part = (rows - static_cast<double>(counts.size()) + 1) / rows;
    for (const Index row : distinct) {
      if (std::isnan(column[row])) continue;
      const Count& count = counts[column[row]];
      if (count.all <= common_share * static_cast<double>(values.rows()))
        chances[row] *= (count.distinct - 1 + part) / rows;
    }
  }
  return chances;
}

/// Whether a measure marks out subjects with several rows: each of its values has one run of rows,
/// and the status often changes between runs, but never within one.
[[nodiscard]] inline bool marks_subjects(const Samples& samples, Index measure) {
  constexpr double least_runs = 10, least_expected = 8;  // chance gives none once in 3,000 times
  const auto values = samples.values().col(measure);
  double runs = 1, changes = 0;
  for (Index row = 1; row < samples.size(); ++row) {
    const bool changed = samples.status()[to_size(row)] != samples.status()[to_size(row - 1)];
    if (std::isnan(values[row]) || (changed && values[row] == values[row - 1])) return false;
    runs += values[row] != values[row - 1] ? 1 : 0;
    changes += changed ? 1 : 0;
  }
  const double repeats = static_cast<double>(samples.size()) - runs;
  return runs >= least_runs && repeats * changes / runs >= least_expected &&
         static_cast<double>(std::unordered_set<double>(values.begin(), values.end()).size()) ==
             runs;
}

}  // namespace detail

/// For each row, the first row of which it is a copy, or else itself; these can serve as subjects.
/// Equal rows are copies only if chance cannot explain them, so a table of a few categories has
/// none. One pair must be unlikely among all pairs; the others then need only be so for their row.
[[nodiscard]] inline std::vector<Index> original_rows(const Samples& samples) {
  constexpr double unlikely = 0.01;
  std::vector<Index> first = detail::first_equal_rows(samples.values());
  const auto is_first = [&](Index row) { return first[to_size(row)] == row; };
  const std::vector<Index> distinct = indices_where(samples.size(), is_first);
  if (distinct.size() == first.size()) return first;

  const auto rows = static_cast<double>(samples.size());
  const Vector<> expected = rows * detail::chances_of_equal_rows(samples.values(), distinct);
  bool has_copies = false;
  for (Index row = 0; Index& original : first) {
    if (expected[original] > unlikely) original = row;
    has_copies |= original != row++ && expected[original] * rows / 2 < unlikely;
  }
  return has_copies ? first : detail::indices_below(samples.size());
}

}  // namespace sojourn::egps
