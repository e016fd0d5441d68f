#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/plot/flowgraph_figures.hpp>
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
    report.figure(svg(chart), "Where patients are over time, by the flowgraph.");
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
             fit.effects.empty()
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
  if (analysis.fit.options.entry_effect)
    report.note(
        "This fit does not rest on the assumption: the time of entry is one of its covariates.");
}

}  // namespace detail

/// The risk, the hazard, the fitted model and its checks.
inline void add_analysis(Report& report, const Histories& histories,
                         const PassageAnalysis& analysis) {
  const PassageAnswer& curve = analysis.curve.value();
  const FlowgraphFit& fit = analysis.fit;
  const bool is_rubio = fit.options.method == FlowgraphMethod::rubio;
  const std::string target = any_of(curve.question.to);
  const std::string limits =
      analysis.replicates == 0
          ? ""
          : text(" Limits are pointwise, at ", percent(analysis.confidence, 0), ", from ",
                 analysis.replicates - analysis.failed, " resamples of the subjects.");
  report.paragraph(
      text("A flowgraph was fitted to the histories of ", fit.subjects, " subjects, ",
           is_rubio ? "by the recipe of Rubio and others (2014), which is biased under censoring"
                    : "by maximum likelihood",
           ". Follow-up for this passage ends at ", number(analysis.empirical.end()),
           ". Times are in the unit of the data. ", patient_sentence(fit, curve.question.patient)));
  for (const std::string& warning : analysis.warnings) report.warning("Note: " + warning + ".");

  Chart hazard = hazard_chart(curve);
  mark_follow_up(hazard, analysis.empirical.end());
  report.heading("Risk of " + target)
      .figure(
          svg(passage_chart(analysis)),
          text("The chance of having reached ", target, ", over the estimate that uses no model",
               fit.regressors.empty() ? "." : ", which is of the whole cohort.", limits))
      .table(risk_table(analysis.answer, &analysis.empirical),
             "Risk is the chance of having arrived by each time." + limits)
      .table(summary_table(analysis.answer, analysis.extrapolated),
             "Extrapolated values rest on times beyond follow-up: fits that match the data equally "
             "well can differ widely in them.")
      .figure(svg(hazard), text("The rate of reaching ", target, " among those who have not yet."));
  detail::add_occupation(report, curve, analysis.empirical.end());

  report.heading("The model")
      .figure(svg(flowgraph_diagram(fit.graph, fit.branches)),
              text("Each branch's probability", fit.effects.empty() ? "" : " for a typical patient",
                   ", and in brackets how often it was seen."))
      .table(branch_table(fit.graph, fit.branches),
             "A state's probabilities may sum to less than 1, and the rest never leaves. Censored "
             "data barely identify that mass, so it is not a cure rate.");
  detail::add_branches(report, histories, fit);
  report.table(stays_table(fit),
               "A stay of zero length is taken to have ended before the shortest positive duration "
               "recorded.");
  if (!fit.effects.empty())
    report.heading("Covariates")
        .table(effect_table(fit.effects),
               text("Ratios for one more unit of each covariate. A time ratio above 1 means a "
                    "slower move.",
                    fit.options.entry_effect
                        ? " The entry time counts as log₂(1 + entry / median entry)."
                        : ""));
  detail::add_assumption(report, analysis);
}

inline void add_groups(Report& report, const GroupComparison& comparison,
                       const PassageQuestion& grid) {
  report.heading("By " + comparison.covariate).paragraph(log_rank_sentence(comparison));

  report
      .figure(svg(groups_chart(comparison, grid)),
              "A flowgraph fitted to each group, over its Aalen-Johansen steps.")
      .table(group_table(comparison),
             "Risk by group. A star marks a time beyond that group's follow-up.");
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
      .table(summary_table(answer))
      .figure(svg(hazard_chart(curve)),
              text("The rate of reaching ", target, " among those who have not yet."));
  detail::add_occupation(report, curve);
  report.heading("The model")
      .figure(svg(flowgraph_diagram(graph)), "Each branch's probability.")
      .table(branch_table(graph))
      .note(
          "A flowgraph assumes that a stay does not depend on when it began. Only histories can "
          "test that.");
}

}  // namespace sojourn::plot
