#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/stats/logistic.hpp>

namespace sojourn::egps::detail {

using sojourn::detail::logistic_likelihood;
using sojourn::detail::Quadratic;

/// Logistic regression on standardised columns and an intercept, with the penalty ridge |w|^2 / 2.
class RidgeLogistic {
 public:
  /// The fit with a ridge of 1. `status` holds both 1 and 0.
  RidgeLogistic(const Matrix<>& columns, const Vector<>& status)
      : x_(columns.rows(), columns.cols() + 1), signs_(2 * status.array() - 1) {
    x_ << columns, Vector<>::Ones(columns.rows());
    fit_.x = Vector<>::Zero(x_.cols());
    fit_.at = objective(fit_.x);
    maximise();
  }

  /// Moves the ridge to the greatest marginal likelihood, where it is the effective number of
  /// weights over their squared length (MacKay, 1992).
  void tune_ridge() {
    for (int update = 0; update < TrendConstants::ridge_updates; ++update) {
      const double wanted = std::clamp(effective_weights() / (weights().squaredNorm() + 1e-12),
                                       TrendConstants::least_ridge, static_cast<double>(x_.rows()));
      if (std::abs(wanted - ridge_) <= TrendConstants::ridge_tolerance * ridge_) return;
      penalise(fit_.at, fit_.x, wanted - ridge_);
      ridge_ = wanted;
      maximise();
    }
  }

  /// The penalised log-likelihood of beta = (w, intercept).
  [[nodiscard]] Quadratic objective(const Vector<>& beta) const {
    Quadratic at = logistic_likelihood(signs_, x_, x_ * beta);
    penalise(at, beta, ridge_);
    return at;
  }

  [[nodiscard]] Vector<> weights() const { return fit_.x.head(columns()); }
  [[nodiscard]] double intercept() const { return fit_.x[columns()]; }
  [[nodiscard]] const Vector<>& variances() const { return variances_; }  ///< Of the weights.

  [[nodiscard]] double effective_weights() const {
    return static_cast<double>(columns()) - ridge_ * variances_.sum();
  }

 private:
  [[nodiscard]] Index columns() const { return x_.cols() - 1; }

  void penalise(Quadratic& at, const Vector<>& beta, double ridge) const {
    const auto w = beta.head(columns());
    at.value -= ridge * w.squaredNorm() / 2;
    at.gradient.head(columns()) -= ridge * w;
    at.information.diagonal().head(columns()).array() += ridge;
  }

  void maximise() {
    fit_ =
        sojourn::detail::newton_maximum([&](const Vector<>& beta) { return objective(beta); },
                                        fit_.x, fit_.at, {.tolerance = TrendConstants::tolerance});
    require<NoEstimate>(fit_.converged, "the logistic regression for the trend did not converge");
    const Matrix<> covariance =
        fit_.at.information.ldlt().solve(Matrix<>::Identity(x_.cols(), x_.cols()));
    variances_ = covariance.diagonal().head(columns());
  }

  Matrix<> x_;
  Vector<> signs_;
  double ridge_ = 1.0;
  sojourn::detail::NewtonMaximum fit_;
  Vector<> variances_;
};

}  // namespace sojourn::egps::detail
