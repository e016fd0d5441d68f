#pragma once
#include <cstddef>
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

enum class Direction { forward, backward };

/// The arcs that leave each node, in their given order; backward, those that enter it.
class ArcsByNode {
 public:
  struct Link {
    std::size_t arc = 0;  ///< Its place among the arcs.
    Index to = 0;         ///< Its other end.
  };

  ArcsByNode() = default;
  ArcsByNode(Index nodes, std::span<const Arc> arcs, Direction direction)
      : starts_(to_size(nodes + 1)), links_(arcs.size()) {
    const bool forward = direction == Direction::forward;
    for (const Arc& arc : arcs) ++starts_[to_size(forward ? arc.from : arc.to)];
    for (std::size_t node = 1; node < starts_.size(); ++node) starts_[node] += starts_[node - 1];
    for (std::size_t a = arcs.size(); a-- > 0;) {
      const Arc arc = forward ? arcs[a] : Arc{arcs[a].to, arcs[a].from};
      links_[--starts_[to_size(arc.from)]] = {a, arc.to};
    }
  }

  [[nodiscard]] std::size_t size() const { return links_.size(); }
  [[nodiscard]] std::span<const Link> operator[](Index node) const {
    return {links_.data() + starts_[to_size(node)], links_.data() + starts_[to_size(node + 1)]};
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<Link> links_;
};

}  // namespace sojourn::detail
