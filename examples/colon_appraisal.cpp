// From the colon cancer trial's histories to a decision: a fit, its validation, patients' risks,
// the treatments' contrasts, and their value. The trial is real. The four patients, the costs and
// the utilities are invented.
#include <string>
#include <vector>

#include <sojourn/flowgraph.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/io/patients.hpp>
#include <sojourn/io/rewards.hpp>
#include <sojourn/plot/passage_report.hpp>
#include <sojourn/plot/prognosis_report.hpp>
#include <sojourn/plot/reward_report.hpp>
#include <sojourn/plot/validation_report.hpp>
#include <sojourn/prognosis.hpp>

#include "example.hpp"

namespace colon_appraisal {

using namespace sojourn;

void add_cohort(plot::Report& report, const Histories& cohort, const PassageQuestion& question) {
  const PassageAnalysis analysis = analyse_passage(cohort, question, {.curve = true});
  report.heading("The cohort")
      .paragraph(
          "These are the 929 real patients of a trial of chemotherapy after surgery for colon "
          "cancer "
          "(Laurie and others, 1989; Moertel and others, 1990). Times are in years.")
      .figure(svg(plot::flowgraph_diagram(analysis.fit)),
              "The chance of each move within follow-up, and in brackets how often it was seen.")
      .figure(svg(plot::passage_chart(analysis, "Years")),
              "The risk of death, over the estimate that uses no model.", "risk");
}

void add_patients(plot::Report& report, const PrognosticModel& model,
                  const PassageQuestion& question) {
  const Predictions predictions =
      predict_patients(model, read_patients(examples::data_file("colon_patients.csv"), model).rows,
                       question.to, question.times, {.limits = true});
  plot::add_patient_predictions(report, predictions, typical_curves(model, predictions));
  report.note("These four patients are invented.");
}

void add_value(plot::Report& report, const std::vector<Strategy>& treatments) {
  const Valuation valuation =
      value_rewards(treatments, read_rewards(examples::data_file("colon_invented_rewards.csv")),
                    {.discount = 0.03, .horizon = 8});
  const std::string invented =
      "The costs and utilities are invented. They show the method, and say nothing of what these "
      "treatments are worth.";
  plot::add_valuation(report, valuation);
  report.warning(invented);
  plot::add_cost_effectiveness(report, cost_effectiveness(valuation));
  report.warning(invented);
}

plot::Report make_report() {
  const Histories cohort = read_histories(examples::data_file("colon.csv"));
  const PassageQuestion question{.from = "disease_free", .to = {"death"}, .times = {1, 3, 5}};
  const FlowgraphOptions options{
      .covariates = {"treatment", "age", "nodes", "extent"},
      .effects = {.coding = {.reference = {{"treatment", "observation"}}}}};
  const FlowgraphFit fit = fit_flowgraph(cohort, options);
  const PrognosticModel model = prognostic_model(fit);
  const std::vector<PatientRow> everyone = cohort_patients(model, cohort, question.from).rows;

  plot::Report report("Chemotherapy for colon cancer", "From a trial's histories to a decision");
  add_cohort(report, cohort, question);
  report.heading("The covariates")
      .table(plot::effect_table(fit.effects), plot::effect_caption(fit.effects));
  plot::add_validation(report, cross_validate(cohort, question, {.fit = options, .curve = true}),
                       "Years");
  add_patients(report, model, question);
  plot::add_standardised(report, contrast_levels(model, everyone, "treatment", question.to,
                                                 question.times, {.curve = true}));
  add_value(report, strategies_by_level(model, everyone, "treatment"));
  return report;
}

}  // namespace colon_appraisal

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "colon_appraisal",
                                        colon_appraisal::make_report);
}
