#pragma once
#include <algorithm>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::detail {

/// Time at risk in one state, over (entry, exit]. An entry of 0 includes the instant 0 itself,
/// unless the spell follows a move made then.
struct Spell {
  double entry = 0.0;
  double exit = 0.0;
  double weight = 1.0;
  Index from = 0;
  Index to = 0;  ///< The same as `from` if it ends in no move.
  bool from_the_start = false;
};

/// A sample's waits as spells in state 0, from which exit j leads to state j + 1.
[[nodiscard]] inline std::vector<Spell> spells_of(const Sample& sample) {
  std::vector<Spell> spells;
  spells.reserve(to_size(sample.size()));
  for (Index row = 1; const Observation& wait : sample) {
    require(!wait.is_interval(), "observation ", row++,
            " is interval-censored, and a step curve needs exact or right-censored times");
    if (wait.weight > 0 && (wait.time > wait.entry || wait.entry == 0))
      spells.push_back(
          {wait.entry, wait.time, wait.weight, 0, wait.event ? wait.exit + 1 : 0, wait.entry == 0});
  }
  require(!spells.empty(), "the sample has no time at risk");
  return spells;
}

/// Calls visit(time, at_risk, ending) at each time when a spell begins or ends, in order:
/// `at_risk` holds the weight in each state just before, and `ending` the spells that end then.
template <std::invocable<double, const Vector<>&, std::span<const Spell>> Visit>
void sweep_risk_sets(std::vector<Spell> spells, Index states, Visit visit) {
  Vector<> at_risk = Vector<>::Zero(states);
  std::vector<Index> heads(to_size(states));  // counted too, so that an empty set weighs exactly 0
  const auto change = [&](const Spell& spell, Index sign) {
    const bool empty = (heads[to_size(spell.from)] += sign) == 0;
    at_risk(spell.from) =
        empty ? 0 : at_risk(spell.from) + static_cast<double>(sign) * spell.weight;
  };
  std::vector<Spell> late;
  for (const Spell& spell : spells) {
    if (spell.from_the_start) change(spell, +1);
    if (!spell.from_the_start) late.push_back(spell);
  }
  std::sort(late.begin(), late.end(),
            [](const Spell& a, const Spell& b) { return a.entry < b.entry; });
  std::sort(spells.begin(), spells.end(),
            [](const Spell& a, const Spell& b) { return a.exit < b.exit; });

  auto entering = late.begin();
  for (auto first = spells.begin(); first != spells.end();) {
    const double time = std::min(first->exit, entering == late.end() ? infinity : entering->entry);
    const auto last =
        std::find_if(first, spells.end(), [&](const Spell& s) { return s.exit > time; });
    visit(time, at_risk, std::span<const Spell>(first, last));
    for (; first != last; ++first) change(*first, -1);
    for (; entering != late.end() && entering->entry == time; ++entering) change(*entering, +1);
  }
}

/// How many of the ordered `times` are at most t.
[[nodiscard]] inline Index steps_by(const std::vector<double>& times, double t) {
  return std::upper_bound(times.begin(), times.end(), t) - times.begin();
}

/// The weight at risk at t, given its value just before each of the ordered `times`.
[[nodiscard]] inline double at_risk_at(const std::vector<double>& times,
                                       const std::vector<double>& at_risk, double t) {
  const auto next = std::lower_bound(times.begin(), times.end(), t);
  return next == times.end() ? 0.0 : at_risk[to_size(next - times.begin())];
}

}  // namespace sojourn::detail
