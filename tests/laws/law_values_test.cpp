#include <algorithm>
#include <cmath>
#include <vector>

#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/inverse_gaussian.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>

#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/families.hpp>

#include "support/catch.hpp"
#include "support/flowgraphs.hpp"

using namespace sojourn;

namespace {

PhaseType<> looping_phases() {
  return {Vector<>{{0.3, 0.4}}, Matrix<>{{-3, 1}, {0.5, -1}}};  // an atom of 0.3
}

std::vector<AnyLaw<>> law_of_each_kind() {
  return {Gamma(1, 2),
          Gamma(0.3, 2),
          Gamma(7.5, 3),
          Gamma(200, 20),
          Weibull(0.5, 1),
          Weibull(1, 2),
          Weibull(1.5, 2),
          Weibull(12, 3),
          Lognormal(0, 0.25),
          LogLogistic(3, 1),
          Gompertz(0.3, 0.1),
          given_arrival(Gompertz(-1, 0.5)),
          GeneralisedGamma(0, 0.5, -0.5),
          Lognormal(1, 1.5),
          looping_phases(),
          ErlangMixture({0.5, 0.0, 0.5}, {1, 2, 5}, {0.2, 1, 40})};
}

template <class Distribution>
void check_against_boost(const AnyLaw<>& law, const Distribution& oracle) {
  CHECK_THAT(mean(law), WithinRel(mean(oracle), 1e-13));
  CHECK_THAT(variance(law), WithinRel(variance(oracle), 1e-12));
  for (const double p : {1e-9, 0.01, 0.5, 0.9, 1 - 1e-9}) {
    const double t = quantile(oracle, p);
    CHECK_THAT(quantile(law, p), WithinRel(t, 1e-11));
    CHECK_THAT(pdf(law, t), WithinRel(pdf(oracle, t), 1e-12));
    CHECK_THAT(cdf(law, t), WithinRel(cdf(oracle, t), 1e-12));
    CHECK_THAT(survival(law, t), WithinRel(cdf(complement(oracle, t)), 1e-12));
    CHECK_THAT(hazard(law, t), WithinRel(hazard(oracle, t), 1e-12));
  }
}

double area_under_survival(const AnyLaw<>& law, double from, double to) {
  boost::math::quadrature::tanh_sinh<double> rule;
  return rule.integrate([&](double t) { return survival(law, t); }, from, to, 1e-12);
}

}  // namespace

TEST_CASE("gamma, Weibull and lognormal laws agree with Boost.Math's") {
  using Policy = MathPolicy;
  check_against_boost(Gamma(0.3, 2), boost::math::gamma_distribution<double, Policy>(0.3, 0.5));
  check_against_boost(Gamma(40, 4), boost::math::gamma_distribution<double, Policy>(40, 0.25));
  check_against_boost(Weibull(1.5, 2), boost::math::weibull_distribution<double, Policy>(1.5, 2));
  check_against_boost(Lognormal(-1, 2), boost::math::lognormal_distribution<double, Policy>(-1, 2));
}

TEST_CASE("an Erlang mixture has its closed form, and equals its phase-type form") {
  const ErlangMixture law({0.25, 0.5, 0.25}, {1, 3, 2}, {0.5, 2, 2});
  const auto exact = [](double t) {
    return std::exp(-t / 2) / 4 + std::exp(-2 * t) * (0.75 * (1 + 2 * t) + t * t);
  };
  const PhaseType phases = to_phase_type(law);
  CHECK(phases.phases() == 4);  // equal rates share a chain
  for (const double t : {0.0, 0.1, 3.0, 500.0}) {
    CHECK_THAT(survival(law, t), WithinRel(exact(t), 1e-13));
    CHECK_THAT(survival(phases, t), WithinRel(exact(t), 1e-12));
    CHECK_THAT(pdf(phases, t), WithinRel(pdf(law, t), 1e-12));
  }
  CHECK_THAT(mean(law), WithinRel(1.5, 1e-15));
  CHECK_THAT(variance(phases), WithinRel(variance(law), 1e-14));
  CHECK_THAT(moment(phases, 5), WithinRel(moment(law, 5), 1e-14));
  CHECK(std::abs(laplace(phases, {0.3, -2.0}) - laplace(law, {0.3, -2.0})) < 1e-15);
  CHECK(cdf(law, 5) == cdf(law, 5.0));
}

TEST_CASE("hazards stay right where the survival underflows") {
  CHECK_THAT(hazard(Gamma(2, 3), 1e4), WithinRel(9e4 / (1 + 3e4), 1e-13));
  CHECK_THAT(cumulative_hazard(Gamma(2, 3), 1e4), WithinRel(3e4 - std::log1p(3e4), 1e-13));
  CHECK_THAT(hazard(ErlangMixture({0.5, 0.5}, {1, 5}, {2, 7}), 1e6), WithinRel(2.0, 1e-13));
  CHECK_THAT(hazard(Weibull(2, 1), 1e3), WithinRel(2e3, 1e-13));
  // Mills's ratio at z = 100 is 1/z - 1/z^3 + 3/z^5 - ...
  CHECK_THAT(hazard(Lognormal(-10, 0.1), 1), WithinRel(10 / (1e-2 - 1e-6 + 3e-10), 1e-10));
  const double slowest = 2 - std::sqrt(1.5);
  for (const double t : {1e4, 1e15, 1e300}) {
    CHECK_THAT(hazard(looping_phases(), t), WithinRel(slowest, 1e-12));
    CHECK_THAT(cumulative_hazard(looping_phases(), t), WithinRel(slowest * t, 1e-3));
  }
}

TEST_CASE("every law answers at the ends of time") {
  for (const AnyLaw<>& law : law_of_each_kind()) {
    CHECK(cdf(law, -1) == 0);
    CHECK(survival(law, -infinity) == 1);
    CHECK(cdf(law, infinity) == 1);
    CHECK(pending(law, infinity) == 0);
    CHECK(pdf(law, infinity) == 0);
    CHECK_THAT(cdf(law, 1e308), WithinAbs(1, 1e-15));
    CHECK_THAT(cdf(by_euler(law), 1e308), WithinAbs(1, 1e-12));
    CHECK_THAT(cdf(by_euler(law), 1e-320), WithinAbs(cdf(law, 0), 1e-15));
    CHECK(quantile(law, 0) == 0);
    CHECK(quantile(law, 1) == infinity);
    CHECK(restricted_mean(law, 0) == 0);
    CHECK(restricted_mean(law, infinity) == mean(law));
    CHECK_THAT(cdf(by_euler(law), 0), WithinAbs(cdf(law, 0), 1e-15));
    CHECK_THAT(pdf(by_euler(law), 0), WithinRel(pdf(law, 0), 1e-10));
    CHECK_THROWS_WITH(cdf(law, undefined), mentions("not a number"));
    CHECK_THROWS_WITH(quantile(law, 1.5), mentions("from 0 to 1"));
    CHECK_THROWS_WITH(restricted_mean(law, -1), mentions("horizon"));
  }
  CHECK_THAT(cdf(looping_phases(), 0), WithinRel(0.3, 1e-15));
  CHECK(quantile(looping_phases(), 0.25) == 0);
}

TEST_CASE("the restricted mean is the area under the survival function") {
  for (const AnyLaw<>& law : law_of_each_kind()) {
    const double horizon = quantile(law, 0.8);
    const double area = area_under_survival(law, 0, horizon);
    CHECK_THAT(restricted_mean(law, horizon), WithinRel(area, 1e-10));
    CHECK_THAT(restricted_mean(by_euler(law), horizon), WithinRel(area, 1e-10));
  }
}

TEST_CASE("draws follow their law") {
  Random random(3);
  constexpr int draws = 4000;
  auto laws = law_of_each_kind();
  laws.push_back(remaining_time(Weibull(0.7, 1), 2));
  laws.emplace_back(PhaseType(Vector<>{{1, 0}}, Matrix<>{{-1e6, 1e6}, {1e6, -1e6 - 1}}));
  for (const AnyLaw<>& law : laws) {
    std::vector<double> times(draws);
    for (double& t : times) t = sample(law, random);
    for (const double p : {0.35, 0.6, 0.9}) {
      const auto below =
          std::ranges::count_if(times, [q = quantile(law, p)](double t) { return t <= q; });
      CHECK_THAT(static_cast<double>(below) / draws,
                 WithinAbs(p, 4 * std::sqrt(p * (1 - p) / draws)));
    }
  }
}

TEST_CASE("the remaining time has the conditional survival, in every family") {
  for (const AnyLaw<>& law : law_of_each_kind())
    for (const double left : {0.65, 0.1, 1e-30}) {
      const double elapsed = upper_quantile(law, left);
      const AnyLaw<> rest = remaining_time(law, elapsed);
      for (const double share : {0.999, 0.5, 0.001}) {
        const double t = upper_quantile(law, left * share) - elapsed;
        CHECK_THAT(survival(rest, t), WithinAbs(share, 1e-10));
        CHECK_THAT(hazard(rest, t), WithinRel(hazard(law, elapsed + t), 1e-7));
      }
      if (left < 0.1) continue;
      CHECK_THAT(mean(rest), WithinRel((mean(law) - restricted_mean(law, elapsed)) / left, 1e-11));
    }
}

TEST_CASE("the remaining time is right after the shortest and the longest waits") {
  CHECK_THAT(cdf(remaining_time(Lognormal(0, 0.1), 1e-9), 1),
             WithinAbs(cdf(Lognormal(0, 0.1), 1 + 1e-9), 1e-12));
  CHECK_THAT(mean(remaining_time(Gamma(3, 2), 1e300)), WithinRel(0.5, 1e-12));
  CHECK_THAT(mean(remaining_time(Weibull(2, 1), 1e6)), WithinRel(0.5e-6, 1e-11));
  const AnyLaw<> twice = remaining_time(remaining_time(Gamma(2.5, 1), 1), 2);
  CHECK_THAT(variance(twice), WithinRel(variance(remaining_time(Gamma(2.5, 1), 3)), 1e-13));
  CHECK_THROWS_WITH(remaining_time(Gamma(1, 1), -1), mentions("elapsed"));
}

TEST_CASE("a law that may never end") {
  const AnyLaw<> law = AnyLaw(Gamma(1, 2)).with_chance(0.4);
  const double decay = std::exp(-2.0);
  CHECK(reach(law) == 0.4);
  CHECK_THAT(pending(law, 1), WithinRel(0.4 * decay, 1e-14));
  CHECK_THAT(survival(law, 1), WithinRel(0.6 + 0.4 * decay, 1e-14));
  CHECK_THAT(hazard(law, 1), WithinRel(0.8 * decay / (0.6 + 0.4 * decay), 1e-14));
  CHECK(hazard(law, infinity) == 0);
  CHECK(mean(law) == infinity);
  CHECK(median(law) == infinity);
  CHECK_THAT(quantile(law, 0.2), WithinRel(median(given_arrival(law)), 1e-13));
  CHECK_THAT(restricted_mean(law, 1), WithinRel(0.6 + 0.2 * (1 - decay), 1e-14));
  CHECK_THAT(laplace(law, 2), WithinRel(0.2, 1e-15));
  CHECK_THAT(reach(remaining_time(law, 1)), WithinRel(pending(law, 1) / survival(law, 1), 1e-14));
  CHECK_THROWS_WITH(to_phase_type(law), mentions("given_arrival"));
  CHECK(survival(AnyLaw<>(), 5) == 1);
  CHECK_THROWS_WITH(given_arrival(AnyLaw<>()), mentions("never reached"));
}

TEST_CASE("a user's law gets the whole vocabulary from its transform") {
  static_assert(BranchLaw<made_up::InverseGaussian> && !Law<made_up::InverseGaussian>);
  const AnyLaw law = made_up::InverseGaussian{.mu = 2, .lambda = 5};
  const boost::math::inverse_gaussian_distribution<double, MathPolicy> oracle(2, 5);
  for (const double t : {0.05, 0.5, 2.0, 10.0}) {
    CHECK_THAT(cdf(law, t), WithinRel(cdf(oracle, t), 1e-9));
    CHECK_THAT(hazard(law, t), WithinRel(hazard(oracle, t), 1e-8));
  }
  CHECK_THAT(cdf(oracle, median(law)), WithinRel(0.5, 1e-11));
  CHECK_THAT(moment(law, 2), WithinRel(5.6, 1e-15));
  CHECK(law.target<made_up::InverseGaussian>()->lambda == 5);
  CHECK(law.target<Gamma<>>() == nullptr);
  CHECK_THROWS_WITH(moment(law, 3), mentions("only two moments"));
  CHECK_THROWS_WITH(remaining_time(law, 1), mentions("after(elapsed)"));
  CHECK_THROWS_WITH(to_phase_type(law), mentions("not phase-type"));
}

TEST_CASE("a Weibull moment is finite even where its gamma factor is not") {
  // 200! / 10^400
  CHECK_THAT(moment(Weibull(0.1, 1e-20), 20), WithinRel(7.886578673647905e-26, 1e-11));
}

TEST_CASE("laws refuse bad parameters by name") {
  CHECK_THROWS_WITH(Gamma(0, 1), mentions("shape must be positive"));
  CHECK_THROWS_WITH(Gamma(1, infinity), mentions("rate must be positive and finite"));
  CHECK_THROWS_WITH(Weibull(1, undefined), mentions("scale"));
  CHECK_THROWS_WITH(Lognormal(0, -1), mentions("sigma"));
  CHECK_THROWS_AS(Weibull(1e9, 1), LimitError);
  CHECK_THROWS_WITH(ErlangMixture({0.5, 0.4}, {1, 2}, {1, 1}), mentions("sum to 1, not 0.9"));
  CHECK_THROWS_WITH(ErlangMixture({1}, {1, 2}, {1, 1}), mentions("1, 2 and 2"));
  CHECK_THROWS_WITH(ErlangMixture({1}, {0}, {1}), mentions("shapes"));
  CHECK_THAT(cdf(ErlangMixture({0.333333, 0.333333, 0.333333}, {1, 2, 3}, {1, 1, 1}), 1e3),
             WithinAbs(1, 1e-15));

  const Vector<> first{{1, 0}};
  CHECK_THROWS_WITH(PhaseType(first, Matrix<>{{-1, 2}, {0, -1}}),
                    mentions("row 1 of the generator"));
  CHECK_THROWS_WITH(PhaseType(first, Matrix<>{{-1, 1}, {undefined, -1}}),
                    mentions("row 2, column 1"));
  CHECK_THROWS_WITH(PhaseType(first, Matrix<>{{-1, 1}, {1, -1}}),
                    mentions("never leads to an exit"));
  CHECK_THROWS_WITH(PhaseType(first, Matrix<>{{-1, 0, 0}, {0, -1, 0}}), mentions("2 by 3"));
  CHECK_THROWS_WITH(PhaseType(Vector<>{{1, 1}}, Matrix<>{{-1, 1}, {0, -1}}), mentions("at most 1"));
  CHECK_THROWS_AS(to_phase_type(Gamma(5000, 1)), LimitError);
}
