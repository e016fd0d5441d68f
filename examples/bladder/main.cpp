// Figures 1 to 6 of Rubio, García-Mora, Santamaría and Pontones (2014), by their recipe and by
// maximum likelihood.
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/flowgraph.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/plot/passage_report.hpp>

#include "example.hpp"
#include "simulated_cohort.hpp"

namespace bladder {

using namespace sojourn;
using plot::Colour;

/// A cohort, fitted both ways.
struct Study {
  Study(Histories histories, std::string end)
      : cohort(std::move(histories)),
        target(std::move(end)),
        recipe(fit_flowgraph(cohort, {.method = FlowgraphMethod::rubio})),
        likelihood(fit_flowgraph(cohort, {.family = Family::erlang_mixture})) {}

  Histories cohort;
  std::string target;
  FlowgraphFit recipe;
  FlowgraphFit likelihood;
};

const Branch<>& branch_of(const FlowgraphFit& fit, const std::string& from, const std::string& to) {
  return *std::ranges::find_if(fit.graph.branches(),
                               [&](const Branch<>& b) { return b.from == from && b.to == to; });
}

/// Figures 2 to 4: each branch, by the recipe on the left and by likelihood on the right.
void add_branch_figures(plot::Report& report, const Study& study, const std::string& data) {
  const std::vector<std::pair<std::string, std::string>> moves{
      {"disease_free", "recurrence"}, {"disease_free", study.target}, {"recurrence", study.target}};
  for (int figure = 2; const auto& [from, to] : moves) {
    const plot::Panels panels{
        .charts = {plot::branch_chart(study.cohort, branch_of(study.recipe, from, to),
                                      FlowgraphMethod::rubio, "Years"),
                   plot::branch_chart(study.cohort, branch_of(study.likelihood, from, to),
                                      FlowgraphMethod::likelihood, "Years")},
        .height = 170};
    report.figure(svg(panels),
                  text("Figure ", figure, " (", data,
                       " data). Left, the paper's fit to Kaplan-Meier. Right, the likelihood fit "
                       "over the cumulative incidence."),
                  text(data, "_figure_", figure));
    ++figure;
  }
}

/// Figure 6. The paper divides its curve by the chance of ever arriving; the likelihood needs no
/// such step.
void add_survival_figure(plot::Report& report, const Study& study, const Passage<>& by_recipe,
                         const std::string& data) {
  StepCurve observed = empirical_passage(study.cohort, "disease_free", {study.target});
  observed.initial = 1;
  for (double& value : observed.values) value = 1 - value;
  const plot::Values times = plot::spaced(0, observed.end(), 101);
  const auto curve = [&](const Passage<>& law, const char* label, Colour colour) {
    return plot::Line{times, plot::evaluate(times, [&](double t) { return survival(law, t); }),
                      label, colour};
  };

  plot::Chart chart{.x = {.label = "Years", .max = observed.end()},
                    .y = {.label = "Probability of no " + study.target, .min = 0, .max = 1}};
  plot::add_steps(chart, observed,
                  {.label = "Aalen-Johansen", .colour = Colour::black, .at_risk = true});
  chart.at_risk.back().label = "All";
  chart
      .add(curve(first_passage(study.likelihood.graph, "disease_free", study.target), "Likelihood",
                 Colour::blue))
      .add(curve(given_arrival(by_recipe), "Recipe, given arrival", Colour::vermilion))
      .add(curve(by_recipe, "Recipe, undivided", Colour::green));
  report.figure(svg(chart),
                text("Figure 6 (", data,
                     " data). The paper's curve is the one given arrival: the recipe's, divided by "
                     "its chance of ever arriving, ",
                     plot::number(reach(by_recipe), 3), "."),
                data + "_figure_6");
}

void add_real_cohort(plot::Report& report) {
  const Study study(read_histories(examples::data_file("bladder.csv")), "death");
  const auto analysis = analyse_passage(
      study.cohort, {.from = "disease_free", .to = {"death"}, .times = {1, 2, 3, 4, 5}},
      {.curve = true});
  plot::Chart hazard = plot::hazard_chart(*analysis.curve, "Years");
  plot::mark_follow_up(hazard, analysis.follow_up);
  report.heading("Real patients")
      .paragraph(
          "The paper's cohort is not public. These are the 118 patients of the bladder-cancer "
          "trial in R's survival package (Andrews and Herzberg, 1985). Their histories end in "
          "death from any cause, not in progression.")
      .figure(svg(plot::passage_chart(analysis, "Years")),
              "The risk of death by smooth hazards, with pointwise 95% limits.", "risk")
      .table(plot::risk_table(analysis), "The same at whole years.")
      .table(plot::summary_table(analysis.answer, analysis.extrapolated),
             "Extrapolated values rest on times beyond follow-up, of which the data say nothing.")
      .figure(svg(hazard), "The hazard of death, per year.")
      .table(plot::semi_markov_table(analysis.semi_markov),
             "The semi-Markov assumption: does the time of recurrence predict death after it?")
      .subheading("The paper's figures")
      .figure(svg(plot::flowgraph_diagram(study.recipe.graph, study.recipe.branches)),
              "Figure 1 (real data). The illness-death graph, with the recipe's probabilities: "
              "events, in brackets, over patients.",
              "real_figure_1")
      .figure(svg(plot::flowgraph_diagram(study.likelihood)),
              "The same Erlang mixtures by likelihood, with each branch's chance within follow-up. "
              "The recipe counts a censored patient as one who never "
              "moves, so its probabilities are too low.");
  add_branch_figures(report, study, "real");

  const Study recurrent(read_histories(examples::data_file("bladder_recurrent.csv")), "death");
  report
      .figure(svg(plot::flowgraph_diagram(recurrent.recipe.graph, recurrent.recipe.branches)),
              "Figure 5 (real data). The graph with repeated recurrences, by the recipe.",
              "real_figure_5")
      .table(plot::branch_table(recurrent.likelihood.graph, recurrent.likelihood),
             "The same graph by likelihood; stays are in years.");
  add_survival_figure(report, study, first_passage(study.recipe.graph, "disease_free", "death"),
                      "real");
}

void add_simulated_cohort(plot::Report& report) {
  const Study study(examples::cohort_with_the_papers_counts(), "progression");
  const Branch<> recur{"disease_free", "recurrence", 0.3967742,
                       branch_of(study.recipe, "disease_free", "recurrence").law};
  const Branch<> progress{"disease_free", "progression", 0.02507837,
                          branch_of(study.recipe, "disease_free", "progression").law};
  const Branch<> progress_later{"recurrence", "progression", 0.03252033,
                                branch_of(study.recipe, "recurrence", "progression").law};
  const Flowgraph<> paper({recur, progress, progress_later});
  const Passage<> passage = first_passage(paper, "disease_free", "progression");

  report.heading("A simulated cohort")
      .warning(
          "These 957 patients are simulated. Only their counts are the paper's; we assumed the "
          "laws of their times.")
      .paragraph(
          "The paper's three branch probabilities replace the recipe's. Only one of them follows "
          "from its counts, so the recipe's curves need not match this cohort.")
      .figure(svg(plot::flowgraph_diagram(paper)), "Figure 1, with the paper's probabilities.",
              "simulated_figure_1");
  add_branch_figures(report, study, "simulated");
  report.figure(
      svg(plot::flowgraph_diagram(study.recipe.graph, study.recipe.branches)),
      "Figure 5 (simulated data), as far as the paper's counts go: to the second recurrence.",
      "simulated_figure_5");
  add_survival_figure(report, study, passage, "simulated");
}

plot::Report make_report() {
  plot::Report report("A flowgraph for bladder cancer",
                      "After Rubio and others, Theor Biol Med Model 11(Suppl 1):S3, 2014");
  add_real_cohort(report);
  add_simulated_cohort(report);
  return report;
}

}  // namespace bladder

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "bladder", bladder::make_report);
}
