#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/plain_words.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {

/// Where one cancer spreads. The two columns hold counts or shares, with an entry for each site.
struct SiteCounts {
  Labels sites{};
  Vector<> target{};   ///< Metastases of this primary.
  Vector<> generic{};  ///< Metastases of all primaries together.
  Labels summed{};     ///< The columns of a file that were added up to make `generic`, if any.
};

/// What training starts from (Newton and others, 2012).
struct SpreadProblem {
  Chain<> start;  ///< The target is the primary's row, and the generic shares are every other.
  std::string primary;
  Vector<> target;             ///< Shares, for each state of `start`.
  Vector<> generic;            ///< Likewise.
  Vector<> counts;             ///< The target as it was given.
  bool primary_added = false;  ///< It was not among the sites, and is a start state of its own.
};

/// The limit on the states of a chain that is trained.
inline constexpr Index most_trained_states = 2'000;

namespace detail {

/// Counts or shares, divided by their sum.
[[nodiscard]] inline Vector<> to_shares(const Labels& states, const Vector<>& weights,
                                        std::string_view name) {
  require<LimitError>(states.size() <= most_trained_states, "training is limited to ",
                      most_trained_states, " states, and there are ", states.size());
  require(weights.size() == states.size(), "the ", name, " has ", weights.size(), " entries, for ",
          states.size(), " states");
  for (Index i = 0; i < states.size(); ++i)
    require(weights[i] >= 0 && weights[i] < infinity, "the ", name, " of '", states[i], "' is ",
            weights[i], "; it must be a count or a share");
  const double sum = weights.sum();
  require(sum > 0 && sum < infinity, "the ", name, " sums to ", sum);
  return weights / sum;
}

[[nodiscard]] inline Matrix<> two_row_matrix(const Vector<>& primary_row,
                                             const Vector<>& other_rows, Index primary) {
  Matrix<> matrix = other_rows.transpose().replicate(other_rows.size(), 1);
  matrix.row(primary) = primary_row;
  return matrix;
}

}  // namespace detail

/// A primary that is not among the sites becomes one more state, the last, which nothing enters.
[[nodiscard]] inline SpreadProblem spread_problem(const SiteCounts& table,
                                                  std::string_view primary) {
  Vector<> target = detail::to_shares(table.sites, table.target, "target");
  Vector<> generic = detail::to_shares(table.sites, table.generic, "generic column");
  Vector<> counts = table.target;
  Labels states = table.sites;
  const bool added = !states.find(primary);
  if (added) {
    require(!primary.empty(), "the primary has no name");
    for (const auto& site : states)
      require(detail::ascii_lower(site) != detail::ascii_lower(std::string(primary)),
              "the primary '", primary, "' differs from the site '", site, "' only in letter case");
    states.add(primary);
    for (Vector<>* column : {&target, &generic, &counts}) {
      column->conservativeResize(states.size());
      (*column)[states.size() - 1] = 0;
    }
  }
  const Matrix<> start = detail::two_row_matrix(target, generic, states.index(primary));
  return {Chain<>(states, start), std::string(primary), target, generic, counts, added};
}

/// The start, with uniform noise of up to `size` times the mean entry on each nonzero entry of its
/// two distinct rows. It still has rank 2.
[[nodiscard]] inline Chain<> perturbed_start(const SpreadProblem& problem, double size,
                                             std::uint64_t seed = 1) {
  require(size >= 0 && size < 1, "the size of a perturbation must be from 0 to 1, not ", size);
  Random random(seed);
  const auto perturbed = [&](Vector<> row) {
    const std::vector<Index> nonzero = detail::positive_states(row);
    const double reach = size / static_cast<double>(nonzero.size());
    for (const Index j : nonzero)
      row[j] = std::max(row[j] + reach * (2 * random.uniform() - 1), 0.0);
    return row;
  };
  const Vector<> primary_row = perturbed(problem.target), other_rows = perturbed(problem.generic);
  const Labels& states = problem.start.states();
  return {states,
          detail::two_row_matrix(primary_row, other_rows, states.index(problem.primary)),
          {.rescale = true}};
}

}  // namespace sojourn
