#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/detail/factors.hpp>

// The normal law of the measures, which says what a row's missing values might be.
namespace sojourn::egps::detail {

[[nodiscard]] inline Matrix<> inverse_of(const Matrix<>& positive_definite) {
  return positive_definite.llt().solve(
      Matrix<>::Identity(positive_definite.rows(), positive_definite.cols()));
}

/// For centred normal z with the precision P, the missing z_m given the observed z_o have the
/// covariance P_mm^-1 and the mean -P_mm^-1 P_mo z_o.
class ConditionalLaw {
 public:
  ConditionalLaw(const Matrix<>& precision, std::span<const Index> missing)
      : within_(Matrix<>(precision(missing, missing))), across_(precision(missing, every)) {}

  /// A row for each of `z`, which is 0 where it is missing.
  [[nodiscard]] Matrix<> means(const Matrix<>& z) const {
    return -within_.solve(Matrix<>(across_ * z.transpose())).transpose();
  }
  [[nodiscard]] Matrix<> covariance() const {
    return within_.solve(Matrix<>::Identity(within_.rows(), within_.cols()));
  }
  /// Of w . z_m.
  [[nodiscard]] double variance(const Vector<>& w) const { return w.dot(within_.solve(w)); }
  /// Gives rows of independent standard normal numbers that covariance.
  [[nodiscard]] Matrix<> correlated(const Matrix<>& noise) const {
    Matrix<> columns = noise.transpose();
    within_.matrixU().solveInPlace(columns);
    return columns.transpose();
  }

 private:
  Eigen::LLT<Matrix<>> within_;
  Matrix<> across_;
};

/// Rows that lack the same measures.
struct Pattern {
  std::vector<Index> missing{};
  std::vector<Index> rows{};
};

/// Of a table of at most 64 columns.
[[nodiscard]] inline std::vector<Pattern> missing_patterns(const Matrix<>& table) {
  static_assert(Population::most_correlated <= 64);
  std::vector<std::uint64_t> bits(to_size(table.rows()));
  for (Index j = 0; j < table.cols(); ++j)
    for (Index i = 0; i < table.rows(); ++i)
      bits[to_size(i)] |= static_cast<std::uint64_t>(std::isnan(table(i, j))) << j;
  std::map<std::uint64_t, std::vector<Index>> rows;
  for (Index i = 0; i < table.rows(); ++i)
    if (bits[to_size(i)] != 0) rows[bits[to_size(i)]].push_back(i);
  std::vector<Pattern> patterns;
  patterns.reserve(rows.size());
  for (auto& entry : rows)
    patterns.push_back(
        {indices_where(table.cols(), [&](Index j) { return ((entry.first >> j) & 1U) != 0; }),
         std::move(entry.second)});
  return patterns;
}

/// For each row, the variance of w . z given its known values, where z is in standard units. With
/// no `correlations`, the measures are independent.
[[nodiscard]] inline Array<> variances_of_missing(const Matrix<>& table,
                                                  const Matrix<>& correlations, const Vector<>& w) {
  if (correlations.size() == 0)
    return (Matrix<>(table.array().isNaN().cast<double>()) * w.cwiseAbs2()).array();
  const Matrix<> precision = inverse_of(correlations);
  Array<> variances = Array<>::Zero(table.rows());
  for (const Pattern& pattern : missing_patterns(table)) {
    const std::span<const Index> rows = pattern.rows, missing = pattern.missing;
    variances(rows).setConstant(ConditionalLaw(precision, missing).variance(w(missing)));
  }
  return variances;
}

struct NormalLaw {
  Vector<> means{};
  Vector<> scales{};        ///< 0 for a measure that does not vary.
  Matrix<> correlations{};  ///< Empty if the measures are too many.
  Matrix<> loadings{};      ///< In their place; empty if no factor stands out.

  /// The rows in standard units, with 0 for a missing value.
  [[nodiscard]] Matrix<> standardised(const Matrix<>& rows) const {
    const Vector<> units = (scales.array() > 0).select(scales.cwiseInverse(), 0.0);
    const Matrix<> z = (rows.rowwise() - means.transpose()) * units.asDiagonal();
    return rows.array().isNaN().select(0.0, z);
  }
};

/// The mean and the standard deviation of each column's known values.
[[nodiscard]] inline NormalLaw independent_law(const Matrix<>& table) {
  NormalLaw law{.means = Vector<>::Zero(table.cols()), .scales = Vector<>::Zero(table.cols())};
  for (Index j = 0; j < table.cols(); ++j) {
    const Vector<> known = known_values(table.col(j));
    if (known.size() == 0) continue;
    const double scale = deviation(known);
    law.scales[j] = scale > least_scale ? scale : 0.0;
    law.means[j] = scale > least_scale ? known.mean() : known[0];
  }
  return law;
}

/// A start for EM, which is slow to learn of two measures that few rows have both of: each
/// correlation from those rows and p independent ones, and then made positive definite. `z` is the
/// table in standard units.
[[nodiscard]] inline Matrix<> pairwise_correlations(const Matrix<>& table, const Matrix<>& z) {
  constexpr double least_eigenvalue = 0.02;
  const Matrix<> is_known = (!table.array().isNaN()).cast<double>();
  const Matrix<> squares =
      (z.cwiseAbs2().transpose() * is_known).array() + static_cast<double>(z.cols());
  Matrix<> correlations =
      gram(z).array() / squares.cwiseProduct(squares.transpose()).array().sqrt();
  correlations.diagonal().setOnes();
  const Eigen::SelfAdjointEigenSolver<Matrix<>> solver(correlations);
  return solver.eigenvectors() * solver.eigenvalues().cwiseMax(least_eigenvalue).asDiagonal() *
         solver.eigenvectors().transpose();
}

/// The law of a table with missing values, by EM (Dempster, Laird and Rubin, 1977). A step fills
/// each row with its conditional means, and adds their conditional covariance to the scatter S. The
/// covariance is then (S + p V) / (n + p), where V holds the variances of the known values: p rows'
/// worth of independence keeps it positive definite, and steady where few rows have both measures.
/// Nothing rests on convergence, as any such law gives a proper guess that ignores the status.
[[nodiscard]] inline NormalLaw fit_normal_law(const Matrix<>& table) {
  using Constants = MissingValueConstants;
  NormalLaw law = independent_law(table);
  const Index p = table.cols();
  const std::vector<Index> rows = spread_over(table.rows(), Constants::most_rows);
  const Matrix<> sample = table(std::span(rows), every);
  const Matrix<> known = law.standardised(sample);
  if (p > Population::most_correlated) {
    law.loadings =
        factor_loadings(known, (!sample.array().isNaN()).cast<double>().colwise().mean());
    return law;
  }
  const std::vector<Pattern> patterns = missing_patterns(sample);

  Vector<> mean = Vector<>::Zero(p);
  Matrix<> covariance = pairwise_correlations(sample, known);
  for (int step = 0; step < Constants::steps; ++step) {
    const Matrix<> precision = inverse_of(covariance);
    Matrix<> z = known.rowwise() - mean.transpose();
    Matrix<> scatter = static_cast<double>(p) * Matrix<>::Identity(p, p);
    for (const Pattern& pattern : patterns) {
      const std::span<const Index> lacking = pattern.rows;
      const std::span<const Index> missing = pattern.missing;
      const ConditionalLaw given(precision, missing);
      z(lacking, missing).setZero();
      z(lacking, missing) = given.means(z(lacking, every));
      scatter(missing, missing) += static_cast<double>(lacking.size()) * given.covariance();
    }
    mean += centre(z);
    const Matrix<> next = (scatter + gram(z)) / static_cast<double>(z.rows() + p);
    const double change = (next - std::exchange(covariance, next)).cwiseAbs().maxCoeff();
    if (change < Constants::tolerance) break;
  }
  const Vector<> deviations = covariance.diagonal().cwiseSqrt();
  law.means += law.scales.cwiseProduct(mean);
  law.scales = law.scales.cwiseProduct(deviations);
  law.correlations = covariance.cwiseQuotient(deviations * deviations.transpose());
  law.correlations.diagonal().setOnes();
  return law;
}

}  // namespace sojourn::egps::detail
