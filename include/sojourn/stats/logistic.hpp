#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/regression_fitter.hpp>
#include <sojourn/stats/regression.hpp>

namespace sojourn {

struct LogisticOptions {
  ColumnBlocks blocks{};
};

namespace detail {

/// With s = 1 for a status of 1 and -1 for 0, and the margin m = s x'b, a row's log-likelihood is
/// -log(1 + exp(-m)). With q = 1 / (1 + exp(m)), the probability of the status not seen, it adds
/// s q x to the gradient and q (1 - q) x x' to the information. All come from exp(-|m|), so that
/// none overflows or cancels.
[[nodiscard]] inline Quadratic logistic_likelihood(const Vector<>& signs, const Matrix<>& design,
                                                   const Vector<>& predictor) {
  Quadratic sum = Quadratic::zero(design.cols());
  for (Index first = 0; first < design.rows(); first += row_block) {
    const Index count = std::min(row_block, design.rows() - first);
    const auto sign = signs.segment(first, count).array();
    const BlockColumn margin = sign * predictor.segment(first, count).array();
    const BlockColumn odds = (-margin.abs()).max(-600.0).exp();  // of the rarer status
    const BlockColumn likelier = (1 + odds).inverse();
    const BlockColumn is_surprise = (margin < 0).cast<double>();
    sum.value += margin.min(0.0).sum() + std::log(likelier.prod());  // each is a half or more
    add_rows(sum, design.middleRows(first, count), sign * likelier * odds.max(is_surprise),
             odds * likelier.square());
  }
  return sum;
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
    return varies ? detail::logistic_likelihood(signs, design, predictor)
                  : detail::Quadratic::zero(design.cols());
  };
  // With one status the intercept is infinite, the likelihood 1, and no column has information.
  RegressionFit fit =
      detail::RegressionFitter(covariates, rows, model, varies ? std::log(ones / zeros) : 0.0)
          .fit(options.blocks);
  fit.rows = signs.size();
  fit.incomplete_rows = status.size() - fit.rows;
  fit.separated = fit.separated || !varies;
  fit.converged = fit.converged && varies;
  return fit;
}

}  // namespace sojourn
