#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/prognosis/detail/rewards/cautions.hpp>
#include <sojourn/prognosis/detail/rewards/ledger.hpp>
#include <sojourn/prognosis/detail/rewards/sensitivity.hpp>
#include <sojourn/prognosis/reward_model.hpp>
#include <sojourn/prognosis/valuation.hpp>

// A reward's value is the sum over states of r_s times the integral of v(t) P_s(t) dt, and over
// moves of c_j times that of v(t) dN_j(t), where v(t) = (1 + discount)^-t.
namespace sojourn {

namespace detail {

/// Each strategy that a reward or a change names, with where it does so.
[[nodiscard]] inline std::vector<std::pair<std::string, std::string>> named_strategies(
    const std::vector<Reward>& rewards, const std::vector<ModelChange>& changes) {
  std::vector<std::pair<std::string, std::string>> named;
  named.reserve(rewards.size() + changes.size());
  for (const Reward& reward : rewards) named.emplace_back(reward.strategy, reward.place);
  for (const ModelChange& change : changes) named.emplace_back(change.strategy, change.place);
  std::erase_if(named, [](const auto& item) { return item.first.empty(); });
  return named;
}

/// The rewards' names and rates, and what else needs no model.
[[nodiscard]] inline Valuation blank_valuation(const std::vector<Reward>& rewards,
                                               const RewardOptions& options) {
  require(options.horizon >= 0, "the horizon must be 0 or more, not ", options.horizon);
  require(std::isnan(options.time_unit) || (options.time_unit > 0 && options.time_unit < infinity),
          "the unit of time must be a positive number of years, not ", options.time_unit);
  static_cast<void>(tail_beyond(options.confidence));
  Valuation valuation{.horizon = options.horizon,
                      .time_unit = options.time_unit,
                      .confidence = options.confidence,
                      .has_life_table = options.mortality.has_value()};
  for (const Reward& reward : rewards) {
    require(!reward.name.empty(), place_prefix(reward.place), "a reward needs a name");
    valuation.names.add(reward.name);
  }
  valuation.adds_life_years = !valuation.names.find(Valuation::life_years);
  valuation.names.add(Valuation::life_years);
  valuation.discounts.assign(to_size(valuation.names.size()), options.discount);
  for (const auto& [name, rate] : options.discounts)
    valuation.discounts[to_size(valuation.names.index(name, "reward"))] = rate;
  for (const double rate : valuation.discounts)
    require(rate >= 0 && rate <= 1,
            "a discount rate must be from 0 to 1, such as 0.03 for 3%, not ", rate);
  return valuation;
}

/// The numbers of the rewards and then of the changes. The valuation gets the uncertain ones'
/// names.
[[nodiscard]] inline std::vector<Uncertain> list_inputs(const std::vector<Reward>& rewards,
                                                        const std::vector<ModelChange>& changes,
                                                        Valuation& valuation) {
  std::vector<Uncertain> inputs;
  Labels names;
  const auto add = [&](const auto& item, const std::string& what) {
    inputs.push_back(item.value);
    if (item.value.is_fixed()) return;
    const std::string name = text(what, " ", item.from, item.to.empty() ? "" : ":", item.to,
                                  item.strategy.empty() ? "" : " in ", item.strategy);
    names.add(names.find(name) ? text(name, " #", names.size() + 1) : name);
  };
  for (const Reward& reward : rewards) add(reward, reward.name);
  for (const ModelChange& change : changes) add(change, change.parameter);
  valuation.input_names = names.names();
  return inputs;
}

[[nodiscard]] inline Index draw_count(const std::vector<Strategy>& strategies,
                                      const RewardOptions& options, const Valuation& valuation) {
  constexpr Index most_values = 50'000'000;
  const bool is_fitted =
      std::ranges::any_of(strategies, [](const Strategy& s) { return s.model.directions > 0; });
  const bool has_inputs = !valuation.input_names.empty();
  const Index draws = options.draws.value_or(
      has_inputs || (is_fitted && strategies.size() > 1) ? RewardOptions::usual_draws : 0);
  require(draws == 0 || draws >= 2, "the number of draws must be 2 or more, or 0 for none, not ",
          draws);
  require(draws == 0 || is_fitted || has_inputs,
          "there is nothing to draw: no value is uncertain, and the model has no covariance");
  const Index columns =
      2 * std::ssize(strategies) * valuation.names.size() + std::ssize(valuation.input_names);
  require<LimitError>(draws <= most_values / columns, "the draws of these rewards are limited to ",
                      most_values / columns, ", not ", draws);
  return draws;
}

inline void add_base_case(const std::string& name, const StrategyResponse& response,
                          const InputValues& base, Valuation& valuation) {
  StrategyValue& strategy = valuation.strategies.emplace_back(StrategyValue{.name = name});
  for (const std::string& reward : valuation.names) strategy.rewards.push_back({.name = reward});
  response.ledger().itemise(strategy.rewards, response.uses(), base);
  warn_of_values(response.uses(), strategy, valuation);
  for (std::size_t r = 0; r < strategy.rewards.size() && valuation.strategies.size() > 1; ++r) {
    const RewardValue &own = strategy.rewards[r], &first = valuation.strategies[0].rewards[r];
    strategy.differences.push_back(
        {.name = own.name,
         .value = own.value - first.value,
         .beyond_follow_up = own.beyond_follow_up - first.beyond_follow_up});
  }
}

/// The strategies in the order that the options give, if they give one.
[[nodiscard]] inline std::vector<Strategy> checked_strategies(const std::vector<Strategy>& given,
                                                              const std::vector<Reward>& rewards,
                                                              const RewardOptions& options) {
  constexpr std::size_t most = 100;
  require(!given.empty(), "rewards need a model");
  require<LimitError>(given.size() <= most, "strategies are limited to ", most, ", not ",
                      given.size());
  Labels names, folded;
  for (const Strategy& strategy : given) {
    const Index twin = folded.add(ascii_lower(strategy.name));
    require(twin == names.size(), "two strategies are called '", strategy.name,
            "', in one letter case or another; spell them alike");
    names.add(strategy.name);
  }
  for (const auto& [name, place] : named_strategies(rewards, options.changes))
    require(names.find(name).has_value(), place_prefix(place), "there is no strategy '", name,
            "'; the choices are ", names.listed());
  if (options.strategies.empty()) return given;
  std::vector<Strategy> chosen;
  for (const std::string& name : Labels(options.strategies))
    chosen.push_back(given[to_size(names.index(name, "strategy"))]);
  return chosen;
}

}  // namespace detail

/// The value of each reward under each strategy, with the differences from the first.
[[nodiscard]] inline Valuation value_rewards(const std::vector<Strategy>& given,
                                             const std::vector<Reward>& rewards,
                                             const RewardOptions& options = {}) {
  using namespace detail;
  const std::vector<Strategy> strategies = checked_strategies(given, rewards, options);
  Valuation valuation = blank_valuation(rewards, options);
  const std::vector<Uncertain> inputs = list_inputs(rewards, options.changes, valuation);
  valuation.draws = draw_count(strategies, options, valuation);
  InputValues base;
  for (const Uncertain& input : inputs) base.push_back(input.centre());
  std::vector<RewardLedger> ledgers;
  for (const Strategy& strategy : strategies) {
    check_fitted_unit(strategy.model, options, valuation);
    ledgers.emplace_back(strategy, rewards, options, valuation);
  }

  // The base cases and their limits take this share of the progress, in equal stages.
  const double stage =
      (valuation.draws > 0 ? 0.2 : 1.0) / static_cast<double>(2 * strategies.size());
  double done = 0.0;
  const auto next = [&](double share) {
    const auto progress = [&options, share, from = done](double part) {
      return !options.progress || options.progress(std::min(from + share * part, 1.0));
    };
    done += share;
    return ParallelOptions{options.threads, progress};
  };
  std::vector<StrategyResponse> responses;
  std::vector<Matrix<>> gradients;
  for (std::size_t k = 0; k < strategies.size(); ++k) {
    const RewardModel& model = strategies[k].model;
    const StrategyResponse& response =
        responses.emplace_back(std::move(ledgers[k]), base, next(stage));
    add_base_case(strategies[k].name, response, base, valuation);
    gradients.push_back(response.gradients(base, next(stage)));
    valuation.follow_up = std::min(valuation.follow_up, model.follow_up);
    valuation.warnings.append_range(model.warnings);
  }
  add_delta_limits(responses, gradients, valuation);
  if (valuation.draws > 0)
    add_reward_draws(responses, inputs, options.seed, next(1 - done), valuation);

  const RewardLedger& first = responses[0].ledger();
  for (Index s = 0; s < first.model().states.size(); ++s)
    if (!first.vital().is_dead[to_size(s)]) valuation.living.push_back(first.model().states[s]);
  warn_of_long_lives(first, options, base, valuation);
  warn_of_immortals(first, options, valuation);
  warn_of_life_table(first.model(), options, valuation);
  Labels distinct;
  for (const std::string& warning : valuation.warnings) distinct.add(warning);
  valuation.warnings = distinct.names();
  return valuation;
}

/// The same for one model, whose strategies differ in the rewards and changes that name them.
[[nodiscard]] inline Valuation value_rewards(const RewardModel& model,
                                             const std::vector<Reward>& rewards,
                                             const RewardOptions& options = {}) {
  Labels names(options.strategies);
  if (names.size() == 0) {
    for (const auto& named : detail::named_strategies(rewards, options.changes))
      names.add(named.first);
    if (names.size() == 1) names = Labels{"base case", names[0]};
    if (names.size() == 0) names.add("");
  }
  std::vector<Strategy> strategies;
  for (const std::string& name : names) strategies.push_back({name, model});
  return value_rewards(strategies, rewards, options);
}

}  // namespace sojourn
