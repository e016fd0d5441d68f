#pragma once
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/checked_weights.hpp>
#include <sojourn/stats/detail/product_integral.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/step_curve.hpp>

namespace sojourn {

/// The probability of having left by `exit`, with the other exits competing.
[[nodiscard]] inline StepCurve cumulative_incidence(const Sample& sample, Index exit) {
  require(exit >= 0, "the exit is negative");
  const auto spell_at = [&](Index row) {
    detail::Spell spell = detail::exact_spell(sample, row, "cumulative_incidence");
    spell.to *= sample[row].exit == exit ? 1 : 2;  // the other exits share a state
    return spell;
  };
  return detail::product_integral(detail::changes_in_order(sample.size(), spell_at), 3, 1);
}

/// The probability of being in `state`, by the time since the start.
[[nodiscard]] inline StepCurve aalen_johansen(const Histories& histories, std::string_view state) {
  const std::vector<Index> destinations = detail::indices_below(histories.states().size());
  std::vector<detail::Spell> spells;
  spells.reserve(histories.stays().size());
  for (Index subject = 0; subject < histories.subjects(); ++subject)
    detail::append_spells(spells, histories.stays(subject), 0.0, destinations);
  return detail::product_integral(detail::changes_in_order(spells), histories.states().size(),
                                  histories.states().index(state));
}

/// The Aalen-Johansen estimate of a first passage: the probability of having reached any of
/// `targets`. A subject's clock starts `elapsed` after first entering `from`, if they are still
/// there. `weights` may name a covariate that weighs each stay.
[[nodiscard]] inline StepCurve empirical_passage(const Histories& histories, std::string_view from,
                                                 const std::vector<std::string>& targets,
                                                 double elapsed = 0.0,
                                                 std::string_view weights = {}) {
  std::span<const double> by_record;
  if (!weights.empty()) by_record = detail::checked_weights(histories, weights).values;
  auto changes = detail::changes_in_order(
      detail::passage_spells(histories, from, targets, elapsed, by_record));
  if (changes.empty()) return {};
  const Index arrived = histories.states().size();
  return detail::product_integral(std::move(changes), arrived + 1, arrived);
}

}  // namespace sojourn
