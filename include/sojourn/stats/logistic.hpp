#pragma once
#include <algorithm>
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
  constexpr Index block = 512;
  Curvature result(design.cols());
  Array<> margins, odds, likelier, residuals, weights;
  for (Index first = 0; first < design.rows(); first += block) {
    const Index count = std::min(block, design.rows() - first);
    margins = signs.segment(first, count) * predictor.segment(first, count).array();
    odds = (-margins.abs()).exp();
    likelier = (1 + odds).inverse();
    residuals = signs.segment(first, count) * likelier;
    for (Index i = 0; i < count; ++i)  // times the odds if the status seen is the likelier one
      residuals[i] *= std::max(odds[i], std::copysign(1.0, -margins[i]));
    weights = odds * likelier.square();
    result.log_likelihood += (likelier.log() + margins.min(0.0)).sum();
    result.add_rows(design, first, residuals.data(), weights.data(), count);
  }
  mirror_lower_half(result.information);
  return result;
}

}  // namespace detail

/// Logistic regression of a status, 0 or 1, on the columns and an intercept. Rows with a missing
/// status or covariate are left out and counted.
[[nodiscard]] inline RegressionFit fit_logistic(const Vector<>& status, const Matrix<>& covariates,
                                                const LogisticOptions& options = {}) {
  const auto incomplete = detail::incomplete_rows(covariates, status.size(), "fit_logistic");
  std::vector<Index> rows = detail::indices_below(status.size());
  std::erase_if(rows, [&](Index i) { return incomplete[to_size(i)] || std::isnan(status[i]); });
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
    return varies ? detail::logistic_curvature(signs, design, predictor)
                  : detail::Curvature(design.cols());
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
