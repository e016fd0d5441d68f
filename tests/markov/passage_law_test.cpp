#include <cmath>

#include <boost/math/distributions/negative_binomial.hpp>

#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_law.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

static_assert(DiscreteLaw<DiscretePhaseType<>>);
static_assert(DiscreteLaw<DiscreteGivenArrival<DiscretePhaseType<>>>);

TEST_CASE("the climb of a ladder is negative binomial, in the unit of the step") {
  const auto law = first_passage(ladder(5, 0.3, 0.0), "0", "4", {.step = 0.1});
  const boost::math::negative_binomial failures(4, 0.3);
  for (const int k : {4, 7, 30, 1000}) {
    const double t = k * 0.1, extra = k - 4;
    check_close(pdf(law, t), pdf(failures, extra));
    check_close(cdf(law, t + 0.05), cdf(failures, extra));
    check_close(survival(law, t), cdf(complement(failures, extra)));
    check_close(hazard(law, t), 1 / (1 + cdf(complement(failures, extra)) / pdf(failures, extra)));
    check_close(tabulate(law, k).back().mass, pdf(failures, extra));
  }
  CHECK(pdf(law, 0.75) == 0);
  CHECK(cdf(law, 0.3) == 0);
  CHECK(survival(law, -1) == 1);
  CHECK(cdf(law, infinity) == 1);
  check_close(mean(law), 0.4 / 0.3);
  check_close(variance(law), 0.01 * variance(failures));
  check_close(restricted_mean(law, 0.45), 0.4 + 0.05 * (1 - std::pow(0.3, 4)));
  for (const double p : {0.001, 0.2, 0.5, 0.9, 1 - 1e-12}) {
    CHECK(cdf(law, quantile(law, p)) >= p);
    CHECK(cdf(law, quantile(law, p) - 0.1) < p);
  }
  CHECK(quantile(law, 1) == infinity);
  CHECK_THROWS_AS(cdf(law, undefined), InputError);

  Random random(5);
  double total = 0;
  for (int draw = 0; draw < 2000; ++draw) total += sample(law, random);
  CHECK_THAT(total / 2000, WithinAbs(mean(law), 4 * std::sqrt(variance(law) / 2000)));
}

TEST_CASE("a passage that may never end") {
  const Chain chain({"ill", "dead", "cured"}, Matrix<>{{0.5, 0.2, 0.3}, {0, 1, 0}, {0, 0, 1}});
  const auto law = first_passage(chain, "ill", "dead");
  check_close(reach(law), 0.4);
  check_close(pending(law, 2), 0.1);
  check_close(survival(law, 2), 0.7);
  check_close(hazard(law, 2), 0.1 / 0.8);
  CHECK(mean(law) == infinity);
  CHECK(median(law) == infinity);
  CHECK(median(given_arrival(law)) == 1);
  check_close(mean(given_arrival(law)), 2);
  check_close(variance(given_arrival(law)), 2);

  CHECK(law.alpha() == Vector<>::Ones(1));
  CHECK(law.matrix().coeff(0, 0) == 0.5);
  CHECK(law.exit()[0] == 0.2);

  const auto impossible = first_passage(chain, "cured", "dead");
  CHECK(survival(impossible, 9) == 1);
  CHECK_THROWS_WITH(given_arrival(impossible), mentions("never reached"));

  const auto mixed = first_passage(chain, Vector<>{{0.5, 0.5, 0}}, {"dead", "cured"});
  CHECK(pdf(mixed, 0) == 0.5);
  check_close(variance(mixed), 2);
}

TEST_CASE("from a state to itself is the time to return") {
  Random random(6);
  const Chain<> chain = random_chain(8, 30, random);
  const auto law = first_passage(chain, "3", "3");
  CHECK(pdf(law, 0) == 0);
  check_close(pdf(law, 1), chain("3", "3"));
  check_close(mean(law), 1 / stationary_law(chain)[3]);

  const Chain swap({"a", "b"}, Matrix<>{{0, 1}, {1, 0}});
  CHECK(quantile(first_passage(swap, "a", "a"), 1) == 2);
}

TEST_CASE("a wait of 1e14 steps has accurate values and quantiles") {
  const auto law = first_passage(ladder(2, 1e-14, 0.0), "0", "1");
  check_close(survival(law, 3e14), std::exp(-3.0));
  check_close(hazard(law, 3e14), 1e-14);
  check_close(median(law), 1e14 * std::log(2.0));
}

TEST_CASE("the passage law of a large sparse chain") {
  const auto law = first_passage(ladder(20'000, 0.5, 0.0), "19990", "19999");
  CHECK(law.phases() == 9);
  check_close(mean(first_passage(ladder(20'000, 0.5, 0.0), "0", "19999")), 2 * 19'999);
}
