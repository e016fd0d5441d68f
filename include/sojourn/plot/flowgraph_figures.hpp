#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/effect_figures.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/plot/text.hpp>

namespace sojourn::plot {

/// Whose Aalen-Johansen estimate an analysis holds.
[[nodiscard]] inline std::string empirical_label(const PassageAnalysis& analysis) {
  if (analysis.alike) return text("Aalen-Johansen, ", *analysis.alike, " alike");
  return analysis.fit.has_covariates() ? "Aalen-Johansen, whole cohort" : "Aalen-Johansen";
}

/// The states, and each branch's probability. `counts`, in the order of the branches,
/// adds its events.
[[nodiscard]] inline Diagram flowgraph_diagram(const Flowgraph<>& graph,
                                               const std::vector<BranchSummary>& counts = {}) {
  Diagram diagram;
  for (const std::string& state : graph.states())
    diagram.nodes.push_back({.label = state, .colour = Colour::grey});
  for (std::size_t i = 0; const Branch<>& branch : graph.branches()) {
    const Index from = graph.states().index(branch.from);
    diagram.nodes[to_size(from)].colour = Colour::blue;
    const std::string events = i < counts.size() ? text(" (", counts[i++].events, ")") : "";
    diagram.arrows.push_back(
        {from, graph.states().index(branch.to),
         graph.branches().size() > 30 ? "" : number(branch.probability, 2) + events});
  }
  return diagram;
}

/// The same for a fit, with only what follow-up identifies: each branch's chance by the end of it.
[[nodiscard]] inline Diagram flowgraph_diagram(const FlowgraphFit& fit) {
  Diagram diagram = flowgraph_diagram(fit.graph);
  for (std::size_t i = 0; i < diagram.arrows.size() && !diagram.arrows[i].label.empty(); ++i) {
    const Branch<>& branch = fit.graph.branches()[i];
    const StateSummary& state = fit.state(branch.from);
    diagram.arrows[i].label =
        text(number(incidence_in_follow_up(fit.graph, branch, state), 2), " by ",
             number(state.follow_up, 2), " (", fit.branches[i].events, ")");
  }
  return diagram;
}

/// A branch against what it was fitted to: by likelihood, p F(t) over the cumulative incidence; by
/// the `rubio` method, F(t) over Kaplan-Meier with the other exits as censoring.
[[nodiscard]] inline Chart branch_chart(const Histories& histories, const Branch<>& branch,
                                        FlowgraphMethod method,
                                        const std::string& time_label = "Time") {
  const StateStays stays = stays_in(histories, branch.from);
  const Index exit = stays.exits.index(branch.to);
  const bool is_rubio = method == FlowgraphMethod::rubio;
  Chart chart{
      .title = arrow(branch.from, branch.to),
      .x = {.label = text(time_label, " in ", branch.from), .min = 0},
      .y = {.label = is_rubio ? "Distribution function" : "Cumulative incidence", .min = 0}};
  if (is_rubio) {
    add_kaplan_meier(chart, kaplan_meier(with_only_exit(stays.sample, exit)),
                     {.label = "Kaplan-Meier", .colour = Colour::black, .as_cdf = true});
  } else {
    add_steps(chart, cumulative_incidence(stays.sample, exit),
              {.label = "Aalen-Johansen", .colour = Colour::black});
  }
  const double end = std::get<Line>(chart.layers.back()).x.back();
  const Values times = evaluate(spaced(0, 1), [&](double u) { return end * u * u; });
  const double scale = is_rubio ? 1.0 : branch.probability;
  return chart.add(Line{.x = times,
                        .y = evaluate(times, [&](double t) { return scale * cdf(branch.law, t); }),
                        .label = is_rubio ? "Least squares" : "Likelihood",
                        .colour = is_rubio ? Colour::vermilion : Colour::blue});
}

/// Which of a summary's curves to draw.
using PassageValue = std::vector<double> PassageSummary::*;

/// Adds an answer's curve, and its band if it has one.
inline void add_answer(Chart& chart, const PassageAnswer& curve, PassageValue value, Line style) {
  style.x = curve.question.times;
  style.y = curve.estimate.*value;
  chart.add(style);
  if (curve.lower && curve.upper)
    chart.add(Band{.x = style.x, .lower = (*curve.lower).*value, .upper = (*curve.upper).*value});
}

/// Empty axes for a passage's curve.
[[nodiscard]] inline Chart passage_axes(const PassageQuestion& question, std::string value_label,
                                        const std::string& time_label = "Time") {
  const std::string since = question.elapsed > 0
                                ? text(" from now, after ", number(question.elapsed), " in ")
                                : " since entering ";
  const double end = question.times.back();
  return {.x = {.label = time_label + since + question.from,
                .min = 0,
                .max = end > 0 ? end : undefined},
          .y = {.label = std::move(value_label), .min = 0}};
}

inline void mark_follow_up(Chart& chart, double end) {
  chart.add(Shade{.from = end, .label = "Beyond follow-up"});
}

/// The chance of having arrived, over Aalen-Johansen's estimate and the numbers at risk. This and
/// the charts below need an analysis made with `curve`.
[[nodiscard]] inline Chart passage_chart(const PassageAnalysis& analysis,
                                         const std::string& time_label = "Time") {
  const PassageAnswer& curve = analysis.curve.value();
  Chart chart =
      passage_axes(curve.question, "Probability of " + any_of(curve.question.to), time_label);
  if (!analysis.empirical.times.empty()) {
    add_steps(chart, analysis.empirical,
              {.label = empirical_label(analysis), .colour = Colour::black, .at_risk = true});
    chart.at_risk.back().label = analysis.alike ? "Alike" : "All";
  }
  const char* of_cohort = analysis.fit.has_covariates() ? "Typical patient" : "Model";
  add_answer(chart, curve, &PassageSummary::cdf,
             {.label = curve.question.patient.empty() ? of_cohort : "This patient",
              .colour = Colour::blue});
  if (const double reach = curve.estimate.reach;
      analysis.fit.options.method == FlowgraphMethod::rubio && reach > 0)
    chart.add(Line{curve.question.times,
                   evaluate(curve.estimate.cdf, [&](double p) { return p / reach; }),
                   "Given arrival, as in the paper", Colour::vermilion});
  mark_follow_up(chart, analysis.follow_up);
  return chart;
}

[[nodiscard]] inline Chart hazard_chart(const PassageAnswer& curve,
                                        const std::string& time_label = "Time") {
  Chart chart =
      passage_axes(curve.question,
                   (curve.estimate.has_other_ends ? "Cause-specific hazard of " : "Hazard of ") +
                       any_of(curve.question.to),
                   time_label);
  chart.height = 220;
  add_answer(chart, curve, &PassageSummary::cause_specific_hazard, {.colour = Colour::blue});
  return chart;
}

/// The chance of being in each state, stacked.
[[nodiscard]] inline Chart occupation_chart(const PassageAnswer& curve,
                                            const std::string& time_label = "Time") {
  Chart chart = passage_axes(curve.question, "Probability of being in the state", time_label);
  chart.y.max = 1;
  chart.height = 220;
  Band band{.x = curve.question.times,
            .upper = std::vector<double>(curve.question.times.size()),
            .opacity = 0.55};
  for (int layer = 0; const StateUse& use : curve.estimate.states) {
    band.lower = band.upper;
    for (std::size_t i = 0; i < band.upper.size(); ++i) band.upper[i] += use.occupation[i];
    band.label = use.state;
    band.colour = colour(layer++);
    chart.add(band).add(Line{
        .x = band.x, .y = band.upper, .colour = Colour::black, .dash = Dash::solid, .width = 0.6});
  }
  return chart;
}

/// Each group's fit over its Aalen-Johansen steps.
[[nodiscard]] inline Chart groups_chart(const GroupComparison& comparison,
                                        const PassageQuestion& grid,
                                        const std::string& time_label = "Time") {
  Chart chart = passage_axes(grid, "Probability of " + any_of(grid.to), time_label);
  double follow_up = 0.0;
  for (int i = 0; const auto& [name, analysis] : comparison.groups) {
    if (!analysis.empirical.times.empty()) {
      add_steps(chart, analysis.empirical, {.colour = colour(i), .at_risk = true});
      chart.at_risk.back().label = name;
    }
    add_answer(chart, analysis.curve.value(), &PassageSummary::cdf,
               {.label = name, .colour = colour(i++)});
    follow_up = std::max(follow_up, analysis.follow_up);
  }
  mark_follow_up(chart, follow_up);
  return chart;
}

}  // namespace sojourn::plot
