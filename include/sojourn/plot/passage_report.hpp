#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/plot/flowgraph_figures.hpp>
#include <sojourn/plot/group_contrasts.hpp>
#include <sojourn/plot/passage_tables.hpp>
#include <sojourn/plot/report.hpp>

// The sections of a report on a first passage. Each needs answers made on a grid of times.
namespace sojourn::plot {
namespace detail {

inline void add_occupation(Report& report, const PassageAnswer& curve,
                           double follow_up = infinity) {
  constexpr std::size_t most_colours = 8;
  if (curve.estimate.states.empty()) return;
  report.heading("Time in each state");
  if (curve.estimate.states.size() <= most_colours) {
    Chart chart = occupation_chart(curve);
    if (follow_up < infinity)
      chart.add(Rule{.x = follow_up, .label = "End of follow-up", .colour = Colour::black});
    report.figure(svg(chart), "Where patients are over time, by the model.");
  }
  report.table(state_use_table(curve), "Visits count the stay in the first state.");
}

inline void add_branches(Report& report, const Histories& histories, const FlowgraphFit& fit) {
  constexpr std::size_t most_panels = 30;
  const bool is_rubio = fit.options.method == FlowgraphMethod::rubio;
  const std::vector<Branch<>>& branches = fit.graph.branches();
  const std::size_t shown = std::min(branches.size(), most_panels);
  for (std::size_t first = 0; first < shown; first += 6) {
    Panels panels{.columns = shown == 3 ? 3 : 2, .height = 170};
    for (std::size_t i = first; i < std::min(shown, first + 6); ++i)
      panels.charts.push_back(branch_chart(histories, branches[i], fit.options.method));
    report.figure(
        svg(panels),
        text(is_rubio ? "Each branch's law over Kaplan-Meier, with the other exits as censoring."
                      : "The chance of having left by each branch, by the time spent in the state.",
             !fit.has_covariates()
                 ? ""
                 : " The steps are of the whole cohort, and the curves of a typical patient."));
  }
  if (shown < branches.size())
    report.note(text("Only the first ", shown, " of ", branches.size(), " branches are drawn."));
}

inline void add_assumption(Report& report, const PassageAnalysis& analysis) {
  report.heading("The semi-Markov assumption")
      .paragraph(
          "A flowgraph assumes that a stay does not depend on when it began. A Cox model of each "
          "move on the time of entry tests that; a subject's repeated stays count as independent "
          "in it.");
  if (analysis.semi_markov.empty()) {
    report.note(
        "There is nothing to test: no move was seen five times from a state entered at varying "
        "times.");
    return;
  }
  report.table(semi_markov_table(analysis.semi_markov),
               "The ratio is for each unit of time by which the entry is later.");
  if (!analysis.fit.is_flowgraph())
    report.note(
        "This fit does not rest on the assumption: its hazards depend on the time of entry.");
}

inline void add_hazard(Report& report, const PassageAnswer& curve, double follow_up = infinity) {
  Chart hazard = hazard_chart(curve);
  if (follow_up < infinity) mark_follow_up(hazard, follow_up);
  report.figure(
      svg(hazard),
      text("The rate of reaching ", any_of(curve.question.to), " among those who have not yet",
           curve.estimate.has_other_ends ? ", and whose history has not ended elsewhere." : "."));
}

[[nodiscard]] inline std::string method_sentence(const FlowgraphFit& fit) {
  const std::string cohort = text(" fitted to the histories of ", fit.subjects, " subjects");
  if (fit.options.method == FlowgraphMethod::rubio)
    return "A flowgraph was" + cohort +
           ", by the recipe of Rubio and others (2014), which is biased under censoring.";
  return (fit.hazards ? "A hazard for each move was" : "A flowgraph of Erlang mixtures was") +
         cohort + ", by likelihood.";
}

}  // namespace detail

/// The risk, the hazard and the fitted model.
inline void add_analysis(Report& report, const PassageAnalysis& analysis) {
  const PassageAnswer& curve = analysis.curve.value();
  const FlowgraphFit& fit = analysis.fit;
  const std::string target = any_of(curve.question.to), limits = limits_sentence(analysis);
  report.paragraph(text(detail::method_sentence(fit), " Follow-up for this passage ends at ",
                        number(analysis.follow_up), ". Times are in the unit of the data.",
                        lattice_sentence(fit), patient_sentence(fit, curve.question)));
  for (const std::string& warning : analysis.warnings) report.warning("Note: " + warning + ".");

  report.heading("Risk of " + target)
      .figure(
          svg(passage_chart(analysis)),
          text("The chance of having reached ", target,
               analysis.empirical.times.empty() ? "." : ", over the estimate that uses no model.",
               limits))
      .table(risk_table(analysis), "Risk is the chance of having arrived by each time." + limits)
      .table(summary_table(analysis.answer, analysis.extrapolated),
             "Extrapolated values rest on times beyond follow-up: fits that match the data equally "
             "well can differ widely in them, and by more than their limits.");
  detail::add_hazard(report, curve, analysis.follow_up);
  detail::add_occupation(report, curve, analysis.follow_up);
  if (fit.hazards) add_effects(report, *fit.hazards, analysis.confidence);

  report.heading("The model")
      .figure(svg(flowgraph_diagram(fit)),
              text("The chance of leaving by each branch within follow-up",
                   fit.has_covariates() ? ", for a typical patient" : "",
                   ", and in brackets how often it was seen."))
      .table(branch_table(fit.graph, fit),
             "Censored data barely identify the chance of ever taking a branch. What is left of 1 "
             "is no cure rate.")
      .table(stays_table(fit),
             "A stay of zero length is taken to have ended before the shortest positive duration "
             "recorded.");
}

/// The same, and the checks of the model against its histories.
inline void add_analysis(Report& report, const Histories& histories,
                         const PassageAnalysis& analysis) {
  add_analysis(report, analysis);
  if (analysis.fit.options.weights.empty()) detail::add_branches(report, histories, analysis.fit);
  detail::add_assumption(report, analysis);
}

inline void add_groups(Report& report, const GroupComparison& comparison,
                       const PassageQuestion& grid) {
  report.heading("By " + comparison.covariate)
      .paragraph(log_rank_sentence(comparison) + gray_sentence(comparison));

  report
      .figure(svg(groups_chart(comparison, grid)),
              "A fit to each group, over its Aalen-Johansen steps.")
      .table(group_table(comparison),
             "Risk by group. A star marks a time beyond that group's follow-up.");
  add_group_contrasts(report, comparison);
  if (!comparison.warnings.empty())
    report.subheading("Notes on the groups").list(comparison.warnings);
}

/// The same for a model that comes with no data.
inline void add_model_passage(Report& report, const Flowgraph<>& graph, const PassageAnswer& answer,
                              const PassageAnswer& curve) {
  const std::string target = any_of(curve.question.to);
  Chart risk = passage_axes(curve.question, "Probability of " + target);
  add_answer(risk, curve, &PassageSummary::cdf, {.colour = Colour::blue});
  report
      .paragraph(
          "These values follow from a given model, with no data beside them. A fitted model holds "
          "only as far as its follow-up went.")
      .heading("Risk of " + target)
      .figure(svg(risk), text("The chance of having reached ", target, "."))
      .table(risk_table(answer), "Risk is the chance of having arrived by each time.")
      .table(summary_table(answer));
  detail::add_hazard(report, curve);
  detail::add_occupation(report, curve);
  report.heading("The model")
      .figure(svg(flowgraph_diagram(graph)), "Each branch's probability.")
      .table(branch_table(graph))
      .note(
          "A flowgraph assumes that a stay does not depend on when it began. Only histories can "
          "test that.");
}

}  // namespace sojourn::plot
