#pragma once
#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/sample.hpp>

// Who is at risk when: the one rule of the step curves, the log-rank test and Cox regression.
namespace sojourn::detail {

/// The entry of those who are there from the start, and so are at risk at the instant 0 too.
inline constexpr double before_the_start = -infinity;

/// Time at risk in one state, over (entry, exit].
struct Spell {
  double entry = before_the_start;
  double exit = 0.0;
  double weight = 1.0;
  Index from = 0;
  Index to = 0;  ///< The same as `from` if it ends in no move.

  [[nodiscard]] bool is_ever_at_risk() const { return weight > 0 && exit > entry; }
};

/// A wait as a spell in state 0, which its event leaves for state 1.
[[nodiscard]] inline Spell spell_of(const Observation& wait) {
  return {.entry = wait.entry > 0 ? wait.entry : before_the_start,
          .exit = wait.is_interval() ? wait.upper : wait.time,
          .weight = wait.weight,
          .to = wait.event ? 1 : 0};
}

/// The same for a method that takes no intervals. With an `exit`, the others count as censoring.
[[nodiscard]] inline Spell exact_spell(const Sample& sample, Index row, const char* method,
                                       std::optional<Index> exit = {}) {
  const Observation& wait = sample[row];
  require(!wait.is_interval(), method, ": observation ", row + 1,
          " is interval-censored, and this method needs exact or right-censored times");
  require(exit.value_or(0) >= 0, method, ": the exit is negative");
  Spell spell = spell_of(wait);
  if (exit && wait.exit != *exit) spell.to = 0;
  return spell;
}

/// The end of a spell, or its late entry.
struct Change {
  double time;
  double weight;  ///< What the risk set loses, so negative for an entry.
  int spell;
  std::int16_t from;  ///< The limits on states and groups are far below this type's.
  std::int16_t to;

  [[nodiscard]] bool is_event() const { return to != from; }
  [[nodiscard]] bool is_entry() const { return weight < 0; }
  [[nodiscard]] double event_weight() const { return static_cast<double>(is_event()) * weight; }
};

/// The changes that spells 0 .. count - 1 make, in order of time. At a tie events come first, and
/// entries last. Those at risk at a time are what the changes from then on add up to.
template <std::invocable<Index> SpellOf>
[[nodiscard]] std::vector<Change> changes_in_order(Index count, const SpellOf& spell_at) {
  constexpr Index most = std::numeric_limits<int>::max() / 2;
  require<LimitError>(count <= most, "the limit is ", most, " observations, not ", count);
  std::vector<Change> changes(to_size(count));
  std::size_t events = 0;               // fill from the front,
  std::size_t others = to_size(count);  // these from the back, and entries follow
  for (int i = 0; i < count; ++i) {
    const Spell spell = spell_at(i);
    if (!spell.is_ever_at_risk()) continue;
    const auto from = static_cast<std::int16_t>(spell.from);
    const Change end{spell.exit, spell.weight, i, from, static_cast<std::int16_t>(spell.to)};
    changes[events] = changes[others - 1] = end;  // both are free, and this spares a branch
    events += end.is_event() ? 1 : 0;
    others -= end.is_event() ? 0 : 1;
    if (spell.entry > before_the_start)
      changes.push_back({spell.entry, -spell.weight, i, from, from});
  }
  changes.erase(changes.begin() + to_index(events), changes.begin() + to_index(others));
  return sorted_by<&Change::time>(std::move(changes));
}

[[nodiscard]] inline std::vector<Change> changes_in_order(const std::vector<Spell>& spells) {
  return changes_in_order(std::ssize(spells), [&](Index i) { return spells[to_size(i)]; });
}

/// Whether change i is the first at its time.
[[nodiscard]] inline bool opens_time(const std::vector<Change>& changes, std::size_t i) {
  return i == 0 || changes[i - 1].time < changes[i].time;
}

[[nodiscard]] inline std::size_t distinct_times(const std::vector<Change>& changes) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) count += opens_time(changes, i) ? 1 : 0;
  return count;
}

/// Those at risk, found by going back in time, so that only late entries are ever subtracted.
struct RiskSet {
  double weight = 0.0;
  Index spells = 0;  ///< Counted too, so that an empty set weighs exactly 0.

  /// Both are negative for those who are taken away.
  void add(double more_weight, Index more_spells) {
    spells += more_spells;
    weight = spells == 0 ? 0.0 : weight + more_weight;
  }
  void undo(const Change& change) { add(change.weight, change.is_entry() ? -1 : 1); }
};

/// How many of the ordered `times` are at most t.
[[nodiscard]] inline Index steps_by(const std::vector<double>& times, double t) {
  return std::ranges::upper_bound(times, t) - times.begin();
}

/// The weight at risk at t, given its value just before each of the ordered `times`.
[[nodiscard]] inline double at_risk_at(const std::vector<double>& times,
                                       const std::vector<double>& at_risk, double t) {
  const auto next = std::ranges::lower_bound(times, t);
  return next == times.end() ? 0.0 : at_risk[to_size(next - times.begin())];
}

}  // namespace sojourn::detail
