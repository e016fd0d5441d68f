#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/multiplicity.hpp>

namespace sojourn::egps {

/// (3a) One subtype within one state.
struct SubtypeInState {
  Index state = 0;
  Index subtype = 0;
  Index rows = 0;
  Enrichment enrichment{};
  double adjusted_p = undefined;  ///< Of enrichment, by Benjamini and Hochberg over all pairs.
  TestResult link_to_status{};    ///< Fisher's test of this subtype or another, by status.
  double phi = undefined;         ///< Of that table: positive if the subtype goes with '+'.
  KaplanMeier curve{};            ///< Empty without follow-up.
};

/// Every subtype in every state that has rows. Rows of unknown subtype are left out.
[[nodiscard]] inline std::vector<SubtypeInState> subtypes_by_state(
    const Configuration& configuration, std::span<const Index> states, const Samples& samples,
    const Outcomes& outcomes) {
  detail::check_states(configuration, states, samples.size());
  detail::check_outcomes(outcomes, samples.size());
  require(!outcomes.subtype.empty(), "the samples have no subtypes");
  const Index kinds = outcomes.subtypes.size();
  require<LimitError>(kinds <= most_subtypes, "there are ", kinds, " subtypes; the limit is ",
                      most_subtypes);

  std::vector<std::vector<Index>> members(to_size(configuration.size() * kinds));
  std::vector<Index> of_subtype(to_size(kinds));
  std::vector<Index> of_state(to_size(configuration.size()));
  std::vector<Tally> tallies(of_state.size());
  Index total = 0;
  for (const Index row : detail::assigned_rows(states)) {
    const Index state = states[to_size(row)];
    const Index subtype = outcomes.subtype[to_size(row)];
    if (subtype < 0) continue;
    members[to_size(state * kinds + subtype)].push_back(row);
    tallies[to_size(state)].add(samples.status(row));
    ++of_subtype[to_size(subtype)];
    ++of_state[to_size(state)];
    ++total;
  }

  std::vector<SubtypeInState> results;
  std::vector<double> p_values;
  for (Index cell = 0; const std::vector<Index>& rows : members) {
    SubtypeInState result{.state = cell / kinds, .subtype = cell % kinds, .rows = std::ssize(rows)};
    ++cell;
    if (of_state[to_size(result.state)] == 0 || of_subtype[to_size(result.subtype)] == 0) continue;
    result.enrichment = enrichment({.hits = result.rows,
                                    .drawn = of_state[to_size(result.state)],
                                    .marked = of_subtype[to_size(result.subtype)],
                                    .total = total});
    Tally own;
    for (const Index row : rows) own.add(samples.status(row));
    const TwoByTwo table = detail::against_the_rest(own, tallies[to_size(result.state)]);
    result.link_to_status = fisher_test(table);
    result.phi = phi_coefficient(table);
    if (const auto followed = detail::followed(outcomes, rows); !followed.empty())
      result.curve = kaplan_meier(detail::waits(outcomes, followed));
    p_values.push_back(result.enrichment.enriched.p);
    results.push_back(std::move(result));
  }
  for (std::size_t k = 0;
       const double p : adjust_p_values(p_values, Adjustment::benjamini_hochberg))
    results[k++].adjusted_p = p;
  return results;
}

}  // namespace sojourn::egps
