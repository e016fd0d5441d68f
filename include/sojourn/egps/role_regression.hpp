#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/detail/screened.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/logistic.hpp>

namespace sojourn::egps {

/// (3b) The phenotype within one state, regressed on geno- and enviro-measures: b . g + a . e + c.
struct RoleRegression {
  Index state = 0;
  std::vector<Index> measures{};  ///< The columns of the fits.
  std::vector<Role> roles{};      ///< The blocks of the fits: each role's measures together.
  std::optional<RegressionFit> logistic{};  ///< Of the status.
  std::optional<RegressionFit> cox{};       ///< Of the follow-up.
};

/// A fit is made for each state that has two more rows than there are such measures.
[[nodiscard]] inline std::vector<RoleRegression> regress_on_roles(
    const Configuration& configuration, std::span<const Index> states, const Samples& given,
    const Outcomes& outcomes = {}) {
  const detail::Screened screened(given);
  const Samples& samples = screened.samples();
  detail::check_states(configuration, states, samples.size());
  detail::check_outcomes(outcomes, samples.size());
  RoleRegression layout;
  ColumnBlocks blocks;
  for (const Role role : {Role::geno, Role::enviro}) {
    std::vector<Index> block;
    for (Index j = 0; j < samples.values().cols(); ++j) {
      if (samples.measures()[to_size(j)].role != role) continue;
      block.push_back(std::ssize(layout.measures));
      layout.measures.push_back(j);
    }
    if (block.empty()) continue;
    blocks.push_back(std::move(block));
    layout.roles.push_back(role);
  }

  std::vector<RoleRegression> results;
  for (; !blocks.empty() && layout.state < configuration.size(); ++layout.state) {
    RoleRegression result = layout;
    std::vector<Index> rows =
        detail::complete_in(samples, detail::rows_in(states, layout.state), layout.measures);
    if (const auto timed = detail::followed(outcomes, rows);
        timed.size() >= layout.measures.size() + 2)
      result.cox = fit_cox(detail::waits(outcomes, timed), samples.values()(timed, layout.measures),
                           {.blocks = blocks});

    std::erase_if(rows, [&](Index row) { return !samples.is_usable(row); });
    Vector<> status(std::ssize(rows));
    for (Index k = 0; const Index row : rows)
      status[k++] = samples.status(row) == Status::positive ? 1.0 : 0.0;
    if (rows.size() >= layout.measures.size() + 2 && detail::deviation(status) > 0)
      result.logistic =
          fit_logistic(status, samples.values()(rows, layout.measures), {.blocks = blocks});
    if (result.logistic || result.cox) results.push_back(std::move(result));
  }
  return results;
}

}  // namespace sojourn::egps
