#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/rewards.hpp>

#include "command.hpp"
#include "network_arguments.hpp"
#include "reward_options.hpp"

// `sojourn network --rewards`.
namespace sojourn::cli {

struct NetworkRewardArguments {
  RewardArguments shared;
  NameList nodes, death;
  double horizon = infinity, confidence = 0.95;
  bool half_cycle = false;
};

inline void add_network_reward_options(Command& command, NetworkRewardArguments& a) {
  add_reward_options(command, a.shared);
  std::erase_if(command.options, [](const Option& option) {  // --do takes their place
    return option.name == "--changes" || option.name == "--hazard-ratio";
  });
  command.option("--reward-nodes", a.nodes, "The nodes whose states earn the rewards")
      .value("NODE,...")
      .needs("--rewards");
  command.option("--reward-death", a.death, "Where this holds, the rewards' state is 'dead'")
      .value("NODE=STATE,...")
      .needs("--rewards")
      .excludes("--dead");
  command.option("--horizon", a.horizon, "Of the rewards, as a time; by default a lifetime")
      .needs("--rewards");
  command.flag("--half-cycle", a.half_cycle, "Count a slice as the mean of its start and its end")
      .needs("--rewards");
  command.option("--confidence", a.confidence, "Of the limits on uncertain rewards")
      .needs("--rewards");
}

/// The only node that has every state that the file of rewards names.
[[nodiscard]] inline std::string node_of_rewards(const dbn::Nodes& nodes,
                                                 const NetworkRewardArguments& arguments) {
  const std::vector<Reward> rewards = read_rewards(arguments.shared.rewards);
  Labels fitting;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto is_known = [&](const std::string& state) {
      return state.empty() || state == Reward::start || state == Reward::any_state ||
             nodes.states(node).find(state) || (state == "dead" && !arguments.death.empty());
    };
    if (std::ranges::all_of(rewards,
                            [&](const Reward& r) { return is_known(r.from) && is_known(r.to); }))
      fitting.add(nodes.name(node));
  }
  require(fitting.size() == 1, arguments.shared.rewards.string(), ": ",
          fitting.size() == 0 ? "no one node has all of its states"
                              : "its states fit " + fitting.listed(),
          "; name the nodes that earn the rewards with --reward-nodes");
  return fitting[0];
}

/// With two networks, they are the reference and the intervention.
inline void add_network_rewards(Output& output,
                                const std::vector<std::pair<std::string, dbn::Network>>& networks,
                                const dbn::Evidence& evidence,
                                const NetworkRewardArguments& arguments,
                                const dbn::EngineOptions& engine, const Context& context) {
  const dbn::Nodes& nodes = evidence.nodes();
  const dbn::NetworkRewardOptions options{
      .nodes = arguments.nodes.empty() ? std::vector{node_of_rewards(nodes, arguments)}
                                       : arguments.nodes.among(nodes.names()),
      .death = parse_event(nodes, arguments.death, "--reward-death"),
      .horizon = arguments.horizon,
      .half_cycle = arguments.half_cycle,
      .engine = engine,
      .progress = context.progress};
  RewardArguments shared = arguments.shared;
  std::string whom = "The states are those of " + Labels(options.nodes).listed();
  if (!arguments.death.empty()) {
    shared.dead.add("dead");
    whom += ", and dead where " + describe(options.death);
  }
  const std::vector<Strategy> strategies = reward_strategies(networks, evidence, options);
  add_rewards(output, strategies.front().model, arguments.horizon, arguments.confidence, shared,
              context, strategies.size() > 1 ? strategies : std::vector<Strategy>(),
              plot::printable(whom) + ".");
  // The leading fields are those under the intervention, as all the others are.
  for (const Json& strategy : output.json.value("strategies", Json::array()))
    for (const char* field : {"rewards", "life_years"})
      if (strategy["name"] == networks.back().first && strategy.contains(field))
        output.json[field] = strategy[field];
}

}  // namespace sojourn::cli
