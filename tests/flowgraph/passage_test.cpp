#include <cmath>
#include <string>
#include <vector>

#include <boost/math/quadrature/tanh_sinh.hpp>

#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/transmittance.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/catch.hpp"
#include "support/flowgraphs.hpp"

using namespace sojourn;

namespace {

void check_same_law(const AnyLaw<>& found, const AnyLaw<>& truth) {
  CHECK_THAT(reach(found), WithinRel(reach(truth), 1e-14));
  CHECK_THAT(mean(given_arrival(found)), WithinRel(mean(given_arrival(truth)), 1e-13));
  CHECK_THAT(variance(given_arrival(found)), WithinRel(variance(given_arrival(truth)), 1e-12));
  for (const double t : {0.0, 0.2, 1.0, 6.0}) {
    CHECK_THAT(cdf(found, t), WithinAbs(cdf(truth, t), 1e-11));
    CHECK_THAT(pdf(found, t), WithinRel(pdf(truth, t), 1e-9));
  }
}

}  // namespace

TEST_CASE("series, parallel and feedback have their closed forms") {
  check_same_law(Gamma(0.5, 2) * Gamma(0.5, 2), Gamma(1, 2));
  check_same_law((0.5 * Gamma(0.3, 2)) * (0.4 * Gamma(0.3, 2)), 0.2 * Gamma(0.6, 2));
  check_same_law(0.3 * Gamma(1, 2) + 0.7 * Gamma(3, 1), ErlangMixture({0.3, 0.7}, {1, 3}, {2, 1}));
  check_same_law(feedback(0.25 * Gamma(1, 2), 0.75 * Gamma(1, 2)), Gamma(1, 0.5));
  check_same_law(feedback(0.25 * Gamma(1, 2), 0.5 * Gamma(1, 2)), 0.5 * Gamma(1, 1));
  check_same_law(0 * Gamma(1, 1) + Weibull(2, 1), Weibull(2, 1));
  CHECK(reach(0.1 * Gamma(1, 1) + 0.2 * Gamma(2, 1) + 0.7 * Gamma(3, 1)) == 1);
  CHECK_THROWS_WITH(0.7 * Gamma(1, 1) + 0.4 * Gamma(1, 1), mentions("sum to 1.1"));
  CHECK_THROWS_WITH(2 * Gamma(1, 1), mentions("from 0 to 1"));
}

TEST_CASE("a graph with a loop equals its reduction by hand") {
  const Weibull recurs(1.3, 2.5);
  const Lognormal remits(0.5, 0.9);
  const Gamma dies(2.5, 1);
  const Flowgraph graph({{"well", "ill", 0.6, recurs},
                         {"well", "dead", 0.1, dies},
                         {"ill", "well", 0.5, remits},
                         {"ill", "dead", 0.5, dies}});
  const auto by_hand =
      feedback((0.6 * recurs) * (0.5 * dies) + 0.1 * dies, (0.6 * recurs) * (0.5 * remits));
  check_same_law(first_passage(graph, "well", "dead"), by_hand);
  CHECK_THAT(reach(by_hand), WithinRel(0.4 / 0.7, 1e-15));

  const Complex<> s(0.3, 1.1);
  const auto ill = 0.6 * laplace(recurs, s);
  const auto mason = (0.5 * ill + 0.1) * laplace(dies, s) / (1.0 - 0.5 * ill * laplace(remits, s));
  CHECK(std::abs(laplace(first_passage(graph, "well", "dead"), s) - mason) < 1e-15);

  SECTION("from a state to itself is the first return") {
    check_same_law(first_passage(graph, "well", "well"), (0.6 * recurs) * (0.5 * remits));
  }
  SECTION("a set of targets ends at the first of them") {
    check_same_law(first_passage(graph, "well", {"ill", "dead"}), 0.6 * recurs + 0.1 * dies);
  }
  SECTION("a passage is a branch law too") {
    const Flowgraph outer({{"start", "end", 0.5, by_hand}});
    check_same_law(first_passage(outer, "start", "end"), 0.5 * by_hand);
  }
}

TEST_CASE("a user's law is a branch") {
  // Inverse Gaussian times add if lambda / mu^2 is the same.
  const Flowgraph graph({{"a", "b", 1, made_up::InverseGaussian{1, 2}},
                         {"b", "c", 0.5, made_up::InverseGaussian{2, 8}}});
  const auto passage = first_passage(graph, "a", "c");
  for (const double t : {0.3, 3.0, 9.0}) {
    const double density =
        std::sqrt(9 / (std::numbers::pi * t * t * t)) * std::exp(-(t - 3) * (t - 3) / t);
    CHECK_THAT(pdf(passage, t), WithinRel(density / 2, 1e-9));
  }
  CHECK_THAT(variance(given_arrival(passage)), WithinRel(1.5, 1e-14));
}

TEST_CASE("targets that are not always reached") {
  const Gamma stay(2, 1);
  const Flowgraph graph({{"start", "end", 0.25, stay},
                         {"start", "x", 0.75, stay},
                         {"x", "y", 1, stay},
                         {"y", "x", 1, stay},
                         {"y", "end", 0, stay}},
                        {"apart"});
  CHECK(graph.states().names() == std::vector<std::string>{"apart", "start", "end", "x", "y"});

  const auto passage = first_passage(graph, "start", "end");
  check_same_law(passage, 0.25 * stay);
  CHECK(median(passage) == infinity);
  CHECK(mean(passage) == infinity);
  CHECK(cdf(passage, infinity) == 0.25);
  CHECK_THAT(median(given_arrival(passage)), WithinRel(median(stay), 1e-11));

  Random random(2);
  for (const auto& never :
       {first_passage(graph, "x", "end"), first_passage(graph, "end", "start"),
        first_passage(graph, "start", "apart"), first_passage(graph, "start", "start")}) {
    CHECK(reach(never) == 0);
    CHECK(passage_curve(never, {0, 1, infinity}).hazard == std::vector<double>{0, 0, 0});
    CHECK(quantile(never, 1e-9) == infinity);
    CHECK(restricted_mean(never, 7) == 7);
    CHECK(sample(never, random) == infinity);
  }
  CHECK(mean(first_passage(graph, "x", "x")) == 4);
}

TEST_CASE("atoms at zero pass through a loop") {
  const PhaseType quick(Vector<>{{0.5}}, Matrix<>{{-2}});
  const auto passage = feedback(0.5 * quick, 0.5 * quick);
  // Of the geometric number of stays none is positive with chance 1/3; the rest sum exponentially.
  const PhaseType truth(Vector<>{{2.0 / 3}}, Matrix<>{{-4.0 / 3}});
  check_same_law(passage, truth);
  check_same_law(by_euler(passage), truth);
  check_same_law(to_phase_type(passage), truth);
  CHECK(quantile(passage, 0.3) == 0);
}

TEST_CASE("time already spent conditions the branch probabilities and the remaining time") {
  const std::vector<AnyLaw<>> laws{Weibull(0.7, 2),
                                   Weibull(2, 3),
                                   Lognormal(0.5, 0.9),
                                   Gamma(2.5, 1),
                                   ErlangMixture({0.5, 0.5}, {1, 5}, {0.3, 4}),
                                   PhaseType(Vector<>{{0.3, 0.4}}, Matrix<>{{-3, 1}, {0.5, -1}})};
  const Gamma last(2, 1.5);
  const double elapsed = 1.7, t = 2.2;
  boost::math::quadrature::tanh_sinh<double> rule;
  for (std::size_t i = 0; i < laws.size(); ++i) {
    const AnyLaw<>&ill = laws[i], &dead = laws[(i + 1) % laws.size()];
    const auto passage = first_passage(made_up::illness_death(ill, dead, last), "well", "dead",
                                       {.elapsed = elapsed});
    const double stayed = 0.3 + 0.5 * survival(ill, elapsed) + 0.2 * survival(dead, elapsed);
    const double through =
        rule.integrate([&](double x) { return pdf(ill, elapsed + x) * cdf(last, t - x); }, 0.0, t);
    const double direct = cdf(dead, elapsed + t) - cdf(dead, elapsed);
    CAPTURE(i);
    CHECK_THAT(cdf(passage, t), WithinRel((0.425 * through + 0.2 * direct) / stayed, 1e-10));
    CHECK_THAT(reach(passage),
               WithinRel((0.425 * survival(ill, elapsed) + 0.2 * survival(dead, elapsed)) / stayed,
                         1e-13));
  }
}

TEST_CASE("elapsed time applies to the present stay only, however long it is") {
  const Flowgraph graph({{"a", "a", 0.5, Gamma(2, 1)}, {"a", "b", 0.5, Gamma(1, 3)}});
  const double afresh = mean(first_passage(graph, "a", "b"));
  CHECK_THAT(afresh, WithinRel(2 + 1.0 / 3, 1e-14));
  // So late, the slow loop is certain, and its last phase is almost surely under way.
  CHECK_THAT(mean(first_passage(graph, "a", "b", {.elapsed = 1e4})),
             WithinRel(1 + 1 / 10001.0 + afresh, 1e-12));

  const auto cohort = made_up::illness_death(Weibull(5, 1), Gamma(2, 1), Gamma(1, 1));
  CHECK(reach(first_passage(cohort, "well", "dead", {.elapsed = 1e6})) == 0);
  CHECK_THROWS_WITH(first_passage(graph, "a", "b", {.elapsed = -1}), mentions("elapsed"));
}

TEST_CASE("a curve takes its times in any order, and equals the single values") {
  const auto graph =
      made_up::illness_death(Weibull(1.3, 2.5), Weibull(1.5, 5), Lognormal(0.5, 0.9));
  const auto passage = first_passage(graph, "well", "dead");
  const std::vector<double> times{5, 0, infinity, 1, -2, 5, 0.01, 30};
  const PassageCurve curve = passage_curve(passage, times);
  for (std::size_t i = 0; i < times.size(); ++i) {
    CHECK(curve.accurate[i]);
    CHECK_THAT(curve.cdf[i], WithinRel(cdf(passage, times[i]), 1e-9));
    CHECK_THAT(curve.cdf[i] + curve.pending[i], WithinAbs(0.625, 1e-12));
    CHECK_THAT(curve.hazard[i], WithinRel(curve.density[i] / (1 - curve.cdf[i]), 1e-11));
  }
  CHECK_FALSE(passage_curve(passage, {1e7}).accurate[0]);
  CHECK(passage_curve(passage, {}).cdf.empty());
  CHECK_THROWS_WITH(passage_curve(passage, {1, undefined}), mentions("not a number"));
}

TEST_CASE("graphs refuse bad branches and questions by name") {
  const Gamma stay(1, 1);
  CHECK_THROWS_WITH(Flowgraph({{"a", "b", 0.7, stay}, {"a", "c", 0.4, stay}}),
                    mentions("leaving 'a' sum to 1.1"));
  CHECK_THROWS_WITH(Flowgraph({{"a", "b", -0.1, stay}}), mentions("from 'a' to 'b'"));
  CHECK_THROWS_WITH(Flowgraph({{"a", "b", undefined, stay}}), mentions("from 0 to 1"));
  CHECK_THROWS_WITH(Flowgraph({{"a", "", 1, stay}}), mentions("a name at each end"));
  CHECK_THROWS_AS(Flowgraph(std::vector<Branch<>>()), InputError);

  const Flowgraph rounded({{"10", "2", 0.6666667, stay}, {"10", "1", 0.3333334, stay}});
  CHECK(reach(first_passage(rounded, "10", {"1", "2"})) == 1);
  CHECK_THROWS_WITH(first_passage(rounded, "0", "1"), mentions("no state '0'"));
  CHECK_THROWS_WITH(first_passage(rounded, "10", std::vector<std::string>()),
                    mentions("at least one"));
}

TEST_CASE("a graph too closely joined to invert is refused, but still has its mean") {
  constexpr int states = 260;
  const AnyLaw<> stay = Gamma(2, 4);
  std::vector<Branch<>> branches;
  for (int from = 0; from + 1 < states; ++from)
    for (int to = 0; to < states; ++to)
      branches.push_back({std::to_string(from), std::to_string(to), 1.0 / states, stay});
  const auto passage = first_passage(Flowgraph<>(branches), "0", std::to_string(states - 1));
  CHECK_THAT(mean(passage), WithinRel(states * 0.5, 1e-9));
  CHECK_THROWS_AS(cdf(passage, 1), LimitError);
}
