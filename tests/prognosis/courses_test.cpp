#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/patients.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/hazard_cohorts.hpp"

using namespace sojourn;

namespace {

/// Constant hazards: 0.3 from well to ill, 0.1 from well to dead, and 0.5 from ill to dead.
Flowgraph<> constant_illness_death() {
  return Flowgraph<>({{"well", "ill", 0.75, Exponential<>(0.4)},
                      {"well", "dead", 0.25, Exponential<>(0.4)},
                      {"ill", "dead", 1.0, Exponential<>(0.5)}});
}

/// The greatest gap between a patient's course and what the fit answers of that patient alone.
double gap_to_single_answer(const FlowgraphFit& fit, PassageQuestion question) {
  question.occupation = true;
  const PassageSummary alone = summarise_passage(fit, question);
  const PrognosticModel model = prognostic_model(fit);
  PatientRow row = patient_row(model, question.from, question.patient);
  row.elapsed = question.elapsed;
  row.entered = question.entered;
  const Matrix<> risks = patient_risks(model, {&row, 1}, question.to, question.times);
  const Course course = course_of(model, row, {.times = question.times});
  double gap = 0.0;
  for (Index i = 0; i < risks.cols(); ++i) {
    gap = std::max(gap, std::abs(risks(0, i) - alone.cdf[to_size(i)]));
    for (Index s = 0; const StateUse& use : alone.states)
      gap = std::max(gap, std::abs(course.occupation(i, s++) - use.occupation[to_size(i)]));
  }
  for (Index s = 0; const StateUse& use : alone.states)
    gap =
        std::max(gap, std::abs(course.time_in_state(risks.cols() - 1, s++) - use.restricted_time) /
                          question.times.back());
  REQUIRE(risks.allFinite());
  return gap;
}

}  // namespace

TEST_CASE("a graph's course has the closed form of illness and death, out to any horizon") {
  const PrognosticModel model = prognostic_model(constant_illness_death());
  const std::vector times{0.0, 0.3, 2.0, 2.0, 9.0, 1e5};
  const Course course =
      course_of(model, patient_row(model, "well"), {.times = times, .tolerance = 1e-7});
  for (Index i = 0; const double t : times) {
    const double well = std::exp(-0.4 * t), ill = 3 * (well - std::exp(-0.5 * t));
    const double time_well = (1 - well) / 0.4, time_ill = (0.3 * time_well - ill) / 0.5;
    CHECK_THAT(course.occupation(i, 0), WithinAbs(well, 1e-6));
    CHECK_THAT(course.occupation(i, 1), WithinAbs(ill, 1e-6));
    CHECK_THAT(course.time_in_state(i, 0), WithinAbs(time_well, 1e-5));
    CHECK_THAT(course.time_in_state(i, 1), WithinAbs(time_ill, 1e-5));
    CHECK_THAT(course.moves(i++, 2), WithinAbs(0.5 * time_ill, 1e-6));
  }

  const Course to_illness = course_of(model, patient_row(model, "well"),
                                      {.times = {2.0}, .targets = {1}, .parts = CourseParts::risk});
  CHECK_THAT(to_illness.risk[0], WithinAbs(-0.75 * std::expm1(-0.8), 1e-9));
}

TEST_CASE("an outside hazard ratio acts on its move for its time alone") {
  const PrognosticModel model = prognostic_model(constant_illness_death());
  const Course course = course_of(model, patient_row(model, "well"),
                                  {.times = {0.9, 1.0, 1.1, 3.0, 6.0},
                                   .changes = {{.move = 0, .ratio = 4, .ends = 1},
                                               {.move = 2, .ratio = 0, .begins = 1, .ends = 2},
                                               {.move = 2, .ratio = 0, .begins = 2, .ends = 3}},
                                   .tolerance = 1e-5});
  // Constant hazards in each stretch: a to illness, 0.1 to death, and b from illness.
  double well = 1.0, ill = 0.0;
  const auto check_after = [&](Index row, double time, double a, double b) {
    const double stays = std::exp(-(a + 0.1) * time), lives = std::exp(-b * time);
    ill = ill * lives + well * a * (lives - stays) / (a + 0.1 - b);
    well *= stays;
    CHECK_THAT(course.occupation(row, 0), WithinAbs(well, 2e-5));
    CHECK_THAT(course.occupation(row, 1), WithinAbs(ill, 5e-5));
  };
  check_after(0, 0.9, 1.2, 0.5);
  check_after(1, 0.1, 1.2, 0.5);
  check_after(2, 0.1, 0.3, 0.0);
  check_after(3, 1.9, 0.3, 0.0);
  check_after(4, 3.0, 0.3, 0.5);
}

TEST_CASE("a course agrees with EULER on loops, narrow laws, steep starts and a cure") {
  const Flowgraph<> graph({{"well", "ill", 0.6, Gamma<>(60, 30)},
                           {"well", "dead", 0.3, Weibull<>(0.4, 8)},
                           {"ill", "well", 0.7, Gamma<>(2, 400)},
                           {"ill", "ill", 0.1, Weibull<>(0.7, 1)},
                           {"ill", "dead", 0.2, Gamma<>(3, 1)}});
  const PrognosticModel model = prognostic_model(graph);
  const std::vector times{0.01, 1.0, 2.1, 4.0, 12.0};
  for (const double elapsed : {0.0, 1.9}) {
    PatientRow row = patient_row(model, "well");
    row.elapsed = elapsed;
    const Course course = course_of(model, row, {.times = times});
    const Matrix<> exact = state_occupation(graph, "well", times, {elapsed}).probabilities;
    CHECK((course.occupation - exact).cwiseAbs().maxCoeff() < 5e-4);
    CHECK_THAT(course.moves(4, 0) + course.moves(4, 3),
               WithinRel(expected_visits(graph, "well", 12.0, {elapsed}).values[1], 5e-4));
  }
}

TEST_CASE("the route for many patients agrees with the answer for one, in every kind of fit") {
  const Histories cohort = cohorts::with_effects({.entry = -1.0}, 1200, 3);
  const std::vector<std::string> covariates{"dose", "arm"};
  const std::vector times{0.05, 1.0, 3.0, 12.0};
  for (const FlowgraphOptions& options :
       {FlowgraphOptions{.covariates = covariates, .entry_effect = true},
        FlowgraphOptions{.covariates = covariates, .clock = Clock::forward},
        FlowgraphOptions{.family = "weibull", .covariates = covariates, .semi_markov = true},
        FlowgraphOptions{.shapes = {1, 3}}}) {
    const FlowgraphFit fit = fit_flowgraph(cohort, options);
    const Patient frail =
        options.covariates.empty() ? Patient{} : Patient{{"dose", 2.5}, {"arm", "control"}};
    for (const PassageQuestion& question : std::vector<PassageQuestion>{
             {.from = "well", .to = {"death"}, .times = times, .patient = frail},
             {.from = "well", .to = {"ill"}, .times = times, .elapsed = 2},
             {.from = "ill", .to = {"death"}, .times = times, .elapsed = 1, .patient = frail},
             {.from = "ill", .to = {"death"}, .times = times, .entered = 3}})
      CHECK(gap_to_single_answer(fit, question) < 3e-4);
  }
}

TEST_CASE("real cohorts' patients have the risks that they have alone, with effects that drift") {
  const FlowgraphFit rotterdam =
      fit_flowgraph(read_histories(in_repository("examples/data/rotterdam.csv")),
                    {.covariates = {"size", "age", "grade", "nodes"},
                     .effects = {.coding = {.interactions = {{"age", "grade"}}}}});
  REQUIRE(std::ranges::any_of(rotterdam.effects, &Effect::drifts));
  for (const double nodes : {0.0, 30.0})
    CHECK(gap_to_single_answer(rotterdam, {.from = "disease_free",
                                           .to = {"death"},
                                           .times = {0.5, 2, 5, 15},
                                           .elapsed = nodes / 20,
                                           .patient = {{"nodes", nodes}, {"age", 85.0}}}) < 3e-4);
}
