#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/plot/text.hpp>
#include <sojourn/prognosis/cost_effectiveness.hpp>
#include <sojourn/prognosis/valuation.hpp>

// Tables of rewards and of cost-effectiveness, and the sentences that say what they hold.
namespace sojourn::plot {
namespace detail {

[[nodiscard]] inline std::string reward_range(double lower, double upper) {
  return std::isnan(lower) ? "" : number(lower) + " to " + number(upper);
}

[[nodiscard]] inline std::string level_of(double confidence) {
  return number(100 * confidence) + "%";
}

/// The same `values` of each strategy, with those columns that hold something.
[[nodiscard]] inline Table reward_value_table(const Valuation& valuation,
                                              std::vector<RewardValue> StrategyValue::* values) {
  const bool differs = values == &StrategyValue::differences,
             is_named = !valuation.strategies[0].name.empty();
  const bool is_fitted = valuation.follow_up < infinity, is_drawn = valuation.draws > 0;
  const bool has_limits = std::ranges::any_of(valuation.strategies, [](const StrategyValue& s) {
    return std::ranges::any_of(s.rewards,
                               [](const RewardValue& r) { return !std::isnan(r.lower); });
  });
  Table table{.header = {"reward", differs ? "difference" : "value"}};
  if (is_named) table.header.insert(table.header.begin(), "strategy");
  if (has_limits) table.header.push_back(level_of(valuation.confidence) + " limits of the fit");
  if (is_fitted) table.header.emplace_back("beyond follow-up");
  if (is_drawn)
    table.header.insert(table.header.end(),
                        {"mean of draws", level_of(valuation.confidence) + " of draws"});
  for (const StrategyValue& strategy : valuation.strategies)
    for (const RewardValue& reward : strategy.*values) {
      std::vector<Cell> row{reward.name, reward.value};
      if (is_named) row.insert(row.begin(), strategy.name);
      if (has_limits) row.emplace_back(reward_range(reward.lower, reward.upper));
      const double share = reward.beyond_follow_up / reward.value;
      if (is_fitted)
        row.emplace_back(number(reward.beyond_follow_up) +
                         (share > 0 && share <= 1 ? " (" + percent(share, 0) + ")" : ""));
      if (is_drawn)
        row.insert(row.end(),
                   {reward.summary.mean, reward_range(reward.summary.lower, reward.summary.upper)});
      table.add(std::move(row));
    }
  return table;
}

}  // namespace detail

/// The horizon, the discount and the unit of time.
[[nodiscard]] inline std::string valuation_sentence(const Valuation& valuation) {
  const bool in_years = !std::isnan(valuation.time_unit);
  const double usual = valuation.discounts.back();
  std::string rates = usual > 0 ? "discounted at " + detail::level_of(usual) +
                                      (in_years ? " a year" : " for each unit of time")
                                : "undiscounted";
  for (Index r = 0; const double rate : valuation.discounts) {
    if (rate != usual) rates += text(" (", valuation.names[r], " at ", detail::level_of(rate), ")");
    ++r;
  }
  return text(
      "Rewards ",
      valuation.horizon < infinity ? "to the time " + number(valuation.horizon) : "over a lifetime",
      ", ", rates, valuation.has_life_table ? ", with a life table." : ".",
      in_years && valuation.time_unit != 1
          ? " Rewards for time are per year, and a year is " + number(1 / valuation.time_unit, 6) +
                " units of time."
          : "",
      valuation.adds_life_years && !valuation.living.empty()
          ? " Life years are the time in " + Labels(valuation.living).listed() + "."
          : "",
      valuation.follow_up < infinity ? " Follow-up ends at " + number(valuation.follow_up) + "."
                                     : "",
      valuation.draws > 0 ? text(" There are ", valuation.draws, " draws.") : "");
}

[[nodiscard]] inline Table reward_table(const Valuation& valuation) {
  return detail::reward_value_table(valuation, &StrategyValue::rewards);
}

/// Each strategy less the first.
[[nodiscard]] inline Table reward_difference_table(const Valuation& valuation) {
  return detail::reward_value_table(valuation, &StrategyValue::differences);
}

[[nodiscard]] inline std::string standing_name(Standing standing) {
  return standing == Standing::efficient   ? "efficient"
         : standing == Standing::dominated ? "dominated"
                                           : "extendedly dominated";
}

[[nodiscard]] inline std::string cost_effectiveness_sentence(const CostEffectiveness& comparison) {
  return text("The cost is ", comparison.costs.size() > 1 ? "the sum of " : "",
              Labels(comparison.costs).listed(), " and the effect is '", comparison.effect,
              "'. Increments and their ratio (ICER) are against '", comparison.strategies[0].name,
              "'.");
}

[[nodiscard]] inline Table cost_effectiveness_table(const CostEffectiveness& comparison) {
  const bool many = comparison.strategies.size() > 2;
  Table table{.header = {"strategy", "cost", "effect", "incremental cost", "incremental effect",
                         "ICER", "standing"}};
  if (many) table.header.emplace_back("ICER on the frontier");
  const auto ratio = [](double value) { return std::isnan(value) ? "" : number(value); };
  for (const StrategyOutcome& s : comparison.strategies) {
    const bool is_first = table.rows.empty();
    table.add({s.name, s.cost, s.effect, is_first ? "" : number(s.incremental_cost.value),
               is_first ? "" : number(s.incremental_effect.value), ratio(s.icer),
               standing_name(s.standing)});
    if (many) table.rows.back().emplace_back(ratio(s.frontier_icer));
  }
  return table;
}

/// The chance that each strategy is best, or with no draws its net benefit over the first's. A long
/// curve is shown at every tenth threshold.
[[nodiscard]] inline Table acceptability_table(const CostEffectiveness& comparison) {
  const Acceptability& curve = comparison.acceptability;
  const bool is_drawn = comparison.draws() > 0;
  Table table{.header = {"threshold"}};
  for (const StrategyOutcome& strategy : comparison.strategies)
    table.header.push_back(strategy.name);
  if (is_drawn) table.header.emplace_back("value of information");
  for (Index t = 0; t < curve.net_benefit.rows(); t += curve.thresholds.size() > 20 ? 10 : 1) {
    std::vector<Cell> row{curve.thresholds[to_size(t)]};
    for (Index k = 0; k < curve.net_benefit.cols(); ++k)
      row.emplace_back(is_drawn ? percent(curve.probability(t, k))
                                : number(curve.net_benefit(t, k)));
    if (is_drawn) row.emplace_back(curve.information_value[t]);
    table.add(std::move(row));
  }
  return table;
}

[[nodiscard]] inline std::string acceptability_sentence(const CostEffectiveness& comparison) {
  return text(comparison.draws() > 0 ? "The chance that each strategy has the greatest net benefit"
                                     : "Each strategy's net benefit over the first's",
              ", by what a unit of '", comparison.effect, "' is worth");
}

}  // namespace sojourn::plot
