#pragma once
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/arcs_by_node.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Marks the `seeds` and every node that can be reached from them. `for_each_next(node, visit)`
/// calls `visit(next)` for each node one step on. The search ends early if all are marked.
template <class ForEachNext>
  requires std::invocable<const ForEachNext&, Index, void (*)(Index)>
[[nodiscard]] std::vector<bool> reachable(Index nodes, const std::vector<Index>& seeds,
                                          const ForEachNext& for_each_next) {
  std::vector<char> marked(to_size(nodes));
  std::vector<Index> found;
  found.reserve(to_size(nodes));
  const auto visit = [&](Index node) {
    if (marked[to_size(node)] != 0) return;
    marked[to_size(node)] = 1;
    found.push_back(node);
  };
  for (const Index seed : seeds) visit(seed);
  for (std::size_t i = 0; i < found.size() && found.size() < marked.size(); ++i)
    for_each_next(Index{found[i]}, visit);
  return {marked.begin(), marked.end()};
}

/// The same along `arcs`; backward, against them.
[[nodiscard]] inline std::vector<bool> reachable(Index nodes, std::span<const Arc> arcs,
                                                 const std::vector<Index>& seeds,
                                                 Direction direction) {
  const ArcsByNode leaving(nodes, arcs, direction);
  return reachable(nodes, seeds, [&](Index node, const auto& visit) {
    for (const auto& link : leaving[node]) visit(link.to);
  });
}

/// Whether some path returns to a node that it has left.
[[nodiscard]] inline bool has_cycle(Index nodes, std::span<const Arc> arcs) {
  const ArcsByNode leaving(nodes, arcs, Direction::forward);
  std::vector<Index> entries(to_size(nodes)), peeled;
  for (const Arc& arc : arcs) ++entries[to_size(arc.to)];
  for (Index node = 0; node < nodes; ++node)
    if (entries[to_size(node)] == 0) peeled.push_back(node);
  for (std::size_t i = 0; i < peeled.size(); ++i)
    for (const auto& link : leaving[peeled[i]])
      if (--entries[to_size(link.to)] == 0) peeled.push_back(link.to);
  return peeled.size() < entries.size();
}

}  // namespace sojourn::detail
