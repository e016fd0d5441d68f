#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/stats/gray_test.hpp>
#include <sojourn/stats/passage_outcomes.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

TEST_CASE("Gray's test matches cmprsk for both exits, also with heavy ties") {
  const nlohmann::json cases = reference("validation.json")["gray"];
  for (const auto& expected : cases) {
    INFO(expected.dump());
    const Histories cohort = read_histories(
        in_repository("examples/data/" + expected["cohort"].get<std::string>() + ".csv"));
    const PassageOutcomes outcomes =
        passage_outcomes(cohort, cohort.states()[0], {expected["target"].get<std::string>()});
    std::vector<Observation> waits(outcomes.sample.begin(), outcomes.sample.end());
    if (expected["whole_years"].get<bool>())
      for (Observation& wait : waits) wait.time = std::ceil(wait.time);
    const Covariate& by = cohort.covariate(expected["by"].get<std::string>());
    std::vector<Index> groups;
    groups.reserve(outcomes.records.size());
    for (const Index record : outcomes.records)
      groups.push_back(static_cast<Index>(by.values[to_size(record)]));
    for (const Index exit : {0, 1}) {
      const TestResult test = gray_test(Sample(waits), groups, exit);
      CHECK_THAT(test.statistic,
                 WithinRel(expected["statistic"][to_size(exit)].get<double>(), 1e-8));
      CHECK(test.df == expected["df"].get<double>());
    }
  }
}

TEST_CASE("Gray's test keeps its level when the groups enter and are censored differently") {
  constexpr int trials = 300;
  int rejected = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Random random(5, to_size(trial));
    std::vector<Observation> waits;
    std::vector<Index> groups;
    while (waits.size() < 160) {
      // The tested exit has the same incidence in both groups; the other comes at two rates.
      const Index group = random.below(2), exit = random.uniform() < 0.4 ? 0 : 1;
      const double time = random.exponential() / (exit == 1 && group == 1 ? 3.0 : 1.0);
      const double entry = group == 1 && random.uniform() < 0.5 ? 0.5 * random.uniform() : 0.0;
      const double end = 0.5 + (group == 1 ? 2.0 : 4.0) * random.uniform();
      if (time <= entry) continue;
      waits.push_back(
          {.time = std::min(time, end), .event = time < end, .entry = entry, .exit = exit});
      groups.push_back(group);
    }
    rejected += gray_test(Sample(waits), groups).p < 0.05 ? 1 : 0;
  }
  CHECK(rejected >= 6);
  CHECK(rejected <= 26);
}

TEST_CASE("Gray's test counts a weight as repeated rows, and needs two groups with events") {
  const Sample weighted{{.time = 1, .weight = 2},
                        {.time = 2, .exit = 1},
                        {.time = 3},
                        {.time = 2},
                        {.time = 4, .event = false},
                        {.time = 5}};
  const Sample repeated{{.time = 1}, {.time = 2, .exit = 1},      {.time = 3},
                        {.time = 2}, {.time = 4, .event = false}, {.time = 5},
                        {.time = 1}};
  const std::vector<Index> groups{0, 0, 0, 1, 1, 1}, more{0, 0, 0, 1, 1, 1, 0};
  CHECK_THAT(gray_test(weighted, groups).statistic,
             WithinRel(gray_test(repeated, more).statistic, 1e-12));
  CHECK(std::isnan(gray_test(weighted, std::vector<Index>(6, 0)).p));
  CHECK(std::isnan(gray_test(weighted, groups, 2).p));
  CHECK_THROWS_WITH(gray_test(weighted, more), mentions("6 observations but 7"));
}

TEST_CASE("a passage's outcome is its target, or a state that leads to none") {
  const Histories cohort{{"a", "well", "ill", 0, 1},   {"a", "ill", "well", 1, 2.1},
                         {"a", "well", "ill", 2.1, 3}, {"a", "ill", "worse", 3, 5.1},
                         {"b", "well", "cured", 0, 2}, {"b", "cured", "dead", 2, 9},
                         {"c", "well", "ill", 0, 0.1}, {"c", "ill", "", 0.1, 0.3}};
  const Sample waits = passage_outcomes(cohort, "well", {"worse"}).sample;
  REQUIRE(waits.size() == 3);
  CHECK((waits[0].time == 5.1 && waits[0].event && waits[0].exit == 0));
  CHECK((waits[1].time == 2 && waits[1].event && waits[1].exit == 1));
  CHECK((waits[2].time == 0.3 && !waits[2].event));

  const Sample later = passage_outcomes(cohort, "ill", {"ill"}, {.elapsed = 0.1}).sample;
  REQUIRE(later.size() == 2);
  CHECK(later[0].time == 1.9);  // the first return
  CHECK(later[1].time == 0.1);
}
