#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/detail/ties.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/step_curve.hpp>

namespace sojourn::detail {

/// The probability of being in `state`: p(t) = p(0) times the product of (I + dA) over event times.
[[nodiscard]] inline StepCurve product_integral(std::vector<Change> changes, Index states,
                                                Index state) {
  require(!changes.empty(), "there is no time at risk");
  const std::size_t count = distinct_times(changes);
  StepCurve curve{0.0, std::vector<double>(count), std::vector<double>(count),
                  std::vector<double>(count)};
  // Going back in time, each event's weight becomes its share of those at risk in its state.
  std::vector<RiskSet> at_risk(to_size(states));
  RiskSet all;
  for (std::size_t i = changes.size(), end = i, k = count; i-- > 0;) {
    at_risk[to_size(changes[i].from)].undo(changes[i]);
    all.undo(changes[i]);
    if (!opens_time(changes, i)) continue;
    curve.times[--k] = changes[i].time;
    curve.at_risk[k] = all.weight;
    for (std::size_t j = i; j < end && changes[j].is_event(); ++j)
      changes[j].weight /= at_risk[to_size(changes[j].from)].weight;
    end = i;
  }

  // p(0) is the share in each state at the start, or else among the first to enter.
  std::vector<double> occupied(to_size(states));
  for (std::size_t s = 0; s < occupied.size(); ++s) occupied[s] = at_risk[s].weight;
  for (std::size_t i = 0; all.spells == 0 && changes[i].time == curve.times[0]; ++i)
    occupied[to_size(changes[i].from)] -= changes[i].weight;
  const double total = std::accumulate(occupied.begin(), occupied.end(), 0.0);
  for (double& share : occupied) share /= total;
  curve.initial = occupied[to_size(state)];

  for (std::size_t k = 0, end = 0; k < count; ++k) {
    const std::size_t first = end;
    for (; end < changes.size() && changes[end].time == curve.times[k]; ++end)
      changes[end].weight = changes[end].event_weight() * occupied[to_size(changes[end].from)];
    for (std::size_t i = first; i < end; ++i) {  // tied moves all flow from p just before
      occupied[to_size(changes[i].from)] -= changes[i].weight;
      occupied[to_size(changes[i].to)] += changes[i].weight;
    }
    curve.values[k] = std::clamp(occupied[to_size(state)], 0.0, 1.0);
  }
  return curve;
}

/// Appends a subject's stays as spells, on a clock that starts at `origin`. Moves made at one
/// instant count as one move, to the last state.
/// A move to state j is recorded as one to `destinations[j]`. Any `weights` are by record.
inline void append_spells(std::vector<Spell>& spells, std::span<const Stay> stays, double origin,
                          std::span<const Index> destinations,
                          std::span<const double> weights = {}) {
  const std::size_t before = spells.size();
  for (const Stay& stay : stays) {
    const bool continues = spells.size() > before;
    const bool late = continues || stay.entry > origin;
    const double entry = late ? std::max(0.0, stay.entry - origin) : before_the_start;
    const double exit = std::max(0.0, stay.exit - origin);
    const bool moves = stay.to != Stay::censored;
    const Index to = moves ? destinations[to_size(stay.to)] : stay.from;
    if (!weights.empty() && weights[to_size(stay.record)] == 0) return;
    if (exit > entry) {
      spells.push_back(
          {entry, exit, weights.empty() ? 1.0 : weights[to_size(stay.record)], stay.from, to});
    } else if (continues && moves) {
      spells.back().to = to;
    }
    if (moves && to != stay.to) return;
  }
}

/// Mends the ties that moving the clocks has split.
inline void mend_ties(std::vector<Spell>& spells, const std::vector<double>& origins) {
  TiedDifferences times(2 * spells.size());
  for (std::size_t i = 0; i < spells.size(); ++i) {
    times.add(origins[i], origins[i] + spells[i].exit);
    if (spells[i].entry > 0) times.add(origins[i], origins[i] + spells[i].entry);
  }
  times.settle();
  for (std::size_t next = 0; Spell& spell : spells) {
    spell.exit = times[next++];
    if (spell.entry > 0) spell.entry = times[next++];
  }
}

/// Each subject's way from `from` to the targets, which become one state after all the others.
[[nodiscard]] inline std::vector<Spell> passage_spells(const Histories& histories,
                                                       std::string_view from,
                                                       const std::vector<std::string>& targets,
                                                       double elapsed,
                                                       std::span<const double> weights = {}) {
  require(elapsed >= 0 && std::isfinite(elapsed),
          "the time elapsed must be finite and not negative, but is ", elapsed);
  const Index source = histories.states().index(from);
  const Index arrived = histories.states().size();
  std::vector<Index> destinations = indices_below(histories.states().size());
  for (const std::string& name : targets)
    destinations[to_size(histories.states().index(name))] = arrived;

  std::vector<Spell> spells;
  std::vector<double> origins;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const auto stays = histories.stays(subject);
    const auto first =
        std::ranges::find_if(stays, [&](const Stay& stay) { return stay.from == source; });
    if (first == stays.end() || (elapsed > 0 && first->duration <= elapsed)) continue;
    const double origin = first->began() + elapsed;
    append_spells(spells, {first, stays.end()}, origin, destinations, weights);
    origins.resize(spells.size(), origin);
  }
  if (std::ranges::any_of(origins, [](double origin) { return origin > 0; }))
    mend_ties(spells, origins);
  return spells;
}

}  // namespace sojourn::detail
