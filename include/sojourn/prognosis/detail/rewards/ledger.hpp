#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/detail/rewards/vital_states.hpp>
#include <sojourn/prognosis/reward_model.hpp>
#include <sojourn/prognosis/valuation.hpp>

namespace sojourn::detail {

/// "file, line 3: ", or nothing for an item that was not read.
[[nodiscard]] inline std::string place_prefix(const std::string& place) {
  return place.empty() ? place : place + ": ";
}

/// The numbers of the rewards and then of the changes, in the base case or in one draw.
using InputValues = std::vector<double>;

/// One strategy's rewards and changes, matched to its model's states and moves.
class RewardLedger {
 public:
  /// All must outlive this. `blank` has the rewards' names and discounts.
  RewardLedger(const Strategy& strategy, const std::vector<Reward>& rewards,
               const RewardOptions& options, const Valuation& blank)
      : strategy_(&strategy),
        options_(&options),
        vital_(strategy.model, rewards, options.dead),
        unit_(std::isnan(options.time_unit) ? 1.0 : options.time_unit),
        columns_(blank.names.size()),
        first_change_(rewards.size()) {
    for (Index m = 0; const Arc& move : model().moves) entering_[move.to].push_back(m++);
    for (std::size_t i = 0; i < rewards.size(); ++i)
      if (holds_here(rewards[i].strategy)) add_reward(rewards[i], i, blank);
    for (Index s = 0; s < model().states.size() && blank.adds_life_years; ++s)
      if (!vital_.is_dead[to_size(s)])
        add_reward({.name = Valuation::life_years, .from = model().states[s], .value = 1.0}, one,
                   blank);
    paid_windows_ = windows_.size();
    for (Entry& entry : entries_) {
      const DiscountWindow whole = windows_[entry.window];
      entry.followed = window({whole.force, std::min(whole.horizon, model().follow_up)});
    }
    for (std::size_t i = 0; i < options.changes.size(); ++i)
      if (holds_here(options.changes[i].strategy)) add_change(i);
  }

  [[nodiscard]] const RewardModel& model() const { return strategy_->model; }
  [[nodiscard]] const VitalStates& vital() const { return vital_; }

  /// Whether draws change the model, and not only what its use is worth.
  [[nodiscard]] bool varies() const {
    return model().directions > 0 || std::ranges::any_of(changes_, [&](const auto& change) {
             return !options_->changes[change.first].value.is_fixed();
           });
  }

  /// A rough question leaves out the windows that end with follow-up.
  [[nodiscard]] UseQuestion question(const InputValues& base, bool rough) const {
    return {.windows = {windows_.begin(),
                        windows_.begin() + to_index(rough ? paid_windows_ : windows_.size())},
            .mortality = options_->mortality,
            .time_unit = unit_,
            .base = scenario(base, {}),
            .rough = rough};
  }

  [[nodiscard]] RewardScenario scenario(const InputValues& inputs, Vector<> draw) const {
    RewardScenario scenario{.draw = std::move(draw)};
    for (const auto& [i, move] : changes_) {
      const ModelChange& change = options_->changes[i];
      const double value = inputs[first_change_ + i];
      if (change.parameter == ModelChange::hazard_ratio) {
        if (value < 0) refuse(place_prefix(change.place), "a hazard ratio cannot be ", value);
        scenario.ratios.push_back({move, value, change.begins, change.until});
      } else {
        scenario.parameters.push_back({move, change.parameter, value});
      }
    }
    return scenario;
  }

  /// Of each reward.
  [[nodiscard]] Vector<> totals(const std::vector<DiscountedUse>& uses,
                                const InputValues& inputs) const {
    Vector<> sums = Vector<>::Zero(columns_);
    for (const Entry& entry : entries_)
      sums[entry.column] += worth(entry, uses[entry.window], inputs);
    return sums;
  }

  /// Fills in each reward's value, its parts, and how much lies beyond follow-up.
  void itemise(std::vector<RewardValue>& values, const std::vector<DiscountedUse>& uses,
               const InputValues& inputs) const {
    const bool is_fitted = model().follow_up < infinity;
    for (RewardValue& value : values) value.beyond_follow_up = is_fitted ? 0.0 : undefined;
    for (const Entry& entry : entries_) {
      RewardValue& value = values[to_size(entry.column)];
      const double part = worth(entry, uses[entry.window], inputs);
      value.value += part;
      if (is_fitted) value.beyond_follow_up += part - worth(entry, uses[entry.followed], inputs);
      value.parts.push_back({entry.from, entry.to, part});
    }
  }

 private:
  static constexpr std::size_t one = ~0UZ;  ///< In place of an input.

  struct Entry {
    std::string from{}, to{};
    std::size_t input = one;
    Index column = 0;
    std::size_t window = 0, followed = 0;  ///< The second ends with follow-up.
    bool is_once = false;
    std::vector<Index> times{}, moves{}, deaths{};  ///< The entries of a use that it is paid for.
  };

  [[nodiscard]] bool holds_here(const std::string& strategy) const {
    return strategy.empty() || strategy == strategy_->name;
  }

  [[nodiscard]] double worth(const Entry& entry, const DiscountedUse& use,
                             const InputValues& inputs) const {
    double amount = entry.is_once ? 1.0 : 0.0;
    for (const Index state : entry.times) amount += unit_ * use.time[state];
    for (const Index move : entry.moves) amount += use.moves[move];
    for (const Index state : entry.deaths) amount += use.deaths[state];
    const double price = entry.input == one ? 1.0 : inputs[entry.input];
    return price == 0 ? 0.0 : price * amount;
  }

  [[nodiscard]] std::size_t window(const DiscountWindow& wanted) {
    const std::size_t place = to_size(std::ranges::find(windows_, wanted) - windows_.begin());
    if (place == windows_.size()) windows_.push_back(wanted);
    return place;
  }

  [[nodiscard]] Index state(const std::string& name, const std::string& place) const {
    if (const auto found = model().states.find(name)) return *found;
    refuse(place_prefix(place), "there is no state '", name, "'; the choices are ",
           model().states.listed());
  }

  /// From a state, or from any other if `from` is -1.
  [[nodiscard]] std::vector<Index> moves_between(Index from, Index to) {
    std::vector<Index> moves = entering_[to];
    std::erase_if(moves, [&](Index m) {
      const Index source = model().moves[to_size(m)].from;
      return from < 0 ? source == to : source != from;
    });
    return moves;
  }

  void add_reward(const Reward& reward, std::size_t input, const Valuation& blank) {
    const std::string where = place_prefix(reward.place);
    Entry entry{.from = reward.from,
                .to = reward.to,
                .input = input,
                .column = blank.names.index(reward.name)};
    const bool is_named = model().states.find(reward.from).has_value();
    entry.is_once = !is_named && reward.from == Reward::start;
    const bool is_any = !is_named && reward.from == Reward::any_state;
    const Index from = entry.is_once || is_any ? -1 : state(reward.from, reward.place);
    const Index to = reward.to.empty() ? -1 : state(reward.to, reward.place);
    require(reward.until > 0, where, "a reward cannot be paid until ", reward.until);
    require(!entry.is_once || to < 0, where, "a reward at the start has no 'to'");
    if (is_nothing(reward.value)) return;
    require(paid_.emplace(entry.column, reward.from, reward.to).second, where, "'", reward.name,
            "' is given twice for '", reward.from, "'", to < 0 ? "" : " to '" + reward.to + "'",
            strategy_->name.empty() ? "" : " in the strategy '" + strategy_->name + "'",
            "; give one value, or make each a reward of its own");
    require(!options_->mortality || from < 0 || !vital_.is_dead[to_size(from)], where,
            "with a life table, nothing can be earned in the dead state '", reward.from, "'");

    std::vector<Index> living{from};
    for (Index s = 0; s < model().states.size() && is_any; ++s) living.push_back(s);
    std::erase_if(living, [&](Index s) { return s < 0 || (is_any && vital_.is_dead[to_size(s)]); });
    if (to < 0)
      entry.times = std::move(living);
    else
      add_moves(entry, from, to, std::move(living), where);
    entry.window = window({unit_ * std::log1p(blank.discounts[to_size(entry.column)]),
                           std::min(options_->horizon, reward.until)});
    entries_.push_back(std::move(entry));
  }

  void add_moves(Entry& entry, Index from, Index to, std::vector<Index> living,
                 const std::string& where) {
    entry.moves = moves_between(from, to);
    if (options_->mortality && vital_.is_dead[to_size(to)]) {
      require(vital_.grave >= 0, where, "the life table's deaths could go to '", entry.to,
              "' or to another state; list the states of death, with theirs first (dead)");
      if (to == vital_.grave) entry.deaths = std::move(living);
    }
    require(!entry.moves.empty() || !entry.deaths.empty(), where, "the model has no move from '",
            entry.from, "' to '", entry.to, "'",
            from == to ? "; for the time in a state, leave 'to' empty" : "");
  }

  void add_change(std::size_t i) {
    const ModelChange& change = options_->changes[i];
    const std::string where = place_prefix(change.place);
    const std::vector<Index> moves =
        moves_between(state(change.from, change.place), state(change.to, change.place));
    require(!moves.empty(), where, "the model has no move from '", change.from, "' to '", change.to,
            "'");
    require(change.begins >= 0 && change.begins < change.until, where, "a change cannot hold from ",
            change.begins, " until ", change.until);
    if (change.parameter != ModelChange::hazard_ratio) {
      require(change.begins == 0 && change.until == infinity, where,
              "only a hazard ratio can hold for a stated time");
      require(moves.size() == 1, where, "several branches lead ", model().move_name(moves[0]),
              ", so it is not plain whose ", change.parameter, " is meant");
      require(altered_.emplace(moves[0], change.parameter).second, where, "the ", change.parameter,
              " of the move ", model().move_name(moves[0]), " is given twice");
    }
    for (const Index move : moves) changes_.emplace_back(i, move);
  }

  const Strategy* strategy_;
  const RewardOptions* options_;
  VitalStates vital_;
  double unit_;
  Index columns_;
  std::size_t first_change_;                      ///< Among the inputs.
  std::map<Index, std::vector<Index>> entering_;  ///< The moves into each state.
  std::vector<Entry> entries_;
  std::vector<DiscountWindow> windows_;
  std::size_t paid_windows_ = 0;
  std::vector<std::pair<std::size_t, Index>> changes_;  ///< Each with one of its moves.
  std::set<std::tuple<Index, std::string, std::string>> paid_;
  std::set<std::pair<Index, std::string>> altered_;
};

}  // namespace sojourn::detail
