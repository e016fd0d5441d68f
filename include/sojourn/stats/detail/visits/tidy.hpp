#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/gather.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/detail/visits/words.hpp>

// Rows that repeat or contradict each other, follow a death, or record no state.
namespace sojourn::detail {

/// What comes after the rows in each state, at later times.
struct VisitSequels {
  std::vector<bool> seen, same, other, alive;  ///< `other` is any other state or listed set.

  explicit VisitSequels(const VisitTable& table)
      : seen(to_size(table.words.states.size())), same(seen), other(seen), alive(seen) {
    for (Index subject = 0; subject < table.subjects(); ++subject)
      for (Index row = table.begin(subject); row < table.end(subject); ++row)
        if (table.words.is_state(table[row].reading)) note(table, row, table.end(subject));
  }

  /// Whether every row in a state is the last of its subject.
  [[nodiscard]] bool ends_follow_up(Index state) const {
    const std::size_t s = to_size(state);
    return seen[s] && !same[s] && !other[s] && !alive[s];
  }

 private:
  void note(const VisitTable& table, Index row, Index end) {
    const Index state = table[row].reading;
    seen[to_size(state)] = true;
    const auto rows = table.rows.begin();
    const auto later =
        std::ranges::upper_bound(rows + row, rows + end, table[row].time, {}, &VisitRow::time);
    const auto next =
        std::find_if(later, rows + end, [](const VisitRow& r) { return r.reading >= 0; });
    if (next == rows + end) return;
    const bool is_alive = table.words.members[to_size(next->reading)].empty();
    (next->reading == state ? same : is_alive ? alive : other)[to_size(state)] = true;
  }
};

/// Copies a table without its needless rows, and refuses those that cannot all be true. Its final
/// states are those already known to be so.
class VisitTidier {
 public:
  explicit VisitTidier(VisitTable table) : old_(std::move(table)), new_(old_.emptied()) {
    new_.source.warnings = old_.source.warnings;
  }

  [[nodiscard]] VisitTable tidy() && {
    for (Index subject = 0; subject < old_.subjects(); ++subject) {
      kept_.clear();
      for (Index row = old_.begin(subject), end = row; row < old_.end(subject); row = end) {
        while (end < old_.end(subject) && old_[end].time == old_[row].time) ++end;
        add_instant(subject, row, end);
      }
      for (const Index row : kept_) new_.copy_row(old_, row);
      new_.end_subject(old_.ids[to_size(subject)]);
    }
    fill_blank_covariates(new_);
    if (!repeats_.empty())
      new_.source.warnings.push_back(
          text(old_.source.places(repeats_), ": a row that repeats another is counted once"));
    return std::move(new_);
  }

 private:
  [[nodiscard]] bool is_final(Index row) const {
    return old_.words.is_state(old_[row].reading) && old_.words.final[to_size(old_[row].reading)];
  }
  [[nodiscard]] bool is_dated(Index row) const {
    const Index reading = old_[row].reading;
    return old_[row].dating != Dating::visit || is_final(row) ||
           (old_.words.is_state(reading) && old_.words.exact[to_size(reading)]);
  }
  [[nodiscard]] const std::string& word(Index row) const {
    return old_.words.readings[old_[row].reading];
  }

  /// Whether one row says all that another does.
  [[nodiscard]] bool implies(Index row, Index other) const {
    if (old_[other].reading < 0 || old_[row].reading < 0) return old_[other].reading < 0;
    const std::vector<Index>& narrow = old_.words.members[to_size(old_[row].reading)];
    const std::vector<Index>& wide = old_.words.members[to_size(old_[other].reading)];
    if (wide.empty()) return !is_final(row);
    return !narrow.empty() && std::ranges::includes(wide, narrow);
  }

  /// The rows at one time: a visit, and then perhaps a dated event, and then perhaps a final one.
  void add_instant(Index subject, Index begin, Index end) {
    instant_.clear();
    for (Index row = begin; row < end; ++row) instant_.push_back(row);
    std::ranges::sort(instant_, {}, [&](Index row) {
      return std::pair(is_final(row) ? 2 : is_dated(row) ? 1 : 0, row);
    });
    for (const Index row : instant_) add(subject, row);
  }

  void add(Index subject, Index row) {
    if (kept_.empty()) return kept_.push_back(row);
    const Index last = kept_.back();
    if (is_final(last)) {
      if (old_[row].reading >= 0 && old_[row].reading != old_[last].reading)
        old_.refuse_rows(subject, {last, row}, "is '", word(row), "' at time ", old_[row].time,
                         ", but was '", word(last), "' at time ", old_[last].time);
      return;
    }
    if (old_[row].time > old_[last].time) return kept_.push_back(row);
    if (implies(row, last) || implies(last, row)) return merge(subject, last, row);
    if (!is_dated(row))
      old_.refuse_rows(subject, {last, row}, "is both '", word(last), "' and '", word(row),
                       "' at time ", old_[row].time,
                       "; mend a row, or name a state that is dated exactly (--exact)");
    if (old_[row].dating == Dating::visit) old_[row].dating = Dating::entry;
    kept_.push_back(row);
  }

  void merge(Index subject, Index kept, Index row) {
    if (old_[kept].reading == old_[row].reading) repeats_.push_back(row);
    if (implies(row, kept)) old_[kept].reading = old_[row].reading;
    old_[kept].dating = std::max(old_[kept].dating, old_[row].dating);
    for (Covariate& covariate : old_.covariates) {
      double& value = covariate.values[to_size(kept)];
      const double second = covariate.values[to_size(row)];
      if (std::isnan(value)) value = second;
      if (value != second && !std::isnan(second))
        old_.refuse_rows(subject, {kept, row}, "has two values of '", covariate.name, "' at time ",
                         old_[row].time);
    }
  }

  VisitTable old_, new_;
  std::vector<Index> kept_, instant_, repeats_;
};

/// Whether a row's covariates differ from those of the row before.
[[nodiscard]] inline bool changes_covariates(const VisitTable& table, Index row) {
  return std::ranges::any_of(table.covariates, [&](const Covariate& covariate) {
    const double value = covariate.values[to_size(row)];
    return !std::isnan(value) && value != covariate.values[to_size(row - 1)];
  });
}

/// Drops the rows that record no state. One that changes a covariate stays, as "any state".
inline void drop_blank_rows(VisitTable& table) {
  if (std::ranges::all_of(table.rows, [](const VisitRow& row) { return row.reading >= 0; })) return;
  VisitTable kept = table.emptied();
  kept.source.warnings = table.source.warnings;
  std::vector<Index> blanks;
  for (Index subject = 0; subject < table.subjects(); ++subject) {
    Index begin = table.begin(subject), end = table.end(subject);
    for (Index row = begin; row < end; ++row)
      if (table[row].reading < 0) blanks.push_back(row);
    while (begin < end && table[begin].reading < 0) ++begin;
    while (begin < end && table[end - 1].reading < 0) --end;
    for (Index row = begin; row < end; ++row) {
      if (table[row].reading < 0 && !changes_covariates(table, row)) continue;
      kept.copy_row(table, row);
      if (table[row].reading >= 0) continue;
      kept.rows.back() = {.time = table[row].time, .reading = kept.words.readings.add("(blank)")};
      kept.words.members.resize(to_size(kept.words.readings.size()),
                                indices_below(kept.words.states.size()));
    }
    kept.end_subject(table.ids[to_size(subject)]);
  }
  kept.source.warnings.push_back(
      text(table.source.places(blanks), ": the state is blank, so nothing is taken to be known of ",
           "it; write 'alive' where the subject is known to have been alive"));
  table = std::move(kept);
}

}  // namespace sojourn::detail
