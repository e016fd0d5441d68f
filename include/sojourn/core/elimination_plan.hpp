#pragma once
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/arcs_by_node.hpp>
#include <sojourn/core/detail/cheapest_first.hpp>
#include <sojourn/core/detail/shrinking_graph.hpp>
#include <sojourn/core/elimination.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// An order in which to remove a graph's nodes that adds few edges, and the edges that it adds.
/// It depends on the pattern alone, so one plan serves any weights and any number of threads.
class EliminationPlan {
 public:
  /// Arcs may repeat and may be loops. The node `last`, if given, is removed after all the others.
  EliminationPlan(Index nodes, std::span<const Arc> arcs, std::optional<Index> last = {}) {
    require(!last || (*last >= 0 && *last < nodes),
            "the last node to eliminate is not in the graph");
    require<LimitError>(plan(nodes, arcs, last.value_or(-1), infinity), "eliminating these ", nodes,
                        " states needs more than the limit of ", most_edges, " edges");
  }

  /// The plan, unless it passes the limit or a replay takes more than `products` multiplications.
  [[nodiscard]] static std::optional<EliminationPlan> within(double products, Index nodes,
                                                             std::span<const Arc> arcs) {
    EliminationPlan result;
    if (!result.plan(nodes, arcs, -1, products)) return std::nullopt;
    return result;
  }

  /// The limit on a graph's arcs and the edges that elimination adds.
  static constexpr std::size_t most_edges = 20'000'000;

  [[nodiscard]] Index size() const { return to_index(steps_.size()); }
  [[nodiscard]] std::size_t arcs() const { return arcs_.size(); }
  /// How many numbers a replay keeps: one for each edge, given or added, and one for each leak.
  [[nodiscard]] std::size_t entries() const { return columns_.size(); }
  /// How many multiplications a replay takes.
  [[nodiscard]] double products() const { return products_; }

 private:
  template <Weight Scalar>
  friend class SparseElimination;

  /// The removal of one node, and where its entries are: its row of L from `start`, its row of U
  /// from `exits`, and then its leak.
  struct Step {
    detail::Node node = 0;
    std::size_t start = 0, exits = 0, leak = 0;
  };

  EliminationPlan() = default;

  bool plan(Index nodes, std::span<const Arc> arcs, Index last, double most_products) {
    using detail::Node;
    detail::require_arcs_within(arcs, nodes);
    arcs_ = {nodes, arcs, detail::Direction::forward};
    detail::ShrinkingGraph graph(to_size(nodes));
    std::vector<Node> sources, targets;
    for (Node node = 0; node < nodes; ++node) {
      targets.clear();
      for (const auto& link : arcs_[node]) targets.push_back(static_cast<Node>(link.to));
      graph.join(node, targets);
    }

    detail::CheapestFirst queue(graph, static_cast<Node>(nodes), last);
    std::vector<std::vector<Node>> earlier(to_size(nodes));
    steps_ = std::vector<Step>(to_size(nodes));
    for (Node step = 0; step < nodes; ++step) {
      const Node node = queue.pop();
      products_ += static_cast<double>(graph.cost(node));
      if (products_ > most_products || graph.edges() > most_edges) return false;
      graph.remove(node, sources, targets);
      for (const Node source : sources) {
        earlier[source].push_back(step);
        queue.update(source);
      }
      for (const Node target : targets) queue.update(target);
      steps_[step] = lay_out(node, earlier[node], targets);
    }
    return true;
  }

  Step lay_out(detail::Node node, const std::vector<detail::Node>& earlier,
               const std::vector<detail::Node>& later) {
    const std::size_t start = columns_.size(), exits = start + earlier.size();
    for (const detail::Node step : earlier) columns_.push_back(step);
    for (const detail::Node target : later) columns_.push_back(target);
    columns_.push_back(node);  // the leak's place
    return {node, start, exits, exits + later.size()};
  }

  detail::ArcsByNode arcs_;
  std::vector<Step> steps_;
  /// For an entry of L, the earlier step whose node it leads to; for one of U, the node itself.
  std::vector<detail::Node> columns_;
  double products_ = 0;
};

}  // namespace sojourn
