#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/egps/samples.hpp>
#include <sojourn/prognosis/folds.hpp>

// Random choices of rows that respect their subjects.
namespace sojourn::egps {

/// Deals the subjects into `folds` groups, evenly among those with a usable '+' row, those with
/// only '-' rows, and the rest. Returns each row's group.
[[nodiscard]] inline std::vector<Index> stratified_folds(const Samples& samples, Index folds,
                                                         std::uint64_t seed) {
  std::vector<Index> stratum(to_size(samples.subjects()), 2);
  for (const Index row : usable_rows(samples)) {
    Index& own = stratum[to_size(samples.subject(row))];
    own = std::min<Index>(own, samples.status(row) == Status::positive ? 0 : 1);
  }
  const std::vector<Index> of_subject = deal_folds(stratum, folds, seed);
  std::vector<Index> of_row(to_size(samples.size()));
  for (Index row = 0; Index& fold : of_row) fold = of_subject[to_size(samples.subject(row++))];
  return of_row;
}

/// One of each subject's `rows`, at random, so that they are independent.
[[nodiscard]] inline std::vector<Index> one_row_each(const Samples& samples,
                                                     std::vector<Index> rows, std::uint64_t seed) {
  if (!samples.has_repeats()) return rows;
  Random(seed, 2).shuffle(rows);
  std::vector<Index> chosen(to_size(samples.subjects()), -1);
  for (const Index row : rows) chosen[to_size(samples.subject(row))] = row;
  return indices_where(samples.size(),
                       [&](Index row) { return chosen[to_size(samples.subject(row))] == row; });
}

}  // namespace sojourn::egps
