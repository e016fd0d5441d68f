#pragma once
#include <algorithm>
#include <concepts>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/sequences.hpp>

// Counting the steps of sequences, and the gaps between their visits.
namespace sojourn::detail {

[[nodiscard]] inline std::string place_of(const Sequences& sequences, Index path, Index step) {
  return sequences.place ? sequences.place(path, step)
                         : text("sequence ", path + 1, ", entry ", step + 1);
}

/// Where any of a `set` of states is first seen.
[[nodiscard]] inline std::string first_place(const Sequences& sequences, const StateSet& set) {
  for (Index p = 0; const auto& path : sequences.paths) {
    const auto found = std::ranges::find_if(path, [&](Index i) { return i >= 0 && set[i]; });
    if (found != path.end()) return place_of(sequences, p, found - path.begin());
    ++p;
  }
  return "the list of states";
}

/// Calls visit(from, to) for each step that is seen at both ends.
template <std::invocable<Index, Index> Visit>
void for_each_step(const Sequences& sequences, const Visit& visit) {
  const Index n = sequences.states.size();
  for (const auto& path : sequences.paths) {
    for (Index before = Sequences::missed; const Index state : path) {
      if (state >= 0 && state < n) [[likely]] {
        if (before >= 0) visit(before, state);
      } else if (state != Sequences::missed && state != Sequences::alive) {
        refuse("sequence ", &path - sequences.paths.data() + 1, " has the state index ",
               Index{state}, ", and there are ", n, " states");
      }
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
    std::ranges::sort(seen);
    counts.startVec(i);
    for (const Index j : seen) counts.insertBack(i, j) = std::exchange(row[to_size(j)], 0);
  }
}

/// The pairs of visits that are more than a step apart, and those that end a path as `alive`. An
/// `alive` before a later visit adds nothing, since that visit implies it.
[[nodiscard]] inline std::vector<VisitPairs> find_gaps(const Sequences& sequences,
                                                       const StateSet& absorbing,
                                                       const StateSet& dated) {
  std::map<std::tuple<Index, Index, Index>, double> counts;
  for (Index p = 0; p < std::ssize(sequences.paths); ++p) {
    const std::vector<Index>& path = sequences.paths[to_size(p)];
    Index from = Sequences::missed, last_seen = 0, last_alive = 0;
    for (Index step = 0; step < std::ssize(path); ++step) {
      const Index to = path[to_size(step)];
      if (to == Sequences::missed) continue;
      if (from >= 0 && absorbing[from] && to != from && (to >= 0 || dated[from]))
        refuse(place_of(sequences, p, step), ": '", sequences.states[from],
               "' is declared absorbing, but a sequence goes from it to ",
               to >= 0 ? "'" + sequences.states[to] + "'" : "being alive");
      if (to == Sequences::alive) {
        last_alive = step;
        continue;
      }
      if (from >= 0 && !absorbing[from] && step > last_seen + 1)
        ++counts[{step - last_seen, from, to}];
      from = to;
      last_seen = step;
    }
    if (from >= 0 && !absorbing[from] && last_alive > last_seen && dated.any())
      ++counts[{last_alive - last_seen, from, Sequences::alive}];
  }
  std::vector<VisitPairs> gaps;
  gaps.reserve(counts.size());
  for (const auto& [key, count] : counts) {
    const auto [steps, from, to] = key;
    gaps.push_back({from, to, steps, count});
  }
  return gaps;
}

}  // namespace sojourn::detail
