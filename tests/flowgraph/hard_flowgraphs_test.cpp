#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/passage.hpp>

#include "support/catch.hpp"
#include "support/flowgraphs.hpp"
#include "support/hard_laws.hpp"

using namespace sojourn;

namespace {

void check_hard_passage(const Passage<>& passage, const nlohmann::json& hard, double unit) {
  const double arrival = hard["reach"];
  CHECK_THAT(reach(passage), WithinRel(arrival, 1e-13));
  CHECK_THAT(mean(given_arrival(passage)) / unit, WithinRel(hard["mean"].get<double>(), 1e-12));
  CHECK_THAT(variance(given_arrival(passage)) / unit / unit,
             WithinRel(hard["variance"].get<double>(), 1e-12));

  std::vector<double> times;
  for (const double t : hard["t"]) times.push_back(t * unit);
  const auto together = values_over(passage, times);
  const bool heavy = hard["truth_by"] == "convolution";
  for (std::size_t i = 0; i < times.size(); ++i)
    for (const LawValues<>& found : {together[i], values_at(passage, times[i])}) {
      CAPTURE(hard["t"][i]);
      const double cdf = hard["cdf"][i], pending = hard["survival"][i],
                   density = hard["density"][i];
      CHECK_THAT(found.cdf, WithinAbs(cdf, 1e-10 * arrival));
      CHECK_THAT(found.pending, WithinAbs(pending, 1e-10 * arrival));
      CHECK_THAT(found.pending, WithinAbs(pending, found.pending_error + 1e-11 * pending));
      CHECK_THAT(found.density * unit,
                 WithinAbs(density, found.density_error * unit + 1e-11 * density));
      if (heavy) continue;
      CHECK_THAT(found.cdf, WithinRel(cdf, 1e-7));
      CHECK_THAT(found.pending, WithinRel(pending, 1e-7));
      CHECK_THAT(found.density * unit, WithinRel(density, 1e-7));
      CHECK_THAT(found.hazard * unit, WithinRel(density / (1 - arrival + pending), 1e-7));
    }
}

}  // namespace

TEST_CASE("the hard flowgraphs are right by default and by EULER alone, in any unit of time") {
  const auto cases = reference("hard_cases.json")["flowgraph"];
  REQUIRE(cases.size() == 10);
  for (const auto& hard : cases)
    for (const double unit : {1.0, 1e-9, 1e9}) {
      CAPTURE(hard["name"], unit);
      const Passage<> passage = hard_case_passage(hard, unit);
      check_hard_passage(passage, hard, unit);
      check_hard_passage(by_euler(passage), hard, unit);
    }
}

TEST_CASE("EULER matches the exact phase-type route on random graphs with loops") {
  Random random(5);
  for (int trial = 0; trial < 60; ++trial) {
    const int states = 2 + trial % 5;
    const auto law = [&](Random& r) { return made_up::mixture(r, trial % 2 == 0 ? 10 : 1e5); };
    const auto graph = made_up::ladder(states, law, random, trial % 3 == 0 ? 0.1 : 0);
    const auto passage = given_arrival(first_passage(graph, "0", std::to_string(states - 1)));
    const PhaseType<> exact = to_phase_type(passage);
    CAPTURE(trial);
    CHECK_THAT(variance(passage), WithinRel(variance(exact), 1e-11));
    CHECK_THAT(moment(passage, 4), WithinRel(moment(exact, 4), 1e-12));
    CHECK_THAT(median(by_euler(passage)), WithinRel(median(exact), 1e-9));
    CHECK_THAT(restricted_mean(passage, 3), WithinRel(restricted_mean(exact, 3), 1e-11));

    const auto times = made_up::grid(12 * mean(passage), 25);
    const auto found = passage_curve(by_euler(passage), times), truth = passage_curve(exact, times);
    for (std::size_t i = 0; i < times.size(); ++i) {
      CHECK_THAT(found.cdf[i], WithinAbs(truth.cdf[i], 1e-11));
      CHECK_THAT(found.pending[i], WithinRel(truth.pending[i], 1e-9));
      CHECK_THAT(found.density[i], WithinRel(truth.density[i], 1e-9));
    }
  }
}

TEST_CASE("a graph of 200 states with loops matches its phase-type form") {
  Random random(7);
  const auto law = [](Random& r) { return Gamma(1, made_up::between(r, 0.5, 2)); };
  const auto passage = first_passage(made_up::ladder(200, law, random), "0", "199");
  const auto times = made_up::grid(3 * mean(passage));
  const auto found = passage_curve(passage, times),
             truth = passage_curve(to_phase_type(passage), times);
  for (std::size_t i = 0; i < times.size(); ++i) {
    CHECK(found.accurate[i]);
    CHECK_THAT(found.cdf[i], WithinRel(truth.cdf[i], 1e-9));
    CHECK_THAT(found.hazard[i], WithinRel(truth.hazard[i], 1e-8));
  }
}

TEST_CASE("peaks in series keep their far tail") {
  const Flowgraph<> graph({{"a", "b", 1, Gamma(150.5, 10)},
                           {"b", "c", 1, Gamma(90, 10)},
                           {"c", "d", 1, Gamma(59.5, 10)}});
  for (const double t : {10.0, 30.0, 45.0, 90.0})
    CHECK_THAT(hazard(first_passage(graph, "a", "d"), t),
               WithinRel(hazard(Gamma(300, 10), t), 1e-9));
}

TEST_CASE("a long ring of exponential stays beats like a peaked loop") {
  constexpr int ring = 150;
  std::vector<Branch<>> branches{{"0", "out", 0.1, Gamma(1, 1)}};
  for (int i = 0; i < ring; ++i)
    branches.push_back(
        {std::to_string(i), std::to_string((i + 1) % ring), i == 0 ? 0.9 : 1, Gamma(1, 1)});
  const auto passage = by_euler(first_passage(Flowgraph(branches), "0", "out"));
  for (const double t : {450.0, 3000.0, 9070.0}) {
    double density = 0;
    for (int turns = 0; turns < 200; ++turns)
      density += 0.1 * std::pow(0.9, turns) * pdf(Gamma(ring * turns + 1, 1), t);
    CHECK_THAT(pdf(passage, t), WithinRel(density, 1e-9));
  }
}

TEST_CASE("a loop that is left once in 1e12 turns loses no digits") {
  const double leave = 0x1p-40;
  const Flowgraph<> graph({{"a", "a", 1 - leave, Gamma(1, 1)}, {"a", "b", leave, Gamma(1, 1)}});
  const auto passage = first_passage(graph, "a", "b");
  for (const double turns : {1e-6, 1.0, 100.0})
    for (const auto& law : {passage, by_euler(passage)})
      CHECK_THAT(hazard(law, turns / leave), WithinRel(leave, 1e-9));
  Random random(1);
  double sum = 0;
  for (int i = 0; i < 200; ++i) sum += sample(passage, random);
  CHECK_THAT(sum / 200 * leave, WithinAbs(1, 0.25));
}
