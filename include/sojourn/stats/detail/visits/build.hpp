#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/dating.hpp>
#include <sojourn/stats/detail/visits/gather.hpp>
#include <sojourn/stats/detail/visits/reporting.hpp>
#include <sojourn/stats/detail/visits/state_order.hpp>
#include <sojourn/stats/detail/visits/tidy.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/detail/visits/words.hpp>

// From rows as given to a checked table.
namespace sojourn::detail {

/// Marks the states that the options, or their names, show to be exact or final.
inline void mark_declared_states(VisitWords& words, const VisitSequels& sequels,
                                 const VisitOptions& options) {
  words.exact.assign(to_size(words.states.size()), false);
  for (const std::string& name : options.exact)
    words.exact[to_size(words.states.index(name))] = true;
  for (std::size_t s = 0; const std::string& name : words.states) {
    words.final.push_back(options.final.empty() &&
                          (names_death(name) || (words.exact[s] && !sequels.other[s])));
    ++s;
  }
  for (const std::string& name : options.final)
    words.final[to_size(words.states.index(name))] = true;
}

/// Gives each word for "alive" its states. If no state is known to be final, those that end
/// follow-up are.
inline void define_alive(VisitWords& words, const VisitSequels& sequels) {
  const bool any_final = std::ranges::contains(words.final, true);
  for (Index state = 0; state < words.states.size() && !any_final; ++state)
    words.final[to_size(state)] = sequels.ends_follow_up(state);
  const std::vector<Index> living = words.living();
  require<NoEstimate>(!living.empty(), "no subject is followed on from any state");
  for (std::vector<Index>& members : words.members)
    if (members.empty()) members = living;
}

[[nodiscard]] inline VisitTable build_visits(std::span<const Visit> visits,
                                             std::vector<Covariate> covariates,
                                             const VisitOptions& options, RecordSource source) {
  Labels written;
  VisitTable table = gather_visits(visits, std::move(covariates), std::move(source), written);
  VisitWordSorter(table, written, options).sort();
  const VisitSequels sequels(table);
  mark_declared_states(table.words, sequels, options);
  table = VisitTidier(std::move(table)).tidy();
  drop_blank_rows(table);
  DatingJudge(table, sequels, options).judge();
  define_alive(table.words, sequels);
  date_entries(table);
  follow_survivors(table, visits, options.reporting);
  reorder_readings(table, options.states.empty() ? disease_order(table)
                                                 : indices_below(table.words.states.size()));
  return table;
}

}  // namespace sojourn::detail
