#pragma once
#include <algorithm>
#include <concepts>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/grid.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/sequences.hpp>
#include <sojourn/stats/clopper_pearson.hpp>

namespace sojourn {

struct EstimateChainOptions {
  std::vector<std::string> absorbing{};  ///< States that are never left, such as death.
};

struct ChainEstimate {
  Chain<> chain;
  SparseRows<> counts;   ///< The transitions seen.
  Array<bool> declared;  ///< Absorbing by declaration, and so not estimated.
};

namespace detail {

/// Calls visit(from, to) for each step of each path.
template <class Visit>
void for_each_step(const Sequences& sequences, const Visit& visit) {
  const Index n = sequences.states.size();
  for (const auto& path : sequences.paths) {
    for (Index before = -1; const Index state : path) {
      if (state < 0 || state >= n)
        refuse("sequence ", &path - sequences.paths.data() + 1, " has the state index ",
               Index{state}, ", and there are ", n, " states");
      if (before >= 0) visit(before, state);
      before = state;
    }
  }
}

/// Counts in a full table, which is quickest if that is not far larger than the data.
inline void count_densely(const Sequences& sequences, SparseRows<>& counts) {
  const Index n = counts.rows();
  std::vector<Index> table(to_size(n * n));
  for_each_step(sequences, [n, cells = table.data()](Index i, Index j) { ++cells[i * n + j]; });
  for (Index i = 0; i < n; ++i) {
    counts.startVec(i);
    for (Index j = 0; j < n; ++j)
      if (const Index count = table[to_size(i * n + j)]; count > 0)
        counts.insertBack(i, j) = static_cast<double>(count);
  }
}

/// Lists the steps from each state, and then counts one row at a time.
inline void count_sparsely(const Sequences& sequences, SparseRows<>& counts) {
  const Index n = counts.rows();
  std::vector<std::vector<Index>> next(to_size(n));
  for_each_step(sequences, [&](Index i, Index j) { next[to_size(i)].push_back(j); });
  std::vector<double> row(to_size(n));
  std::vector<Index> seen;
  for (Index i = 0; i < n; ++i, seen.clear()) {
    for (const Index j : next[to_size(i)])
      if (row[to_size(j)]++ == 0) seen.push_back(j);
    std::sort(seen.begin(), seen.end());
    counts.startVec(i);
    for (const Index j : seen) counts.insertBack(i, j) = std::exchange(row[to_size(j)], 0);
  }
}

/// The steps seen from one state.
[[nodiscard]] inline double row_total(const SparseRows<>& counts, Index state) {
  const int* const start = counts.outerIndexPtr() + state;
  return sum_entries(counts.valuePtr() + start[0], start[1] - start[0]);
}

}  // namespace detail

/// The transitions seen between each pair of states.
[[nodiscard]] inline SparseRows<> count_transitions(const Sequences& sequences) {
  const Index n = sequences.states.size();
  Index steps = 0;
  for (const auto& path : sequences.paths) steps += std::ssize(path);
  SparseRows<> counts(n, n);
  if (n * n <= 2 * steps)
    detail::count_densely(sequences, counts);
  else
    detail::count_sparsely(sequences, counts);
  counts.finalize();
  return counts;
}

/// Maximum likelihood: each row's counts over their sum. A state with no step from it has no
/// estimate, and is refused unless it is declared absorbing.
[[nodiscard]] inline ChainEstimate estimate_chain(const Sequences& sequences,
                                                  const EstimateChainOptions& options = {}) {
  const Labels& states = sequences.states;
  const SparseRows<> counts = count_transitions(sequences);
  require(counts.nonZeros() > 0, "no sequence has two consecutive steps, so no transition is seen");
  const detail::StateSet declared = detail::named_states(states, options.absorbing);

  SparseRows<> rows(states.size(), states.size());
  Labels never_left;
  for (Index i = 0; i < states.size(); ++i) {
    rows.startVec(i);
    if (declared[i]) rows.insertBack(i, i) = 1;
    const double total = detail::row_total(counts, i);
    if (!declared[i] && total == 0) never_left.add(states[i]);
    for (SparseRows<>::InnerIterator cell(counts, i); cell; ++cell) {
      require(!declared[i] || cell.col() == i, "'", states[i],
              "' is declared absorbing, but a sequence goes from it to '", states[cell.col()], "'");
      if (!declared[i]) rows.insertBack(i, cell.col()) = cell.value() / total;
    }
  }
  rows.finalize();
  require(never_left.size() == 0, "no sequence has a step from ", never_left.listed(),
          ", so there is no estimate of what follows; declare such a state absorbing if it is");
  return {Chain<>(states, rows), counts, declared};
}

struct TransitionIntervals {
  Matrix<> lower{};
  Matrix<> upper{};
};

/// Clopper and Pearson's interval for each chance, given the number of steps from its state.
/// A template only so that files which do not call it need not compile Boost's inverse of beta.
template <std::same_as<double> Level = double>
[[nodiscard]] TransitionIntervals confidence_intervals(const ChainEstimate& estimate,
                                                       std::type_identity_t<Level> level = 0.95) {
  const Matrix<> chances = estimate.chain.dense();
  const auto counts = detail::to_dense<RowMatrix<>>(estimate.counts);
  TransitionIntervals result{chances, chances};
  for (Index i = 0; i < counts.rows(); ++i) {
    if (estimate.declared[i]) continue;
    const auto total = static_cast<Index>(detail::row_total(estimate.counts, i));
    std::map<Level, ConfidenceInterval> known;  // most counts in a long row repeat
    for (Index j = 0; j < counts.cols(); ++j) {
      const auto [entry, is_new] = known.try_emplace(counts(i, j));
      if (is_new) entry->second = clopper_pearson(static_cast<Index>(counts(i, j)), total, level);
      result.lower(i, j) = entry->second.lower;
      result.upper(i, j) = entry->second.upper;
    }
  }
  return result;
}

}  // namespace sojourn
