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
  Agreement result{.counts = detail::zeros(first_states, second_states)};
  Vector<> in_first = detail::zeros(first_states);
  Vector<> in_second = detail::zeros(second_states);
  for (std::size_t i = 0; i < first.size(); ++i) {
    require(first[i] < first_states && second[i] < second_states, "row ", i + 1,
            " is in a state that does not exist");
    if (first[i] < 0 || second[i] < 0) continue;
    result.counts(first[i], second[i]) += 1;
    in_first[first[i]] += 1;
    in_second[second[i]] += 1;
  }
  result.jaccard = result.counts;
  for (Index a = 0; a < first_states; ++a) {
    Index& match = result.match.emplace_back(0);
    for (Index b = 0; b < second_states; ++b) {
      const double both = result.counts(a, b);
      if (both > 0) result.jaccard(a, b) /= in_first[a] + in_second[b] - both;
      if (result.jaccard(a, b) > result.jaccard(a, match)) match = b;
    }
  }
  return result;
}

/// Each configuration may use any of the samples' measures.
[[nodiscard]] inline Agreement compare(const Configuration& first, const Configuration& second,
                                       const Samples& samples) {
  const auto states = [&](const Configuration& configuration) {
    return assign(configuration,
                  select_measures(samples, labels(configuration.measures())).values());
  };
  return compare(states(first), first.size(), states(second), second.size());
}

}  // namespace sojourn::egps
