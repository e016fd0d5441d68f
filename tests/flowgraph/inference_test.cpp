#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"
#include "support/cohorts.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

const Effect& effect_on(const FlowgraphFit& fit, const std::string& from, const std::string& to,
                        const std::string& regressor, Effect::Kind kind) {
  const auto found = std::ranges::find_if(fit.effects, [&](const Effect& e) {
    return e.from == from && e.to == to && e.regressor.starts_with(regressor) && e.kind == kind;
  });
  REQUIRE(found != fit.effects.end());
  return *found;
}

}  // namespace

TEST_CASE("covariate effects are recovered, and give a patient's curve") {
  const cohorts::Effects truth;
  const FlowgraphFit fit =
      fit_flowgraph(cohorts::with_effects(truth, 4000, 1), {.covariates = {"dose", "arm"}});
  CHECK(fit.converged);
  const auto check = [](const Effect& effect, double expected) {
    CHECK(effect.standard_error < 0.1);
    CHECK_THAT(effect.estimate, WithinAbs(expected, 3 * effect.standard_error));
  };
  check(effect_on(fit, "well", "death", "dose", Effect::Kind::odds), -truth.dose_odds);
  check(effect_on(fit, "well", "", "dose", Effect::Kind::odds), -truth.dose_odds);
  check(effect_on(fit, "well", "ill", "dose", Effect::Kind::time), truth.dose_time);
  check(effect_on(fit, "ill", "death", "arm", Effect::Kind::time), truth.treated_time);

  const double odds = 2 * std::exp(truth.dose_odds);
  const Flowgraph<> expected(
      {{"well", "ill", odds / (odds + 1.6), Gamma(3, 2 / std::exp(truth.dose_time))},
       {"well", "death", 0.6 / (odds + 1.6), Gamma(3, 2 / 1.5)},
       {"ill", "death", 1.0, Gamma(3, 2 / std::exp(truth.treated_time))}});
  const PassageQuestion question{.from = "well",
                                 .to = {"death"},
                                 .times = {1, 2, 4, 8},
                                 .patient = {{"dose", 1.0}, {"arm", "treated"}}};
  CHECK(cohorts::largest_gap(summarise_passage(fit, question).cdf,
                             summarise_passage(expected, question).cdf) < 0.025);
  CHECK_THROWS_WITH(graph_for(fit, {{"age", 60.0}}), mentions("no covariate 'age'"));
  CHECK_THROWS_WITH(graph_for(fit, {{"arm", "placebo"}}), mentions("'control', 'treated'"));
}

TEST_CASE("an exponential time effect has its closed form and standard error") {
  std::vector<std::string> ids(60);
  std::vector<Record> records;
  Covariate group{.name = "group"};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = std::to_string(i);
    records.push_back({ids[i], "a", "b", 0, static_cast<double>((1 + i % 5) * (i < 20 ? 1 : 4))});
    group.values.push_back(i == 59 ? undefined : i < 20 ? 0 : 1);
  }
  const FlowgraphFit fit =
      fit_flowgraph(Histories(records, {group}), {.shapes = {1}, .covariates = {"group"}});
  REQUIRE(fit.effects.size() == 1);
  // The weak prior moves both by under a part in a thousand.
  CHECK_THAT(fit.effects[0].estimate, WithinRel(std::log(460.0 / 39 / 3), 1e-3));
  CHECK_THAT(fit.effects[0].standard_error, WithinRel(std::sqrt(1.0 / 20 + 1.0 / 39), 1e-3));
  CHECK(fit.states[0].incomplete == 1);
}

TEST_CASE("the semi-Markov check finds the dependence in colon, and none in a true flowgraph") {
  const auto tests = check_semi_markov(read_histories(in_repository("examples/data/colon.csv")));
  REQUIRE(tests.size() == 1);
  CHECK((tests[0].rejects() && tests[0].log_hazard_ratio < 0 && tests[0].p < 1e-6));
  CHECK_FALSE(check_semi_markov(cohorts::draw(cohorts::weibull_truth(), 2000, 1)).at(0).rejects());
}

TEST_CASE("an entry effect follows a cohort that no flowgraph can") {
  const Histories cohort = cohorts::with_effects({0, 0, 0, 1.2}, 20000, 2);
  CHECK(cohorts::gap_to_aalen_johansen(cohort, fit_flowgraph(cohort)) > 0.02);
  const FlowgraphFit fit = fit_flowgraph(cohort, {.entry_effect = true});
  CHECK(cohorts::gap_to_aalen_johansen(cohort, fit) < 0.007);

  // Nobody is censored before time 4, so those who are ill at time 3 can be counted.
  const Index ill = cohort.states().index("ill");
  const auto count = std::ranges::count_if(cohort.stays(), [&](const Stay& stay) {
    return stay.from == ill && stay.entry <= 3 && stay.exit > 3;
  });
  const auto summary =
      summarise_passage(fit, {.from = "well", .to = {"death"}, .times = {3}, .occupation = true});
  CHECK_THAT(summary.states[to_size(ill)].occupation[0],
             WithinAbs(static_cast<double>(count) / 20000, 0.007));
}

TEST_CASE("an analysis chooses round times, and says when the patient is unlike the cohort") {
  const Histories cohort = read_histories(in_repository("examples/data/colon.csv"));
  const auto for_age = [&](double age) {
    return analyse_passage(cohort,
                           {.from = "recurrence", .to = {"death"}, .patient = {{"age", age}}},
                           {.fit = {.covariates = {"age"}}});
  };
  const PassageAnalysis usual = for_age(60);
  CHECK(usual.answer.question.times == std::vector<double>{1, 2, 3, 4, 5, 6, 7});
  CHECK_THAT(cdf(first_passage(usual.graph, "recurrence", "death"), 1),
             WithinRel(usual.answer.estimate.cdf[0], 1e-9));
  const PassageAnalysis in_months = for_age(720);
  REQUIRE(in_months.warnings.size() == usual.warnings.size() + 1);
  CHECK_THAT(in_months.warnings.back(), mentions("'age' is 720") && mentions("18 to 85"));
  CHECK(round_times(0.34) == std::vector{0.05, 0.1, 0.15, 0.2, 0.25, 0.3});
}

TEST_CASE("an analysis says when the model is far from Aalen-Johansen") {
  const Histories cohort =
      simulate_histories(Flowgraph<>({{"well", "dead", 1.0, Gamma(50, 10)}}), "well");
  const PassageQuestion question{"well", {"dead"}, {3, 5}};
  CHECK(analyse_passage(cohort, question).warnings.empty());
  CHECK_THAT(analyse_passage(cohort, question, {.fit = {.shapes = {1}}}).warnings.at(0),
             mentions("fits poorly: its risk at 3 is 0.4"));
}

TEST_CASE("with no effect, the grid for entry effects agrees with the transform") {
  FlowgraphFit fit =
      fit_flowgraph(read_histories(in_repository("examples/data/bladder_recurrent.csv")));
  const PassageQuestion question{.from = "disease_free",
                                 .to = {"death"},
                                 .times = {0.3, 1, 4, 12},
                                 .elapsed = GENERATE(0.0, 0.5),
                                 .horizon = 10,
                                 .occupation = true};
  const PassageSummary exact = summarise_passage(fit, question);
  fit.options.entry_effect = true;
  const PassageSummary grid = summarise_passage(fit, question);
  CHECK(cohorts::largest_gap(grid.cdf, exact.cdf) < 1e-4);
  CHECK(cohorts::largest_gap(grid.hazard, exact.hazard) < 1e-3);
  CHECK_THAT(grid.restricted_mean, WithinRel(exact.restricted_mean, 1e-4));
  CHECK_THAT(grid.median, WithinRel(exact.median, 1e-3));
  REQUIRE(grid.states.size() == exact.states.size());
  for (std::size_t i = 0; i < exact.states.size(); ++i) {
    CHECK(cohorts::largest_gap(grid.states[i].occupation, exact.states[i].occupation) < 2e-4);
    CHECK_THAT(grid.states[i].restricted_time, WithinAbs(exact.states[i].restricted_time, 1e-3));
    CHECK_THAT(grid.states[i].visits, WithinRel(exact.states[i].visits, 1e-3));
  }
}

TEST_CASE("bootstrap limits of a share are binomial, on any number of threads", "[threads]") {
  const Flowgraph<> truth({{"well", "ill", 0.3, Gamma(2, 1)}, {"well", "dead", 0.7, Gamma(1, 1)}});
  const Histories cohort = simulate_histories(truth, "well", {.subjects = 400});
  const FlowgraphFit fit = fit_flowgraph(cohort, {.threads = 2});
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
  const FlowgraphFit fit = fit_flowgraph(cohort);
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
