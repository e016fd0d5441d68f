#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include <sojourn/core/detail/shrinking_graph.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Hands out the nodes of a shrinking graph, always the cheapest to remove, and `last` at the end.
class CheapestFirst {
 public:
  CheapestFirst(const ShrinkingGraph& graph, Node nodes, Index last)
      : graph_(graph), last_(last), queued_(nodes) {
    for (Node node = 0; node < nodes; ++node) enqueue(node);
  }

  /// To be called when a node's cost may have fallen. A rise is noticed when its turn comes.
  void update(Node node) {
    if (key(node) > queued_[node]) enqueue(node);
  }

  [[nodiscard]] Node pop() {
    for (;;) {
      const std::uint64_t top = heap_.front();
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
      const auto node = static_cast<Node>(~top);
      if (graph_.removed(node) || top != queued_[node]) continue;
      if (key(node) >= top) return node;
      enqueue(node);
    }
  }

 private:
  /// The cost and then the node, complemented so that the cheapest is the largest.
  [[nodiscard]] std::uint64_t key(Node node) const {
    constexpr std::uint64_t most = 0xffff'ffff;
    const std::uint64_t cost =
        node == last_ ? most : std::min<std::uint64_t>(graph_.cost(node), most - 1);
    return ~(cost << 32 | node);
  }

  void enqueue(Node node) {
    heap_.push_back(queued_[node] = key(node));
    std::push_heap(heap_.begin(), heap_.end());
  }

  const ShrinkingGraph& graph_;
  Index last_;
  std::vector<std::uint64_t> heap_;
  std::vector<std::uint64_t> queued_;  ///< Each node's largest key in the heap.
};

}  // namespace sojourn::detail
