#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/plain_words.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/reward_model.hpp>
#include <sojourn/prognosis/valuation.hpp>

namespace sojourn::detail {

[[nodiscard]] inline bool is_nothing(const Uncertain& value) {
  return value.is_fixed() && value.centre() == 0;
}

/// Which of a model's states are dead.
struct VitalStates {
  VitalStates(const RewardModel& model, const std::vector<Reward>& rewards,
              const std::vector<std::string>& declared)
      : is_left(to_size(model.states.size())), is_dead(is_left) {
    for (const Arc& move : model.moves)
      if (move.from != move.to) is_left[to_size(move.from)] = true;
    for (const std::string& name : declared) {
      const Index state = model.states.index(name);
      require(!is_left[to_size(state)], "'", name,
              "' is no state of death, since a move leaves it");
      is_dead[to_size(state)] = true;
      if (grave < 0) grave = state;
    }
    if (declared.empty()) infer(model.states, rewards);
  }

  std::vector<bool> is_left, is_dead;
  Index grave = -1;  ///< Where background deaths go; -1 if that is not plain.

 private:
  void infer(const Labels& states, const std::vector<Reward>& rewards) {
    std::vector<bool> earns(is_left.size());
    for (const Reward& reward : rewards)
      if (const auto state = states.find(reward.from); state && reward.to.empty())
        earns[to_size(*state)] = earns[to_size(*state)] || !is_nothing(reward.value);
    std::vector<Index> dead, so_named;
    for (Index s = 0; s < states.size(); ++s) {
      const bool is_named = std::ranges::any_of(
          words_for_death, [&](std::string_view word) { return name_holds(states[s], word); });
      if (is_left[to_size(s)] || (earns[to_size(s)] && !is_named)) continue;
      is_dead[to_size(s)] = true;
      dead.push_back(s);
      if (is_named) so_named.push_back(s);
    }
    if (dead.size() == 1) grave = dead[0];
    if (so_named.size() == 1) grave = so_named[0];
  }
};

}  // namespace sojourn::detail
