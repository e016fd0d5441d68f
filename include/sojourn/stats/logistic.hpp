#pragma once
#include <cmath>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/regression.hpp>
#include <sojourn/stats/scatter.hpp>

namespace sojourn {

struct LogisticOptions {
  ColumnBlocks blocks{};
};

namespace detail {

/// `signs` is 1 for a status of 1 and -1 for 0. Each term comes from exp(-|margin|), so none
/// overflows or cancels.
[[nodiscard]] inline Curvature logistic_curvature(const Array<>& signs, const Matrix<>& design,
                                                  const Vector<>& predictor) {
  const Array<> margins = signs * predictor.array();
  const Array<> odds = (-margins.abs()).exp();
  const Array<> likelier = (1 + odds).inverse();
  const Vector<> residuals = signs * likelier * (margins > 0).select(odds, 1.0);
  return {.log_likelihood = (likelier.log() + margins.min(0.0)).sum(),
          .score = design.transpose() * residuals,
          .information = scatter(design, odds * likelier.square())};
}

}  // namespace detail

/// Logistic regression of a status, 0 or 1, on the columns and an intercept. Rows with a missing
/// status or covariate are left out and counted.
[[nodiscard]] inline RegressionFit fit_logistic(const Vector<>& status, const Matrix<>& covariates,
                                                const LogisticOptions& options = {}) {
  std::vector<Index> rows = detail::complete_rows(covariates, status.size(), "fit_logistic");
  std::erase_if(rows, [&](Index row) { return std::isnan(status[row]); });
  Array<> signs(rows.size());
  for (Index i = 0; const Index row : rows) {
    require(status[row] == 0 || status[row] == 1, "fit_logistic: the status in row ", row + 1,
            " is ", status[row], "; it must be 0 or 1");
    signs[i++] = 2 * status[row] - 1;
  }
  const auto ones = static_cast<double>((signs > 0).count());
  const auto zeros = static_cast<double>(signs.size()) - ones;
  const bool varies = ones > 0 && zeros > 0;

  const auto model = [&](const Matrix<>& design, const Vector<>& predictor) {
    detail::Curvature curvature = detail::logistic_curvature(signs, design, predictor);
    if (varies) return curvature;
    return detail::Curvature{.score = 0 * curvature.score,
                             .information = 0 * curvature.information};
  };
  // With one status the intercept is infinite, the likelihood 1, and no column has information.
  RegressionFit fit =
      detail::Regression(covariates, rows, model, varies ? std::log(ones / zeros) : 0.0)
          .fit(options.blocks);
  fit.rows = signs.size();
  fit.incomplete_rows = status.size() - fit.rows;
  fit.separated = fit.separated || !varies;
  fit.converged = !fit.separated;
  return fit;
}

}  // namespace sojourn
