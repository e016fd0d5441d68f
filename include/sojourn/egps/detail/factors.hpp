#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <sojourn/core/random.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/design.hpp>

// Too many measures for a matrix of correlations still have a few common factors, by which part of
// a panel tells of the rest.
namespace sojourn::egps::detail {

/// The loadings of standardised columns on those principal components that noise cannot explain.
/// With g columns for each row, a true variance of 1 + s shows as (1 + s) (1 + g / s), in a
/// direction whose squared cosine with the true one is (1 - g / s^2) / (1 + g / s) (Paul, 2007).
[[nodiscard]] inline Matrix<> factor_loadings(const Matrix<>& z, std::uint64_t seed) {
  constexpr Index most_factors = 12;
  constexpr int power_steps = 3;
  constexpr double beyond_noise = 1.1, most_shared = 0.95;
  const auto rows = static_cast<double>(z.rows());
  const double g = static_cast<double>(z.cols()) / rows;
  const Index count = std::min({most_factors, z.rows(), z.cols()});
  if (count == 0) return {};
  Random random(seed, 2);
  Matrix<> basis(z.cols(), count);
  for (double& value : basis.reshaped()) value = random.normal();
  for (int step = 0; step < power_steps; ++step) {
    const Matrix<> turned = z.transpose() * (z * basis);
    basis = turned.householderQr().householderQ() * Matrix<>::Identity(z.cols(), count);
  }
  const Eigen::SelfAdjointEigenSolver<Matrix<>> components(gram(z * basis) / rows);
  const Index kept =
      (components.eigenvalues().array() > beyond_noise * std::pow(1 + std::sqrt(g), 2)).count();
  if (kept == 0) return {};
  const Array<> half = (components.eigenvalues().tail(kept).array() - 1 - g) / 2;
  const Array<> s = half + (half.square() - g).sqrt();
  const Vector<> sizes = (s * (1 - g / s.square()) / (1 + g / s)).sqrt();
  Matrix<> loadings = basis * components.eigenvectors().rightCols(kept) * sizes.asDiagonal();
  for (auto row : loadings.rowwise())
    row /= std::sqrt(std::max(1.0, row.squaredNorm() / most_shared));
  return loadings;
}

/// Not if the table learned from had many blanks, or telling ones: its risks were then fitted to
/// rows that were filled without factors.
[[nodiscard]] inline Configuration with_factors(Configuration configuration, const Design& design,
                                                std::uint64_t seed) {
  constexpr double few_blanks = 0.05;
  Population population = configuration.population();
  if (population.correlations.size() > 0 || !configuration.blanks().empty() ||
      design.given().values().array().isNaN().cast<double>().mean() > few_blanks)
    return configuration;
  const std::vector<Index> rows = spread_over(design.rows(), MissingValueConstants::most_rows);
  const Matrix<> loadings = factor_loadings(design.expected()(std::span(rows), every), seed);
  if (loadings.size() == 0) return configuration;
  population.loadings.setZero(design.scales().size(), loadings.cols());
  population.loadings(design.varying(), every) = loadings;
  return {configuration.measures(), configuration.states(), configuration.scales(),
          configuration.trend(), std::move(population)};
}

}  // namespace sojourn::egps::detail
