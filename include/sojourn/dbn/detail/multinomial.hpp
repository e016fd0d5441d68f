#pragma once
#include <cmath>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/dbn/detail/formulas.hpp>

namespace sojourn::dbn::detail {

using sojourn::detail::Quadratic;

/// The sum of counts * log(chances), where there are counts.
[[nodiscard]] inline double log_likelihood_of(const Matrix<>& counts, const Matrix<>& chances) {
  double sum = 0;
  for (Index i = 0; i < counts.size(); ++i)
    if (counts(i) > 0) sum += counts(i) * std::log(chances(i));
  return sum;
}

/// Multinomial logistic regression on grouped counts. With the coefficients B, which have a column
/// for each state but the first, the scores are [0, X B] + offset. The function is
///   log L - tr(B' penalty B C) / 2,  where C = I - 1 / states.
/// C centres the scores, so the answer does not depend on which state comes first.
struct Multinomial {
  Matrix<> design{};   ///< X, with a row for each group.
  Matrix<> counts{};   ///< A column for each state.
  Matrix<> penalty{};  ///< Among the columns of X.
  Matrix<> offset{};   ///< As `counts`, or empty.

  [[nodiscard]] Matrix<> coefficients(const Vector<>& beta) const {
    return Matrix<>::Map(beta.data(), design.cols(), counts.cols() - 1);
  }

  [[nodiscard]] Matrix<> chances(const Vector<>& beta) const {
    Matrix<> scores = offset;
    if (offset.size() == 0) scores.setZero(counts.rows(), counts.cols());
    scores.rightCols(counts.cols() - 1) += design * coefficients(beta);
    return chances_of(Form::logistic, std::move(scores));
  }

  [[nodiscard]] double log_likelihood(const Vector<>& beta) const {
    return log_likelihood_of(counts, chances(beta));
  }

  /// penalty B C, which is minus the gradient of the log-prior.
  [[nodiscard]] Matrix<> shrinkage(const Vector<>& beta) const {
    Matrix<> centred = coefficients(beta);
    const Vector<> mean = centred.rowwise().sum() / static_cast<double>(counts.cols());
    centred.colwise() -= mean;
    return penalty * centred;
  }

  [[nodiscard]] double log_prior(const Vector<>& beta) const {
    return -shrinkage(beta).cwiseProduct(coefficients(beta)).sum() / 2;
  }

  /// For states k and l, the gradient is X' (n_k - N p_k) and the information is
  /// X' diag(N p_k (1[k = l] - p_l)) X.
  [[nodiscard]] Quadratic operator()(const Vector<>& beta) const {
    const Index size = design.cols(), states = counts.cols();
    const Matrix<> p = chances(beta), shrunk = shrinkage(beta);
    const Vector<> totals = counts.rowwise().sum();
    Quadratic at = Quadratic::zero(beta.size());
    at.value = log_likelihood_of(counts, p) + log_prior(beta);
    for (Index k = 1; k < states; ++k) {
      const Vector<> expected = totals.cwiseProduct(p.col(k)), residual = counts.col(k) - expected;
      at.gradient.segment((k - 1) * size, size) = design.transpose() * residual - shrunk.col(k - 1);
      for (Index l = 1; l <= k; ++l) {
        const double same = k == l ? 1 : 0;
        const Vector<> weights = expected.array() * (same - p.col(l).array());
        at.information.block((k - 1) * size, (l - 1) * size, size, size) =
            sojourn::detail::weighted_gram(design, weights) +
            (same - 1 / static_cast<double>(states)) * penalty;
      }
    }
    return at;
  }
};

}  // namespace sojourn::dbn::detail
