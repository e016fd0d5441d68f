#pragma once
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <sojourn/prognosis/model.hpp>
#include <sojourn/stats/logistic.hpp>

// A contrast gives every patient each level, even a patient whose like never had it.
namespace sojourn::detail {

inline constexpr double notable_share_without_like = 0.1;

/// The share of the patients whose chance of having the `level`'s value of a covariate is under a
/// twentieth of the cohort's, by a logistic regression on the other covariates. It is 0 if nobody
/// has that value.
[[nodiscard]] inline double share_without_like(const PrognosticModel& model,
                                               std::span<const PatientRow> patients,
                                               const std::string& covariate,
                                               const PatientRow& level) {
  constexpr double rare = 0.05, rounding = 1e-6;
  std::vector<Index> own, others;
  for (Index k = 0; const Regressor& regressor : model.regressors) {
    if (!regressor.factors) (regressor.covariate == covariate ? own : others).push_back(k);
    ++k;
  }
  Vector<> has_level = Vector<>::Ones(std::ssize(patients));
  Matrix<> x(has_level.size(), std::ssize(others));
  for (Index i = 0; const PatientRow& row : patients) {
    for (const Index k : own)
      if (std::abs(row.x[k] - level.x[k]) > rounding) has_level[i] = 0;
    for (Index j = 0; const Index k : others) x(i, j++) = row.x[k];
    ++i;
  }
  const double share = has_level.mean();
  if (others.empty() || share == 0 || share == 1) return 0.0;

  const RegressionFit fit = fit_logistic(has_level, x);
  Vector<> slopes(x.cols());
  for (Index j = 0; const Coefficient& coefficient : fit.coefficients)
    slopes[j++] = coefficient.aliased ? 0.0 : coefficient.estimate;
  const Array<> log_odds = (x * slopes).array() + fit.intercept.estimate;
  return (log_odds < std::log(rare * share / (1 - rare * share))).cast<double>().mean();
}

}  // namespace sojourn::detail
