#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>

// A state's phases are a noisy clock of the time spent in it. After k of them its error is about
// 1 / sqrt(k) of that time, so a stay that ends more punctually needs more phases.
namespace sojourn::detail {

/// The phases of one state.
struct PhasePlan {
  Vector<> log_ageing{};  ///< Empty for a single phase.
  bool is_free = false;   ///< Ageing is fitted, and the phases' rates are not shrunk together.

  /// Each phase is `growth` times as long as the one before, and the last begins after `span`.
  [[nodiscard]] static PhasePlan spanning(double span, Index phases, double growth) {
    const Array<> logs =
        Array<>::LinSpaced(phases - 1, 0, static_cast<double>(phases - 2)) * std::log(growth);
    return {std::log(logs.exp().sum() / span) - logs};
  }

  /// The mean time at the middle of each phase.
  [[nodiscard]] Array<> middles() const {
    Array<> times(log_ageing.size() + 1);
    double begins = 0.0, length = 0.0;
    for (Index k = 0; k < times.size(); ++k, begins += length) {
      if (k < log_ageing.size()) length = std::exp(-log_ageing[k]);
      times[k] = begins + length / 2;
    }
    return times;
  }
};

[[nodiscard]] inline double exits_from(const PanelModel& model, Index state) {
  double events = 0.0;
  for (const PanelMove& move : model.moves) events += move.from == state ? move.events : 0.0;
  return events;
}

/// From the mean stays of the Markov fit.
[[nodiscard]] inline std::vector<PhasePlan> first_plans(const PanelCohort& cohort,
                                                        const PanelModel& markov) {
  std::vector<PhasePlan> plans(markov.stays.size());
  const Vector<> rates = -markov.generator(Vector<>::Zero(markov.columns())).diagonal();
  for (Index state = 0; state < rates.size(); ++state) {
    const double stay = 1 / rates[state];
    if (std::ranges::contains(cohort.options->two_phase, markov.states[state]))
      plans[to_size(state)] = {Vector<>::Constant(1, -std::log(stay)), true};
    else if (cohort.options->stays == StayLaw::smooth &&
             exits_from(markov, state) >= PanelRules::events_for_shape &&
             stay >= PanelRules::stay_for_shape * cohort.usual_gaps[state])
      plans[to_size(state)] = PhasePlan::spanning(
          std::min(PanelRules::span * stay, PanelRules::span_of_follow_up * markov.clock.follow_up),
          PanelRules::phases, PanelRules::growth);
  }
  return plans;
}

/// Keeps the phases of the states that are left most often.
inline void limit_shaped_states(std::vector<PhasePlan>& plans, const PanelModel& markov,
                                std::vector<std::string>& warnings) {
  std::vector<Index> shaped;
  for (Index state = 0; const PhasePlan& plan : plans) {
    if (plan.log_ageing.size() > 0 && !plan.is_free) shaped.push_back(state);
    ++state;
  }
  if (std::ssize(shaped) <= PanelRules::most_shaped_states) return;
  std::ranges::stable_sort(shaped, {}, [&](Index state) { return -exits_from(markov, state); });
  Labels plain;
  for (const Index state : std::span(shaped).subspan(PanelRules::most_shaped_states)) {
    plans[to_size(state)] = {};
    plain.add(markov.states[state]);
  }
  warnings.push_back(
      text("only the ", PanelRules::most_shaped_states, " states that are left most ",
           "often get hidden phases, so stays are taken as exponential in ", plain.listed()));
}

/// The mean patient's chance of still being in each phase of a state, with a row for each time.
[[nodiscard]] inline Matrix<> stay_curves(const PanelModel& model, Index state,
                                          const Array<>& times) {
  const Matrix<> t = stay_generator(model, state, Vector<>::Zero(model.columns()));
  return phase_curves(Vector<>::Unit(t.rows(), 0), t, times).occupation;
}

/// How far the log of a state's total rate of leaving rises over the phases that many reach, and
/// how far it falls from the first.
struct HazardSwing {
  HazardSwing(const PanelModel& model, Index state) {
    constexpr double many = 0.1;
    const Vector<> z = Vector<>::Zero(model.columns());
    const Matrix<> t = stay_generator(model, state, z);
    Vector<> exits = Vector<>::Zero(t.rows());
    for (const PanelMove& move : model.moves)
      if (move.from == state) exits += model.rates_of(move, z);
    double reached = 1.0;
    for (Index k = 1; k < t.rows(); ++k) {
      reached *= t(k - 1, k) / -t(k - 1, k - 1);
      if (reached < many) break;
      rise = std::max(rise, std::log(exits[k] / exits.head(k).minCoeff()));
      fall = std::max(fall, std::log(exits[0] / exits[k]));
    }
  }

  double rise = 0.0, fall = 0.0;
};

/// About twice the phases, of equal length, up to the time by which most stays have ended of those
/// that do within follow-up.
[[nodiscard]] inline PhasePlan finer_plan(const PanelModel& model, Index state) {
  constexpr Index points = 200;
  constexpr double longest_stays = 5.0;
  const Matrix<> t = stay_generator(model, state, Vector<>::Zero(model.columns()));
  const double horizon =
      std::min(model.clock.follow_up, longest_stays * time_in_each_phase(t).sum());
  const Array<> grid = Array<>::LinSpaced(points, horizon / points, horizon);
  const Array<> ended = 1 - stay_curves(model, state, grid).rowwise().sum().array();
  const Index place = (ended < PanelRules::spanned_share * ended[points - 1]).count();
  return PhasePlan::spanning(grid[std::min(place, points - 1)], 2 * t.rows() + 2, 1.0);
}

/// A hazard that rises steeply needs more phases, and one that starts high needs shorter first
/// ones.
[[nodiscard]] inline std::vector<PhasePlan> refined_plans(const PanelModel& model,
                                                          std::vector<PhasePlan> plans) {
  for (Index state = 0; PhasePlan& plan : plans) {
    const Index phases = model.phases_in(state);
    const bool is_first = phases == PanelRules::phases;
    if (phases >= PanelRules::phases && phases <= PanelRules::most_refined_phases) {
      const HazardSwing swing(model, state);
      if (swing.rise > (is_first ? 1 : 2) * PanelRules::steep_rise)
        plan = finer_plan(model, state);
      else if (is_first && swing.fall > PanelRules::steep_fall)
        plan = PhasePlan::spanning((-plan.log_ageing.array()).exp().sum(), phases + 1,
                                   PanelRules::early_growth);
    }
    ++state;
  }
  return plans;
}

/// A rate that is highest at the start may be higher still within the first phase, as that of death
/// is after an operation. If the move is dated, the data can show that, and the phase is split.
[[nodiscard]] inline std::vector<PhasePlan> split_plans(const PanelModel& model,
                                                        std::vector<PhasePlan> plans,
                                                        const Vector<>& usual_gaps) {
  for (Index state = 0; state < model.states.size(); ++state) {
    const auto starts_high = [&](const PanelMove& move) {
      if (move.from != state || !model.stays[to_size(move.to)].exact ||
          move.events < PanelRules::events_for_shape)
        return false;
      const auto logs = model.coefficients.segment(move.rates, 3);
      return logs[0] - logs.minCoeff() > PanelRules::early_fall;
    };
    Vector<>& ageing = plans[to_size(state)].log_ageing;
    if (ageing.size() < 2 || std::ranges::none_of(model.moves, starts_high) ||
        std::exp(-ageing[0]) < PanelRules::shortest_to_split * usual_gaps[state])
      continue;
    Vector<> split(ageing.size() + 1);
    split << ageing[0] - std::log(PanelRules::split_share),
        ageing[0] - std::log1p(-PanelRules::split_share), ageing.tail(ageing.size() - 1);
    ageing = split;
  }
  return plans;
}

}  // namespace sojourn::detail
