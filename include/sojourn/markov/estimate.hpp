#pragma once
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/sequences.hpp>
#include <sojourn/stats/exact_tests.hpp>

namespace sojourn {

struct EstimateChainOptions {
  std::vector<std::string> absorbing{};  ///< States that are never left, such as death.
};

struct ChainEstimate {
  Chain<> chain;
  SparseRows<> counts;   ///< The transitions seen.
  Array<bool> declared;  ///< Absorbing by declaration, and so not estimated.
};

/// The transitions seen between each pair of states.
[[nodiscard]] inline SparseRows<> count_transitions(const Sequences& sequences) {
  const Index n = sequences.states.size();
  std::vector<std::vector<int>> next(to_size(n));
  for (const auto& path : sequences.paths)
    for (std::size_t k = 0; k < path.size(); ++k) {
      require(path[k] >= 0 && path[k] < n, "sequence ", &path - sequences.paths.data() + 1,
              " has the state index ", path[k], ", and there are ", n, " states");
      if (k > 0) next[to_size(path[k - 1])].push_back(static_cast<int>(path[k]));
    }

  SparseRows<> counts(n, n);
  Array<> row = Array<>::Zero(n);
  std::vector<int> seen;
  for (Index i = 0; i < n; ++i, seen.clear()) {
    for (const int j : next[to_size(i)])
      if (row[j]++ == 0) seen.push_back(j);
    std::sort(seen.begin(), seen.end());
    counts.startVec(i);
    for (const int j : seen) counts.insertBack(i, j) = std::exchange(row[j], 0);
  }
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
    const double total = counts.row(i).sum();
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
[[nodiscard]] inline TransitionIntervals confidence_intervals(const ChainEstimate& estimate,
                                                              double level = 0.95) {
  const Matrix<> chances = estimate.chain.dense();
  TransitionIntervals result{chances, chances};
  for (const Index i : detail::members(!estimate.declared)) {
    const Vector<> row = estimate.counts.row(i).transpose();
    const auto total = static_cast<Index>(row.sum());
    std::map<double, ConfidenceInterval> known;  // most counts in a long row repeat
    for (Index j = 0; j < row.size(); ++j) {
      const auto [entry, is_new] = known.try_emplace(row[j]);
      if (is_new) entry->second = clopper_pearson(static_cast<Index>(row[j]), total, level);
      result.lower(i, j) = entry->second.lower;
      result.upper(i, j) = entry->second.upper;
    }
  }
  return result;
}

}  // namespace sojourn
