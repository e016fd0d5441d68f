#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/scatter.hpp>
#include <sojourn/stats/detail/sums.hpp>
#include <sojourn/stats/regression.hpp>

namespace sojourn {

struct LogisticOptions {
  ColumnBlocks blocks{};
};

namespace detail {

/// `signs` is 1 for a status of 1 and -1 for 0. Each term comes from exp(-|margin|), so none
/// overflows or cancels.
[[nodiscard]] inline Curvature logistic_curvature(const Vector<>& signs, const Matrix<>& design,
                                                  const Vector<>& predictor) {
  constexpr Index block = 512;
  Curvature result(design.cols());
  SumOfLogs totals;
  double weights[block];
  double residuals[block];
  for (Index first = 0; first < design.rows(); first += block) {
    const Index count = std::min(block, design.rows() - first);
    for (Index i = 0; i < count; ++i) weights[i] = std::exp(-std::abs(predictor[first + i]));
    for (Index i = 0; i < count; ++i) {
      const double margin = signs[first + i] * predictor[first + i];
      const double odds = weights[i];  // of the rarer status
      const double likelier = 1 / (1 + odds);
      totals.add(1, 1 + odds);
      // The chance of the status not seen, without a branch that would be mispredicted.
      const double unseen = likelier * (odds + (1 - odds) * (1 - std::copysign(1.0, margin)) / 2);
      result.log_likelihood += (margin - std::abs(margin)) / 2;
      residuals[i] = signs[first + i] * unseen;
      weights[i] = odds * likelier * likelier;
    }
    result.add_rows(design, first, residuals, weights, count);
  }
  result.log_likelihood -= totals.total();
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
  Vector<> signs(rows.size());
  double ones = 0.0;
  for (Index i = 0; const Index row : rows) {
    require(status[row] == 0 || status[row] == 1, "fit_logistic: the status in row ", row + 1,
            " is ", status[row], "; it must be 0 or 1");
    ones += status[row];
    signs[i++] = 2 * status[row] - 1;
  }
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
