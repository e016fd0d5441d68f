#pragma once
#include <algorithm>
#include <cmath>
#include <span>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>

// Too many measures for a matrix of correlations still have a few common factors, by which part of
// a panel tells of the rest.
namespace sojourn::egps::detail {

/// The loadings of standardised columns on those principal components that noise cannot explain.
/// With g columns for each row, a true variance of 1 + s shows as (1 + s) (1 + g / s), in a
/// direction whose squared cosine with the true one is (1 - g / s^2) / (1 + g / s) (Paul, 2007).
///
/// `z` is 0 where it is blank, and each column has a share q that is `known`. Divided by sqrt(q),
/// it has a variance of 1 again, and sqrt(q) times its loadings.
[[nodiscard]] inline Matrix<> factor_loadings(Matrix<> z, const Array<>& known) {
  constexpr Index most_factors = 12;
  constexpr int power_steps = 3;
  constexpr double beyond_noise = 1.1, most_shared = 0.95;
  const auto rows = static_cast<double>(z.rows());
  const double g = static_cast<double>(z.cols()) / rows;
  const Index count = std::min({most_factors, z.rows(), z.cols()});
  if (count == 0) return {};
  const Vector<> stretch = (known > 0).select(known.rsqrt(), 0.0);
  z *= stretch.asDiagonal();
  Random random(0);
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
  Matrix<> loadings =
      stretch.asDiagonal() * basis * components.eigenvectors().rightCols(kept) * sizes.asDiagonal();
  for (auto row : loadings.rowwise())
    row /= std::sqrt(std::max(1.0, row.squaredNorm() / most_shared));
  return loadings;
}

/// With z = L f + e, where e has the diagonal covariance U, a row's known measures leave the
/// factors f the precision I + L' U^-1 L, and the mean that solves it against L' U^-1 z.
class FactorConditional {
 public:
  FactorConditional(const Matrix<>& loadings, std::span<const Index> missing)
      : lacking_(loadings(missing, every)),
        weighted_(own_variances(loadings).cwiseInverse().asDiagonal() * loadings) {
    weighted_(missing, every).setZero();
    precision_.compute(Matrix<>::Identity(loadings.cols(), loadings.cols()) +
                       loadings.transpose() * weighted_);
  }

  /// Of the missing measures, in a row for each of `z`.
  [[nodiscard]] Matrix<> means(const Matrix<>& z) const {
    return (lacking_ * precision_.solve(Matrix<>((z * weighted_).transpose()))).transpose();
  }

  /// Gives their covariance to rows of independent standard normal numbers, of which there is one
  /// for each missing measure and one for each factor.
  [[nodiscard]] Matrix<> correlated(const Matrix<>& noise, const Matrix<>& of_factors) const {
    const Matrix<> scatter = precision_.matrixU().solve(of_factors.transpose());
    return noise * own_variances(lacking_).cwiseSqrt().asDiagonal() +
           (lacking_ * scatter).transpose();
  }

 private:
  [[nodiscard]] static Vector<> own_variances(const Matrix<>& loadings) {
    return 1 - loadings.rowwise().squaredNorm().array();
  }

  Matrix<> lacking_, weighted_;
  Eigen::LLT<Matrix<>> precision_;
};

}  // namespace sojourn::egps::detail
