#pragma once
#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/formulas.hpp>

// Taking a table apart by period, and putting one together from parts.
namespace sojourn::dbn::detail {

/// The table that holds in slice t, as one that never changes.
[[nodiscard]] inline Table table_in(const Table& table, Index t) {
  const auto begin = table.probabilities.begin() + to_index(table.start(t));
  Table part{.parents = table.parents,
             .probabilities = {begin, begin + to_index(table.period_size())},
             .formula = table.formula};
  if (part.formula && table.formula) {
    part.formula->baseline = table.formula->baseline.row(to_index(table.period(t)));
    for (ProductTerm& term : part.formula->products)
      term.by_period = {term.by_period[table.period(t)]};
  }
  return part;
}

/// Appends those of `more` that are not among `parents`.
inline void add_parents(std::vector<Parent>& parents, const std::vector<Parent>& more) {
  for (const Parent& parent : more)
    if (!std::ranges::contains(parents, parent)) parents.push_back(parent);
}

/// The same probabilities, over `parents`: its own and others, in any order. It has no formula.
[[nodiscard]] inline Table with_parents(const Nodes& nodes, std::size_t node, const Table& table,
                                        const std::vector<Parent>& parents) {
  const std::size_t width = nodes.state_count(node), size = table_size(nodes, node, parents);
  Table wider{.parents = parents, .changes = table.changes};
  wider.probabilities.resize(table_size(nodes, node, parents, table.periods()));
  for (std::size_t row = 0; row < size / width; ++row) {
    const auto states = row_states(nodes, parents, row);
    const std::size_t own = row_index(nodes, table, [&](const Parent& parent) {
      return states[to_size(std::ranges::find(parents, parent) - parents.begin())];
    });
    for (std::size_t period = 0; period < table.periods(); ++period)
      std::copy_n(&table.probabilities[period * table.period_size() + own * width], width,
                  &wider.probabilities[period * size + row * width]);
  }
  return wider;
}

/// Makes the node's own previous state its first parent, with no effect.
inline void add_own_past(const Nodes& nodes, std::size_t node, Table& table) {
  std::vector<Parent> parents{{.node = node, .previous = true}};
  add_parents(parents, table.parents);
  Table wider = with_parents(nodes, node, table, parents);
  if (table.formula) {
    const std::size_t width = nodes.state_count(node);
    const Matrix<>& effects = table.formula->effects;
    Formula& formula = wider.formula.emplace(*table.formula);
    formula.effects = no_effects(formula.form, effects.cols() + effects.rows(), effects.cols());
    formula.effects.bottomRows(effects.rows()) = effects;
    for (ProductTerm& term : formula.products)
      term.by_parent.insert(term.by_parent.begin(), width, 1.0);
  }
  table = std::move(wider);
}

/// A table that never changes, and the first slice in which it holds.
struct Period {
  Index from;
  Table table;
};

/// One table for the later slices, from periods in order, the first of which starts at slice 1.
/// It has the parents of them all. It keeps their formulas if those differ only in the baseline,
/// and then leaves the numbers for a `Network` to write out.
[[nodiscard]] inline Table spliced(const Nodes& nodes, std::size_t node,
                                   const std::vector<Period>& periods) {
  const Table& first = periods.front().table;
  Table whole{.formula = first.formula};
  for (const auto& [from, table] : periods) {
    add_parents(whole.parents, table.parents);
    if (from > 1) whole.changes.push_back(from);
    if (!whole.formula || from == 1) continue;
    if (!table.formula || table.parents != first.parents ||
        !whole.formula->differs_only_in_baseline(*table.formula)) {
      whole.formula.reset();
      continue;
    }
    Matrix<>& baseline = whole.formula->baseline;
    baseline.conservativeResize(baseline.rows() + 1, Eigen::NoChange);
    baseline.row(baseline.rows() - 1) = table.formula->baseline.row(0);
    for (ProductTerm& term : whole.formula->products) term.by_period.push_back(term.by_period[0]);
  }
  if (whole.formula) return whole;
  whole.probabilities.reserve(table_size(nodes, node, whole.parents, periods.size()));
  for (const Period& period : periods) {
    Table part = period.table;
    expand_formula(nodes, node, part);
    part = with_parents(nodes, node, part, whole.parents);
    whole.probabilities.append_range(part.probabilities);
  }
  return whole;
}

}  // namespace sojourn::dbn::detail
