#pragma once
#include <optional>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/partial_likelihood.hpp>
#include <sojourn/stats/detail/regression_fitter.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/regression.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

struct CoxOptions {
  ColumnBlocks blocks{};
  std::optional<Index> exit{};  ///< The one exit that counts as an event; by default all do.
};

/// Cox regression with Efron's ties; a coefficient is a log hazard ratio. Weights count as repeated
/// rows, and left truncation is honoured. Rows with a missing covariate are left out and counted.
[[nodiscard]] inline RegressionFit fit_cox(const Sample& sample, const Matrix<>& covariates,
                                           const CoxOptions& options = {}) {
  const auto incomplete = detail::incomplete_rows(covariates, sample.size(), "fit_cox");
  Index used = 0;
  Index left_out = 0;
  const auto spell_at = [&](Index row) {
    detail::Spell spell = detail::exact_spell(sample, row, "fit_cox", options.exit);
    if (incomplete[to_size(row)]) {
      spell.weight = 0;
      ++left_out;
    }
    used += spell.is_ever_at_risk() ? 1 : 0;
    return spell;
  };
  detail::PartialLikelihood likelihood(detail::changes_in_order(sample.size(), spell_at),
                                       sample.size());
  RegressionFit fit =
      detail::RegressionFitter(covariates, likelihood.spells(), likelihood).fit(options.blocks);
  fit.rows = used;
  fit.incomplete_rows = left_out;
  fit.converged = fit.converged && !likelihood.spells().empty();
  return fit;
}

}  // namespace sojourn
