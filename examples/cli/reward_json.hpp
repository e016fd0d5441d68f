#pragma once
#include <string>
#include <vector>

#include <sojourn/io/json.hpp>
#include <sojourn/plot/reward_tables.hpp>

// The fields that --rewards adds.
namespace sojourn::cli {

inline Json draw_summary_json(const DrawSummary& draws) {
  return {{"mean", draws.mean}, {"sd", draws.sd}, {"lower", draws.lower}, {"upper", draws.upper}};
}

inline Json reward_value_json(const RewardValue& reward) {
  Json json{{"value", reward.value},
            {"lower", reward.lower},
            {"upper", reward.upper},
            {"beyond_follow_up", reward.beyond_follow_up}};
  for (const auto& [from, to, value] : reward.parts) {
    if (to.empty())
      json["by_state"][from] = value;
    else
      json["by_move"].push_back({{"from", from}, {"to", to}, {"value", value}});
  }
  if (reward.draws.size() > 0) json["draws"] = draw_summary_json(reward.summary);
  return json;
}

/// `rewards` has the user's own, and `life_years` stands beside it.
inline Json reward_values_json(const Valuation& valuation, const std::vector<RewardValue>& values) {
  Json json{{"rewards", Json::object()}};
  for (const RewardValue& value : values)
    (valuation.adds_life_years && value.name == Valuation::life_years
         ? json
         : json["rewards"])[value.name] = reward_value_json(value);
  return json;
}

inline Json valuation_json(const Valuation& valuation) {
  Json json = reward_values_json(valuation, valuation.strategies[0].rewards);
  Json& terms = json["valuation"] = {
      {"horizon", valuation.horizon},
      {"follow_up", valuation.follow_up < infinity ? valuation.follow_up : undefined},
      {"time_unit", valuation.time_unit},
      {"living", valuation.living},
      {"draws", valuation.draws}};
  for (Index r = 0; const double rate : valuation.discounts)
    terms["discount"][valuation.names[r++]] = rate;
  for (const StrategyValue& strategy : valuation.strategies) {
    if (valuation.strategies.size() == 1) break;
    Json& own = json["strategies"].emplace_back(reward_values_json(valuation, strategy.rewards));
    own["name"] = strategy.name;
    if (!strategy.differences.empty())
      own["differences"] = reward_values_json(valuation, strategy.differences);
  }
  return json;
}

inline Json cost_effectiveness_json(const CostEffectiveness& comparison) {
  const Acceptability& curve = comparison.acceptability;
  const auto increment = [](const Increment& own) {
    Json json{{"value", own.value}};
    if (own.draws.size() > 0) json["draws"] = draw_summary_json(own.summary);
    return json;
  };
  Json json{{"costs", comparison.costs},
            {"effect", comparison.effect},
            {"thresholds", curve.thresholds},
            {"information_value", json_array(curve.information_value)}};
  for (Index k = 0; const StrategyOutcome& s : comparison.strategies) {
    json["strategies"].push_back({{"name", s.name},
                                  {"cost", s.cost},
                                  {"effect", s.effect},
                                  {"incremental_cost", increment(s.incremental_cost)},
                                  {"incremental_effect", increment(s.incremental_effect)},
                                  {"icer", s.icer},
                                  {"standing", plot::standing_name(s.standing)},
                                  {"frontier_icer", s.frontier_icer},
                                  {"net_benefit", json_array(curve.net_benefit.col(k))},
                                  {"acceptability", json_array(curve.probability.col(k))}});
    ++k;
  }
  return json;
}

}  // namespace sojourn::cli
