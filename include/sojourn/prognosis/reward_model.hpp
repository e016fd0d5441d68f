#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/prognosis/life_table.hpp>
#include <sojourn/prognosis/model.hpp>

// What rewards ask of a model. Every reward is linear in the discounted time in each state and the
// discounted count of each move, so a model gives those, and nothing else about it matters.
namespace sojourn {

/// The time t counts by v(t) = exp(-force t), up to the horizon.
struct DiscountWindow {
  double force = 0.0;
  double horizon = infinity;

  friend bool operator==(const DiscountWindow&, const DiscountWindow&) = default;
};

/// Integrals over one window. Under background mortality v(t) is multiplied by exp(-B(t)).
struct DiscountedUse {
  DiscountedUse(Index states, Index move_count)
      : time(Vector<>::Zero(states)), deaths(time), moves(Vector<>::Zero(move_count)) {}

  Vector<> time;       ///< Of v(t) P_s(t) dt, for each state.
  Vector<> deaths;     ///< Of v(t) b(t) P_s(t) dt: the background deaths from each state.
  Vector<> moves;      ///< Of v(t) dN_j(t), for each move.
  double error = 0.0;  ///< An estimate of the numerical error, as a share of the total time.
};

/// Another value of a number that was typed into a model: a move's "probability" or "rate", or a
/// parameter of its law.
struct ParameterValue {
  Index move = 0;
  std::string name{};
  double value = 0.0;
};

/// One version of a model.
struct RewardScenario {
  Vector<> draw{};  ///< As for a `CourseSolver`.
  std::vector<HazardChange> ratios{};
  std::vector<ParameterValue> parameters{};
};

struct UseQuestion {
  std::vector<DiscountWindow> windows{};
  std::optional<Mortality> mortality{};
  double time_unit = 1.0;                  ///< The model's, in years.
  RewardScenario base{};                   ///< Others will differ from it only in their numbers.
  bool rough = false;                      ///< Only the answer's change between scenarios matters.
  ParallelOptions parallel{.threads = 1};  ///< For the work within one scenario.

  /// That of the one person who is given by age and sex.
  [[nodiscard]] BackgroundHazard background() const {
    if (!mortality) return {};
    const std::string& named =
        mortality->age_covariate.empty() ? mortality->sex_covariate : mortality->age_covariate;
    require(named.empty(), "the model has no covariate '", named, "'");
    return {*mortality, mortality->age, mortality->sex, time_unit};
  }
};

/// The use in each of a question's windows. It may be called from several threads.
using UseSolver = std::function<std::vector<DiscountedUse>(const RewardScenario&)>;

/// Any model together with its start, as `reward_model` gives it. It owns all that it needs.
struct RewardModel {
  Labels states{};
  std::vector<Arc> moves{};
  Labels covariates{};
  double follow_up = infinity;  ///< Finite if the model was fitted to data.
  Index directions = 0;         ///< The length of a draw.
  /// Numbers that tell one fit from another. Models with the same ones share their draws.
  std::vector<double> signature{};
  std::vector<std::string> warnings{};
  std::function<UseSolver(const UseQuestion&)> solver{};

  /// "from 'a' to 'b'", for a message.
  [[nodiscard]] std::string move_name(Index move) const {
    const Arc& arc = moves[to_size(move)];
    return text("from '", states[arc.from], "' to '", states[arc.to], "'");
  }
};

/// One of several courses of action.
struct Strategy {
  std::string name{};
  RewardModel model{};
};

}  // namespace sojourn
