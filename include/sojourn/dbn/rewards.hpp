#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/state_flows.hpp>
#include <sojourn/markov/rewards.hpp>

// Networks, as the models that `value_rewards` takes. Time is in the unit of the slice's length,
// and counts from slice 0.
namespace sojourn::dbn {

struct NetworkRewardOptions {
  /// The states that earn are those of this node, or the settings of several, such as "II/yes".
  std::vector<std::string> nodes{};
  Event death{};              ///< Where this holds, a patient is in one more state, called "dead".
  double horizon = infinity;  ///< The furthest that will be valued. A near one saves work.
  bool half_cycle = false;    ///< A slice's time counts as the mean of its start and its end.
  EngineOptions engine{};
  Progress progress{};
};

namespace detail {

/// The question in slices. Only one that is rough may end between two, or past the horizon.
[[nodiscard]] inline UseQuestion in_slices(UseQuestion question, double length, double horizon) {
  for (DiscountWindow& window : question.windows) {
    const double slices = window.horizon / length;
    require(question.rough || window.horizon <= horizon,
            "the network's rewards were prepared up to ", horizon, ", and not ", window.horizon);
    require(question.rough || !(std::abs(slices - std::round(slices)) > 1e-6),
            "the rewards must end after a whole number of slices, which last ", length,
            ", and not at ", window.horizon);
    window = {window.force * length, std::round(slices)};
  }
  question.time_unit *= length;
  if (question.mortality) question.mortality->begins /= length;
  return question;
}

[[nodiscard]] inline RewardModel timed_model(const ChangingChain& chain, const Vector<>& start,
                                             const sojourn::detail::ChainMoves& moves,
                                             double length, const NetworkRewardOptions& options) {
  const auto use = [=, half_cycle = options.half_cycle](
                       const sojourn::detail::ChainMoves& all, const RewardScenario& scenario,
                       const BackgroundHazard& background, const DiscountWindow& window) {
    require(scenario.ratios.empty() && scenario.parameters.empty(),
            "a move of a network has no hazard of its own to change; intervene on a node");
    DiscountedUse found =
        sojourn::detail::stepwise_use(chain, all, start, scenario, background, window, half_cycle);
    found.time *= length;
    return found;
  };
  RewardModel model = sojourn::detail::chain_reward_model(moves, use);
  model.solver = [stepwise = model.solver, length,
                  horizon = options.horizon](const UseQuestion& question) {
    return stepwise(in_slices(question, length, horizon));
  };
  return model;
}

}  // namespace detail

/// One subject under each of several named networks, such as interventions, with the reference
/// first.
[[nodiscard]] inline std::vector<Strategy> reward_strategies(
    const std::vector<std::pair<std::string, Network>>& networks, const Evidence& evidence,
    const NetworkRewardOptions& options) {
  require(!networks.empty(), "rewards need a network");
  require(options.horizon >= 0, "the horizon must be 0 or more, not ", options.horizon);
  const double length = networks.front().second.slice_length().value_or(1);
  std::vector<std::pair<ChangingChain, Vector<>>> chains;
  for (const auto& [name, network] : networks) {
    require(network.slice_length().value_or(1) == length, "the slices of '", name,
            "' have another length");
    chains.push_back(
        detail::StateFlows(network, evidence, options.nodes, options.death, options.engine)
            .chain(options.horizon / length, options.progress));
  }
  // They share their moves, so that a reward may name one that some strategy prevents.
  std::vector<const SparseRows<>*> matrices;
  for (const auto& own : chains)
    for (const ChainPeriod& period : own.first.periods())
      matrices.push_back(&period.chain.matrix());
  const auto moves = sojourn::detail::chain_moves(chains.front().first.states(), matrices);
  std::vector<Strategy> strategies;
  strategies.reserve(chains.size());
  for (const auto& [chain, start] : chains)
    strategies.push_back({networks[strategies.size()].first,
                          detail::timed_model(chain, start, moves, length, options)});
  return strategies;
}

/// One subject, given all the evidence.
[[nodiscard]] inline RewardModel reward_model(const Network& network, const Evidence& evidence,
                                              const NetworkRewardOptions& options) {
  return reward_strategies({{"", network}}, evidence, options).front().model;
}

}  // namespace sojourn::dbn
