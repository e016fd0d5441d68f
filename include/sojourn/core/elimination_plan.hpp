#pragma once
#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// An edge between numbered nodes.
struct Arc {
  Index from = 0;
  Index to = 0;
};

namespace detail {

using Node = std::uint32_t;

/// The pattern of a graph whose nodes are being removed. Lists are pruned when next read.
class ShrinkingGraph {
 public:
  ShrinkingGraph(std::size_t nodes, std::span<const Arc> arcs)
      : in_(nodes), out_(nodes), in_degree_(nodes), removed_(nodes), mark_(nodes) {
    std::vector<std::vector<Node>> targets(nodes);
    for (const Arc& arc : arcs) targets[to_size(arc.from)].push_back(static_cast<Node>(arc.to));
    for (Node node = 0; node < nodes; ++node) join(node, targets[node]);
  }

  /// Markowitz's count: the products that removing `node` takes.
  [[nodiscard]] std::size_t cost(Node node) const { return in_degree_[node] * out_[node].size(); }
  [[nodiscard]] bool removed(Node node) const { return removed_[node] != 0; }
  /// How many edges there have been.
  [[nodiscard]] std::size_t edges() const { return edges_; }

  /// Removes `node`, and returns the remaining nodes that led to it and that it led to.
  std::pair<std::vector<Node>, std::vector<Node>> remove(Node node) {
    removed_[node] = 1;
    std::vector<Node> sources = std::move(in_[node]);
    std::vector<Node> targets = std::move(out_[node]);
    std::erase_if(sources, [&](Node source) { return removed(source); });
    for (const Node target : targets) --in_degree_[target];
    for (const Node source : sources) {
      std::erase(out_[source], node);
      join(source, targets);
    }
    return {std::move(sources), std::move(targets)};
  }

 private:
  void join(Node source, const std::vector<Node>& targets) {
    const std::size_t stamp = mark_[source] = ++stamp_;
    for (const Node target : out_[source]) mark_[target] = stamp;
    for (const Node target : targets) {
      if (mark_[target] == stamp) continue;
      mark_[target] = stamp;
      out_[source].push_back(target);
      in_[target].push_back(source);
      ++in_degree_[target];
      ++edges_;
    }
  }

  std::vector<std::vector<Node>> in_, out_;
  std::vector<std::size_t> in_degree_;
  std::vector<char> removed_;
  std::vector<std::size_t> mark_;
  std::size_t stamp_ = 0;
  std::size_t edges_ = 0;
};

}  // namespace detail

/// An order in which to remove a graph's nodes that adds few edges, and the edges that it adds.
/// It depends on the pattern alone, so one plan serves any weights and any number of threads.
class EliminationPlan {
 public:
  /// Arcs may repeat and may be loops. The node `last`, if given, is removed after all the others.
  EliminationPlan(Index nodes, std::span<const Arc> arcs, std::optional<Index> last = {}) {
    require<LimitError>(plan(nodes, arcs, last, infinity), "eliminating these ", nodes,
                        " states needs more than the limit of ", most_edges, " edges");
  }

  /// The plan, unless it passes the limit or a replay takes more than `products` multiplications.
  [[nodiscard]] static std::optional<EliminationPlan> within(double products, Index nodes,
                                                             std::span<const Arc> arcs) {
    EliminationPlan result;
    if (!result.plan(nodes, arcs, {}, products)) return std::nullopt;
    return result;
  }

  /// The limit on a graph's arcs and the edges that elimination adds.
  static constexpr std::size_t most_edges = 20'000'000;

  [[nodiscard]] Index size() const { return std::ssize(steps_); }
  [[nodiscard]] std::size_t arcs() const { return arcs_; }

  /// What the removal of one node reads and writes.
  struct Step {
    struct Given {
      std::size_t arc;
      detail::Node to;
    };
    detail::Node node = 0;
    std::vector<Given> given;           ///< Its own arcs, loops apart.
    std::vector<detail::Node> earlier;  ///< Steps whose nodes it leads to, in order: its row of L.
    std::vector<detail::Node> later;    ///< Nodes that remain and that it leads to: its row of U.
    std::size_t start = 0;              ///< Where its rows are stored: L, U, then the leak.

    [[nodiscard]] std::size_t exits() const { return start + earlier.size(); }
    [[nodiscard]] std::size_t end() const { return exits() + later.size() + 1; }
  };
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  EliminationPlan() = default;

  bool plan(Index nodes, std::span<const Arc> arcs, std::optional<Index> last, double products) {
    const auto is_node = [&](Index node) { return node >= 0 && node < nodes; };
    require(!last || is_node(*last), "the last node to eliminate is not in the graph");
    for (const Arc& arc : arcs)
      require(is_node(arc.from) && is_node(arc.to), "the arc from ", arc.from, " to ", arc.to,
              " is not within a graph of ", nodes, " nodes");
    arcs_ = arcs.size();
    steps_.reserve(to_size(nodes));
    return choose_order(to_size(nodes), arcs, last, products);
  }

  bool choose_order(std::size_t nodes, std::span<const Arc> arcs, std::optional<Index> last,
                    double products) {
    using detail::Node;
    detail::ShrinkingGraph graph(nodes, arcs);
    const auto cost = [&](Node node) {
      return last == Index{node} ? std::numeric_limits<std::size_t>::max() : graph.cost(node);
    };
    using Candidate = std::pair<std::size_t, Node>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> cheapest;
    std::vector<std::size_t> queued(nodes);  // each node's lowest cost in the queue
    const auto enqueue = [&](Node node) { cheapest.emplace(queued[node] = cost(node), node); };
    for (Node node = 0; node < nodes; ++node) enqueue(node);

    std::vector<Step> waiting(nodes);
    for (std::size_t a = 0; a < arcs.size(); ++a)
      if (arcs[a].from != arcs[a].to)
        waiting[to_size(arcs[a].from)].given.push_back({a, static_cast<Node>(arcs[a].to)});

    while (steps_.size() < nodes) {
      const Candidate next = cheapest.top();
      const Node node = next.second;
      cheapest.pop();
      if (graph.removed(node) || next.first != queued[node]) continue;
      if (cost(node) > next.first) {
        enqueue(node);
        continue;
      }
      products -= static_cast<double>(graph.cost(node));
      if (products < 0 || graph.edges() > most_edges) return false;
      auto [sources, targets] = graph.remove(node);
      for (const Node source : sources)
        waiting[source].earlier.push_back(static_cast<Node>(steps_.size()));
      for (const auto* neighbours : {&sources, &targets})
        for (const Node neighbour : *neighbours)
          if (cost(neighbour) < queued[neighbour]) enqueue(neighbour);

      Step& step = waiting[node];
      step.node = node;
      step.later = std::move(targets);
      step.start = steps_.empty() ? 0 : steps_.back().end();
      steps_.push_back(std::move(step));
    }
    return true;
  }

  std::vector<Step> steps_;
  std::size_t arcs_ = 0;
};

}  // namespace sojourn
