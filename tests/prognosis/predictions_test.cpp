#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/io/patients.hpp>

#include "support/catch.hpp"
#include "support/hazard_cohorts.hpp"

using namespace sojourn;

namespace {

const FlowgraphFit& fit_for_predictions() {
  static const FlowgraphFit fit =
      fit_flowgraph(cohorts::with_effects({.entry = -1.0}, 800, 5),
                    {.covariates = {"dose", "arm"},
                     .entry_effect = true,
                     .effects = {.coding = {.interactions = {{"dose", "arm"}}}}});
  return fit;
}

Predictions predicted_from_text(const std::string& content, const PredictionOptions& options = {}) {
  const PrognosticModel model = prognostic_model(fit_for_predictions());
  return predict_patients(model, read_patients(Csv(content, "p.csv"), model, {.from = "well"}).rows,
                          {"death"}, {4, 1}, options);
}

bool remarks_on(const std::string& remark, const std::string& words) {
  return remark.contains(words);
}

}  // namespace

TEST_CASE("each row is answered from its own present, with the limits that it has alone") {
  const Predictions found = predicted_from_text(
      "ID;Arm;dose;State;elapsed;entered\n"
      "a;Treated;1,5;well;0;0\n"
      "b;control;-1;ILL;0,5;3\n"
      "c;control;0;ill;2;\n",
      {.occupation = true, .limits = true, .confidence = 0.9});
  std::vector<PassageQuestion> questions{
      {.from = "well", .patient = {{"dose", 1.5}, {"arm", "treated"}}, .entered = 0},
      {.from = "ill",
       .elapsed = 0.5,
       .patient = {{"dose", -1.0}, {"arm", "control"}},
       .entered = 3},
      {.from = "ill", .elapsed = 2, .patient = {{"dose", 0.0}, {"arm", "control"}}}};
  for (Index i = 0; PassageQuestion& question : questions) {
    question.to = {"death"};
    question.times = {4, 1};
    question.occupation = true;
    const PassageAnswer alone = answer_passage(fit_for_predictions(), question, 0.9);
    for (std::size_t k = 0; k < 2; ++k) {
      const Index t = to_index(k);
      CHECK_THAT(found.risk.value(i, t), WithinAbs(alone.estimate.cdf[k], 3e-4));
      CHECK_THAT(found.risk.lower(i, t), WithinAbs(alone.lower.value().cdf[k], 2e-3));
      CHECK_THAT(found.risk.upper(i, t), WithinAbs(alone.upper.value().cdf[k], 2e-3));
      CHECK_THAT(found.occupation[1].upper(i, t),
                 WithinAbs(alone.upper.value().states[1].occupation[k], 2e-3));
    }
    ++i;
  }
  CHECK(remarks_on(found.patients[2].note, "'entered' is missing"));
}

TEST_CASE("a faulty row is named, and leaves the others' answers as they were") {
  const Predictions found = predicted_from_text(
      "dose,arm,from,elapsed\n"
      "0,placebo,well,0\n"
      "NA,control,well,0\n"
      "999,control,well,0\n"
      "high,control,well,0\n"
      "0,control,cured,0\n"
      "0,control,death,0\n"
      "0,control,well,-1\n"
      "0,control,well,\n"
      "4.2,control,well,0\n"
      "0,control,well,40\n"
      "0.3,treated,well,0\n");
  const std::vector<std::string> causes{
      "'placebo'", "'dose' is missing", "far outside",  "not a number",
      "'cured'",   "no move leaves",    "not negative", "'elapsed' is missing"};
  for (Index i = 0; const std::string& cause : causes) {
    CHECK(remarks_on(found.patients[to_size(i)].problem, cause));
    CHECK(std::isnan(found.risk.value(i++, 0)));
  }
  CHECK(remarks_on(found.patients[8].note, "outside the cohort's range"));
  CHECK(remarks_on(found.patients[9].note, "the longest stay"));
  CHECK(found.follow_up[9] == 0);
  CHECK(found.risk.value.bottomRows(3).allFinite());
  CHECK(found.risk.value(10, 0) == predicted_from_text("dose,arm\n0.3,treated\n").risk.value(0, 0));

  const Csv written(predictions_csv(found), "out.csv");
  CHECK(written.number(10, written.column("risk_4")) == found.risk.value(10, 0));
  CHECK(written.cell(0, written.column("problem")) == found.patients[0].problem);
}

TEST_CASE("a file of patients needs every covariate, and is told of columns that nothing uses") {
  const PrognosticModel model = prognostic_model(fit_for_predictions());
  const Csv csv("dose,time_in_state\n1,2\n", "p.csv");
  CHECK_THROWS_AS(read_patients(csv, model, {.from = "well"}), InputError);
  const PatientFile file =
      read_patients(csv, model, {.from = "ill", .elapsed = 3, .patient = {{"arm", "treated"}}});
  CHECK(file.rows[0].elapsed == 3);
  CHECK(
      file.rows[0].x.isApprox(standardised(model.regressors, {{"dose", 1.0}, {"arm", "treated"}})));
  CHECK(remarks_on(file.warnings.at(0), "'time_in_state'"));
}

TEST_CASE("predictions are the same on any number of threads, and can be cancelled", "[threads]") {
  std::string content = "dose,arm\n";
  for (int i = 0; i < 600; ++i)
    content += text(i / 300.0 - 1, i % 2 == 0 ? ",control\n" : ",treated\n");
  CHECK(predicted_from_text(content, {.threads = 1}).risk.value ==
        predicted_from_text(content, {.threads = 3}).risk.value);
  CHECK_THROWS_AS(predicted_from_text(content, {.progress = [](double) { return false; }}),
                  Cancelled);
}
