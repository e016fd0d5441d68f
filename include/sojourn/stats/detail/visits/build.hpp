#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/gather.hpp>
#include <sojourn/stats/detail/visits/schedule.hpp>
#include <sojourn/stats/detail/visits/state_order.hpp>
#include <sojourn/stats/detail/visits/tidy.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/detail/visits/words.hpp>

// From rows as given to a checked table: which states are final, and which rows are dated exactly.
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

/// The times from each row to the next, by what the later one records.
struct VisitGaps {
  std::vector<double> ordinary, changes;  ///< Before visits, and before those that found a change.
  std::vector<std::vector<double>> before;  ///< Before each state that ends follow-up.
  std::vector<bool> has_dated_rows;         ///< Whether the user has dated any of those.

  VisitGaps(const VisitTable& table, const std::vector<bool>& ends)
      : before(ends.size()), has_dated_rows(ends.size()) {
    const VisitWords& words = table.words;
    for (Index subject = 0; subject < table.subjects(); ++subject)
      for (Index row = table.begin(subject) + 1; row < table.end(subject); ++row) {
        const auto& [time, reading, dating] = table[row];
        const double gap = time - table[row - 1].time;
        if (words.is_state(reading) && ends[to_size(reading)]) {
          before[to_size(reading)].push_back(gap);
          if (dating != Dating::visit && gap > 0) has_dated_rows[to_size(reading)] = true;
        } else if (dating == Dating::visit && words.is_state(reading)) {
          ordinary.push_back(gap);
          if (reading != table[row - 1].reading && !words.exact[to_size(reading)])
            changes.push_back(gap);
        }
      }
  }
};

/// Judges, for each state that ends follow-up, whether its rows keep to the schedule of visits.
inline void detect_exact_states(VisitTable& table, const VisitSequels& sequels,
                                const VisitOptions& options) {
  constexpr double clear_evidence = 3.0;  // odds of 20 to 1, for a state not known to be a death
  VisitWords& words = table.words;
  std::vector<bool> ends = words.final;
  for (Index state = 0; options.final.empty() && state < words.states.size(); ++state)
    if (sequels.ends_follow_up(state)) ends[to_size(state)] = true;
  const VisitGaps gaps(table, ends);
  const VisitSchedule schedule(gaps.ordinary);
  const bool decides = options.detect_exact && options.exact.empty();
  for (Index state = 0; state < words.states.size(); ++state) {
    const std::size_t s = to_size(state);
    if (gaps.before[s].empty() || words.exact[s] || gaps.has_dated_rows[s]) continue;
    const double evidence = schedule.evidence_of_dating(gaps.before[s]);
    const bool is_dated =
        words.final[s]
            ? evidence >= 0
            : std::min(evidence, schedule.evidence_against(gaps.changes, gaps.before[s])) >=
                  clear_evidence;
    const std::string& name = words.states[state];
    if (decides && is_dated) words.exact[s] = words.final[s] = true;
    if (!decides && !is_dated) continue;
    table.source.warnings.push_back(
        !decides ? text("'", name, "' is taken as found at visits, though its times do not keep ",
                        "to their schedule; if they are exact dates, say so (--exact)")
        : is_dated
            ? text("'", name, "' is taken as dated exactly, since its times do not keep to ",
                   "the schedule of visits; to settle it, give --exact ", name,
                   ", or --exact - for no such state")
            : text("'", name, "' is taken as found at visits, since its times keep to their ",
                   "schedule; if they are exact dates, say so (--exact)"));
  }
}

/// Gives each word for "alive" its states. If no state is known to be final, those that end
/// follow-up are.
inline void define_alive(VisitWords& words, const VisitSequels& sequels) {
  const bool any_final = std::ranges::count(words.final, true) > 0;
  std::vector<Index> living;
  for (Index state = 0; state < words.states.size(); ++state) {
    if (!any_final) words.final[to_size(state)] = sequels.ends_follow_up(state);
    if (!words.final[to_size(state)]) living.push_back(state);
  }
  require<NoEstimate>(!living.empty(), "no subject is followed on from any state");
  for (std::vector<Index>& members : words.members)
    if (members.empty()) members = living;
}

/// The first row of each run in an exact state is its entry.
inline void date_entries(VisitTable& table) {
  for (Index subject = 0; subject < table.subjects(); ++subject) {
    table[table.begin(subject)].dating = Dating::visit;
    Index last_state = table[table.begin(subject)].reading;
    for (Index row = table.begin(subject) + 1; row < table.end(subject); ++row) {
      VisitRow& visit = table[row];
      if (!table.words.is_state(visit.reading)) continue;
      if (table.words.exact[to_size(visit.reading)] && visit.reading != last_state &&
          visit.dating == Dating::visit)
        visit.dating = Dating::entry;
      last_state = visit.reading;
    }
  }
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
  detect_exact_states(table, sequels, options);
  define_alive(table.words, sequels);
  date_entries(table);
  reorder_readings(table, options.states.empty() ? disease_order(table)
                                                 : indices_below(table.words.states.size()));
  return table;
}

}  // namespace sojourn::detail
