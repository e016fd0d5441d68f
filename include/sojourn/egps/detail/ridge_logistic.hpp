#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/detail/quick_logistic.hpp>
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
  /// The fit with a ridge of 1. `status` holds both 1 and 0. The log odds may have an `offset`, and
  /// some `loose` columns, whose ridge stays at its least.
  RidgeLogistic(const Matrix<>& columns, const Vector<>& status, const Vector<>& offset = {},
                const Matrix<>& loose = {})
      : x_(columns.rows(), columns.cols() + loose.cols() + 1),
        signs_(2 * status.array() - 1),
        offset_(offset.size() > 0 ? offset : Vector<>::Zero(status.size())),
        loose_(loose.cols()) {
    x_.leftCols(columns.cols()) = columns;
    if (loose_ > 0) x_.middleCols(columns.cols(), loose_) = loose;
    x_.rightCols(1).setOnes();
    fit_.x = Vector<>::Zero(x_.cols());
    fit_.at = objective(fit_.x);
    maximise();
  }

  /// Moves the ridge to the greatest marginal likelihood, where it is the effective number of
  /// weights over their squared length (MacKay, 1992). The log-likelihood counts as divided by the
  /// design `effect`, which comes to multiplying the ridge by it.
  void tune_ridge(double effect = 1.0) {
    for (int update = 0; update < TrendConstants::ridge_updates; ++update) {
      const double wanted =
          std::clamp(effect * effective_weights() / (weights().squaredNorm() + 1e-12),
                     effect * TrendConstants::least_ridge, static_cast<double>(x_.rows()));
      if (std::abs(wanted - ridge_) <= TrendConstants::ridge_tolerance * ridge_) return;
      penalise(fit_.at, fit_.x, wanted - ridge_, 0, columns());
      ridge_ = wanted;
      maximise();
    }
  }

  void add_loose(const Vector<>& column) {
    const Index place = columns() + loose_++;
    x_.conservativeResize(Eigen::NoChange, place + 2);
    x_.col(place) = column;
    x_.rightCols(1).setOnes();
    fit_.x.conservativeResize(place + 2);
    fit_.x[place + 1] = std::exchange(fit_.x[place], 0.0);
    fit_.at = objective(fit_.x);
    maximise();
  }

  void move_offset(Vector<> offset) {
    offset_ = std::move(offset);
    fit_.at = objective(fit_.x);
    maximise();
  }

  /// The penalised log-likelihood of beta = (w, the loose weights, intercept).
  [[nodiscard]] Quadratic objective(const Vector<>& beta) const {
    Quadratic at = logistic_likelihood(signs_, x_, offset_ + x_ * beta);
    penalise(at, beta, ridge_, 0, columns());
    penalise(at, beta, TrendConstants::least_ridge, columns(), loose_);
    return at;
  }

  [[nodiscard]] Vector<> weights() const { return fit_.x.head(columns()); }
  [[nodiscard]] Vector<> loose_weights() const { return fit_.x.segment(columns(), loose_); }
  [[nodiscard]] double intercept() const { return fit_.x[columns() + loose_]; }
  [[nodiscard]] Vector<> log_odds_without_offset() const { return x_ * fit_.x; }
  [[nodiscard]] Array<> chances() const {
    return sojourn::detail::chances_of((offset_ + x_ * fit_.x).array().eval()).of_yes;
  }
  [[nodiscard]] const Vector<>& variances() const { return variances_; }  ///< Of the weights.

  [[nodiscard]] double effective_weights() const {
    return static_cast<double>(columns()) - ridge_ * variances_.sum();
  }

  /// Akaike's: the deviance, and twice the effective number of weights that have the ridge.
  [[nodiscard]] double criterion() const {
    return -2 * fit_.at.value - ridge_ * weights().squaredNorm() -
           TrendConstants::least_ridge * loose_weights().squaredNorm() +
           Costs::weight * effective_weights();
  }

  /// What the fit cannot make up for of other columns U, with the weights W = p (1 - p) and the
  /// information I: U - X I^-1 X' W U.
  [[nodiscard]] Matrix<> unexplained(const Matrix<>& others) const {
    const Array<> p = chances();
    const Matrix<> weighted = x_.array().colwise() * (p * (1 - p));
    return others - x_ * fit_.at.information.ldlt().solve(weighted.transpose() * others);
  }

 private:
  [[nodiscard]] Index columns() const { return x_.cols() - loose_ - 1; }

  static void penalise(Quadratic& at, const Vector<>& beta, double ridge, Index first,
                       Index count) {
    const auto w = beta.segment(first, count);
    at.value -= ridge * w.squaredNorm() / 2;
    at.gradient.segment(first, count) -= ridge * w;
    at.information.diagonal().segment(first, count).array() += ridge;
  }

  void maximise() {
    fit_ =
        sojourn::detail::newton_maximum([&](const Vector<>& beta) { return objective(beta); },
                                        fit_.x, fit_.at, {.tolerance = TrendConstants::tolerance});
    require<NoEstimate>(fit_.converged, "a penalised logistic regression did not converge");
    const Matrix<> covariance =
        fit_.at.information.ldlt().solve(Matrix<>::Identity(x_.cols(), x_.cols()));
    variances_ = covariance.diagonal().head(columns());
  }

  Matrix<> x_;
  Vector<> signs_, offset_;
  Index loose_;
  double ridge_ = 1.0;
  sojourn::detail::NewtonMaximum fit_;
  Vector<> variances_;
};

}  // namespace sojourn::egps::detail
