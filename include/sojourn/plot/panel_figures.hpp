#pragma once
#include <algorithm>
#include <cmath>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/panel/analysis.hpp>
#include <sojourn/panel/decoding.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/flowgraph.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/prevalence.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/flowgraph_figures.hpp>
#include <sojourn/plot/survival_figures.hpp>

namespace sojourn::plot {

/// The states, and the rate of each move. One that the data hardly identify is dashed.
[[nodiscard]] inline Diagram rate_diagram(const Labels& states,
                                          const std::vector<MoveRate>& rates) {
  constexpr std::size_t most_labels = 30;
  Diagram diagram;
  for (const std::string& state : states)
    diagram.nodes.push_back({.label = state, .colour = Colour::grey});
  for (const MoveRate& move : rates) {
    diagram.nodes[to_size(states.index(move.from))].colour = Colour::blue;
    diagram.arrows.push_back(
        {.from = states.index(move.from),
         .to = states.index(move.to),
         .label = rates.size() > most_labels ? "" : number(move.rate.estimate, 2),
         .dashed = !move.identified});
  }
  return diagram;
}

/// The rate of leaving each state by the time spent in it. A Markov model's lines are flat.
[[nodiscard]] inline Chart leaving_chart(const PanelModel& model, const Patient& patient = {}) {
  const Flowgraph<> graph = to_flowgraph(model, patient);
  Chart chart{.x = {.label = "Time in the state", .min = 0},
              .y = {.label = "Rate of leaving", .min = 0},
              .height = 220};
  for (Index state = 0; state < model.states.size(); ++state) {
    if (model.is_absorbing(state)) continue;
    Line line{.label = model.states[state], .colour = colour(state)};
    for (const double u : spaced(0, 1, 81)) {
      const double t = u * u * model.clock.follow_up;
      double leaving = 0.0, staying = 0.0;
      for (const Branch<>& branch : graph.branches()) {
        if (branch.from != line.label) continue;
        leaving += branch.probability * pdf(branch.law, t);
        staying += branch.probability * pending(branch.law, t);
      }
      if (constexpr double few_left = 0.05; staying < few_left) break;
      line.x.push_back(t);
      line.y.push_back(leaving / staying);
    }
    chart.add(std::move(line));
  }
  return chart;
}

/// A forest plot of one regressor's hazard ratio for each move.
[[nodiscard]] inline Chart ratio_chart(const std::vector<Effect>& effects,
                                       const std::string& regressor) {
  constexpr double widest = 100, wide = 8;
  const auto shown = [&](double ratio) { return std::clamp(ratio, 1 / widest, widest); };
  Points ratios{.colour = Colour::blue};
  Chart chart{.title = regressor, .x = {.label = "Hazard ratio"}};
  double least = 1.0, greatest = 1.0;
  for (const Effect& effect : std::views::reverse(effects)) {  // the first is drawn at the top
    if (effect.regressor != regressor) continue;
    const auto row = static_cast<double>(ratios.y.size());
    ratios.x.push_back(shown(effect.hazard_ratio));
    ratios.y.push_back(row);
    chart.y.categories.push_back(arrow(effect.from, effect.to));
    chart.add(Line{.x = {shown(effect.lower), shown(effect.upper)},
                   .y = {row, row},
                   .colour = Colour::blue,
                   .dash = Dash::solid});
    least = std::min(least, effect.lower);
    greatest = std::max(greatest, effect.upper);
  }
  chart.x.log = greatest > wide * least;
  return chart.add(std::move(ratios)).add(Rule{.x = 1});
}

/// The share of the visits in each period that found one state, against the model's.
[[nodiscard]] inline Chart prevalence_chart(const Prevalence& prevalence, Index state,
                                            bool legend = true) {
  constexpr double margin = 1.96;
  const auto label = [&](const char* words) { return legend ? words : ""; };
  Points observed{.label = label("Observed"), .colour = Colour::black, .marker = Marker::circle};
  Line expected{.label = label("Model"), .colour = Colour::blue, .dash = Dash::solid};
  Line blind{.label = label("From the first visit"), .colour = Colour::vermilion, .width = 1.2};
  Band band{.colour = Colour::blue};
  for (const PrevalencePeriod& period : prevalence.periods) {
    observed.x.push_back(period.mean_time);
    observed.y.push_back(period.observed[state]);
    expected.y.push_back(period.expected[state]);
    blind.y.push_back(period.expected_from_start[state]);
    band.lower.push_back(std::max(0.0, expected.y.back() - margin * period.standard_error[state]));
    band.upper.push_back(std::min(1.0, expected.y.back() + margin * period.standard_error[state]));
  }
  expected.x = blind.x = band.x = observed.x;
  Chart chart{.title = prevalence.states[state],
              .x = {.label = "Time since the first visit", .min = 0},
              .y = {.label = "Share of visits", .min = 0}};
  return chart.add(observed).add(expected).add(band).add(blind);
}

[[nodiscard]] inline Chart survival_chart(const SurvivalCheck& survival) {
  Chart chart{.x = {.label = "Time since the first visit", .min = 0},
              .y = {.label = "Share not yet " + any_of(survival.ends), .min = 0, .max = 1}};
  add_kaplan_meier(chart, survival.observed,
                   {.label = "Kaplan-Meier",
                    .colour = Colour::black,
                    .band = !survival.weighted,
                    .at_risk = !survival.weighted});
  if (!chart.at_risk.empty()) chart.at_risk.back().label = "All";
  return chart.add(
      Line{.x = survival.times, .y = survival.expected, .label = "Model", .colour = Colour::blue});
}

/// The chance of each true state at one subject's visits.
[[nodiscard]] inline Chart decoding_chart(const DecodedVisits& decoded, const Labels& states) {
  Chart chart{.x = {.label = "Time of the visit, and its record"},
              .y = {.label = "True state", .categories = states.names()},
              .height = 30.0 * static_cast<double>(states.size())};
  for (std::size_t k = 0; k < decoded.times.size(); ++k)
    chart.x.categories.push_back(text(number(decoded.times[k], 3), ": ", decoded.records[k]));
  return chart.add(
      HeatMap{.values = decoded.probabilities.transpose(), .label = "Chance", .min = 0, .max = 1});
}

[[nodiscard]] inline Chart life_expectancy_chart(const std::vector<LifeExpectancy>& rows,
                                                 const std::string& age_label = "Age") {
  Chart chart{.x = {.label = age_label}, .y = {.label = "Mean time left", .min = 0}};
  for (int k = 0; const MeanStay& state : rows.at(0).states) {
    Line line{.label = "On entering " + state.state, .colour = colour(k++)};
    Band band{.opacity = 0.1};
    for (const LifeExpectancy& row : rows) {
      if (row.from != state.state) continue;
      line.x.push_back(row.age);
      line.y.push_back(row.total.estimate);
      band.lower.push_back(row.total.lower);
      band.upper.push_back(row.total.upper);
    }
    band.x = line.x;
    chart.add(std::move(line)).add(std::move(band));
  }
  return chart;
}

/// Each group's risk. The analyses must have been made with `curve`.
[[nodiscard]] inline Chart groups_chart(const std::vector<PanelGroup>& groups) {
  const PassageQuestion& grid = groups.at(0).analysis.curve.value().question;
  Chart chart = passage_axes(grid, "Probability of " + any_of(grid.to));
  for (int k = 0; const PanelGroup& group : groups)
    add_answer(chart, group.analysis.curve.value(), &PassageSummary::cdf,
               {.label = group.name, .colour = colour(k++)});
  return chart;
}

}  // namespace sojourn::plot
