#include <cmath>
#include <functional>

#include <sojourn/egps/detail/ridge_logistic.hpp>
#include <sojourn/egps/detail/sharpen.hpp>

#include "support/catch.hpp"
#include "support/simulated_biomarkers.hpp"

using namespace sojourn;

namespace {

/// By central differences, with a column for each parameter.
Matrix<> differenced(const std::function<Vector<>(const Vector<>&)>& f, const Vector<>& at) {
  constexpr double step = 1e-5;
  Matrix<> slopes(f(at).size(), at.size());
  for (Index j = 0; j < at.size(); ++j) {
    const Vector<> move = step * Vector<>::Unit(at.size(), j);
    slopes.col(j) = (f(at + move) - f(at - move)) / (2 * step);
  }
  return slopes;
}

}  // namespace

TEST_CASE("the trend's gradient and information match differences, and its fit is a maximum") {
  Random random(1);
  const Matrix<> x = simulated::normal_values(50, 2, random);
  const Vector<> separated = (x.col(0).array() > 0.3).cast<double>();
  egps::detail::RidgeLogistic model(x, separated);
  model.tune_ridge();
  const Vector<> beta{{0.4, -0.8, 0.2}};
  const auto value = [&](const Vector<>& b) { return Vector<>{{model.objective(b).value}}; };
  const auto gradient = [&](const Vector<>& b) { return model.objective(b).gradient; };
  const Matrix<> information = model.objective(beta).information.selfadjointView<Eigen::Lower>();
  CHECK(gradient(beta).isApprox(differenced(value, beta).transpose(), 1e-7));
  CHECK(information.isApprox(-differenced(gradient, beta), 1e-7));

  const Vector<> fitted{{model.weights()[0], model.weights()[1], model.intercept()}};
  CHECK(differenced(value, fitted).norm() < 0.005);
}

TEST_CASE("a soft edge's gradient and information match differences") {
  Random random(2);
  const Matrix<> x = simulated::normal_values(40, 3, random);
  const Array<> y = (x.col(0).array() > x.col(2).array()).cast<double>();
  const auto p = [&](const Vector<>& theta) -> Vector<> {
    return 0.3 + 0.6 / (1 + (-x * theta).array().exp());
  };
  const auto log_likelihood = [&](const Vector<>& theta) {
    return Vector<>{{(y * p(theta).array().log() + (1 - y) * (1 - p(theta).array()).log()).sum()}};
  };
  const Vector<> theta{{1.0, -0.5, 0.3}};
  const auto [gradient, information] =
      egps::detail::SoftEdge{.inner = 0.9, .outer = 0.3}.gradient_and_information(x, y, theta);
  CHECK(gradient.isApprox(differenced(log_likelihood, theta).transpose(), 1e-7));
  const Matrix<> jacobian = differenced(p, theta);
  const Vector<> precisions = (p(theta).array() * (1 - p(theta).array())).inverse();
  CHECK(information.isApprox(jacobian.transpose() * precisions.asDiagonal() * jacobian, 1e-7));
}
