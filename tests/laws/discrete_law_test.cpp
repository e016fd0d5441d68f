#include <cmath>
#include <complex>
#include <vector>

#include <sojourn/dbn/event_time.hpp>
#include <sojourn/laws/discrete_law.hpp>
#include <sojourn/markov/passage_law.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Each step of half a unit ends the wait with chance p, and for good with chance `lost`.
DiscretePhaseType<> geometric_wait(double p, double lost = 0.0) {
  const Chain<> chain(Labels{"waiting", "done", "lost"},
                      Matrix<>{{1 - p - lost, p, lost}, {0, 1, 0}, {0, 0, 1}});
  return first_passage(chain, "waiting", "done", {.step = 0.5});
}

}  // namespace

TEST_CASE("a geometric law has its closed forms, however slow it is") {
  const double p = GENERATE(0.3, 1e-10);
  const auto law = geometric_wait(p);
  CHECK_THAT(cumulative_hazard(law, 2.2), WithinRel(-4 * std::log1p(-p), 1e-12));
  CHECK_THAT(moment(law, 2), WithinRel((2 - p) / (p * p) / 4, 1e-12));
  CHECK_THAT(moment(law, 3), WithinRel((6 - 6 * p + p * p) / (p * p * p) / 8, 1e-12));
  CHECK_THAT(upper_quantile(law, 1e-40),
             WithinRel(std::ceil(std::log(1e-40) / std::log1p(-p)) / 2, 1e-6));
  CHECK_THAT(laplace(law, p), WithinRel(p / (p + std::expm1(p / 2)), 1e-12));
  CHECK_THAT(laplace(law, -p), WithinRel(p / (p + std::expm1(-p / 2)), 1e-12));
  CHECK(laplace(law, -5 * p) == infinity);

  const auto values = values_over(law, {1.0, 0.7, -1.0, infinity, 0.5});
  CHECK_THAT(values[0].density, WithinRel(p * (1 - p), 1e-14));
  CHECK(values[1].hazard == 0);
  CHECK(values[2].pending == 1);
  CHECK(values[3].cdf == 1);
  CHECK_THAT(values[4].hazard, WithinRel(p, 1e-14));

  // It has no memory, but the next step is nearer when part of this one has passed.
  const auto rest = remaining_time(law, 100.2);
  CHECK(cdf(rest, 0.29) == 0);
  CHECK_THAT(pdf(rest, 0.3), WithinRel(p, 1e-12));
  CHECK_THAT(mean(rest), WithinRel(mean(law) - 0.2, 1e-12));
  CHECK_THAT(variance(rest), WithinRel(variance(law), 1e-11));
  CHECK_THAT(median(rest), WithinRel(median(law) - 0.2, 1e-6));
  CHECK_THAT(restricted_mean(rest, 0.4), WithinRel(0.3 + 0.1 * (1 - p), 1e-12));
  CHECK_THAT(mean(remaining_time(rest, 0.3)), WithinRel(mean(law), 1e-12));
  CHECK(mean(remaining_time(law, 0)) == mean(law));
  CHECK_THROWS_WITH(remaining_time(law, -1), mentions("elapsed"));
}

TEST_CASE("a long discrete wait makes it likelier that the end never comes") {
  const auto rest = remaining_time(geometric_wait(0.25, 0.25), 1.0);
  CHECK_THAT(reach(rest), WithinRel(0.125 / 0.625, 1e-14));
  CHECK_THAT(cdf(rest, 0.5), WithinRel(0.0625 / 0.625, 1e-14));
  CHECK(moment(rest, 3) == infinity);
  CHECK_THAT(mean(given_arrival(rest)), WithinRel(1.0, 1e-13));
}

TEST_CASE("periodic and finite discrete laws have their moments") {
  // K is twice a geometric number of rate 1/10.
  const Chain<> chain(Labels{"a", "b", "done"}, Matrix<>{{0, 1, 0}, {0.9, 0, 0.1}, {0, 0, 1}});
  const auto periodic = first_passage(chain, "a", "done");
  CHECK_THAT(moment(periodic, 3), WithinRel(8 * 5410.0, 1e-12));
  CHECK_THAT(mean(remaining_time(periodic, 7)), WithinRel(19.0, 1e-12));

  // Its hazard is 1/2 for four steps, and then it ends: it only seems geometric.
  const dbn::EventTime finite({0, 0.5, 0.25, 0.125, 0.0625, 0.0625}, {}, 0, 1);
  CHECK_THAT(moment(finite, 3), WithinRel(0.5 + 2 + 3.375 + 4 + 7.8125, 1e-14));
  CHECK(upper_quantile(finite, 0) == 5);
  CHECK(upper_quantile(finite, 0.125) == 3);
  CHECK_THAT(variance(remaining_time(finite, 3)), WithinRel(0.25, 1e-14));
  CHECK_THROWS_WITH(remaining_time(finite, 5), mentions("no wait under this law lasts"));
}
