#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/plain_words.hpp>
#include <sojourn/core/detail/round_step.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/detail/rewards/sensitivity.hpp>
#include <sojourn/prognosis/valuation.hpp>

// Strategies compared by what they cost and what they gain.
namespace sojourn {

struct CostEffectivenessOptions {
  /// The rewards whose sum is the cost. By default, those with "cost" in their names.
  std::vector<std::string> costs{};
  /// By default, the one reward that is no cost or is named like "qaly"; with none, the life years.
  std::string effect{};
  /// What a unit of effect is worth. By default, round numbers from 0 to well past the ratios.
  std::vector<double> thresholds{};
};

enum class Standing {
  efficient,            ///< It is the best at some threshold.
  dominated,            ///< Another gains as much for no more.
  extendedly_dominated  ///< A mixture of two others does.
};

/// A difference from the first strategy.
struct Increment {
  double value = 0.0;
  Vector<> draws{};
  DrawSummary summary{};
};

struct StrategyOutcome {
  std::string name{};
  double cost = 0.0, effect = 0.0;
  Increment incremental_cost{}, incremental_effect{};
  /// The ratio of those two. It is undefined where one of the two strategies is better in both.
  double icer = undefined;
  Standing standing = Standing::efficient;
  double frontier_icer = undefined;  ///< Of an efficient strategy, against the next cheaper one.
};

/// By the net benefit, threshold x effect - cost. Each member has a row for each threshold.
struct Acceptability {
  std::vector<double> thresholds{};
  Matrix<> net_benefit{};  ///< Of each strategy in the base case, less that of the first.
  Matrix<> probability{};  ///< The share of draws in which each is best; undefined with no draws.
  /// The expected value of perfect information: the mean of the best, less the best of the means.
  Vector<> information_value{};
};

struct CostEffectiveness {
  std::vector<std::string> costs{};
  std::string effect{};
  double confidence = 0.95;
  std::vector<StrategyOutcome> strategies{};
  Acceptability acceptability{};

  [[nodiscard]] Index draws() const { return strategies.front().incremental_cost.draws.size(); }
};

/// The options with their costs and effect filled in, or nothing if the rewards' names leave a
/// doubt.
[[nodiscard]] inline std::optional<CostEffectivenessOptions> choose_cost_and_effect(
    const Valuation& valuation, CostEffectivenessOptions options = {}) {
  std::vector<std::string> names = valuation.names.names();
  if (valuation.adds_life_years) names.pop_back();
  const auto suggests = [](std::vector<std::string_view> words) {
    return [words = std::move(words)](const std::string& name) {
      return std::ranges::any_of(words, [&](auto word) { return detail::name_holds(name, word); });
    };
  };
  if (options.costs.empty()) {
    std::ranges::copy_if(names, std::back_inserter(options.costs), suggests({"cost"}));
    if (options.costs.size() > 1 && std::ranges::any_of(options.costs, suggests({"total"})))
      return {};
  }
  if (options.costs.empty()) return {};
  if (!options.effect.empty()) return options;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::contains(options.costs, name) || suggests({"cost"})(name);
  });
  if (names.empty()) names = {Valuation::life_years};
  if (names.size() > 1) std::erase_if(names, std::not_fn(suggests({"qaly", "utilit"})));
  if (names.size() != 1) return {};
  options.effect = names[0];
  return options;
}

/// Strategies that tie in a draw share it.
[[nodiscard]] inline Acceptability acceptability(const std::vector<StrategyOutcome>& strategies,
                                                 std::vector<double> thresholds) {
  const Index rows = std::ssize(thresholds), count = std::ssize(strategies);
  const Index draws = strategies.at(0).incremental_cost.draws.size();
  Acceptability curve{.thresholds = std::move(thresholds),
                      .net_benefit = Matrix<>(rows, count),
                      .probability = Matrix<>::Constant(rows, count, draws > 0 ? 0.0 : undefined),
                      .information_value = Vector<>::Constant(rows, undefined)};
  Matrix<> benefits(draws, count);
  for (Index t = 0; t < rows; ++t) {
    const double worth = curve.thresholds[to_size(t)];
    require(worth >= 0 && worth < infinity, "a threshold must be finite and not negative, not ",
            worth);
    for (Index k = 0; const StrategyOutcome& s : strategies) {
      curve.net_benefit(t, k) = worth * s.incremental_effect.value - s.incremental_cost.value;
      benefits.col(k++) = worth * s.incremental_effect.draws - s.incremental_cost.draws;
    }
    if (draws == 0) continue;
    const Vector<> best = benefits.rowwise().maxCoeff();
    for (Index d = 0; d < draws; ++d) {
      const auto wins = (benefits.row(d).array() == best[d]).cast<double>().matrix();
      curve.probability.row(t) += wins / wins.sum();
    }
    curve.probability.row(t) /= static_cast<double>(draws);
    curve.information_value[t] = std::max(best.mean() - benefits.colwise().mean().maxCoeff(), 0.0);
  }
  return curve;
}

namespace detail {

/// The efficient strategies are the lower convex hull of cost against effect, from the cheapest on.
inline void find_frontier(std::vector<StrategyOutcome>& strategies) {
  std::vector<StrategyOutcome*> order, hull;
  for (StrategyOutcome& strategy : strategies) order.push_back(&strategy);
  std::ranges::stable_sort(order, {},
                           [](const StrategyOutcome* s) { return std::pair(s->cost, -s->effect); });
  const auto ratio = [](const StrategyOutcome* a, const StrategyOutcome* b) {
    return (b->cost - a->cost) / (b->effect - a->effect);
  };
  for (StrategyOutcome* next : order) {
    if (!hull.empty() && next->effect <= hull.back()->effect) {
      const bool is_same = next->effect == hull.back()->effect && next->cost == hull.back()->cost;
      if (!is_same) next->standing = Standing::dominated;
      continue;
    }
    for (; hull.size() > 1 && ratio(hull.back(), next) < hull.back()->frontier_icer;
         hull.pop_back()) {
      hull.back()->standing = Standing::extendedly_dominated;
      hull.back()->frontier_icer = undefined;
    }
    if (!hull.empty()) next->frontier_icer = ratio(hull.back(), next);
    hull.push_back(next);
  }
}

/// About 50 round steps, to three times the largest ratio that matters.
[[nodiscard]] inline std::vector<double> usual_thresholds(
    const std::vector<StrategyOutcome>& strategies) {
  double efficient = 0.0, any = 0.0;
  for (const StrategyOutcome& s : strategies) {
    const double ratio =
        std::fmax(std::abs(s.incremental_cost.value), s.incremental_cost.summary.sd) /
        std::fmax(std::abs(s.incremental_effect.value), s.incremental_effect.summary.sd);
    if (std::isfinite(ratio)) any = std::max(any, ratio);
    efficient = std::fmax(efficient, s.frontier_icer);
  }
  const double largest = efficient > 0 ? efficient : any > 0 ? any : 1.0;
  const double step = round_step(3 * largest / 80);
  std::vector<double> thresholds(
      to_size(10 * static_cast<Index>(std::ceil(0.3 * largest / step)) + 1));
  for (std::size_t k = 0; k < thresholds.size(); ++k) thresholds[k] = static_cast<double>(k) * step;
  return thresholds;
}

}  // namespace detail

/// Incremental costs and effects against the first strategy, the efficient frontier, and from the
/// valuation's draws the acceptability curve.
[[nodiscard]] inline CostEffectiveness cost_effectiveness(
    const Valuation& valuation, const CostEffectivenessOptions& options = {}) {
  require(valuation.strategies.size() > 1, "cost-effectiveness needs two strategies or more");
  const auto chosen = choose_cost_and_effect(valuation, options);
  if (!chosen)
    refuse("say which of ", valuation.names.listed(),
           " are the costs (costs, or --cost) and which is the effect (effect)");
  CostEffectiveness result{
      .costs = chosen->costs, .effect = chosen->effect, .confidence = valuation.confidence};
  const auto gather = [&](const StrategyValue& strategy, const std::vector<std::string>& names,
                          double& total) {
    Increment sum{.draws = Vector<>::Zero(valuation.draws)};
    for (const std::string& name : Labels(names)) {
      const std::size_t r = to_size(valuation.names.index(name, "reward"));
      total += strategy.rewards[r].value;
      require(std::isfinite(total), "'", name,
              "' has no finite value, so strategies cannot be compared by it");
      if (strategy.differences.empty()) continue;
      sum.value += strategy.differences[r].value;
      sum.draws += strategy.differences[r].draws;
    }
    sum.summary = detail::summarise_draws(sum.draws, valuation.confidence);
    return sum;
  };
  for (const StrategyValue& strategy : valuation.strategies) {
    StrategyOutcome& outcome =
        result.strategies.emplace_back(StrategyOutcome{.name = strategy.name});
    outcome.incremental_cost = gather(strategy, result.costs, outcome.cost);
    outcome.incremental_effect = gather(strategy, {result.effect}, outcome.effect);
    if (outcome.incremental_cost.value * outcome.incremental_effect.value > 0)
      outcome.icer = outcome.incremental_cost.value / outcome.incremental_effect.value;
  }
  detail::find_frontier(result.strategies);
  result.acceptability = acceptability(
      result.strategies, options.thresholds.empty() ? detail::usual_thresholds(result.strategies)
                                                    : options.thresholds);
  return result;
}

}  // namespace sojourn
