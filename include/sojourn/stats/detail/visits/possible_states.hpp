#pragma once
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::detail {

/// Two rows of a subject that cannot both be true, given those between and before them.
struct Unexplained {
  Index subject, earlier, later;
};

/// The forward pass of the likelihood with "possible" in place of each probability. A set of
/// states is the bits of one word.
class PossibleStates {
 public:
  PossibleStates(const Visits& visits, std::span<const Arc> moves, std::span<const Arc> misread,
                 bool first_is_true)
      : visits_(&visits), first_is_true_(first_is_true), next_(to_size(visits.states().size())) {
    static_assert(most_visit_states <= 64);
    const Index states = visits.states().size();
    require_arcs_within(moves, states);
    require_arcs_within(misread, states);
    std::vector<Arc> unseen;  // the moves that can be made between two rows
    for (const Arc& move : moves) {
      next_[to_size(move.from)] |= bit(move.to);
      if (!visits.is_exact(move.to)) unseen.push_back(move);
    }
    for (Index state = 0; state < states; ++state) {
      const std::vector<bool> found = reachable(states, unseen, {state}, Direction::forward);
      Set& later = later_.emplace_back();
      for (Index other = 0; other < states; ++other)
        later |= found[to_size(other)] ? bit(other) : 0;
    }
    for (Index reading = 0; reading < visits.readings().size(); ++reading) {
      Set& named = named_.emplace_back();
      for (const Index state : visits.members(reading)) named |= bit(state);
      Set& behind = behind_.emplace_back(named);
      for (const Arc& error : misread) behind |= named == bit(error.to) ? bit(error.from) : 0;
    }
  }

  [[nodiscard]] std::optional<Unexplained> first_fault(Index subject) const {
    const std::span<const VisitRow> rows = visits_->rows();
    const Index first = visits_->first_row(subject);
    Set now = (first_is_true_ ? named_ : behind_)[to_size(rows[to_size(first)].reading)];
    for (Index row = first + 1, telling = first; row < visits_->first_row(subject + 1); ++row) {
      const VisitRow &before = rows[to_size(row - 1)], &visit = rows[to_size(row)];
      now = step(now, before, visit) &
            (visit.dating == Dating::visit ? behind_ : named_)[to_size(visit.reading)];
      if (now == 0) return Unexplained{subject, telling, row};
      if (visit.reading < visits_->states().size()) telling = row;
    }
    return {};
  }

 private:
  using Set = std::uint64_t;

  [[nodiscard]] static Set bit(Index state) { return Set{1} << state; }

  [[nodiscard]] static Set image(const std::vector<Set>& of_each, Set states) {
    Set all = 0;
    for (; states != 0; states &= states - 1) all |= of_each[to_size(std::countr_zero(states))];
    return all;
  }

  [[nodiscard]] Set step(Set now, const VisitRow& before, const VisitRow& visit) const {
    if (visit.dating == Dating::visit) return image(later_, now);
    if (visit.dating == Dating::entry)
      return image(next_, visit.time > before.time ? image(later_, now) : now);
    const bool stays = visit.reading == before.reading || visit.reading >= visits_->states().size();
    return stays ? now : image(next_, now);
  }

  const Visits* visits_;
  bool first_is_true_;
  std::vector<Set> next_, later_;    // of each state: after one move, and after any number
  std::vector<Set> named_, behind_;  // of each reading: its members, and what may be read so
};

/// One subject for each series of records. The times do not bear on what is possible.
[[nodiscard]] inline std::vector<Index> subjects_with_distinct_records(const Visits& visits) {
  std::unordered_set<std::string> met;
  std::vector<Index> subjects;
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    std::string key;
    for (double before = undefined; const VisitRow& row : visits.rows(subject)) {
      key += {static_cast<char>(row.reading), static_cast<char>(row.dating),
              static_cast<char>(row.time == before)};
      before = row.time;
    }
    if (met.insert(key).second) subjects.push_back(subject);
  }
  return subjects;
}

}  // namespace sojourn::detail
