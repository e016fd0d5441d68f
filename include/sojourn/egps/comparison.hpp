#pragma once
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/membership.hpp>

namespace sojourn::egps {

/// Two configurations over the same rows. The matrices have a row for each state of the first.
struct Agreement {
  Matrix<> counts{};
  Matrix<> jaccard{};          ///< Rows in both states, over rows in either.
  std::vector<Index> match{};  ///< For each state of the first, the second's of greatest overlap.
};

/// Cross-tabulates two assignments to so many states, leaving out rows that either has not placed.
[[nodiscard]] inline Agreement compare(std::span<const Index> first, Index first_states,
                                       std::span<const Index> second, Index second_states) {
  require(first.size() == second.size(), "the assignments are of ", first.size(), " and ",
          second.size(), " rows");
  require(first_states > 0 && second_states > 0, "an assignment needs at least one state");
  Agreement result{.counts = Matrix<>::Zero(first_states, second_states)};
  for (std::size_t i = 0; i < first.size(); ++i) {
    require(first[i] < first_states && second[i] < second_states, "row ", i + 1,
            " is in a state that does not exist");
    if (first[i] >= 0 && second[i] >= 0) result.counts(first[i], second[i]) += 1;
  }
  const Matrix<>& both = result.counts;
  const Matrix<> either = both.rowwise().sum().replicate(1, second_states) +
                          both.colwise().sum().replicate(first_states, 1) - both;
  result.jaccard = both.cwiseQuotient(either.cwiseMax(1.0));
  for (const auto row : result.jaccard.rowwise()) row.maxCoeff(&result.match.emplace_back());
  return result;
}

/// Each configuration may use any of the samples' measures.
[[nodiscard]] inline Agreement compare(const Configuration& first, const Configuration& second,
                                       const Samples& samples) {
  return compare(assign(first, samples), first.size(), assign(second, samples), second.size());
}

}  // namespace sojourn::egps
