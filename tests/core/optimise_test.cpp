#include <sojourn/core/optimise.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

double rosenbrock(const Vector<>& x, Vector<>& gradient) {
  const double bend = x(1) - x(0) * x(0);
  if (gradient.size() > 0) gradient << -400 * x(0) * bend - 2 * (1 - x(0)), 200 * bend;
  return 100 * bend * bend + (1 - x(0)) * (1 - x(0));
}

}  // namespace

TEST_CASE("every algorithm finds Rosenbrock's minimum, with and without a bound") {
  const Algorithm algorithm = GENERATE(Algorithm::slsqp, Algorithm::lbfgs, Algorithm::bobyqa);
  MinimiseOptions options{.algorithm = algorithm, .value_tolerance = 1e-18};
  const Minimum free = minimise(rosenbrock, Vector<>{{-1.2, 1.0}}, options);
  CHECK(free.converged);
  CHECK_THAT(free.x(0), WithinAbs(1.0, 1e-5));

  options.upper = Vector<>{{0.5, 5.0}};
  const Minimum bounded = minimise(rosenbrock, Vector<>{{-1.2, 1.0}}, options);
  CHECK_THAT(bounded.value, WithinAbs(0.25, 1e-8));
}

TEST_CASE("minimise reports running out of evaluations, and passes exceptions on") {
  CHECK_FALSE(minimise(rosenbrock, Vector<>{{-1.2, 1.0}}, {.max_evaluations = 3}).converged);
  const auto failing = [](const Vector<>&, Vector<>&) -> double { refuse("from the objective"); };
  CHECK_THROWS_WITH(minimise(failing, Vector<>::Zero(2)), "from the objective");
  CHECK_THROWS_WITH(minimise(rosenbrock, Vector<>{{undefined, 1.0}}), mentions("finite"));
}

TEST_CASE("minimise finds a minimum whatever the units of the objective and the variables") {
  const Algorithm algorithm = GENERATE(Algorithm::slsqp, Algorithm::lbfgs, Algorithm::bobyqa);
  const double height = GENERATE(1e-30, 1e-12, 1.0, 1e6, 1e12, 1e30);
  const double stretch = GENERATE(1.0, 1e4, 1e9);
  const bool bounded = GENERATE(false, true);
  CAPTURE(algorithm, height, stretch, bounded);
  const Vector<> units{{stretch, 1.0, 1 / stretch}}, centre{{0.3, -0.7, 1.1}};
  const Matrix<> shape{{2.0, 0.5, 0.3}, {0.5, 1.0, -0.4}, {0.3, -0.4, 1.5}};
  const auto bowl = [&](const Vector<>& x, Vector<>& gradient) {
    const Vector<> offset = x.cwiseQuotient(units) - centre;
    if (gradient.size() > 0) gradient = 2 * height * (shape * offset).cwiseQuotient(units);
    return height * offset.dot(shape * offset);
  };
  MinimiseOptions options{.algorithm = algorithm};
  if (bounded) {
    options.lower = -2 * units;
    options.upper = 3 * units;
  }
  const Minimum minimum = minimise(bowl, Vector<>::Zero(3), options);
  CHECK(minimum.converged);
  CHECK((minimum.x.cwiseQuotient(units) - centre).norm() < 1e-3);
}

TEST_CASE("minimise steps back from where the objective is undefined") {
  const Algorithm algorithm = GENERATE(Algorithm::slsqp, Algorithm::lbfgs, Algorithm::bobyqa);
  const double rate = GENERATE(3.0, 1e3, 1e7);
  CAPTURE(algorithm, rate);
  const auto loss = [&](const Vector<>& x, Vector<>& gradient) {
    if (gradient.size() > 0) gradient << rate - 1 / x(0), 2 * (x(1) - 2);
    return rate * x(0) - std::log(x(0)) + (x(1) - 2) * (x(1) - 2);
  };
  const Minimum minimum = minimise(loss, Vector<>{{1.0, 0.0}}, {.algorithm = algorithm});
  CHECK(minimum.converged);
  CHECK_THAT(minimum.x(0), WithinRel(1 / rate, 1e-3));
  CHECK_THAT(minimum.x(1), WithinAbs(2.0, 1e-3));
  CHECK_FALSE(minimise(loss, Vector<>{{-5.0, 0.0}}, {.algorithm = algorithm}).converged);
}

TEST_CASE("minimise does not call a slope a minimum") {
  const Algorithm algorithm = GENERATE(Algorithm::slsqp, Algorithm::lbfgs, Algorithm::bobyqa);
  CAPTURE(algorithm);
  const auto cliff = [](const Vector<>& x, Vector<>& gradient) {
    if (gradient.size() > 0) gradient << -1, -2;
    return x.squaredNorm() < 1 ? -x(0) - 2 * x(1) : undefined;
  };
  const Minimum at_edge = minimise(cliff, Vector<>{{0.5, -0.5}}, {.algorithm = algorithm});
  CHECK_FALSE(at_edge.converged);
  CHECK(at_edge.value < 0.5);

  if (algorithm == Algorithm::bobyqa) return;
  const auto wrong_gradient = [](const Vector<>& x, Vector<>& gradient) {
    if (gradient.size() > 0) gradient = -2 * x;
    return x.squaredNorm();
  };
  CHECK_FALSE(minimise(wrong_gradient, Vector<>::Ones(2), {.algorithm = algorithm}).converged);
}

TEST_CASE("checking a good answer takes at most one more evaluation") {
  Vector<> last;
  int after_the_search = 0;  // the check moves one variable at a time
  const auto watched = [&](const Vector<>& x, Vector<>& gradient) {
    if (last.size() > 0 && (x.array() != last.array()).count() == 1) ++after_the_search;
    last = x;
    return rosenbrock(x, gradient);
  };
  CHECK(minimise(watched, Vector<>{{-1.2, 1.0}}).converged);
  CHECK(after_the_search <= 1);
}

TEST_CASE("minimise follows a narrow valley of a shallow objective") {
  const Algorithm algorithm = GENERATE(Algorithm::slsqp, Algorithm::lbfgs);
  const auto valley = [](const Vector<>& x, Vector<>& gradient) {
    const double across = 300 * (x(0) - x(1)), along = x(0) + x(1) - 4;
    if (gradient.size() > 0)
      gradient << 2e-12 * (along + 300 * across), 2e-12 * (along - 300 * across);
    return 1e-12 * (1 + across * across + along * along);
  };
  const Minimum minimum = minimise(valley, Vector<>{{-3.0, 1.0}}, {.algorithm = algorithm});
  CHECK(minimum.converged);
  CHECK(minimum.x.isApprox(Vector<>{{2.0, 2.0}}, 1e-3));
}

TEST_CASE("minimise comes down a wall in one variable and a long slope in another") {
  const auto poisson = [](const Vector<>& x, Vector<>& gradient) {
    if (gradient.size() > 0) gradient = x.array().exp() - 1;
    return (x.array().exp() - x.array()).sum();
  };
  const Minimum minimum = minimise(poisson, Vector<>{{28.0, -25.0, 3.0}});
  CHECK(minimum.converged);
  CHECK(minimum.x.norm() < 1e-3);
}
