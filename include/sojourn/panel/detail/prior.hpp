#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/rules.hpp>

// The normal prior on a panel model's free coefficients. Its covariance is K = K_0 + sum of v_c
// K_c, where each K_c lets some log rates wander over the phases of their state. With every v_c at
// 0, the model is the Markov one.
namespace sojourn::detail {

[[nodiscard]] inline Matrix<> inverse_of_positive(const Matrix<>& m) {
  return m.llt().solve(Matrix<>::Identity(m.rows(), m.cols()));
}

[[nodiscard]] inline double log_determinant_of_positive(const Matrix<>& m) {
  return 2 * Eigen::LLT<Matrix<>>(m).matrixLLT().diagonal().array().log().sum();
}

/// One way in which log rates vary over the phases: of one move, or of all that leave a state.
struct StayShape {
  std::vector<Index> places{};  ///< Of the log rates, move by move.
  Matrix<> kernel{};            ///< K_c, among those.
  double power = 0.0,
         scale = 0.0;     ///< Its deviation s has the prior s^power exp(-s^2 / 2 scale^2).
  double variance = 1.0;  ///< v_c
};

/// The covariance of a random walk with a random drift, less its mean. From first to last it
/// changes with variance 1.
[[nodiscard]] inline Matrix<> walk_kernel(Index phases) {
  Matrix<> sums = Matrix<>::Zero(phases, phases - 1);
  for (Index k = 1; k < phases; ++k) sums.row(k).head(k).setOnes();
  sums.rowwise() -= sums.colwise().mean().eval();
  const auto count = static_cast<double>(phases - 1);
  Matrix<> steps = Matrix<>::Constant(phases - 1, phases - 1, PanelRules::drift_share / count);
  steps.diagonal().array() += 1 - PanelRules::drift_share;
  return sums * steps * sums.transpose() / count;
}

struct PanelPrior {
  Vector<> mean{};
  Matrix<> fixed{};  ///< K_0
  std::vector<StayShape> shapes{};

  [[nodiscard]] Matrix<> precision() const {
    Matrix<> covariance = fixed;
    for (const StayShape& shape : shapes)
      covariance(shape.places, shape.places) += shape.variance * shape.kernel;
    return inverse_of_positive(covariance);
  }

  /// Moves the v_c to their posterior mode, for a log-likelihood that is quadratic around theta.
  /// With L = K^-1 and V = (information + L)^-1, the log marginal likelihood has the slope
  ///     [r' K_c r - tr((L - L V L) K_c)] / 2
  /// in v_c, where r = L (mode - mean). Fellner and Schall's update multiplies v_c by the ratio of
  /// the rising terms to the falling ones. Returns the largest change in the log of a deviation.
  double adapt(const Vector<>& theta, const Vector<>& gradient, const Matrix<>& information) {
    constexpr int most_updates = 12;
    constexpr double settled = 0.02, least_variance = 1e-4, most_variance = 100.0;
    constexpr double trusted_growth = 9.0;  // beyond that, the likelihood is far from its quadratic
    const std::vector<StayShape> before = shapes;
    const Vector<> score = gradient + information * (theta - mean);
    for (int update = 0; update < most_updates; ++update) {
      const Matrix<> l = precision();
      const Matrix<> lv = (information + l).llt().solve(l).transpose();
      const Vector<> r = lv * score;
      const Matrix<> w = lv * information;
      double change = 0.0;
      for (std::size_t c = 0; StayShape& shape : shapes) {
        const Vector<> own = r(shape.places);
        const Matrix<> block = w(shape.places, shape.places);
        const double rising = shape.variance * own.dot(shape.kernel * own) + shape.power;
        const double falling =
            block.cwiseProduct(shape.kernel).sum() + 1 / (shape.scale * shape.scale);
        const double most = std::min(trusted_growth * before[c++].variance, most_variance);
        const double variance = std::clamp(rising / falling, least_variance, most);
        change = std::max(change, std::abs(std::log(variance / shape.variance)));
        shape.variance = variance;
      }
      if (change < settled) break;
    }
    double change = 0.0;
    for (std::size_t c = 0; c < shapes.size(); ++c)
      change = std::max(change, std::abs(std::log(shapes[c].variance / before[c].variance)) / 2);
    return change;
  }
};

}  // namespace sojourn::detail
