#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/maximiser.hpp>
#include <sojourn/dbn/detail/stages.hpp>

namespace sojourn::dbn::detail {

inline void swap_effects(const Nodes& nodes, Table& table, std::size_t child, std::size_t node,
                         Index a, Index b) {
  if (!table.formula) return;
  Formula& formula = *table.formula;
  const std::vector<Index> starts = effect_starts(nodes, table.parents);
  for (std::size_t i = 0; i < table.parents.size(); ++i) {
    if (table.parents[i].node != node) continue;
    formula.effects.row(starts[i] + a).swap(formula.effects.row(starts[i] + b));
    for (ProductTerm& term : formula.products)
      std::swap(term.by_parent[to_size(starts[i] + a)], term.by_parent[to_size(starts[i] + b)]);
  }
  if (child != node) return;
  for (Matrix<>* terms : {&formula.baseline, &formula.effects}) terms->col(a).swap(terms->col(b));
  for (ProductTerm& term : formula.products)
    std::swap(term.log_odds[to_size(a)], term.log_odds[to_size(b)]);
}

/// Whether the states of a node are told apart by a formula, whatever its numbers: by their order
/// in a noisy table, by causing nothing in one, or by absorbing.
[[nodiscard]] inline bool has_named_states(const Network& network, std::size_t node) {
  for (const Slice slice : both_slices)
    for (std::size_t child = 0; child < network.tables()[slice].size(); ++child) {
      const Table& table = network.table(slice, child);
      if (!table.formula) continue;
      const bool is_noisy = table.formula->form != Form::logistic;
      if (child == node && (is_noisy || !table.formula->absorbing.empty())) return true;
      if (is_noisy && std::ranges::contains(table.parents, node, &Parent::node)) return true;
    }
  return false;
}

/// The tables after two states of a node have changed places.
[[nodiscard]] inline Tables with_states_swapped(const Nodes& nodes, Tables tables, std::size_t node,
                                                std::size_t a, std::size_t b) {
  for (const Slice slice : both_slices)
    for (std::size_t child = 0; child < tables[slice].size(); ++child) {
      std::vector<double>& p = tables[slice][child].probabilities;
      std::vector<Parent> axes = tables[slice][child].parents;
      axes.push_back({.node = child});
      std::size_t stride = tables[slice][child].period_size();
      swap_effects(nodes, tables[slice][child], child, node, to_index(a), to_index(b));
      for (const Parent& axis : axes) {
        stride /= nodes.state_count(axis.node);
        for (std::size_t i = 0; axis.node == node && i < p.size(); ++i)
          if (i / stride % nodes.state_count(node) == a) std::swap(p[i], p[i + (b - a) * stride]);
      }
    }
  return tables;
}

/// The sum of squared differences; infinite if a zero of `start`, or a fixed table, is not kept.
[[nodiscard]] inline double distance_from(const Network& start, const Tables& tables,
                                          const Maximiser& maximiser) {
  double sum = 0;
  for (const Slice slice : both_slices)
    for (std::size_t node = 0; node < tables[slice].size(); ++node) {
      const auto p = as_array(tables[slice][node].probabilities);
      const auto given = as_array(start.table(slice, node).probabilities);
      if ((given == 0 && p > 0).any() || (maximiser.is_fixed(node) && (p != given).any()))
        return infinity;
      sum += (p - given).square().sum();
    }
  return sum;
}

/// The likelihood does not say which state of a node that is never seen is which, and a random
/// start forgets it. So their names are swapped for as long as that brings the tables nearer to
/// `start`.
[[nodiscard]] inline Network named_like(const Network& start, const Network& fit,
                                        const NodeList& hidden, const Maximiser& maximiser) {
  const Nodes& nodes = start.nodes();
  Tables best = fit.tables();
  double least = distance_from(start, best, maximiser);
  const auto try_swaps = [&](std::size_t node) {
    for (std::size_t b = 1; b < nodes.state_count(node); ++b)
      for (std::size_t a = 0; a < b; ++a) {
        Tables swapped = with_states_swapped(nodes, best, node, a, b);
        const double distance = distance_from(start, swapped, maximiser);
        if (!(distance < least - 1e-9)) continue;
        best = std::move(swapped);
        least = distance;
      }
  };
  for (double before = infinity; least < before;) {
    before = least;
    for (const std::size_t node : hidden)
      if (!has_named_states(start, node)) try_swaps(node);
  }
  return fit.with_tables(std::move(best));
}

}  // namespace sojourn::dbn::detail
