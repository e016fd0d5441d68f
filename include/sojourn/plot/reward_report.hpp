#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/reward_tables.hpp>

// Figures of rewards and of cost-effectiveness, and their sections of a report.
namespace sojourn::plot {

/// One reward by the states and moves that earn it, with a bar for each strategy. Beyond a dozen,
/// the smallest are shown together.
[[nodiscard]] inline Chart reward_part_chart(const Valuation& valuation, Index reward) {
  constexpr std::size_t most = 12;
  const auto label = [](const RewardPart& part) {
    return part.to.empty() ? part.from : part.from + " \u2192 " + part.to;
  };
  Labels names;
  std::vector<double> sizes;
  for (const StrategyValue& strategy : valuation.strategies)
    for (const RewardPart& part : strategy.rewards[to_size(reward)].parts) {
      const std::size_t place = to_size(names.add(label(part)));
      sizes.resize(to_size(names.size()));
      sizes[place] = std::fmax(sizes[place], std::abs(part.value));
    }
  std::vector<double> sorted = sizes;
  std::ranges::sort(sorted, std::greater());
  Labels shown;
  for (std::size_t k = 0; k < sizes.size(); ++k)
    if (sizes.size() <= most || sizes[k] > sorted[most - 1]) shown.add(names[to_index(k)]);
  Chart chart{.x = {.categories = shown.names()}, .y = {.label = valuation.names[reward]}};
  if (shown.size() < names.size()) chart.x.categories.emplace_back("all others");
  for (int k = 0; const StrategyValue& strategy : valuation.strategies) {
    std::vector<double> heights(chart.x.categories.size());
    for (const RewardPart& part : strategy.rewards[to_size(reward)].parts)
      heights[to_size(shown.find(label(part)).value_or(shown.size()))] += part.value;
    chart.add(Bars{.y = std::move(heights), .label = strategy.name, .colour = colour(k++)});
  }
  return chart;
}

/// Each strategy's incremental cost against its incremental effect: the draws, and the base case.
[[nodiscard]] inline Chart cost_effectiveness_plane(const CostEffectiveness& comparison) {
  constexpr Index most_points = 1000;
  Chart chart{.x = {.label = "Incremental " + comparison.effect},
              .y = {.label = "Incremental cost"},
              .height = 340};
  chart.add(Rule{.x = 0, .dash = Dash::solid}).add(Rule{.y = 0, .dash = Dash::solid});
  const Index shown = std::min(comparison.draws(), most_points);
  Points bases{.label = shown > 0 ? "base case" : "",
               .colour = Colour::black,
               .marker = Marker::diamond,
               .size = 4.5};
  for (int k = 0; const StrategyOutcome& s : comparison.strategies) {
    const bool is_cloud = k > 0 && shown > 0;
    chart.add(Points{.x = is_cloud ? Values(s.incremental_effect.draws.head(shown))
                                   : Values{s.incremental_effect.value},
                     .y = is_cloud ? Values(s.incremental_cost.draws.head(shown))
                                   : Values{s.incremental_cost.value},
                     .label = s.name,
                     .colour = colour(k++),
                     .size = is_cloud ? 1.8 : 4.5,
                     .opacity = is_cloud ? 0.45 : 1.0});
    if (!is_cloud) continue;
    bases.x.push_back(s.incremental_effect.value);
    bases.y.push_back(s.incremental_cost.value);
  }
  return chart.add(std::move(bases));
}

/// The chance that each strategy is best, from 0 to the last threshold.
[[nodiscard]] inline Chart acceptability_chart(const CostEffectiveness& comparison) {
  const double last = std::ranges::max(comparison.acceptability.thresholds);
  const Acceptability curve =
      acceptability(comparison.strategies, spaced(0, last > 0 ? last : 1, 121));
  Chart chart{.x = {.label = "Threshold: the worth of a unit of " + comparison.effect,
                    .min = 0,
                    .max = curve.thresholds.back()},
              .y = {.label = "Chance of being best", .min = 0, .max = 1}};
  for (int k = 0; const StrategyOutcome& strategy : comparison.strategies) {
    chart.add(Line{.x = curve.thresholds,
                   .y = curve.probability.col(k),
                   .label = strategy.name,
                   .colour = colour(k)});
    ++k;
  }
  return chart;
}

inline void add_valuation(Report& report, const Valuation& valuation) {
  report.heading("Rewards").paragraph(valuation_sentence(valuation));
  for (const std::string& warning : valuation.warnings) report.warning(warning);
  report.table(reward_table(valuation));
  if (valuation.strategies.size() > 1)
    report.table(reward_difference_table(valuation),
                 "Differences from '" + valuation.strategies[0].name + "'.");
  Panels panels;
  for (Index r = 0; r < valuation.names.size(); ++r)
    if (Chart chart = reward_part_chart(valuation, r); !chart.x.categories.empty())
      panels.charts.push_back(std::move(chart));
  if (!panels.charts.empty())
    report.figure(svg(std::move(panels)),
                  "Each reward's value, by the states and moves that earn it.", "value_by_state");
}

inline void add_cost_effectiveness(Report& report, const CostEffectiveness& comparison) {
  report.heading("Cost-effectiveness")
      .table(cost_effectiveness_table(comparison), cost_effectiveness_sentence(comparison))
      .figure(svg(cost_effectiveness_plane(comparison)),
              text("The cost-effectiveness plane, against '", comparison.strategies[0].name, "'.",
                   comparison.draws() > 0 ? " Each small point is one draw." : ""),
              "cost_effectiveness_plane");
  if (comparison.draws() > 0)
    report.figure(svg(acceptability_chart(comparison)),
                  "The acceptability curve: the share of draws in which each strategy has the "
                  "greatest net benefit.",
                  "acceptability_curve");
  report.table(acceptability_table(comparison), acceptability_sentence(comparison) + ".");
}

}  // namespace sojourn::plot
