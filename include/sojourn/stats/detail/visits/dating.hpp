#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/early_visits.hpp>
#include <sojourn/stats/detail/visits/schedule.hpp>
#include <sojourn/stats/detail/visits/tidy.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>

// Which rows are visits, and which are the exact dates of moves, as far as their times tell.
namespace sojourn::detail {

/// The times from each row to the next, by what the later one records.
struct VisitGaps {
  std::vector<double> ordinary, changes;  ///< Before visits, and before those that found a change.
  std::vector<std::vector<double>> before;  ///< Before each state that ends follow-up.
  std::vector<bool> has_dated_rows;         ///< Whether the user has dated any of those.
  double inner = 0.0, repeats = 0.0;  ///< Visits before a last row, and those that found no change.

  VisitGaps(const VisitTable& table, const std::vector<bool>& ends)
      : before(ends.size()), has_dated_rows(ends.size()) {
    for (Index subject = 0; subject < table.subjects(); ++subject)
      for (Index row = table.begin(subject) + 1; row < table.end(subject); ++row)
        if (table.words.is_state(table[row].reading))
          add(table, row, ends[to_size(table[row].reading)], row + 1 == table.end(subject));
  }

 private:
  void add(const VisitTable& table, Index row, bool is_end, bool is_last) {
    const auto& [time, reading, dating] = table[row];
    const double gap = time - table[row - 1].time;
    if (is_end) {
      before[to_size(reading)].push_back(gap);
      if (dating != Dating::visit && gap > 0) has_dated_rows[to_size(reading)] = true;
    }
    if (is_end || dating != Dating::visit) return;
    ordinary.push_back(gap);
    const bool is_repeat = reading == table[row - 1].reading;
    if (!is_repeat && table.words.exact[to_size(reading)]) return;
    if (!is_repeat) changes.push_back(gap);
    if (is_last) return;
    ++inner;
    if (is_repeat) ++repeats;
  }
};

/// Marks the states whose entry is dated exactly, or if the user has named them, says where the
/// times disagree.
class DatingJudge {
 public:
  DatingJudge(VisitTable& table, const VisitSequels& sequels, const VisitOptions& options)
      : table_(&table),
        decides_(options.detect_exact && options.exact.empty()),
        ends_(ending_states(table.words, sequels, options)),
        gaps_(table, ends_),
        schedule_(gaps_.ordinary) {}

  void judge() {
    VisitWords& words = table_->words;
    const bool only_changes = records_only_changes();
    if (only_changes)
      table_->source.warnings.push_back(
          text("the rows record changes of state, and hardly any visit that found none; ",
               decides_ ? "so every move is taken as dated exactly. If they are visits, add the "
                          "missing ones"
                        : "if each is the date of a move, name every state in --exact, or the "
                          "rates will be far too high"));
    if (only_changes && decides_) {
      words.exact.assign(ends_.size(), true);
      words.final = ends_;
    }
    for (std::size_t s = 0; s < ends_.size(); ++s)
      if (!gaps_.before[s].empty() && !words.exact[s] && !gaps_.has_dated_rows[s]) judge_end(s);
    if (!only_changes) judge_early_visits(*table_, ends_, decides_);
  }

 private:
  [[nodiscard]] static std::vector<bool> ending_states(const VisitWords& words,
                                                       const VisitSequels& sequels,
                                                       const VisitOptions& options) {
    std::vector<bool> ends = words.final;
    for (Index state = 0; options.final.empty() && state < words.states.size(); ++state)
      if (sequels.ends_follow_up(state)) ends[to_size(state)] = true;
    return ends;
  }

  /// Histories are often written so: a row for each move, and one for the end of follow-up.
  [[nodiscard]] bool records_only_changes() const {
    constexpr double enough = 10.0, hardly_any = 0.03;
    return gaps_.inner >= enough && gaps_.repeats <= hardly_any * gaps_.inner &&
           !are_regular(gaps_.changes);
  }

  /// If visits are irregular, a death after unseen illness comes as long after one as the next
  /// would. The times then cannot tell, and a death is dated as it usually is.
  [[nodiscard]] bool seems_dated(std::size_t s) const {
    constexpr double clear_evidence = 3.0;  // odds of 20 to 1, for a state not known to be a death
    const std::vector<double>& gaps = gaps_.before[s];
    const double evidence = schedule_.evidence_of_dating(gaps);
    if (!table_->words.final[s])
      return std::min(evidence, schedule_.evidence_against(gaps_.changes, gaps)) >= clear_evidence;
    return evidence >= 0 || !are_regular(gaps_.ordinary);
  }

  void judge_end(std::size_t s) {
    VisitWords& words = table_->words;
    const bool is_dated = seems_dated(s);
    if (!decides_ && !is_dated) return;
    const std::string& name = words.states[to_index(s)];
    const char* if_exact = "; if they are exact dates, say so (--exact)";
    table_->source.warnings.push_back(
        !decides_  ? text("'", name, "' is taken as found at visits, though its times do not keep ",
                          "to their schedule", if_exact)
        : is_dated ? text("'", name, "' is taken as dated exactly, since its times do not keep to ",
                          "the schedule of visits; to settle it, give --exact ", name,
                          ", or --exact - for no such state")
                   : text(words.final[s] ? "" : "no row follows ", "'", name, "'",
                          words.final[s] ? "" : ", so no move from it is seen; it",
                          " is taken as found at visits, since its times keep to their schedule",
                          if_exact));
    if (decides_ && is_dated) words.exact[s] = words.final[s] = true;
  }

  VisitTable* table_;
  bool decides_;
  std::vector<bool> ends_;  ///< The states that end follow-up.
  VisitGaps gaps_;
  VisitSchedule schedule_;
};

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

}  // namespace sojourn::detail
