#pragma once
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/formula_fits.hpp>

// Tables with few parameters, fitted to counts. `learn` does this for a whole network.
namespace sojourn::dbn {

namespace detail {

inline void require_family(const Nodes& nodes, std::size_t node,
                           const std::vector<Parent>& parents) {
  require(node < nodes.size(), "there is no node ", node);
  for (const Parent& parent : parents)
    require(parent.node < nodes.size(), "a parent of '", nodes.name(node), "' is not a node");
}

}  // namespace detail

/// A table of some form whose numbers are to be learned.
[[nodiscard]] inline Table compact_table(Form form, const Nodes& nodes, std::size_t node,
                                         std::vector<Parent> parents,
                                         std::vector<Index> changes = {}) {
  detail::require_family(nodes, node, parents);
  Table table{.parents = std::move(parents), .changes = std::move(changes)};
  table.formula = detail::formula_to_learn(form, nodes, node, table);
  detail::expand_formula(nodes, node, table);
  return table;
}

struct FittedTable {
  Table table;
  double log_likelihood = 0;
  double log_prior = 0;  ///< Up to a constant.
  Index parameters = 0;
  bool converged = false;
};

/// Fits the formula of `start` to `counts`, which are laid out as its probabilities are and may be
/// expected ones. `prior` is as in `learn`; with 0, the fit is all but that of greatest likelihood.
[[nodiscard]] inline FittedTable fit_table(const Nodes& nodes, std::size_t node, const Table& start,
                                           std::span<const double> counts, double prior = 1) {
  detail::require_family(nodes, node, start.parents);
  const std::string& name = nodes.name(node);
  if (!start.formula) refuse("the table of '", name, "' has no formula to fit");
  require(prior >= 0 && prior < infinity, "the prior must be finite and 0 or more");
  detail::check_formula(nodes, node, start, *start.formula);
  const std::size_t size = detail::table_size(nodes, node, start.parents, start.periods());
  require(counts.size() == size, "the table of '", name, "' needs ", size, " counts, not ",
          counts.size());
  for (const double count : counts)
    require(count >= 0 && count < infinity, "a count for '", name, "' is ", count);

  detail::FormulaFit fit =
      detail::fit_formula(nodes, node, start, *start.formula, *start.formula, counts, prior);
  FittedTable fitted{.table = {start.parents, {}, start.changes, std::move(fit.formula)},
                     .log_prior = fit.log_prior,
                     .parameters = fit.parameters,
                     .converged = fit.converged};
  detail::expand_formula(nodes, node, fitted.table);
  for (std::size_t i = 0; i < size; ++i) {
    if (counts[i] == 0) continue;
    if (fitted.table.probabilities[i] == 0)
      refuse("there are counts of a state of '", name, "' that its formula rules out",
             detail::describe_row(nodes, start.parents, i / nodes.state_count(node)));
    fitted.log_likelihood += counts[i] * std::log(fitted.table.probabilities[i]);
  }
  return fitted;
}

}  // namespace sojourn::dbn
