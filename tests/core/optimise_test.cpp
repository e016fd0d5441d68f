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
