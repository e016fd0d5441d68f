#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/stay_table.hpp>
#include <sojourn/stats/detail/ties.hpp>
#include <sojourn/stats/records.hpp>

// One subject's records, put in order and checked against one another.
namespace sojourn::detail {

[[nodiscard]] inline bool same_times(const Stay& a, const Stay& b) {
  return a.entry == b.entry && a.exit == b.exit;
}

inline void sort_by_time(std::span<Stay> stays) {
  const auto earlier = [](const Stay& a, const Stay& b) {
    return a.entry != b.entry ? a.entry < b.entry
           : a.exit != b.exit ? a.exit < b.exit
                              : a.record < b.record;
  };
  if (!std::ranges::is_sorted(stays, earlier)) std::ranges::sort(stays, earlier);
}

/// The state that the subject is in once a stay is over.
[[nodiscard]] inline Index state_after(const Stay& stay) {
  return stay.to == Stay::censored ? stay.from : stay.to;
}

/// The state that the subject is in before the moves at places first .. end - 1.
[[nodiscard]] inline Index state_before(std::span<const Stay> stays, std::size_t first,
                                        std::size_t end) {
  if (first > 0) return state_after(stays[first - 1]);
  for (const Stay& stay : stays.first(end)) {
    int surplus = 0;
    for (const Stay& other : stays.first(end))
      surplus +=
          static_cast<int>(other.from == stay.from) - static_cast<int>(other.to == stay.from);
    if (surplus > 0) return stay.from;
  }
  return stays[end < stays.size() ? end : 0].from;  // they end where they began
}

/// Time does not order stays of zero length at one instant, so their states must: they are put on
/// an Eulerian trail, by Hierholzer's method. If there is none, they stay as given.
inline void untangle(std::span<Stay> stays, Index start) {
  std::vector<Stay> unused(stays.begin(), stays.end());
  std::vector<Stay> path;
  std::vector<Stay> trail;  // backwards
  while (true) {
    const Index state = path.empty() ? start : path.back().to;
    const auto next =
        std::ranges::find_if(unused, [&](const Stay& stay) { return stay.from == state; });
    if (next != unused.end()) {
      path.push_back(*next);
      unused.erase(next);
    } else if (!path.empty()) {
      trail.push_back(path.back());
      path.pop_back();
    } else {
      break;
    }
  }
  if (unused.empty()) std::reverse_copy(trail.begin(), trail.end(), stays.begin());
}

inline void put_in_order(std::span<Stay> stays) {
  constexpr std::size_t most_tangled = 1000;
  sort_by_time(stays);
  for (std::size_t first = 0, end = 0; first < stays.size(); first = end) {
    while (end < stays.size() && same_times(stays[end], stays[first])) ++end;
    if (end - first > 1 && end - first <= most_tangled)
      untangle(stays.subspan(first, end - first), state_before(stays, first, end));
  }
}

inline void check_times(const Stay& stay, std::string_view id, const RecordPlace& place) {
  if (!std::isfinite(stay.entry) || !std::isfinite(stay.exit))
    refuse_record(place, stay.record, id, "has a time that is missing or not finite");
  if (stay.exit < stay.entry)
    refuse_record(place, stay.record, id, "has a negative duration: exit ", stay.exit,
                  " is before entry ", stay.entry);
}

inline void check_follows(const Stay& before, const Stay& stay, const Labels& states,
                          std::string_view id, const RecordPlace& place) {
  if (std::abs(stay.entry - before.exit) > 2 * rounding_of(before.exit))
    refuse_record(place, stay.record, id,
                  stay.entry < before.exit ? "has stays that overlap" : "has a gap between stays",
                  ": one ends at ", before.exit, " and the next begins at ", stay.entry);
  if (stay.from == state_after(before)) return;
  if (before.to == Stay::censored)
    refuse_record(place, stay.record, id, "is in '", states[stay.from],
                  "' after being censored in '", states[before.from], "'");
  refuse_record(place, stay.record, id, "moved to '", states[before.to],
                "', but the next stay is in '", states[stay.from], "'");
}

/// Joins each censored piece to the one that continues it, and lets each stay begin exactly as the
/// last one ends. Returns how many are left at the front. The first will be stay number `first`.
[[nodiscard]] inline std::size_t join_pieces(std::span<Stay> stays, std::size_t first,
                                             std::vector<CovariateChange>& changes) {
  std::size_t last = 0;
  for (const Stay piece : stays.subspan(1)) {
    if (stays[last].to != Stay::censored) {
      stays[last + 1] = {.from = piece.from, .entry = stays[last].exit, .record = piece.record};
      ++last;
    } else if (piece.exit > stays[last].exit) {
      changes.push_back({to_index(first + last), stays[last].exit, piece.record});
    }
    stays[last].to = piece.to;
    stays[last].exit = std::max(piece.exit, stays[last].entry);
  }
  return last + 1;
}

/// Leaves one run for each subject, whose stays are in order and consistent.
inline void order_and_check(StayTable& table, const RecordPlace& place) {
  require(!table.stays.empty(), "there are no histories");
  group_by_subject(table);
  std::size_t kept = 0;
  table.shorten_runs([&](std::size_t subject) {
    const std::span<Stay> stays = table.run(subject);
    const std::string_view id = table.ids[subject];
    for (const Stay& stay : stays) check_times(stay, id, place);
    put_in_order(stays);
    for (std::size_t i = 1; i < stays.size(); ++i)
      check_follows(stays[i - 1], stays[i], table.states, id, place);
    const std::size_t count = join_pieces(stays, kept, table.changes);
    kept += count;
    return count;
  });
}

}  // namespace sojourn::detail
