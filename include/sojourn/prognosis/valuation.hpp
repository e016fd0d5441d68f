#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/prognosis/life_table.hpp>
#include <sojourn/prognosis/uncertain.hpp>

// What `value_rewards` is given, and what it gives. Times are in the model's unit, from the
// present.
namespace sojourn {

/// What one state or move is worth, in one of the rewards.
struct Reward {
  static constexpr const char* any_state = "*";    ///< As `from`: any living state.
  static constexpr const char* start = "(start)";  ///< As `from`: paid once, at the start.

  std::string name{};  ///< Of the reward, such as "qaly" or "cost".
  std::string from{};
  std::string
      to{};  ///< If empty, the value is for each unit of time in `from`; else for each move.
  Uncertain value{};
  double until = infinity;  ///< It is paid no later.
  std::string strategy{};   ///< If empty, it holds in all, with the same draws.
  std::string place{};      ///< Where it was read, to begin a message about it.
};

/// A change to one move of the model: an outside hazard ratio, or another value of a typed number.
struct ModelChange {
  static constexpr const char* hazard_ratio = "hazard_ratio";

  std::string from{};
  std::string to{};
  std::string parameter = hazard_ratio;  ///< Or "probability", "rate", or one of the law's.
  Uncertain value = 1.0;
  double begins = 0.0;  ///< Only a hazard ratio can hold for a stated time.
  double until = infinity;
  std::string strategy{};  ///< If empty, it holds in all, with the same draws.
  std::string place{};
};

struct RewardOptions {
  static constexpr Index usual_draws = 1000;

  /// The time t counts by (1 + discount)^-t.
  double discount = 0.0;
  std::map<std::string, double> discounts{};  ///< For the rewards that have a rate of their own.
  double horizon = infinity;
  /// The model's unit of time in years, such as 1 / 365.25. If it is given, discount rates and
  /// rewards for time are per year. If not, they are per unit, and a life table takes that for a
  /// year.
  double time_unit = undefined;
  std::vector<ModelChange> changes{};
  std::optional<Mortality> mortality{};
  /// The states of death; background deaths go to the first. By default they are those that are
  /// never left, and that earn nothing for time or have a name such as "dead".
  std::vector<std::string> dead{};
  /// The strategies in order, with the reference first. By default they are those that the rewards
  /// and changes name, and if that is only one, "base case" before it.
  std::vector<std::string> strategies{};
  /// Of the sensitivity analysis. By default 1,000 if a value is uncertain or a fit's strategies
  /// are compared, and otherwise none.
  std::optional<Index> draws{};
  double confidence = 0.95;
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// What one of the `Reward`s adds to its total.
struct RewardPart {
  std::string from{}, to{};
  double value = 0.0;
};

/// The mean of the draws, their deviation, and percentile limits.
struct DrawSummary {
  double mean = undefined, sd = undefined, lower = undefined, upper = undefined;
};

struct RewardValue {
  std::string name{};
  double value = 0.0;
  /// From the fit's covariance alone, by the delta method; undefined if there is none.
  double lower = undefined, upper = undefined;
  double beyond_follow_up = undefined;  ///< The part of the value that no data support.
  std::vector<RewardPart> parts{};
  Vector<> draws{};       ///< Of the fit's parameters and the uncertain values together.
  DrawSummary summary{};  ///< Of those.
};

struct StrategyValue {
  std::string name{};
  std::vector<RewardValue> rewards{};  ///< In the order of the valuation's `names`.
  /// Each of them less that of the first strategy, for which this is empty.
  std::vector<RewardValue> differences{};
};

struct Valuation {
  static constexpr const char* life_years = "life_years";

  /// The rewards. The last is `life_years`, the discounted time alive, unless one has that name.
  Labels names{};
  bool adds_life_years = true;
  std::vector<double> discounts{};  ///< Of each.
  std::vector<StrategyValue> strategies{};
  std::vector<std::string> living{};  ///< The states that count as alive.
  double horizon = infinity, follow_up = infinity, time_unit = undefined, confidence = 0.95;
  bool has_life_table = false;
  Index draws = 0;
  /// The uncertain values that were drawn: a row for each draw, and a column for each name.
  std::vector<std::string> input_names{};
  Matrix<> inputs{};
  std::vector<std::string> warnings{};

  /// One reward, in the first strategy.
  [[nodiscard]] const RewardValue& operator[](std::string_view name) const {
    return strategies.front().rewards[to_size(names.index(name, "reward"))];
  }
};

}  // namespace sojourn
