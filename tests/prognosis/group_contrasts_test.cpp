#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/two_arms.hpp"

using namespace sojourn;

TEST_CASE("groups are contrasted as closed forms say, for constant hazards") {
  // With one exit, a group's log hazard has the variance 1 / events.
  std::vector<std::string> ids(4000);
  std::vector<Record> records;
  Covariate arm{.name = "arm"};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = std::to_string(i);
    arm.values.push_back(static_cast<double>(i % 2));
    records.push_back({ids[i], "well", "dead", 0, i % 2 == 0 ? 2.0 : 4.0});
  }
  const GroupComparison comparison =
      compare_groups(Histories(records, {arm}), "arm", {"well", {"dead"}, {1}},
                     {.fit = {.family = "exponential", .time_step = 0}}, "1");
  CHECK(!comparison.gray);
  const StandardisedCohort result = comparison.contrasts.value_or(StandardisedCohort());
  REQUIRE(result.contrasts.size() == 1);
  const LevelContrast& contrast = result.contrasts[0];
  CHECK(contrast.difference.level == "0");
  const double a = std::exp(-0.5), b = std::exp(-0.25), root = std::sqrt(2000.0);
  const auto check = [](const PointEstimate& found, double value, double error) {
    CHECK_THAT(found.value, WithinAbs(value, 1e-6));
    CHECK_THAT(found.standard_error, WithinRel(error, 0.02));
    CHECK((found.lower < value && value < found.upper));
  };
  check(contrast.difference.risk[0], b - a, std::hypot(0.5 * a, 0.25 * b) / root);
  check(contrast.risk_ratio[0], (1 - a) / (1 - b),
        std::hypot(0.5 * a / (1 - a), 0.25 * b / (1 - b)) / root);
  const double time_a = 2 * (1 - a), time_b = 4 * (1 - b);
  const double error = std::hypot(time_a - a, time_b - b) / root;
  check(contrast.difference.restricted_mean, time_a - time_b, error);
  check(contrast.difference.time_in_state[1], time_b - time_a, error);
}

TEST_CASE("with covariates, the groups' contrast is free of their confounding") {
  const Histories cohort = two_arms::draw(4000, 0.8, Random(1));
  const auto contrast = [&](const std::vector<std::string>& covariates, const Patient& patient) {
    const GroupComparison comparison = compare_groups(
        cohort, "arm", {.from = "well", .to = {"ill"}, .times = {3}, .patient = patient},
        {.fit = {.covariates = covariates}, .bootstrap = {0, 0.999}});
    const StandardisedCohort result = comparison.contrasts.value_or(StandardisedCohort());
    if (covariates.size() == patient.size())
      CHECK_THAT(result.curves.at(1).risk[0].value,
                 WithinAbs(comparison.groups[1].analysis.answer.estimate.cdf[0], 5e-4));
    return result.contrasts.at(0).difference;
  };
  const auto holds = [](const PointEstimate& x, double truth) {
    return x.lower < truth && truth < x.upper && x.upper - x.lower < std::abs(truth);
  };
  const double truth = two_arms::risk(true, 3) - two_arms::risk(false, 3);
  CHECK(contrast({}, {}).risk[0].lower > truth + 0.1);
  const CohortCurve adjusted = contrast({"frail"}, {});
  CHECK(holds(adjusted.risk[0], truth));
  CHECK(holds(adjusted.time_in_state[0],
              two_arms::time_well(true, 3) - two_arms::time_well(false, 3)));
  CHECK(holds(contrast({"frail"}, {{"frail", 1.0}}).time_in_state[0],
              two_arms::time_well(true, true, 3) - two_arms::time_well(false, true, 3)));
}

TEST_CASE("colon's arms have cmprsk's Gray test, and a group without the event has limits") {
  const Histories colon = read_histories(in_repository("examples/data/colon.csv"));
  const PassageQuestion question{"disease_free", {"recurrence"}, {2}};
  CHECK_THAT(
      compare_groups(colon, "treatment", question).gray.value_or(TestResult()).statistic,
      WithinRel(reference("validation.json")["gray"][2]["statistic"][0].get<double>(), 1e-8));
  CHECK_THROWS_WITH(compare_groups(colon, "treatment", question, {}, "placebo"),
                    mentions("there is no treatment 'placebo'"));

  const std::vector<Record> records{{"a", "well", "ill", 0, 1},  {"b", "well", "ill", 0, 2.2},
                                    {"c", "well", "dead", 0, 3}, {"d", "well", "dead", 0, 2.5},
                                    {"e", "well", "dead", 0, 4}, {"f", "well", "", 0, 5}};
  const GroupComparison few =
      compare_groups(Histories(records, {{.name = "arm", .values = {0, 0, 0, 1, 1, 1}}}), "arm",
                     {"well", {"ill"}, {2}});
  const StandardisedCohort result = few.contrasts.value_or(StandardisedCohort());
  CHECK_THAT(result.curves.at(1).risk[0].upper, WithinRel(1 - std::cbrt(0.025), 1e-12));
  CHECK(result.contrasts.at(0).difference.risk[0].upper > 0);
}
