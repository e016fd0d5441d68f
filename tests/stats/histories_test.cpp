#include <set>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/detail/coded_covariates.hpp>
#include <sojourn/stats/stays.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

TEST_CASE("records in any order give the same histories, moves at one instant included") {
  std::vector<Record> records{{"10", "well", "ill", 0, 2},  {"10", "ill", "ill", 2, 2},
                              {"10", "ill", "worse", 2, 2}, {"10", "worse", "", 2, 2},
                              {"9", "well", "ill", 0, 0},   {"9", "ill", "dead", 0, 0}};
  Random random(2);
  for (int trial = 0; trial < 50; ++trial, random.shuffle(records)) {
    const Histories histories(records);
    REQUIRE(histories.states() == Labels{"well", "ill", "worse", "dead"});
    CHECK(histories.id(0) == "9");
    std::vector<Index> moves;
    for (const Stay& stay : histories.stays()) moves.push_back(stay.to);
    CHECK(moves == std::vector<Index>{1, 3, 1, 1, 2, Stay::censored});
  }
}

TEST_CASE("moves at one instant are ordered even when they pass through a state twice") {
  std::vector<Record> records{{"1", "a", "b", 0, 0}, {"1", "b", "a", 0, 0}, {"1", "a", "c", 0, 0},
                              {"1", "c", "b", 0, 0}, {"1", "b", "c", 0, 0}, {"1", "c", "", 0, 1}};
  Random random(3);
  for (int trial = 0; trial < 50; ++trial, random.shuffle(records)) {
    const Histories histories(records);
    CHECK(histories.states()[histories.stays().front().from] == "a");
    CHECK(histories.states()[histories.stays().back().from] == "c");
  }
}

TEST_CASE("histories that contradict themselves are refused, by subject and record") {
  const Record first{"a", "well", "ill", 0, 2};
  const auto after_first = [&](const Record& second) { return Histories{first, second}; };
  CHECK_THROWS_WITH(after_first({"b", "well", "", 0, -1}),
                    mentions("record 2: subject 'b' has a negative duration"));
  CHECK_THROWS_WITH(after_first({"a", "ill", "", 1, 3}), mentions("overlap"));
  CHECK_THROWS_WITH(after_first({"a", "ill", "", 2.5, 3}), mentions("gap"));
  CHECK_THROWS_WITH(after_first({"a", "well", "", 2, 3}), mentions("moved to 'ill'"));
  CHECK_THROWS_WITH(after_first({"a", "ill", "", 2, undefined}), mentions("not finite"));
  CHECK_THROWS_WITH(after_first(first), mentions("overlap"));
  CHECK_THROWS_WITH(Histories({{"a", "well", "", 0, 1}, {"a", "ill", "", 1, 2}}),
                    mentions("censored"));
  CHECK_THROWS_WITH(Sample({{.time = 1}, {.time = -1}}),
                    mentions("observation 2: the time is negative"));
}

TEST_CASE("a stay split into censored pieces is one stay") {
  const Histories histories{{"a", "well", "", 0, 1}, {"a", "well", "ill", 1, 3}};
  REQUIRE(histories.stays().size() == 1);
  CHECK(histories.stays()[0].duration == 3);
}

TEST_CASE("late entry must be explained, and then sets the clock") {
  const std::vector<Record> records{{"a", "well", "ill", 0, 2}, {"b", "well", "ill", 3, 7}};
  CHECK_THROWS_WITH(Histories(records), mentions("late entry"));
  const Observation truncated =
      stays_in(Histories(records, {}, {}, LateEntry::truncated), "well").sample[1];
  CHECK((truncated.entry == 3 && truncated.time == 7));
  const Stay started = Histories(records, {}, {}, LateEntry::start).stays()[1];
  CHECK((started.entry == 0 && started.exit == 4 && started.duration == 4));
}

TEST_CASE("subtraction splits no tie, and merges no distinct times") {
  const Histories cohort = read_histories(in_repository("examples/data/bladder_recurrent.csv"));
  std::set<double> durations;
  for (const Stay& stay : cohort.stays()) durations.insert(stay.duration);
  CHECK(durations.size() == 50);

  const Histories tiny{{"a", "x", "y", 0, 1e-15},
                       {"b", "x", "y", 0, 2e-15},
                       {"c", "x", "y", 0, 1},
                       {"d", "x", "y", 0, 1 + 1e-12}};
  for (const Stay& stay : tiny.stays()) CHECK(stay.duration == stay.exit);
}

TEST_CASE("histories refuse codes, subjects and weights that stand for nothing") {
  const std::vector<Record> records{{"1", "a", "b", 0, 1}, {"2", "a", "b", 0, 2}};
  for (const double code : {2.0, -1.0, 0.5})
    CHECK_THROWS_WITH(Histories(records, {{"arm", {1, code}, {"x", "y"}}}),
                      mentions("at index 1, but its levels are numbered from 0 to 1"));
  const Histories cohort(records, {{"w", {1, -1}}});
  CHECK_THROWS_WITH(cohort.subset(std::vector<Index>{2}), mentions("there is no subject 2"));
  CHECK_THROWS_WITH(empirical_passage(cohort, "a", {"b"}, 0, "w"), mentions("the weight is -1"));
}

TEST_CASE("numbers as categories are one level only if they differ by rounding") {
  const Covariate coded = sojourn::detail::as_categories(
      {"dose", {0.3, 0.1 + 0.2, 1, 12'345'678'901.0, 12'345'678'902.0}});
  CHECK(coded.levels == Labels{"0.3", "1", "12345678901", "12345678902"});
  CHECK(coded.values == std::vector<double>{0, 0, 1, 2, 3});
}
