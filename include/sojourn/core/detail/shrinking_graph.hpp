#pragma once
#include <cstdint>
#include <utility>
#include <vector>

namespace sojourn::detail {

using Node = std::uint32_t;

/// The pattern of a graph whose nodes are being removed. Lists are pruned when next read.
class ShrinkingGraph {
 public:
  explicit ShrinkingGraph(std::size_t nodes) : vertices_(nodes), scratch_(nodes / 64 + 1) {}

  /// Markowitz's count: the products that removing `node` takes.
  [[nodiscard]] std::size_t cost(Node node) const {
    return std::size_t{vertices_[node].in_degree} * vertices_[node].out_degree;
  }
  [[nodiscard]] bool removed(Node node) const { return vertices_[node].removed; }
  /// How many edges there have been.
  [[nodiscard]] std::size_t edges() const { return edges_; }

  /// Adds those edges from `source` to `targets` that are new and are not loops.
  void join(Node source, const std::vector<Node>& targets) {
    Vertex& vertex = vertices_[source];
    if (vertex.flags.empty()) {
      prune(vertex.out);
      // A hub keeps its flags, or each of its many neighbours would cost a pass over them all.
      if (vertex.out.size() > 16 + scratch_.size() / 4) vertex.flags = Flags(scratch_.size());
      for (const Node target : vertex.out) raise(flags_of(vertex), target);
    }
    for (const Node target : targets) {
      if (target == source || !raise(flags_of(vertex), target)) continue;
      vertex.out.push_back(target);
      ++vertex.out_degree;
      vertices_[target].in.push_back(source);
      ++vertices_[target].in_degree;
      ++edges_;
    }
    if (vertex.flags.empty())
      for (const Node target : vertex.out) scratch_[target / 64] = 0;
  }

  /// Removes `node`, and gives the remaining nodes that led to it and that it led to.
  void remove(Node node, std::vector<Node>& sources, std::vector<Node>& targets) {
    sources = std::move(vertices_[node].in);
    targets = std::move(vertices_[node].out);
    vertices_[node].flags = Flags();
    vertices_[node].removed = true;
    prune(sources);
    prune(targets);
    for (const Node target : targets) --vertices_[target].in_degree;
    for (const Node source : sources) {
      --vertices_[source].out_degree;
      join(source, targets);
    }
  }

 private:
  using Flags = std::vector<std::uint64_t>;  ///< A bit for each node.

  struct Vertex {
    std::vector<Node> in{}, out{};
    Flags flags{};  ///< For a hub, the nodes that it leads to.
    Node in_degree = 0, out_degree = 0;
    bool removed = false;
  };

  Flags& flags_of(Vertex& vertex) { return vertex.flags.empty() ? scratch_ : vertex.flags; }

  /// Raises a node's flag, and says whether it was down.
  static bool raise(Flags& flags, Node node) {
    const std::uint64_t before = flags[node / 64];
    return (flags[node / 64] |= std::uint64_t{1} << node % 64) != before;
  }

  void prune(std::vector<Node>& nodes) const {
    std::erase_if(nodes, [this](Node node) { return removed(node); });
  }

  std::vector<Vertex> vertices_;
  Flags scratch_;
  std::size_t edges_ = 0;
};

}  // namespace sojourn::detail
