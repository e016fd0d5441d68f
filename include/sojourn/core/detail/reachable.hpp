#pragma once
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>

namespace sojourn::detail {

/// Marks the `seeds` and every node that arcs lead to from them; backward, that leads to them.
[[nodiscard]] inline std::vector<bool> reachable(Index nodes, std::span<const Arc> arcs,
                                                 std::vector<Index> seeds, Direction direction) {
  const ArcsByNode leaving(nodes, arcs, direction);
  std::vector<bool> marked(to_size(nodes));
  while (!seeds.empty()) {
    const Index node = seeds.back();
    seeds.pop_back();
    if (marked[to_size(node)]) continue;
    marked[to_size(node)] = true;
    for (const auto& link : leaving[node]) seeds.push_back(link.to);
  }
  return marked;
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
