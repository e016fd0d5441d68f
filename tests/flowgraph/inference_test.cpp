#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"
#include "support/cohorts.hpp"
#include "support/files.hpp"

using namespace sojourn;

TEST_CASE("the semi-Markov check finds the dependence in colon, and none in a true flowgraph") {
  const auto tests = check_semi_markov(read_histories(in_repository("examples/data/colon.csv")));
  REQUIRE(tests.size() == 1);
  CHECK((tests[0].rejects() && tests[0].log_hazard_ratio < 0 && tests[0].p < 1e-6));
  CHECK_FALSE(check_semi_markov(cohorts::draw(cohorts::weibull_truth(), 2000, 1)).at(0).rejects());
}

TEST_CASE("an analysis chooses round times, and says when the patient is unlike the cohort") {
  const Histories cohort = read_histories(in_repository("examples/data/colon.csv"));
  const auto for_age = [&](double age) {
    return analyse_passage(cohort,
                           {.from = "recurrence", .to = {"death"}, .patient = {{"age", age}}},
                           {.fit = {.covariates = {"age"}, .semi_markov = true}});
  };
  const PassageAnalysis usual = for_age(60);
  CHECK(usual.answer.question.times == std::vector<double>{1, 2, 3, 4, 5, 6, 7});
  CHECK(summarise_passage(usual.graph, usual.answer.question).cdf == usual.answer.estimate.cdf);
  const PassageAnalysis in_months = for_age(720);
  REQUIRE(in_months.warnings.size() == usual.warnings.size() + 1);
  CHECK_THAT(in_months.warnings.front(), mentions("'age' is 720") && mentions("18 to 85"));
  CHECK(round_times(0.34) == std::vector{0.05, 0.1, 0.15, 0.2, 0.25, 0.3});
}

TEST_CASE("an analysis says when the model is far from Aalen-Johansen") {
  const Histories cohort =
      simulate_histories(Flowgraph<>({{"well", "dead", 1.0, Gamma(50, 10)}}), "well");
  const PassageQuestion question{"well", {"dead"}, {3, 5}};
  CHECK(analyse_passage(cohort, question).warnings.empty());
  const auto warnings = analyse_passage(cohort, question, {.fit = {.shapes = {1}}}).warnings;
  CHECK_THAT(warnings.at(0), mentions("from 'well' to 'dead', the chosen family does not fit") &&
                                 mentions("a gap of 0.49"));
  CHECK_THAT(warnings.at(1), mentions("the model does not fit: its risk by time 3 is 0.4"));
  const Histories censored = cohorts::draw(cohorts::weibull_truth(), 2000, 1);
  CHECK_THAT(fit_flowgraph(censored, {.method = FlowgraphMethod::rubio}).warnings.at(0),
             mentions("the rubio recipe does not fit"));
}

TEST_CASE("an analysis says when a patient's risk is far from that of the subjects like them") {
  cohorts::Rows rows({{.name = "a"}, {.name = "b"}});
  Random random(4);
  for (int i = 0; i < 1200; ++i) {
    const double a = i % 2, b = i % 4 < 2 ? 0 : 1;
    rows.next_subject();
    rows.add("well", "dead", 0, random.exponential() * (a == b ? 3 : 9), 8, {a, b});
  }
  const auto warnings = [&](const Patient& patient, const EffectOptions& effects = {}) {
    return analyse_passage(rows.histories(),
                           {.from = "well", .to = {"dead"}, .times = {2, 5}, .patient = patient},
                           {.fit = {.covariates = {"a", "b"}, .effects = effects}})
        .warnings;
  };
  const Patient both{{"a", 1.0}, {"b", 1.0}};
  CHECK_THAT(warnings(both, {.proportional = true}).at(0),
             mentions("300 subjects like this patient") && mentions("interaction"));
  CHECK(warnings(both, {.proportional = true, .coding = {.interactions = {{"a", "b"}}}}).empty());
  CHECK(warnings(both).empty());
  CHECK(warnings({{"a", 1.0}}, {.proportional = true}).empty());
}

TEST_CASE("bootstrap limits of a share are binomial, on any number of threads", "[threads]") {
  const Flowgraph<> truth({{"well", "ill", 0.3, Gamma(2, 1)}, {"well", "dead", 0.7, Gamma(1, 1)}});
  const Histories cohort = simulate_histories(truth, "well", {.subjects = 400});
  const FlowgraphFit fit =
      fit_flowgraph(cohort, {.family = GENERATE("smooth", "erlang-mixture"), .threads = 2});
  const auto share = [](const FlowgraphFit& refit) {
    return std::vector{reach(first_passage(refit.graph, "well", "ill"))};
  };
  const BootstrapLimits one = bootstrap(cohort, fit, share, {.replicates = 599, .threads = 1});
  const BootstrapLimits two = bootstrap(cohort, fit, share, {.replicates = 599, .threads = 2});
  CHECK((one.lower == two.lower && one.upper == two.upper && one.failed == 0));
  const double p = share(fit)[0];
  CHECK_THAT(one.lower[0], WithinAbs(p - 1.96 * std::sqrt(p * (1 - p) / 400), 0.007));
  CHECK_THAT(one.upper[0], WithinAbs(p + 1.96 * std::sqrt(p * (1 - p) / 400), 0.007));
  CHECK_THROWS_AS(bootstrap(cohort, fit, share, {.progress = [](double) { return false; }}),
                  Cancelled);
}

TEST_CASE(
    "replicates that lose a rare branch count, and those with no answer are counted as failed") {
  const Histories cohort{{"a", "well", "ill", 0, 1},
                         {"b", "well", "dead", 0, 2},
                         {"c", "well", "dead", 0, 3},
                         {"d", "well", "", 0, 2}};
  const FlowgraphFit fit = fit_flowgraph(cohort, {.family = Family::erlang_mixture});
  const auto to_ill = [](const FlowgraphFit& refit) {
    return first_passage(refit.graph, "well", "ill");
  };
  const auto chance =
      bootstrap(cohort, fit, [&](const FlowgraphFit& f) { return std::vector{reach(to_ill(f))}; });
  CHECK((chance.failed == 0 && chance.lower[0] == 0 && chance.upper[0] <= 1));
  const auto time = bootstrap(cohort, fit, [&](const FlowgraphFit& f) {
    return std::vector{mean(given_arrival(to_ill(f)))};
  });
  CHECK_THAT(static_cast<double>(time.failed), WithinAbs(1000 * std::pow(0.75, 4), 50));
}

TEST_CASE("groups are fitted apart, and their log-rank test is R's") {
  const Histories cohort = read_histories(in_repository("examples/data/colon.csv"));
  const GroupComparison comparison =
      compare_groups(cohort, "treatment", {"disease_free", {"recurrence"}, {2}});
  const nlohmann::json expected =
      reference("survival.json")["cohorts"]["colon.csv"]["regression"]["log_rank"];
  CHECK_THAT(comparison.log_rank.statistic, WithinRel(expected["chi_square"].get<double>(), 1e-10));
  REQUIRE(comparison.groups.size() == 3);
  for (const GroupAnalysis& group : comparison.groups)
    CHECK_THAT(group.analysis.answer.estimate.cdf[0],
               WithinAbs(group.analysis.empirical.at(2), 0.03));
  CHECK(split_by(cohort, "nodes").missing == 18);
  CHECK_THROWS_AS(split_by(cohort, "age"), LimitError);
}
