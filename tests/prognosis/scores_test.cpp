#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/prognosis/folds.hpp>
#include <sojourn/prognosis/scores.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/passage_outcomes.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

/// A cohort's outcomes, and the risks that tests/reference/validation.R gives it.
struct AgedCohort {
  AgedCohort(const std::string& name, const std::string& target) {
    const Histories cohort = read_histories(in_repository("examples/data/" + name + ".csv"));
    const PassageOutcomes outcomes = passage_outcomes(cohort, cohort.states()[0], {target});
    waits.assign_range(outcomes.sample);
    for (const Index record : outcomes.records)
      ages.push_back(cohort.covariate("age").values[to_size(record)]);
  }

  [[nodiscard]] RiskScores scores(double time) const {
    Vector<> risks(std::ssize(ages));
    for (Index i = 0; const double age : ages)
      risks[i++] = 1 - std::exp(-0.05 * time * std::exp(0.04 * (age - 60)));
    return score_risks(Sample(waits), risks, time);
  }

  std::vector<Observation> waits;
  std::vector<double> ages;
};

/// Half of the subjects have the target's hazard 0.1, and half 0.5; another exit has 0.2. Their
/// true risks by the time 2 are scored.
struct TwoRiskCohort {
  static constexpr double time = 2;
  static double risk(double rate) {
    return -rate / (rate + 0.2) * std::expm1(-(rate + 0.2) * time);
  }
  static inline const double low = risk(0.1), high = risk(0.5), mean = (low + high) / 2;
  static inline const double brier = (low * (1 - low) + high * (1 - high)) / 2;
  static inline const double auc = 0.5 + (high - low) / (8 * mean * (1 - mean));

  TwoRiskCohort(Index size, Random random, double share_late = 0.0) : risks(size) {
    while (std::ssize(waits) < size) {
      const double rate = random.uniform() < 0.5 ? 0.1 : 0.5;
      const double end = random.exponential() / (rate + 0.2), censored = 1 + 2 * random.uniform();
      const double entry = random.uniform() < share_late ? random.uniform() : 0.0;
      if (end <= entry) continue;
      risks[std::ssize(waits)] = risk(rate);
      waits.push_back({.time = std::min(end, censored),
                       .event = end < censored,
                       .entry = entry,
                       .exit = random.uniform() < rate / (rate + 0.2) ? 0 : 1});
    }
  }

  [[nodiscard]] RiskScores scores(const ScoreOptions& options = {}) const {
    return score_risks(Sample(waits), risks, time, options);
  }

  std::vector<Observation> waits;
  Vector<> risks;
};

bool limits_hold(const Scored& score, double truth) {
  return score.lower <= truth && truth <= score.upper;
}

}  // namespace

TEST_CASE("scores match riskRegression's, with and without competing exits") {
  const nlohmann::json cases = reference("validation.json")["scores"];
  for (const auto& expected : cases) {
    const AgedCohort cohort(expected["cohort"], expected["target"]);
    for (std::size_t k = 0; k < expected["times"].size(); ++k) {
      INFO(expected["cohort"] << expected["target"] << expected["times"][k]);
      const RiskScores scores = cohort.scores(expected["times"][k]);
      const auto check = [&](const Scored& score, const char* value, const char* error,
                             double tolerance) {
        INFO(value);
        CHECK_THAT(score.value, WithinAbs(expected[value][k].get<double>(), 1e-10));
        CHECK_THAT(score.standard_error, WithinRel(expected[error][k].get<double>(), tolerance));
      };
      check(scores.brier, "brier", "brier_error", 0.01);
      check(scores.auc, "auc", "auc_error", 0.01);
      check(scores.observed, "observed", "observed_error", 1e-8);
      // With no covariates the score is F (1 - F), whose error follows from that of F.
      const auto& [risk, error, lower, upper] = scores.observed;
      CHECK_THAT(scores.null_brier.value,
                 WithinAbs(expected["null_brier"][k].get<double>(), 1e-10));
      CHECK_THAT(scores.null_brier.standard_error, WithinRel(std::abs(1 - 2 * risk) * error, 1e-8));
    }
  }
}

TEST_CASE("scores match the peers' script where no censoring ties with an event") {
  const nlohmann::json cases = reference("validation.json")["peers"];
  for (const auto& peer : cases) {
    AgedCohort cohort(peer["cohort"], "death");
    for (Observation& wait : cohort.waits) wait.time += wait.event ? 0.0 : 1e-6;
    const RiskScores scores = cohort.scores(5);
    const nlohmann::json& expected = peer["untied"];
    CHECK_THAT(scores.brier.value, WithinAbs(expected["given"]["brier"].get<double>(), 1e-6));
    CHECK_THAT(scores.auc.value, WithinAbs(expected["given"]["auc"].get<double>(), 1e-6));
    CHECK_THAT(scores.null_brier.value, WithinAbs(expected["none"]["brier"].get<double>(), 1e-6));
  }
}

TEST_CASE("the scores' limits cover a known truth under censoring, competition and late entry") {
  constexpr int trials = 300;
  using Truth = TwoRiskCohort;
  const double share_late = GENERATE(0.0, 0.6);
  int brier = 0, auc = 0, skill = 0, group = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const RiskScores scores = Truth(300, Random(3, to_size(trial)), share_late).scores();
    brier += limits_hold(scores.brier, Truth::brier) ? 1 : 0;
    auc += limits_hold(scores.auc, Truth::auc) ? 1 : 0;
    skill +=
        limits_hold(scores.skill, 1 - Truth::brier / (Truth::mean * (1 - Truth::mean))) ? 1 : 0;
    REQUIRE(scores.calibration.size() == 2);  // equal risks stay together
    group += limits_hold(scores.calibration[0].observed, Truth::low) ? 1 : 0;
  }
  for (const int covered : {brier, auc, skill, group}) {
    CHECK(covered >= 0.91 * trials);
    CHECK(covered <= 0.985 * trials);
  }
}

TEST_CASE("a score's standard error is that of its derivatives by the weights") {
  constexpr double step = 1e-6;
  TwoRiskCohort cohort(60, Random(8), 0.4);
  for (Index i = 0; Observation& wait : cohort.waits) {
    wait.time = std::ceil(4 * wait.time) / 4;
    wait.weight = 1 + static_cast<double>(i % 3);
    cohort.risks[i] += 0.002 * static_cast<double>(i);
    if (wait.event && i++ % 2 == 0) wait.upper = wait.time + 0.7;
  }
  const auto member =
      GENERATE(&RiskScores::brier, &RiskScores::auc, &RiskScores::skill, &RiskScores::observed);
  const Scored centre = cohort.scores().*member;
  double as_counts = 0.0, as_sampled = 0.0;
  for (Observation& wait : cohort.waits) {
    wait.weight += step;
    const double slope = ((cohort.scores().*member).value - centre.value) / step;
    wait.weight -= step;
    as_counts += wait.weight * slope * slope;
    as_sampled += wait.weight * wait.weight * slope * slope;
  }
  CHECK_THAT(centre.standard_error, WithinRel(std::sqrt(as_counts), 1e-5));
  CHECK_THAT((cohort.scores({.sampling_weights = true}).*member).standard_error,
             WithinRel(std::sqrt(as_sampled), 1e-5));
}

TEST_CASE("a risk group's observed risk is Aalen-Johansen's") {
  const TwoRiskCohort cohort(200, Random(4), 0.5);
  std::vector<Observation> high;
  for (Index i = 0; i < cohort.risks.size(); ++i)
    if (cohort.risks[i] == TwoRiskCohort::high) high.push_back(cohort.waits[to_size(i)]);
  const RiskGroup group = cohort.scores().calibration.back();
  CHECK(group.subjects == std::ssize(high));
  CHECK_THAT(group.predicted, WithinRel(TwoRiskCohort::high, 1e-12));
  CHECK_THAT(group.observed.value, WithinRel(cumulative_incidence(Sample(high), 0).at(2), 1e-12));
}

TEST_CASE("scores at the edges of follow-up") {
  const Sample ended{
      {.time = 1}, {.time = 5}, {.time = 5, .event = false}, {.time = 5, .event = false}};
  const Vector<> risks{{0.9, 0.3, 0.4, 0.1}};
  const RiskScores at_end = score_risks(ended, risks, 5);
  CHECK_THAT(at_end.brier.value, WithinAbs((0.01 + 0.49 + 0.16 + 0.01) / 4, 1e-15));
  CHECK_THAT(at_end.auc.value, WithinAbs(0.75, 1e-15));

  const RiskScores beyond = score_risks(ended, risks, 6);
  CHECK((std::isnan(beyond.brier.value) && std::isnan(beyond.auc.value)));
  CHECK(beyond.calibration.empty());

  const AgedCohort colon("colon", "death");
  CHECK(colon.scores(8).auc.value > 0);
  CHECK(std::isnan(colon.scores(9).auc.value));  // two stand for all 400 survivors

  const RiskScores early = score_risks(ended, risks, 0.5);
  CHECK((std::isnan(early.auc.value) && std::isnan(early.skill.value)));
  CHECK_THAT(early.observed.upper, WithinRel(1 - std::pow(0.025, 0.25), 1e-12));

  const Sample between{{.time = 1, .upper = 5}, {.time = 6, .event = false}};
  const RiskScores spread = score_risks(between, Vector<>{{0.5, 0.5}}, 2);
  CHECK(spread.uncertain == 1);
  CHECK_THAT(spread.observed.value, WithinAbs(0.125, 1e-15));

  CHECK_THROWS_WITH(score_risks(between, Vector<>{{0.5, 1.5}}, 2), mentions("risk 2 is 1.5"));
  CHECK_THROWS_WITH(score_risks(between, risks, 2), mentions("4 risks for 2 outcomes"));
}

TEST_CASE("yes-or-no scores count ties as half, and pass over rows without a risk") {
  const Vector<> risks{{0.2, 0.5, 0.5, undefined, 0.8}}, cases{{0, 1, 0, 1, 2}},
      controls{{1, 0, 1, 0, 0}};
  CHECK_THAT(area_under_curve(risks, cases, controls), WithinAbs((1.5 + 4) / 6, 1e-15));
  CHECK_THAT(brier_score(risks, cases, controls), WithinAbs((0.04 + 0.5 + 0.08) / 5, 1e-15));
  CHECK(std::isnan(area_under_curve(risks, cases, Vector<>::Zero(5))));
}

TEST_CASE("folds spread each stratum, and keep a subject's rows together") {
  std::vector<Index> strata(23, 0);
  std::fill_n(strata.begin(), 4, 1);
  const Folds dealt = random_folds(strata, 4, 7);
  for (Index fold = 0; fold < 4; ++fold) {
    const std::vector<Index> inside = dealt.inside(fold);
    CHECK((inside.size() == 5 || inside.size() == 6));
    CHECK(std::ranges::count_if(inside, [](Index subject) { return subject < 4; }) == 1);
    CHECK(inside.size() + dealt.outside(fold).size() == 23);
  }
  CHECK(dealt.of_subject != random_folds(strata, 4, 8).of_subject);
  CHECK_THROWS_WITH(random_folds(strata, 24, 7), mentions("23 subjects cannot fill 24"));

  const std::vector<Record> records{
      {"a", "well", "ill", 0, 1}, {"b", "well", "", 0, 2}, {"a", "ill", "dead", 1, 3}};
  const auto by_site = [&](std::vector<double> sites) {
    return folds_by(Histories(records, {{.name = "site", .values = std::move(sites)}}), "site");
  };
  CHECK(by_site({10, 2, undefined}).names == Labels{"2", "10"});
  CHECK(by_site({10, 2, 10}).of_subject == std::vector<Index>{1, 0});
  CHECK_THROWS_WITH(by_site({10, 2, 2}), mentions("record 3: 'site' is 2 here, and 10"));
  CHECK_THROWS_WITH(by_site({10, undefined, 10}), mentions("record 2: 'site' is missing"));
  CHECK_THROWS_WITH(by_site({1, 1, 1}), mentions("has one value"));
}
