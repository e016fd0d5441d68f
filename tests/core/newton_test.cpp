#include <cmath>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/newton.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Two groups with 3 events in 10 years and 40 in 20: log rates log(0.3) and log(2).
auto poisson_likelihood(const Matrix<>& design) {
  return [design](const Vector<>& beta) {
    const Vector<> events{{3, 40}}, exposure{{10, 20}};
    const Vector<> mean = exposure.array() * (design * beta).array().exp();
    return detail::Quadratic{events.dot(design * beta) - mean.sum(),
                             design.transpose() * (events - mean),
                             detail::weighted_gram(design, mean)};
  };
}

}  // namespace

TEST_CASE("Newton's method finds Poisson rates from afar, in any units, with a repeated column") {
  const double start = GENERATE(-40.0, 0.0, 20.0);
  const Matrix<> design = GENERATE(Matrix<>{{1, 0}, {1, 1}}, Matrix<>{{1, 0}, {1, 1e-9}},
                                   Matrix<>{{1, 0, 0, 0}, {1, 1, 1, 0}});
  CAPTURE(start, design);
  const auto maximum =
      detail::newton_maximum(poisson_likelihood(design), start * Vector<>::Unit(design.cols(), 0));
  CHECK(maximum.converged);
  CHECK((design * maximum.x).isApprox(Vector<>{{std::log(0.3), std::log(2.0)}}, 1e-6));
}

TEST_CASE("Newton's method claims no maximum that it has not reached") {
  const auto likelihood = poisson_likelihood(Matrix<>::Identity(2, 2));
  CHECK_FALSE(detail::newton_maximum(likelihood, Vector<>::Zero(2), {.max_steps = 1}).converged);
  CHECK_FALSE(detail::newton_maximum(likelihood, Vector<>::Constant(2, 800)).converged);
  const auto slope = [](const Vector<>& x) {
    return detail::Quadratic{x(0), Vector<>::Ones(1), Matrix<>::Zero(1, 1)};
  };
  CHECK_FALSE(detail::newton_maximum(slope, Vector<>::Zero(1)).converged);
}
