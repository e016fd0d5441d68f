#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/family_scores.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>
#include <sojourn/dbn/detail/structure/tilted_table.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn::detail {

[[nodiscard]] inline double joint_states(const Nodes& nodes, std::span<const std::size_t> set) {
  double product = 1;
  for (const std::size_t node : set) product *= static_cast<double>(nodes.state_count(node));
  return product;
}

/// A logistic table with too many parents to write out becomes a chain of new nodes. Each holds the
/// sum of the log-odds so far, on a grid. A sum between two points goes to either, with the chances
/// that keep its mean. That adds some variance v, which flattens a logistic curve as if its slope
/// were divided by sqrt(1 + pi v / 8) (MacKay, 1992); so the log-odds are multiplied by as much.
///
/// The few arcs among the parents miss much of how they go together, which would make the sum vary
/// too little. So each of them may also depend on the sum before it.
class PartialSums {
 public:
  /// Whether the node's own table has room for a sum for each of its states but the first, beside
  /// the joint states of those parents that interact, and so cannot be summed.
  [[nodiscard]] static bool can_hold(Index sums, double interacting) {
    return sums <= 2 && std::pow(points_for(sums), sums) * interacting <= most_family_cells;
  }

  /// For a static network. The grids are finest where the sums of the `cases` lie.
  PartialSums(const Nodes& nodes, std::vector<Table> tables, std::size_t node,
              const StateColumns& cases)
      : nodes_(&nodes),
        cases_(&cases),
        node_(node),
        points_(points_for(to_index(nodes.state_count(node)) - 1)),
        tables_(std::move(tables)) {
    for (std::size_t other = 0; other < nodes.size(); ++other) {
      names_.add(nodes.name(other));
      states_.push_back(nodes.states(other));
      bins_.push_back(nodes.bins(other));
    }
  }

  /// The network in which the node has this formula on these parents.
  [[nodiscard]] Network network(const ColumnSet& parents, const Formula& formula) && {
    Table& own = tables_[node_] = {};
    std::vector<Parent> kept;
    std::vector<Index> kept_rows;
    ColumnSet summed;
    effects_.resize(nodes_->size());
    for (Index first = 0; const std::size_t parent : parents) {
      const Index count = to_index(nodes_->state_count(parent));
      effects_[parent] = formula.effects.middleRows(first, count);
      if (joint_states(*nodes_, parents) <= most_family_cells || interacts(formula, first, count)) {
        own.parents.push_back({parent});
        for (Index k = 0; k < count; ++k) kept_rows.push_back(first + k);
      } else {
        summed.push_back(parent);
      }
      first += count;
    }
    Formula rest = with_rows(formula, kept_rows);
    summed = depth_first(summed);
    for (Index state = 1; state < rest.effects.cols(); ++state) add_chain(summed, state, rest);
    tables_[node_].formula = std::move(rest);
    return {Nodes(std::move(names_), std::move(states_), std::move(bins_)),
            Tables{.first = std::move(tables_)}};
  }

 private:
  static constexpr double largest_link = 4;  ///< In joint states of the parents that it adds.

  /// On a grid. Inference on two chains takes the cube of this, so theirs are coarser.
  [[nodiscard]] static Index points_for(Index sums) { return sums == 1 ? 41 : 29; }

  /// The end of a chain so far.
  struct Sum {
    std::optional<std::size_t> node{};
    Array<> grid = Array<>::Zero(1);
    Array<> of_cases{};
    double variance = 0;  ///< Of the rounding, on average over the cases.
  };

  [[nodiscard]] static bool interacts(const Formula& formula, Index first, Index count) {
    return std::ranges::any_of(formula.products, [&](const ProductTerm& term) {
      return (Array<>::Map(&term.by_parent[to_size(first)], count) != 1).any();
    });
  }

  [[nodiscard]] static Formula with_rows(Formula formula, const std::vector<Index>& rows) {
    formula.effects = formula.effects(rows, Eigen::indexing::all).eval();
    for (ProductTerm& term : formula.products) {
      const std::vector<double> all = std::exchange(term.by_parent, {});
      for (const Index row : rows) term.by_parent.push_back(all[to_size(row)]);
    }
    return formula;
  }

  /// In an order in which each follows its ancestors. Exact inference must carry along the chain
  /// each node whose neighbours are yet to come, so a node's descendants come straight after it.
  [[nodiscard]] ColumnSet depth_first(const ColumnSet& nodes) const {
    const auto any_order = parents_first(tables_, [](std::size_t) { return 0.0; });
    std::vector<double> depth(tables_.size());
    for (const std::size_t node : any_order)
      for (const Parent& parent : tables_[node].parents)
        depth[node] = std::max(depth[node], depth[parent.node] + 1);
    ColumnSet order = parents_first(tables_, [&](std::size_t node) { return -depth[node]; });
    std::erase_if(order,
                  [&](std::size_t node) { return !std::ranges::binary_search(nodes, node); });
    return order;
  }

  /// Sums the log-odds of one state, and makes the last sum a parent of the node.
  void add_chain(const ColumnSet& parents, Index state, Formula& formula) {
    Sum sum{.of_cases = Array<>::Zero(std::ssize(cases_->front()))};
    ColumnSet link;
    for (const std::size_t parent : parents) {
      if (effects_[parent].col(state).isZero(0)) continue;
      link.push_back(parent);
      if (link.size() == 1 || joint_states(*nodes_, link) <= largest_link) continue;
      link.pop_back();
      add_link(std::exchange(link, {parent}), state, sum);
    }
    if (link.empty()) return;
    tables_[node_].parents.push_back({add_link(link, state, sum)});
    formula.effects.conservativeResize(formula.effects.rows() + points_, Eigen::NoChange);
    formula.effects.bottomRows(points_).setZero();
    formula.effects.col(state).tail(points_) = sum.grid;
    for (ProductTerm& term : formula.products)
      term.by_parent.resize(to_size(formula.effects.rows()), 1.0);
    scale_log_odds(formula, state, std::sqrt(1 + std::numbers::pi * sum.variance / 8));
  }

  /// Adds some parents' effects to a sum, and returns its new node.
  std::size_t add_link(const ColumnSet& parents, Index state, Sum& sum) {
    Table table;
    if (sum.node) table.parents.push_back({*sum.node});
    if (sum.node && state == 1)
      for (const std::size_t parent : parents)
        tables_[parent] = tilted_table(*nodes_, parent, std::move(tables_[parent]), *cases_,
                                       {*sum.node, sum.grid, sum.of_cases});
    Array<> exact = sum.grid;  // for each row of the table
    for (const std::size_t parent : parents) {
      const Array<> effects = effects_[parent].col(state);
      table.parents.push_back({parent});
      exact = (effects.replicate(1, exact.size()).rowwise() + exact.transpose()).reshaped().eval();
      for (Index i = 0; const Code code : (*cases_)[parent]) sum.of_cases[i++] += effects[code];
    }
    sum.grid = grid_for(sum.of_cases, exact.minCoeff(), exact.maxCoeff());
    table.probabilities.resize(to_size(exact.size() * points_));
    for (Index row = 0; row < exact.size(); ++row) {
      const auto [below, share] = place_on(sum.grid, exact[row]);
      Array<>::Map(&table.probabilities[to_size(row * points_ + below)], 2) << 1 - share, share;
    }
    for (const double value : sum.of_cases) {
      const auto [below, share] = place_on(sum.grid, value);
      sum.variance += share * (1 - share) * std::pow(sum.grid[below + 1] - sum.grid[below], 2) /
                      static_cast<double>(sum.of_cases.size());
    }
    return sum.node.emplace(add_node(std::move(table)));
  }

  /// Even within about a deviation of the mean, and ever wider beyond.
  [[nodiscard]] Array<> grid_for(const Array<>& sums, double least, double greatest) const {
    const double mean = sums.mean();
    const double scale = std::sqrt((sums - mean).square().mean()) + (greatest - least) / 20;
    return mean + scale * Array<>::LinSpaced(points_, std::asinh((least - mean) / scale),
                                             std::asinh((greatest - mean) / scale))
                              .sinh();
  }

  /// The point below a value, and how far the value lies towards the next.
  [[nodiscard]] static std::pair<Index, double> place_on(const Array<>& grid, double value) {
    const Index below = std::upper_bound(&grid[1], &grid[grid.size() - 1], value) - &grid[1];
    return {below, std::clamp((value - grid[below]) / (grid[below + 1] - grid[below]), 0.0, 1.0)};
  }

  std::size_t add_node(Table table) {
    std::string name = text(nodes_->name(node_), "_sum_", tables_.size() - nodes_->size() + 1);
    while (names_.find(name)) name += '_';
    names_.add(name);
    Labels& states = states_.emplace_back();
    for (Index point = 1; point <= points_; ++point) states.add(text(point));
    bins_.emplace_back();
    tables_.push_back(std::move(table));
    return tables_.size() - 1;
  }

  const Nodes* nodes_;
  const StateColumns* cases_;
  std::size_t node_;
  Index points_;
  std::vector<Table> tables_;
  std::vector<Matrix<>> effects_;  // of each parent's states
  Labels names_;
  std::vector<Labels> states_;
  std::vector<Bins> bins_;
};

}  // namespace sojourn::dbn::detail
