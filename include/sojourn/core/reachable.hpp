#pragma once
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

enum class Direction { forward, backward };

/// Marks the `seeds` and every node that arcs lead to from them; backward, that leads to them.
[[nodiscard]] inline std::vector<bool> reachable(Index nodes, std::span<const Arc> arcs,
                                                 std::vector<Index> seeds, Direction direction) {
  std::vector<std::vector<Index>> next(to_size(nodes));
  for (Arc arc : arcs) {
    if (direction == Direction::backward) std::swap(arc.from, arc.to);
    next[to_size(arc.from)].push_back(arc.to);
  }
  std::vector<bool> marked(to_size(nodes));
  while (!seeds.empty()) {
    const std::size_t node = to_size(seeds.back());
    seeds.pop_back();
    if (!marked[node]) seeds.insert(seeds.end(), next[node].begin(), next[node].end());
    marked[node] = true;
  }
  return marked;
}

/// Whether some path returns to a node that it has left.
[[nodiscard]] inline bool has_cycle(Index nodes, std::span<const Arc> arcs) {
  std::vector<std::vector<Index>> next(to_size(nodes));
  std::vector<Index> entries(to_size(nodes));
  for (const Arc& arc : arcs) {
    next[to_size(arc.from)].push_back(arc.to);
    ++entries[to_size(arc.to)];
  }
  std::vector<Index> peeled;
  for (Index node = 0; node < nodes; ++node)
    if (entries[to_size(node)] == 0) peeled.push_back(node);
  for (std::size_t i = 0; i < peeled.size(); ++i)
    for (const Index node : next[to_size(peeled[i])])
      if (--entries[to_size(node)] == 0) peeled.push_back(node);
  return std::ssize(peeled) < nodes;
}

}  // namespace sojourn::detail
