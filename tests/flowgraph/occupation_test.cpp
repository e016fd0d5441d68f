#include <cmath>
#include <vector>

#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/simulate.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/catch.hpp"
#include "support/flowgraphs.hpp"

using namespace sojourn;

namespace {

Flowgraph<> switching(double unit = 1) {
  return Flowgraph({{"on", "off", 1, Gamma(1, 1 / unit)}, {"off", "on", 1, Gamma(1, 3 / unit)}});
}

Flowgraph<> relapsing() {
  return Flowgraph({{"well", "ill", 0.6, Weibull(1.3, 2.5)},
                    {"well", "dead", 0.1, Gamma(2.5, 1)},
                    {"ill", "well", 0.5, Lognormal(0, 0.9)},
                    {"ill", "ill", 0.2, Gamma(3, 4)},
                    {"ill", "dead", 0.3, Weibull(0.8, 1)}});
}

}  // namespace

TEST_CASE("occupation, visits and time in a two-state Markov process have their closed forms") {
  for (const double unit : {1.0, 1e-9, 1e9}) {
    const auto occupation =
        state_occupation(switching(unit), "on", {2 * unit, 0, 0.1 * unit, 1e4 * unit, infinity});
    for (std::size_t i = 0; i < occupation.times.size(); ++i) {
      const double off = -std::expm1(-4 * occupation.times[i] / unit) / 4;
      CHECK_THAT(occupation["off"][to_index(i)], WithinAbs(off, 1e-12));
      CHECK_THAT(occupation["on"][to_index(i)], WithinAbs(1 - off, 1e-12));
    }
    const double time_off = 0.5 + std::expm1(-8.0) / 16;
    CHECK_THAT(restricted_time_in_states(switching(unit), "on", 2 * unit)["off"],
               WithinRel(time_off * unit, 1e-12));
    CHECK_THAT(expected_visits(switching(unit), "on", 2 * unit)["on"],
               WithinRel(1 + 3 * time_off, 1e-12));
    CHECK(expected_visits(switching(unit), "on")["off"] == infinity);
  }
}

TEST_CASE("without a horizon, visits and times solve the embedded chain") {
  const auto visits = expected_visits(relapsing(), "well");
  CHECK_THAT(visits["well"], WithinRel(1.6, 1e-14));  // 1 / (1 - 0.6 * 0.5 / 0.8)
  CHECK_THAT(visits["ill"], WithinRel(1.2, 1e-14));
  CHECK_THAT(visits["dead"], WithinRel(0.52, 1e-14));

  const auto times = restricted_time_in_states(relapsing(), "well", infinity);
  const double stay = 0.5 * mean(Lognormal(0, 0.9)) + 0.2 * 0.75 + 0.3 * mean(Weibull(0.8, 1));
  CHECK_THAT(times["ill"], WithinRel(1.2 * stay, 1e-14));
  CHECK(times["well"] == infinity);

  const auto end = state_occupation(relapsing(), "well", {infinity});
  CHECK_THAT(end["well"][0], WithinRel(0.48, 1e-14));
  CHECK(end["ill"][0] == 0);
  CHECK(expected_visits(relapsing(), "dead").values == Vector<>{{0, 0, 1}});
  CHECK_THROWS_WITH(expected_visits(relapsing(), "well", -1), mentions("0 or more"));
}

TEST_CASE("occupation of a final state is the passage to it, with time elapsed too") {
  for (const double elapsed : {0.0, 1.5}) {
    const auto times = made_up::grid(20, 12);
    const auto occupation = state_occupation(relapsing(), "ill", times, {.elapsed = elapsed});
    const auto passage = first_passage(relapsing(), "ill", "dead", {.elapsed = elapsed});
    for (Index i = 0; i < std::ssize(times); ++i) {
      CHECK_THAT(occupation["dead"][i], WithinAbs(cdf(passage, times[to_size(i)]), 1e-11));
      CHECK_THAT(occupation.probabilities.row(i).sum(), WithinAbs(1, 1e-11));
    }
    CHECK(occupation.errors.maxCoeff() < 1e-10);
    const auto spent = restricted_time_in_states(relapsing(), "ill", 8, {.elapsed = elapsed});
    CHECK_THAT(spent["well"] + spent["ill"], WithinRel(restricted_mean(passage, 8), 1e-11));
    CHECK_THAT(expected_visits(relapsing(), "ill", 0, {.elapsed = elapsed})["ill"],
               WithinRel(1, 1e-15));
  }
}

TEST_CASE("simulated histories agree with the exact visits and times") {
  constexpr Index subjects = 20'000;
  const auto graph = relapsing();
  const Histories cohort = simulate_histories(
      graph, "well", {.subjects = subjects, .censoring = [](Random&) { return 6.0; }});
  REQUIRE(cohort.subjects() == subjects);
  double visits = 0, time = 0, deaths = 0;
  for (const Stay& stay : cohort.stays()) {
    if (stay.to == cohort.states().index("dead")) ++deaths;
    if (stay.from != cohort.states().index("ill")) continue;
    ++visits;
    time += stay.exit - stay.entry;
  }
  CHECK_THAT(visits / subjects, WithinAbs(expected_visits(graph, "well", 6)["ill"], 0.025));
  CHECK_THAT(time / subjects, WithinAbs(restricted_time_in_states(graph, "well", 6)["ill"], 0.03));
  CHECK_THAT(deaths / subjects, WithinAbs(cdf(first_passage(graph, "well", "dead"), 6), 0.012));
}

TEST_CASE("a simulation depends on its seed alone, and never hangs") {
  const auto uniform = [](Random& random) { return 12 * random.uniform(); };
  const auto third_exit = [&](Index subjects, std::uint64_t seed) {
    return simulate_histories(switching(), "on", {subjects, uniform, seed}).stays(2).back().exit;
  };
  CHECK(third_exit(3, 1) == third_exit(50, 1));
  CHECK(third_exit(3, 1) != third_exit(3, 2));

  CHECK_THROWS_WITH(simulate_histories(switching(), "on"), mentions("give a censoring time"));
  CHECK_THROWS_WITH(simulate_histories(relapsing(), "well"), mentions("'well' might never"));
  CHECK_THROWS_WITH(simulate_histories(relapsing(), "dead"), mentions("nothing to simulate"));
  CHECK_THROWS_AS(simulate_histories(switching(1e-12), "on", {.censoring = uniform}), LimitError);
  CHECK_THROWS_WITH(
      simulate_histories(switching(), "on", {.censoring = [](Random&) { return -1.0; }}),
      mentions("censoring time"));
  CHECK(simulate_histories(Flowgraph({{"a", "b", 1, Gamma(1, 1)}}), "a").stays().size() == 1000);
}
