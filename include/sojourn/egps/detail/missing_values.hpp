#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include <Eigen/Cholesky>
#include <boost/math/distributions/normal.hpp>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>

// A prediction for a row with missing values is its mean over what they might be, given the others.
namespace sojourn::egps::detail {

/// Completes rows, taking the standardised measures z as normal with the training correlations R.
/// With P the inverse of R, the missing z_m given the observed z_o have the covariance P_mm^-1 and
/// the mean -P_mm^-1 P_mo z_o. Without correlations, the measures are independent.
class Imputer {
 public:
  /// A Latin hypercube of this size gives a mean risk to about 0.005.
  static constexpr Index draws = 64;

  explicit Imputer(const Configuration& configuration)
      : scales_(configuration.scales()), means_(scales_.size()), noise_(draws, scales_.size()) {
    for (Index j = 0; const LearnedRange& range : configuration.population().ranges)
      means_[j++] = range.mean;
    if (const Matrix<>& correlations = configuration.population().correlations;
        correlations.size() > 0)
      precision_ = correlations.llt().solve(Matrix<>::Identity(means_.size(), means_.size()));

    std::vector<double> quantiles(to_size(draws));
    for (double k = 0.5; double& value : quantiles)
      value = quantile(boost::math::normal(), k++ / draws);
    Random random(0);  // the same for every row, so that its prediction depends on no other
    for (auto column : noise_.colwise()) {
      random.shuffle(quantiles);
      std::ranges::copy(quantiles, column.begin());
    }
  }

  /// Copies of `row`, with its missing values drawn.
  [[nodiscard]] Matrix<> completions(const Vector<>& row) const {
    const std::vector<Index> missing =
        indices_where(row.size(), [&](Index j) { return std::isnan(row[j]); });
    Matrix<> z = noise_.leftCols(std::ssize(missing)).transpose();
    if (precision_.size() > 0) {
      const Vector<> observed = (row.array().isNaN() || scales_.array() == 0)
                                    .select(0.0, (row - means_).cwiseQuotient(scales_));
      const Eigen::LLT<Matrix<>> within(precision_(missing, missing));
      within.matrixU().solveInPlace(z);
      z.colwise() -= within.solve(Vector<>(precision_(missing, every) * observed));
    }
    Matrix<> rows = row.transpose().replicate(draws, 1);
    for (Index k = 0; const Index j : missing)
      rows.col(j) = means_[j] + scales_[j] * z.row(k++).transpose().array();
    return rows;
  }

 private:
  Vector<> scales_;
  Vector<> means_;
  Matrix<> noise_;
  Matrix<> precision_;
};

/// predict(rows), which gives probabilities in a row for each. Where a missing value leaves them
/// undefined, they become their means over the row's completions. But if any of them varies too
/// much, the mean would rest on the measures' being normal, and they stay undefined.
template <std::invocable<const MatrixView&> Predict>
[[nodiscard]] auto allowing_for_missing(const Configuration& configuration, const MatrixView& rows,
                                        const Predict& predict) {
  constexpr double greatest_deviation = 0.15;
  auto result = predict(rows);
  if (configuration.population().empty() || !std::isnan(result.sum())) return result;
  const Imputer imputer(configuration);
  for (Index i = 0; i < rows.rows(); ++i) {
    if (!result.row(i).hasNaN()) continue;
    Matrix<> each = predict(imputer.completions(rows.row(i).transpose()));
    const Vector<> means = centre(each);
    if ((each.array().square().colwise().mean().sqrt() <= greatest_deviation).all())
      result.row(i) = means.transpose();
  }
  return result;
}

}  // namespace sojourn::egps::detail
