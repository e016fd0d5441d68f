#include <algorithm>
#include <cmath>
#include <deque>
#include <string>
#include <vector>

#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/histories.hpp>

#include "fitted_risks.hpp"
#include "support/catch.hpp"
#include "support/cohorts.hpp"
#include "support/files.hpp"

using namespace sojourn;

TEST_CASE("the default is within two standard errors of Aalen-Johansen on every real cohort") {
  const nlohmann::json observed = reference("observed_risks.json");
  for (const auto& cohort : observed.items()) {
    const nlohmann::json& curve = cohort.value();
    const FlowgraphFit fit = fit_flowgraph(example_cohort(cohort.key()));
    const PassageAnswer answer = answer_passage(fit, {curve["from"],
                                                      {curve["to"].get<std::string>()},
                                                      curve["time"].get<std::vector<double>>()});
    CHECK((fit.converged && fit.warnings.empty()));
    for (std::size_t i = 0; i < answer.question.times.size(); ++i) {
      const double error = curve["standard_error"][i];
      CHECK_THAT(answer.estimate.cdf[i], WithinAbs(curve["risk"][i].get<double>(), 2 * error));
      CHECK_THAT((answer.upper->cdf[i] - answer.lower->cdf[i]) / 3.92, WithinRel(error, 0.45));
    }
  }
}

TEST_CASE("the renewal equations agree with EULER on a flowgraph with loops") {
  const FlowgraphFit fit =
      fit_flowgraph(example_cohort("bladder_recurrent"), {.semi_markov = true});
  const PassageQuestion question{.from = "disease_free",
                                 .to = {GENERATE("death", "recurrence")},
                                 .times = {0.3, 1, 4, 12},
                                 .elapsed = GENERATE(0.0, 0.5),
                                 .horizon = 10,
                                 .occupation = true};
  const PassageSummary euler = summarise_passage(fit.graph, question);
  const PassageSummary renewal = detail::RenewalQuestion(*fit.hazards, question).answer();
  for (std::size_t i = 0; i < euler.cdf.size(); ++i) {
    CHECK_THAT(renewal.cdf[i], WithinAbs(euler.cdf[i], 1e-4));
    CHECK_THAT(renewal.cause_specific_hazard[i], WithinRel(euler.cause_specific_hazard[i], 0.01));
    CHECK((renewal.accurate[i] && euler.accurate[i]));
  }
  CHECK_THAT(renewal.time_alive, WithinRel(euler.time_alive, 2e-4));
  CHECK_THAT(renewal.median, WithinRel(euler.median, 1e-3));
  CHECK_THAT(renewal.reach, WithinAbs(euler.reach, 1e-3));
  for (std::size_t i = 0; i < euler.states.size(); ++i) {
    CHECK(cohorts::largest_gap(renewal.states[i].occupation, euler.states[i].occupation) < 2e-4);
    CHECK_THAT(renewal.states[i].restricted_time, WithinAbs(euler.states[i].restricted_time, 1e-3));
    CHECK_THAT(renewal.states[i].visits, WithinRel(euler.states[i].visits, 1e-3));
  }
}

TEST_CASE("constant hazards give the closed form of illness and death, with its standard error") {
  const Histories cohort = cohorts::with_effects({0, 0, 0}, 500, 3);
  const FlowgraphFit fit = fit_flowgraph(
      cohort, {.family = "exponential", .clock = GENERATE(Clock::reset, Clock::forward)});
  std::vector<double> rates;
  for (const BranchSummary& branch : fit.branches) {
    double exposure = 0;
    for (const Observation& wait : stays_in(cohort, branch.from).sample) exposure += wait.time;
    rates.push_back(static_cast<double>(branch.events) / exposure);
  }
  const double a = rates[0], b = rates[1], c = rates[2], t = 3;
  const double ill = a / (c - a - b) * (std::exp(-(a + b) * t) - std::exp(-c * t));
  const auto passage = first_passage(fit, "well", "death");
  CHECK_THAT(cdf(passage, t), WithinAbs(1 - std::exp(-(a + b) * t) - ill, 1e-5));
  CHECK_THAT(mean(passage), WithinRel((1 + a / c) / (a + b), 1e-3));
  CHECK_THAT(state_occupation(fit, "well", {t})["ill"][0], WithinAbs(ill, 1e-5));
  CHECK_THAT(expected_visits(fit, "well")["ill"], WithinAbs(a / (a + b), 1e-5));
  CHECK_THAT(restricted_time_in_states(fit, "well", infinity)["ill"],
             WithinRel(a / (a + b) / c, 1e-3));

  const PassageAnswer first = answer_passage(fit, {"well", {"ill"}, {t}});
  CHECK_THAT(first.estimate.cause_specific_hazard[0], WithinRel(a, 1e-3));
  CHECK_THAT(first.estimate.time_alive, WithinRel(-std::expm1(-(a + b) * t) / (a + b), 1e-4));
  const PassageAnswer later = answer_passage(fit, {"ill", {"death"}, {t}});
  const double margin = std::exp(1.959964 / std::sqrt(static_cast<double>(fit.branches[2].events)));
  CHECK_THAT(later.upper->cdf[0], WithinAbs(-std::expm1(-c * t * margin), 1e-4));
}

TEST_CASE("the default follows a cohort that no flowgraph can") {
  const Histories cohort = cohorts::with_effects({0, 0, -1.0}, 10000, 2);
  const FlowgraphFit fit = fit_flowgraph(cohort);
  REQUIRE_FALSE(fit.is_flowgraph());
  CHECK(cohorts::gap_to_aalen_johansen(cohort, fit) < 0.007);
  CHECK(cohorts::gap_to_aalen_johansen(cohort, fit_flowgraph(cohort, {.semi_markov = true})) >
        0.015);
  for (const double entry : {0.5, 4.0})
    CHECK_THAT(cdf(first_passage(fit, "ill", "death", {.entered = entry}), 2),
               WithinAbs(-std::expm1(-std::exp(-std::log2(1 + entry))), 0.025));
  CHECK_THAT(cdf(first_passage(fit, "ill", "death", {.elapsed = 1}), 2),
             WithinAbs(empirical_passage(cohort, "ill", {"death"}, 1).at(2), 0.015));

  const Flowgraph<> semi_markov = fit_flowgraph(cohort, {.semi_markov = true}).graph;
  CHECK(cdf(first_passage(fit.graph, "well", "death"), 3) ==
        cdf(first_passage(semi_markov, "well", "death"), 3));
}

TEST_CASE("a hazard that follows the time since the start gets the forward clock") {
  cohorts::Rows rows;
  Random random(11);
  for (int i = 0; i < 1500; ++i) {
    const double ill = 4 * random.exponential();
    rows.next_subject();
    if (rows.add("well", "ill", 0, ill, 12))
      rows.add("ill", "dead", ill, std::sqrt(ill * ill + 25 * random.exponential()), 12);
  }
  const FlowgraphFit fit = fit_flowgraph(rows.histories());
  CHECK(fit.branches.at(1).clock == Clock::forward);
  CHECK_THAT(cdf(first_passage(fit, "ill", "dead", {.entered = 4}), 2),
             WithinAbs(-std::expm1(-20 / 25.0), 0.03));
  CHECK(fit_flowgraph(rows.histories(), {.clock = Clock::reset}).branches.at(1).clock ==
        Clock::reset);
}

TEST_CASE("a passage through many short stays has limits of the right width") {
  std::vector<Branch<>> line;
  line.reserve(30);
  for (int s = 0; s < 30; ++s) line.push_back({text(s), text(s + 1), 1.0, Gamma(2, 2)});
  const FlowgraphFit fit = fit_flowgraph(
      simulate_histories(Flowgraph<>(line), "0", {.subjects = 200}), {.family = "gamma"});
  const PassageAnswer answer = answer_passage(fit, {"0", {"30"}, {30}});
  // The mean passage has the error sd / sqrt(200), and the density at the mean is 0.4 / sd.
  CHECK_THAT((answer.upper->cdf[0] - answer.lower->cdf[0]) / 3.92,
             WithinRel(0.4 / std::sqrt(200), 0.12));
}

TEST_CASE("a long line of constant hazards has the risks, limits and mean of a sum of stays") {
  constexpr int stays = 40, subjects = 50;
  cohorts::Rows rows;
  std::deque<std::string> names;
  for (int s = 0; s <= stays; ++s) names.push_back(text("s", s));
  for (int i = 0; i < subjects; ++i) {
    rows.next_subject();
    const double stay = 2 * (i + 0.5) / subjects;  // so that every rate is estimated as 1
    for (std::size_t s = 0; s < stays; ++s)
      rows.add(names[s].c_str(), names[s + 1].c_str(), stay * static_cast<double>(s),
               stay * static_cast<double>(s + 1), infinity);
  }
  const FlowgraphFit fit =
      fit_flowgraph(rows.histories(), {.family = "exponential", .time_step = 0});
  const PassageAnswer answer = answer_passage(fit, {"s0", {names.back()}, {30, 40, 50}});
  const Gamma truth(stays, 1);
  for (std::size_t i = 0; const double t : answer.question.times)
    CHECK_THAT(answer.estimate.cdf[i++], WithinAbs(cdf(truth, t), 3e-4));
  const double error = std::sqrt(static_cast<double>(stays) / subjects);  // of the mean
  CHECK_THAT(answer.upper->mean_given_arrival - answer.lower->mean_given_arrival,
             WithinRel(3.92 * error, 0.03));
  CHECK_THAT(answer.upper->cdf[1] - answer.lower->cdf[1],
             WithinRel(3.92 * error * truth.at(40).density, 0.12));
}

TEST_CASE("a fit with every move among seven states has the answer of its graph") {
  std::vector<Branch<>> branches;
  for (int from = 0; from < 6; ++from)
    for (int to = 0; to < 7; ++to)
      if (to != from) branches.push_back({text(from), text(to), 1.0 / 6, Weibull(1.3, 1 + to)});
  const FlowgraphFit fit = fit_flowgraph(
      simulate_histories(Flowgraph<>(branches), "0", {.subjects = 60}), {.family = "exponential"});
  REQUIRE(fit.branches.size() == 36);
  const PassageQuestion question{"0", {"6"}, {2, 20}};
  CHECK(cohorts::largest_gap(
            summarise_passage(fit, question).cdf,
            passage_curve(first_passage(fit.graph, "0", "6"), question.times).cdf) < 1e-4);
}

TEST_CASE("two narrow peaks are followed, and inverted to the digits shown") {
  const Histories cohort = cohorts::with_covariate(
      1000, GENERATE(1U, 2U, 3U),
      [](double x, Random& random) { return (x < 0 ? 2 : 6) * std::exp(0.1 * random.normal()); });
  const FlowgraphFit fit = fit_flowgraph(cohort);
  const PassageQuestion question{"well", {"dead"}, {1.7, 2, 2.3, 4, 5.5, 6, 7}};
  const PassageSummary summary = summarise_passage(fit, question);
  const Branch<>& only = fit.graph.branches().at(0);
  const StepCurve observed = empirical_passage(cohort, "well", {"dead"});
  for (std::size_t i = 0; const double t : question.times) {
    CHECK_THAT(summary.cdf[i], WithinAbs(only.probability * cdf(only.law, t), 2e-5));
    CHECK_THAT(summary.cdf[i++], WithinAbs(observed.at(t), 0.02));
  }
}

TEST_CASE("whole years meet Aalen-Johansen at the recorded times") {
  const Histories exact = cohorts::with_effects({0, 0, 0}, 6000, 4);
  std::vector<Record> records;
  for (Index subject = 0; subject < exact.subjects(); ++subject)
    for (const Stay& stay : exact.stays(subject))
      records.push_back({exact.id(subject), exact.states()[stay.from],
                         stay.to < 0 ? std::string_view() : exact.states()[stay.to],
                         std::ceil(stay.entry), std::ceil(stay.exit)});
  const Histories years(records);
  const FlowgraphFit fit = fit_flowgraph(years, {.family = GENERATE("smooth", "erlang-mixture")});
  const StepCurve observed = empirical_passage(years, "well", {"death"});
  for (const double t : {1, 2, 4})
    CHECK_THAT(cdf(first_passage(fit, "well", "death"), t), WithinAbs(observed.at(t), 0.012));
}

TEST_CASE("ages are answered from the first entry on, and not before") {
  cohorts::Rows rows;
  Random random(5);
  const auto cumulative = [](double age) { return std::exp((age - 88) / 10); };
  for (int i = 0; i < 2000; ++i) {
    const double entry = 55 + 30 * random.uniform();
    rows.next_subject();
    rows.add("well", "dead", entry, 88 + 10 * std::log(cumulative(entry) + random.exponential()),
             entry + 12);
  }
  const FlowgraphFit fit = fit_flowgraph(rows.histories(LateEntry::truncated));
  CHECK_THAT(risk_by(fit, 15, {.elapsed = 65}),
             WithinAbs(-std::expm1(cumulative(65) - cumulative(80)), 0.03));
  CHECK_THROWS_WITH(risk_by(fit, 80), mentions("nobody was watched in 'well' before 55"));
}

TEST_CASE("sampling weights restore the cohort that was sampled") {
  cohorts::Rows rows({{.name = "w"}});
  Random random(8);
  for (int i = 0; i < 5000; ++i) {
    const double time = 25 * random.exponential();
    if (time > 6 && i % 5 != 0) continue;
    rows.next_subject();
    rows.add("well", "dead", 0, time, 6, {time > 6 ? 5.0 : 1.0});
  }
  const auto analysis =
      analyse_passage(rows.histories(), {"well", {"dead"}, {6}},
                      {.fit = {.family = GENERATE("smooth", "erlang-mixture"), .weights = "w"}});
  const double truth = -std::expm1(-6 / 25.0);
  CHECK_THAT(analysis.answer.estimate.cdf[0], WithinAbs(analysis.empirical.at(6), 0.003));
  CHECK((analysis.answer.lower->cdf[0] < truth && truth < analysis.answer.upper->cdf[0]));
  // By the delta method, the share n1 / (n1 + 5 n0) has this standard error.
  const double error =
      truth * (1 - truth) * std::sqrt(1 / (5000 * truth) + 1 / (1000 * (1 - truth)));
  CHECK_THAT((analysis.answer.upper->cdf[0] - analysis.answer.lower->cdf[0]) / 3.92,
             WithinRel(error, 0.2));
}

TEST_CASE("a level with no events keeps a wide upper limit, resampled or not") {
  cohorts::Rows rows({{.name = "site", .levels = {"A", "B"}}});
  Random random(9);
  for (int i = 0; i < 210; ++i) {
    rows.next_subject();
    rows.add("well", "dead", 0, i < 200 ? 5 * random.exponential() : infinity, 4,
             {i < 200 ? 0.0 : 1.0});
  }
  const auto analysis = analyse_passage(
      rows.histories(), {.from = "well", .to = {"dead"}, .times = {4}, .patient = {{"site", "B"}}},
      {.fit = {.covariates = {"site"}}, .bootstrap = {.replicates = GENERATE(0, 50)}});
  const double exact = 1 - std::pow(0.025, 0.1);  // Clopper and Pearson's, for none of ten
  CHECK((analysis.answer.upper->cdf[0] > exact && analysis.answer.upper->cdf[0] < 0.95));
  CHECK((analysis.alike == 0 && analysis.empirical.times.empty()));
}

TEST_CASE("a saved fit gives the same answers, limits and marks") {
  const Histories cohort = example_cohort("colon");
  const FlowgraphFit fit = fit_flowgraph(
      cohort,
      GENERATE(FlowgraphOptions{.covariates = {"nodes", "treatment"},
                                .effects = {.coding = {.interactions = {{"nodes", "treatment"}}}}},
               FlowgraphOptions{.family = "weibull",
                                .covariates = {"nodes"},
                                .effects = {.shared = {{"nodes", {}}}}}));
  const std::string saved = model_text(fit);
  const FlowgraphFit again = read_flowgraph_fit(ModelFile(saved, "saved", flowgraph_format));
  CHECK(model_text(again) == saved);
  const PassageQuestion question{
      .from = "disease_free", .to = {"death"}, .times = {2, 12}, .patient = {{"nodes", 7.0}}};
  const PassageAnswer before = answer_passage(fit, question);
  const PassageAnalysis after = analyse_passage(again, question);
  CHECK(after.answer.estimate.cdf == before.estimate.cdf);
  CHECK(after.answer.upper->cdf == before.upper->cdf);
  CHECK(std::ranges::count(after.extrapolated, "cdf") == 1);

  const Flowgraph<> graph =
      read_flowgraph(ModelFile(model_text(fit.graph), "graph", flowgraph_format));
  CHECK(cdf(first_passage(graph, "disease_free", "death"), 3) ==
        cdf(first_passage(fit.graph, "disease_free", "death"), 3));
}

TEST_CASE("a tabulated law has the values, moments and transform of the law that it tabulates") {
  const Gamma gamma(2.5, 2.0);
  Array<> edges = Array<>::LinSpaced(401, std::log(1e-4), std::log(20.0)).exp();
  edges[0] = 0;
  const TabulatedLaw table(edges, Array<>::NullaryExpr(400, [&](Index c) {
                             return edges[c] < 1
                                        ? cdf(gamma, edges[c + 1]) - cdf(gamma, edges[c])
                                        : pending(gamma, edges[c]) - pending(gamma, edges[c + 1]);
                           }));
  for (const double t : {0.05, 0.7, 4.0}) {
    CHECK_THAT(cdf(table, t), WithinAbs(cdf(gamma, t), 1e-6));
    CHECK_THAT(hazard(table, t), WithinRel(hazard(gamma, t), 1e-3));
    CHECK_THAT(cdf(by_euler(table), t), WithinAbs(cdf(gamma, t), 1e-6));
    CHECK_THAT(restricted_mean(table, t), WithinRel(restricted_mean(gamma, t), 1e-6));
    CHECK_THAT(mean(remaining_time(table, t)), WithinRel(mean(remaining_time(gamma, t)), 1e-4));
  }
  CHECK_THAT(variance(table), WithinRel(variance(gamma), 1e-5));
  CHECK(std::abs(laplace(table, Complex<>(0.3, 5)) - laplace(gamma, Complex<>(0.3, 5))) < 1e-6);
  CHECK_THROWS_WITH(TabulatedLaw(Array<>{{0, 2, 1}}, Array<>{{1, 1}}), mentions("rise from 0"));
}
