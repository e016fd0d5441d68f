#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/quick_logistic.hpp>
#include <sojourn/dbn/detail/growing_nodes.hpp>
#include <sojourn/dbn/detail/structure/families.hpp>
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
/// that keep its mean. That adds some variance, which flattens a logistic curve; so the log-odds
/// are multiplied by its `logistic_blur`.
///
/// A few arcs miss much of how predictors go together, so the sum would vary too little, and a few
/// findings would tell too little of it. So each parent may also depend on the sum before it, and
/// each other predictor on a coarse copy of the whole.
class PartialSums {
 public:
  /// Whether the node's own table has room for a sum for each of its states but the first, beside
  /// the joint states of those parents that interact, and so cannot be summed.
  [[nodiscard]] static bool can_hold(Index sums, double interacting) {
    return sums <= 2 && std::pow(points_for(sums), sums) * interacting <= most_family_cells;
  }

  /// Those of a formula's parents that are to be summed. One chain is cheap, so it is used long
  /// before it is needed, for the dependence that it holds.
  [[nodiscard]] static ColumnSet summed(const Nodes& nodes, const ColumnSet& parents,
                                        const Formula& formula) {
    constexpr double few = 256;
    const Index sums = formula.effects.cols() - 1;
    if (joint_states(nodes, parents) <= (sums == 1 ? few : most_family_cells)) return {};
    ColumnSet additive, interacting;
    for (Index first = 0; const std::size_t parent : parents) {
      const Index count = to_index(nodes.state_count(parent));
      (interacts(formula, first, count) ? interacting : additive).push_back(parent);
      first += count;
    }
    return can_hold(sums, joint_states(nodes, interacting)) ? additive : ColumnSet();
  }

  /// For a static network. The grids are finest where the sums of the `cases` lie. A node depends
  /// on a sum only if the `rules` allow it all that is in the sum as parents.
  PartialSums(const Nodes& nodes, std::vector<Table> tables, std::size_t node,
              const StateColumns& cases, const std::vector<ParentRules>& rules)
      : nodes_(&nodes),
        cases_(&cases),
        rules_(&rules),
        node_(node),
        points_(points_for(to_index(nodes.state_count(node)) - 1)),
        tables_(std::move(tables)),
        all_(nodes) {}

  /// The network in which the node has this formula on these parents.
  [[nodiscard]] Network network(const ColumnSet& parents, const Formula& formula) && {
    const ColumnSet additive = summed(*nodes_, parents, formula);
    Table& own = tables_[node_] = {};
    std::vector<Index> kept_rows;
    effects_.resize(nodes_->size());
    for (Index first = 0; const std::size_t parent : parents) {
      const Index count = to_index(nodes_->state_count(parent));
      effects_[parent] = formula.effects.middleRows(first, count);
      if (!std::ranges::binary_search(additive, parent)) {
        own.parents.push_back({parent});
        for (Index k = 0; k < count; ++k) kept_rows.push_back(first + k);
      }
      first += count;
    }
    Formula rest = with_rows(formula, kept_rows);
    const ColumnSet order = depth_first(additive);
    for (Index state = 1; state < rest.effects.cols(); ++state) add_chain(order, state, rest);
    tables_[node_].formula = std::move(rest);
    return {std::move(all_).nodes(), Tables{.first = std::move(tables_)}};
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
    ColumnSet terms{};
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
    const std::size_t last = add_link(link, state, sum);  // which moves the tables
    tables_[node_].parents.push_back({last});
    if (state == 1) join_the_rest(sum);
    formula.effects.conservativeResize(formula.effects.rows() + points_, Eigen::NoChange);
    formula.effects.bottomRows(points_).setZero();
    formula.effects.col(state).tail(points_) = sum.grid;
    for (ProductTerm& term : formula.products)
      term.by_parent.resize(to_size(formula.effects.rows()), 1.0);
    scale_log_odds(formula, state, sojourn::detail::logistic_blur(sum.variance));
  }

  /// Adds some parents' effects to a sum, and returns its new node.
  std::size_t add_link(const ColumnSet& parents, Index state, Sum& sum) {
    Table table;
    if (sum.node) table.parents.push_back({*sum.node});
    if (sum.node && state == 1)
      for (const std::size_t parent : parents)
        tilt(parent, {*sum.node, sum.grid, sum.of_cases}, sum.terms);
    sum.terms.append_range(parents);
    Array<> exact = sum.grid;  // for each row of the table
    for (const std::size_t parent : parents) {
      const Array<> effects = effects_[parent].col(state);
      table.parents.push_back({parent});
      exact = (effects.replicate(1, exact.size()).rowwise() + exact.transpose()).reshaped().eval();
      for (Index i = 0; const Code code : (*cases_)[parent]) sum.of_cases[i++] += effects[code];
    }
    sum.grid = grid_for(sum.of_cases, exact.minCoeff(), exact.maxCoeff());
    table.probabilities = rounded(exact, sum.grid);
    for (const double value : sum.of_cases) {
      const auto [below, share] = place_on(sum.grid, value);
      sum.variance += share * (1 - share) * std::pow(sum.grid[below + 1] - sum.grid[below], 2) /
                      static_cast<double>(sum.of_cases.size());
    }
    return sum.node.emplace(add_node(std::move(table), points_));
  }

  /// Says whether the node's table gained by the new parent.
  bool tilt(std::size_t node, const NumericParent& sum, const ColumnSet& terms) {
    const ParentRules& rules = (*rules_)[node];
    const std::size_t before = tables_[node].parents.size();
    if (before < rules.most &&
        std::ranges::all_of(terms, [&](std::size_t term) -> bool { return rules.allowed[term]; }))
      tables_[node] = tilted_table(*nodes_, node, std::move(tables_[node]), *cases_, sum);
    return tables_[node].parents.size() > before;
  }

  /// For the nodes that are neither above the whole sum nor below the target.
  void join_the_rest(const Sum& whole) {
    constexpr Index coarse_points = 7;  // a deviation apart
    if (!whole.node) return;
    const ColumnSet order = parents_first(tables_, [](std::size_t) { return 0.0; });
    std::vector<bool> above(tables_.size()), below(tables_.size());
    above[*whole.node] = below[node_] = true;
    for (const std::size_t node : std::views::reverse(order))
      for (const Parent& parent : tables_[node].parents)
        above[parent.node] = above[parent.node] || above[node];
    for (const std::size_t node : order)
      for (const Parent& parent : tables_[node].parents)
        below[node] = below[node] || below[parent.node];
    const NumericParent coarse{tables_.size(),
                               whole.of_cases.mean() + Array<>::LinSpaced(coarse_points, -3, 3) *
                                                           (deviation(whole.of_cases) + 1e-9),
                               whole.of_cases};
    bool is_used = false;
    for (std::size_t node = 0; node < nodes_->size(); ++node)
      if (!above[node] && !below[node] && tilt(node, coarse, whole.terms)) is_used = true;
    if (is_used) add_node({{{*whole.node}}, rounded(whole.grid, coarse.grid)}, coarse_points);
  }

  [[nodiscard]] static double deviation(const Array<>& x) {
    return std::sqrt((x - x.mean()).square().mean());
  }

  /// For each value, a row of chances of the points on a grid.
  [[nodiscard]] static std::vector<double> rounded(const Array<>& values, const Array<>& grid) {
    std::vector<double> chances(to_size(values.size() * grid.size()));
    for (Index row = 0; row < values.size(); ++row) {
      const auto [below, share] = place_on(grid, values[row]);
      Array<>::Map(&chances[to_size(row * grid.size() + below)], 2) << 1 - share, share;
    }
    return chances;
  }

  /// Even within about a deviation of the mean, and ever wider beyond.
  [[nodiscard]] Array<> grid_for(const Array<>& sums, double least, double greatest) const {
    const double mean = sums.mean();
    const double scale = deviation(sums) + (greatest - least) / 20;
    return mean + scale * Array<>::LinSpaced(points_, std::asinh((least - mean) / scale),
                                             std::asinh((greatest - mean) / scale))
                              .sinh();
  }

  /// The point below a value, and how far the value lies towards the next.
  [[nodiscard]] static std::pair<Index, double> place_on(const Array<>& grid, double value) {
    const Index below = std::upper_bound(&grid[1], &grid[grid.size() - 1], value) - &grid[1];
    return {below, std::clamp((value - grid[below]) / (grid[below + 1] - grid[below]), 0.0, 1.0)};
  }

  std::size_t add_node(Table table, Index points) {
    std::string name = text(nodes_->name(node_), "_sum_", tables_.size() - nodes_->size() + 1);
    while (all_.names().find(name)) name += '_';
    Labels states;
    for (Index point = 1; point <= points; ++point) states.add(text(point));
    tables_.push_back(std::move(table));
    return all_.add(name, std::move(states));
  }

  const Nodes* nodes_;
  const StateColumns* cases_;
  const std::vector<ParentRules>* rules_;
  std::size_t node_;
  Index points_;
  std::vector<Table> tables_;
  GrowingNodes all_;
  std::vector<Matrix<>> effects_;  // of each parent's states
};

}  // namespace sojourn::dbn::detail
