#pragma once
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/dbn/compact_tables.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

namespace sojourn::dbn::detail {

/// A log-likelihood with its number of parameters, and BIC's penalty on them.
struct ScoreParts {
  double log_likelihood = 0, penalty = 0;
  Index parameters = 0;

  void add_parameters(Index count, double rows) {
    parameters += count;
    penalty += static_cast<double>(count) * bic_penalty(rows);
  }

  /// Adds the greatest likelihood of a node's counts, in a table of the form of `blank`.
  void add_family(const Nodes& nodes, std::size_t node, const Table& blank,
                  const std::vector<double>& counts) {
    const Index width = to_index(nodes.state_count(node));
    const auto rows = RowMatrix<>::Map(counts.data(), std::ssize(counts) / width, width);
    if (blank.formula) {
      const FittedTable fit = fit_table(nodes, node, blank, counts, 0);
      log_likelihood += fit.log_likelihood;
      add_parameters(fit.parameters, rows.sum());
      return;
    }
    log_likelihood += full_log_likelihood(counts, width);
    add_parameters(rows.rows() * (width - 1), rows.sum());
  }
};

/// A table with equal chances: of some form, or else full.
[[nodiscard]] inline Table blank_table(const Nodes& nodes, std::size_t node,
                                       std::vector<Parent> parents, std::optional<Form> form) {
  if (form) return compact_table(*form, nodes, node, std::move(parents));
  const std::size_t size = table_size(nodes, node, parents);
  return {std::move(parents),
          std::vector<double>(size, 1 / static_cast<double>(nodes.state_count(node)))};
}

}  // namespace sojourn::dbn::detail
