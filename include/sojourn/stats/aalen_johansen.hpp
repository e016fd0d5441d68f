#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/scatter.hpp>

namespace sojourn {

/// A probability estimated with no model, as a right-continuous step curve.
struct StepCurve {
  double initial = 0.0;  ///< The value before the first time.
  std::vector<double> times{};
  std::vector<double> values{};
  std::vector<double> at_risk{};  ///< Those under observation just before each time.

  [[nodiscard]] double at(double t) const {
    const Index steps = detail::steps_by(times, t);
    return steps == 0 ? initial : values[to_size(steps - 1)];
  }
  [[nodiscard]] double at_risk_at(double t) const { return detail::at_risk_at(times, at_risk, t); }

  /// When follow-up ends.
  [[nodiscard]] double end() const { return times.empty() ? 0.0 : times.back(); }
};

namespace detail {

/// The chance of being in `state`: p(t) = p(0) times the product of (I + dA) over event times.
[[nodiscard]] inline StepCurve product_integral(std::vector<Spell> spells, Index states,
                                                Index state) {
  double start = infinity;
  for (const Spell& spell : spells)
    start = std::min(start, spell.from_the_start ? -1 : spell.entry);
  Vector<> occupied = Vector<>::Zero(states);
  for (const Spell& spell : spells)
    if ((spell.from_the_start ? -1 : spell.entry) == start) occupied(spell.from) += spell.weight;
  occupied /= occupied.sum();

  StepCurve curve{.initial = occupied(state)};
  std::vector<double> flows;
  const auto step = [&](double time, const Vector<>& at_risk, std::span<const Spell> ending) {
    flows.clear();
    for (const Spell& spell : ending)
      flows.push_back(occupied(spell.from) * spell.weight / at_risk(spell.from));
    for (std::size_t i = 0; i < ending.size(); ++i) {
      if (ending[i].from == ending[i].to) continue;
      occupied(ending[i].from) -= flows[i];
      occupied(ending[i].to) += flows[i];
    }
    curve.times.push_back(time);
    curve.values.push_back(std::clamp(occupied(state), 0.0, 1.0));
    curve.at_risk.push_back(at_risk.sum());
  };
  sweep_risk_sets(std::move(spells), states, step);
  return curve;
}

/// Appends a subject's stays as spells, on a clock that starts at `origin`. Moves made at one
/// instant count as one move, to the last state. A move to state j is recorded as one to
/// `destinations[j]`.
inline void append_spells(std::vector<Spell>& spells, std::span<const Stay> stays, double origin,
                          std::span<const Index> destinations) {
  const std::size_t before = spells.size();
  for (const Stay& stay : stays) {
    const bool continues = spells.size() > before;
    const double entry = std::max(0.0, stay.entry - origin);
    const double exit = std::max(0.0, stay.exit - origin);
    const bool moves = stay.to != Stay::censored;
    const Index to = moves ? destinations[to_size(stay.to)] : stay.from;
    if (exit > entry || (!continues && entry == 0)) {
      spells.push_back({entry, exit, 1.0, stay.from, to, !continues && entry == 0});
    } else if (continues && moves) {
      spells.back().to = to;
    }
    if (moves && to != stay.to) return;
  }
}

/// Mends the ties that moving the clocks has split.
inline void mend_ties(std::vector<Spell>& spells, const std::vector<double>& origins) {
  std::vector<Difference> times;
  for (std::size_t i = 0; i < spells.size(); ++i) {
    times.emplace_back(origins[i], origins[i] + spells[i].exit, spells[i].exit);
    if (spells[i].entry > 0)
      times.emplace_back(origins[i], origins[i] + spells[i].entry, spells[i].entry);
  }
  subtract_keeping_ties(std::move(times));
  std::erase_if(spells, [](const Spell& s) { return s.exit <= s.entry && !s.from_the_start; });
}

/// Each subject's way from `from` to the targets, which become one state after all the others.
[[nodiscard]] inline std::vector<Spell> passage_spells(const Histories& histories,
                                                       std::string_view from,
                                                       const std::vector<std::string>& targets,
                                                       double elapsed) {
  const Index source = histories.states().index(from);
  const Index arrived = histories.states().size();
  std::vector<Index> destinations = indices_below(histories.states().size());
  for (const std::string& name : targets)
    destinations[to_size(histories.states().index(name))] = arrived;

  std::vector<Spell> spells;
  std::vector<double> origins;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const auto stays = histories.stays(subject);
    const auto first = std::find_if(stays.begin(), stays.end(),
                                    [&](const Stay& stay) { return stay.from == source; });
    if (first == stays.end() || (elapsed > 0 && first->duration <= elapsed)) continue;
    const double origin = first->began() + elapsed;
    append_spells(spells, {first, stays.end()}, origin, destinations);
    origins.resize(spells.size(), origin);
  }
  if (std::any_of(origins.begin(), origins.end(), [](double origin) { return origin > 0; }))
    mend_ties(spells, origins);
  return spells;
}

}  // namespace detail

/// The chance of having left by `exit`, with the other exits competing.
[[nodiscard]] inline StepCurve cumulative_incidence(const Sample& sample, Index exit) {
  require(exit >= 0, "the exit is negative");
  Index exits = exit + 1;
  for (const Observation& wait : sample) exits = std::max(exits, wait.exit + 1);
  return detail::product_integral(detail::spells_of(sample), exits + 1, exit + 1);
}

/// The chance of being in `state`, by the time since the start.
[[nodiscard]] inline StepCurve aalen_johansen(const Histories& histories, std::string_view state) {
  const std::vector<Index> destinations = detail::indices_below(histories.states().size());
  std::vector<detail::Spell> spells;
  spells.reserve(histories.stays().size());
  for (Index subject = 0; subject < histories.subjects(); ++subject)
    detail::append_spells(spells, histories.stays(subject), 0.0, destinations);
  require(!spells.empty(), "the histories have no time at risk");
  return detail::product_integral(std::move(spells), histories.states().size(),
                                  histories.states().index(state));
}

/// The Aalen-Johansen estimate of a first passage: the chance of having reached any of `targets`.
/// A subject's clock starts `elapsed` after first entering `from`, if they are still there.
[[nodiscard]] inline StepCurve empirical_passage(const Histories& histories, std::string_view from,
                                                 const std::vector<std::string>& targets,
                                                 double elapsed = 0.0) {
  auto spells = detail::passage_spells(histories, from, targets, elapsed);
  if (spells.empty()) return {};
  const Index arrived = histories.states().size();
  return detail::product_integral(std::move(spells), arrived + 1, arrived);
}

}  // namespace sojourn
