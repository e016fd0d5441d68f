#include <string>

#include <sojourn/io/histories.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/stays.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

/// R gives no limits while survival is 1 or 0.
void check_step(double value, const nlohmann::json& expected) {
  if (!expected.is_null()) CHECK_THAT(value, WithinAbs(expected.get<double>(), 1e-10));
}

void check_steps(const StepCurve& curve, const nlohmann::json& times,
                 const nlohmann::json& values) {
  for (std::size_t i = 0; i < times.size(); ++i) check_step(curve.at(times[i]), values[i]);
}

}  // namespace

TEST_CASE("Kaplan-Meier and Aalen-Johansen match R's survival on five cohorts") {
  const nlohmann::json cohorts = reference("survival.json")["cohorts"];
  for (const auto& cohort : cohorts.items()) {
    INFO(cohort.key());
    const Histories histories = read_histories(in_repository("examples/data/" + cohort.key()));
    for (const auto& expected : cohort.value()["kaplan_meier"]) {
      const StateStays stays = stays_in(histories, expected["from"].get<std::string>());
      const Index exit = stays.exits.index(expected["to"].get<std::string>());
      const KaplanMeier curve = kaplan_meier(with_only_exit(stays.sample, exit));
      for (std::size_t i = 0; i < expected["time"].size(); ++i) {
        const SurvivalEstimate estimate = curve.at(expected["time"][i]);
        check_step(curve.at_risk_at(expected["time"][i]), expected["at_risk"][i]);
        check_step(estimate.survival, expected["survival"][i]);
        check_step(estimate.standard_error, expected["se"][i]);
        check_step(estimate.lower, expected["lower"][i]);
        check_step(estimate.upper, expected["upper"][i]);
      }
      if (expected["median"].is_null()) {
        CHECK(curve.median() == infinity);
      } else {  // the reference's durations are rounded to 9 decimals
        CHECK_THAT(curve.median(), WithinAbs(expected["median"].get<double>(), 5e-10));
      }
    }
    for (const auto& expected : cohort.value()["cumulative_incidence"]) {
      const StateStays stays = stays_in(histories, expected["from"].get<std::string>());
      for (const auto& exit : expected["probability"].items())
        check_steps(cumulative_incidence(stays.sample, stays.exits.index(exit.key())),
                    expected["time"], exit.value());
    }
    const auto& expected = cohort.value()["aalen_johansen"];
    for (const auto& state : expected["probability"].items())
      check_steps(aalen_johansen(histories, state.key()), expected["time"], state.value());
    check_steps(empirical_passage(histories, histories.states()[0], {"death"}), expected["time"],
                expected["probability"]["death"]);
  }
}

TEST_CASE("Kaplan-Meier honours weights and late entry, solved on paper") {
  const KaplanMeier curve = kaplan_meier({{.time = 1, .weight = 2},
                                          {.time = 1, .event = false},
                                          {.time = 3},
                                          {.time = 4, .entry = 1},
                                          {.time = 5, .event = false, .entry = 3.5}});
  CHECK(curve.at_risk_at(1) == 4);
  CHECK(curve.at_risk_at(3.2) == 1);
  CHECK(curve.at(0.9).survival == 1);
  CHECK(curve.at(1).survival == 0.5);
  CHECK(curve.at(4).survival == 0.125);
  CHECK(curve.median() == 2);
  CHECK_THROWS_WITH(kaplan_meier({{.time = 1, .upper = 2}}), mentions("interval-censored"));
}

TEST_CASE("an empirical passage starts each clock in the source, and stops at the first arrival") {
  const Histories histories{
      {"a", "well", "ill", 0, 0.1}, {"a", "ill", "well", 0.1, 1.1}, {"a", "well", "", 1.1, 9},
      {"b", "well", "ill", 0, 2.2}, {"b", "ill", "", 2.2, 3.2},     {"c", "well", "ill", 0, 1},
      {"c", "ill", "dead", 1, 4},   {"d", "well", "ill", 0, 1},     {"d", "ill", "well", 1, 6}};
  const StepCurve recovery = empirical_passage(histories, "ill", {"well"});
  CHECK(recovery.at_risk_at(1) == 4);
  CHECK(recovery.at(1) == 0.25);
  CHECK(recovery.at(20) == 0.625);
  CHECK(empirical_passage(histories, "ill", {"well"}, 2).at(3) == 0.5);
  CHECK(empirical_passage(histories, "ill", {"well", "dead"}).at(5) == 1);
}
