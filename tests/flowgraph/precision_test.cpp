#include <cmath>
#include <vector>

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <boost/multiprecision/eigen.hpp>

#include <sojourn/core/nnls.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/transmittance.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

using FiftyDigits = boost::multiprecision::cpp_bin_float_50;

/// The relative error, in units of the type's own rounding.
template <RealNumber Real>
double roundings(const Real& found, const std::type_identity_t<Real>& truth) {
  using std::abs;
  return static_cast<double>(abs(found / truth - 1) / std::numeric_limits<Real>::epsilon());
}

/// EULER keeps five sixths of the digits: it loses a factor of 1.6e3 and of 2.7e8 in these types.
template <RealNumber Real>
const double euler_roundings = 10 * std::exp(std::numeric_limits<Real>::digits * std::log(2.0) / 6);

}  // namespace

TEMPLATE_TEST_CASE("laws keep the precision of their type", "", long double, FiftyDigits) {
  using Real = TestType;
  using std::exp, std::log, std::pow;
  const Real third = Real(1) / 3, t = 2;
  const ErlangMixture<Real> mixture({third, 2 * third}, {1, 3}, {third, Real(2)});
  const Real exact = third * exp(-t / 3) + 2 * third * exp(-2 * t) * (1 + 2 * t + 2 * t * t);
  CHECK(roundings(survival(mixture, t), exact) < 20);
  CHECK(roundings(survival(to_phase_type(mixture), t), exact) < 100);
  CHECK(roundings(upper_quantile(mixture, exact), t) < 100);
  CHECK(roundings(mean(to_phase_type(mixture)), 2) < 20);
  CHECK(roundings(median(Weibull(Real(3), 1)), pow(log(t), third)) < 100);
  CHECK(roundings(median(Lognormal(third, 1)), exp(third)) < 100);
  CHECK(roundings(laplace(Weibull(Real(1), 1), 2), third) < 100);
}

TEMPLATE_TEST_CASE("EULER's constants follow the precision of the type", "", long double,
                   FiftyDigits) {
  using Real = TestType;
  using std::exp;
  const auto decay =
      invert_laplace([](const Complex<Real>& s) { return Real(1) / (s + Real(1)); }, Real(1));
  CHECK(roundings(decay.value, exp(Real(-1))) < euler_roundings<Real>);
  CHECK(decay.error < 100 * euler_roundings<Real> * std::numeric_limits<Real>::epsilon());

  const Lognormal law(Real(0), 1);
  CHECK(roundings(cdf(by_euler(law), 2), cdf(law, 2)) < euler_roundings<Real>);
}

TEMPLATE_TEST_CASE("a flowgraph keeps the precision of its type", "", long double, FiftyDigits) {
  using Real = TestType;
  using std::exp;
  const Real third = Real(1) / 3;
  const Gamma<Real> half(Real(0.5), 3);
  // Each turn is an exponential time of rate 3 and goes on with chance 1/3, so the rate is 2.
  const Flowgraph<Real> graph(
      {{"a", "b", 1, half}, {"b", "a", third, half}, {"b", "c", third, half}});
  const auto passage = first_passage(graph, "a", "c");
  CHECK(roundings(reach(passage), Real(0.5)) < 20);
  CHECK(roundings(variance(given_arrival(passage)), Real(0.25)) < 20);
  CHECK(roundings(pending(passage, 1), exp(Real(-2)) / 2) < euler_roundings<Real>);
  CHECK(roundings(pdf(passage, 200), exp(Real(-400))) < 100 * euler_roundings<Real>);
  CHECK(roundings(state_occupation(graph, "a", {1})["c"][0], cdf(passage, 1)) <
        euler_roundings<Real>);

  const Gamma<Real> turn(1, 3);
  const auto exact = to_phase_type(given_arrival(feedback(third * turn, third * turn)));
  CHECK(roundings(survival(exact, 1), exp(Real(-2))) < 100);
}

TEMPLATE_TEST_CASE("elimination and NNLS keep the precision of their type", "", long double,
                   FiftyDigits) {
  using Real = TestType;
  const Real leak = Real(1) / 3e15, one = 1;
  const std::vector<Arc> arcs{{0, 1}, {1, 0}};
  const EliminationPlan plan(2, arcs);
  SparseElimination<Real> elimination(plan);
  elimination.factor(std::vector<Real>{one, one - leak}, std::vector<Real>{0, leak});
  std::vector<Real> steps{one, one};
  elimination.solve(steps);
  CHECK(roundings(steps[0], 2 / leak) < 20);

  // Without its bound the second weight would be negative; the first is then a.b / a.a.
  const Matrix<Real> a{{1, 1}, {2, 0}, {3, 0}};
  const Vector<Real> b{{-1, 1, 1}};
  const auto solution = nnls(a, b);
  CHECK(roundings(solution.x[0], Real(4) / 14) < 20);
  CHECK(solution.x[1] == 0);
}
