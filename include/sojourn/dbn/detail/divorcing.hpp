#pragma once
#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/formulas.hpp>
#include <sojourn/dbn/detail/growing_nodes.hpp>

// The largest of many draws is the largest of a few, and of the largest of the rest. So a noisy
// table that is too large to write out becomes a chain of small ones, with a new node for each
// link.
namespace sojourn::dbn::detail {

inline constexpr double largest_noisy_table = 1e6;  ///< In entries.
inline constexpr double largest_link = 64;          ///< In settings of the causes of one link.

[[nodiscard]] inline bool needs_divorcing(const Nodes& nodes, std::size_t node,
                                          const Table& table) {
  if (!table.formula || table.formula->form == Form::logistic || table.parents.size() < 4)
    return false;
  auto size = static_cast<double>(nodes.state_count(node) * table.periods());
  for (const Parent& parent : table.parents)
    size *= static_cast<double>(nodes.state_count(parent.node));
  return size > largest_noisy_table;
}

/// Adds the links of a network's large noisy tables, as nodes called "Fever (causes 1)" and so on.
class Divorcing {
 public:
  Divorcing(const Nodes& nodes, Tables& tables) : nodes_(nodes), tables_(tables), all_(nodes) {}

  void split(Slice slice, std::size_t node) {
    const Table whole = tables_[slice][node];
    if (!whole.formula) return;
    const Formula& formula = *whole.formula;
    check_formula(nodes_, node, whole, formula);
    const std::vector<Index> starts = effect_starts(nodes_, whole.parents);
    const Index width = formula.effects.cols();
    std::vector<Parent> parents;
    Matrix<> effects(0, width);
    const auto add = [&](Parent parent, const Matrix<>& rows) {
      parents.push_back(parent);
      effects.conservativeResize(effects.rows() + rows.rows(), width);
      effects.bottomRows(rows.rows()) = rows;
    };
    const auto add_cause = [&](std::size_t i) {
      add(whole.parents[i], formula.effects.middleRows(starts[i], starts[i + 1] - starts[i]));
    };

    // The node's own past stays its parent, since absorbing states need it.
    const std::size_t own =
        to_size(std::ranges::find(whole.parents, Parent{node, true}) - whole.parents.begin());
    double settings = 1;
    for (std::size_t i = 0, links = 0; i < whole.parents.size(); ++i) {
      if (i == own) continue;
      const auto count = static_cast<double>(starts[i + 1] - starts[i]);
      if (settings > 1 && settings * count > largest_link) {
        const std::size_t link = link_node(node, ++links, formula.form);
        tables_[slice][link] = {.parents = std::exchange(parents, {}),
                                .formula = Formula{formula.form, no_effects(formula.form, 1, width),
                                                   std::exchange(effects, Matrix<>(0, width))}};
        add({.node = link}, Matrix<>::Identity(width, width));
        settings = 1;
      }
      add_cause(i);
      settings *= count;
    }
    if (own < whole.parents.size()) add_cause(own);
    tables_[slice][node] = {parents,
                            {},
                            whole.changes,
                            Formula{formula.form, formula.baseline, effects, formula.absorbing}};
  }

  [[nodiscard]] Nodes nodes() && { return std::move(all_).nodes(); }

 private:
  /// Both kinds of slice share a link. Where it is not used, it stays in the weakest state.
  std::size_t link_node(std::size_t node, std::size_t number, Form form) {
    const std::string name = text(nodes_.name(node), " (causes ", number, ")");
    require(!nodes_.names().find(name), "the noisy table of '", nodes_.name(node),
            "' must be split, and the name '", name, "' is taken");
    if (const auto known = all_.names().find(name)) return to_size(*known);
    Table unused{.probabilities = std::vector<double>(nodes_.state_count(node))};
    (form == Form::noisy_max ? unused.probabilities.front() : unused.probabilities.back()) = 1;
    for (const Slice slice : both_slices)
      if (!tables_[slice].empty()) tables_[slice].push_back(unused);
    return all_.add(name, nodes_.states(node));
  }

  const Nodes& nodes_;
  Tables& tables_;
  GrowingNodes all_;
};

/// Splits each table that needs it, and returns the nodes with the links after them.
[[nodiscard]] inline Nodes divorce_parents(const Nodes& nodes, Tables& tables) {
  std::vector<std::pair<Slice, std::size_t>> large;
  for (const Slice slice : both_slices)
    for (std::size_t node = 0; node < tables[slice].size(); ++node)
      if (needs_divorcing(nodes, node, tables[slice][node])) large.emplace_back(slice, node);
  if (large.empty()) return nodes;
  Divorcing divorcing(nodes, tables);
  for (const auto& [slice, node] : large) divorcing.split(slice, node);
  return std::move(divorcing).nodes();
}

}  // namespace sojourn::dbn::detail
