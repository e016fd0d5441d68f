#pragma once
#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/record_source.hpp>
#include <sojourn/stats/records.hpp>

// Records gathered by subject.
namespace sojourn::detail {

inline constexpr Index most_history_states = 2000;

/// Stays in runs that share an id. Records are gathered, ordered and kept in this one form, so
/// those that come in order are never moved.
struct StayTable {
  RecordSource source{};
  Labels states{};
  std::vector<Stay> stays{};
  std::vector<std::string> ids{};          ///< Of each run.
  std::vector<std::size_t> first{0};       ///< The first stay of each run, and then the end.
  std::vector<CovariateChange> changes{};  ///< Known once the stays are in order.

  void reserve(std::size_t records) {
    stays.reserve(records);
    ids.reserve(records);
    first.reserve(records + 1);
  }

  void add(std::string_view id, const Stay& stay) {
    if (ids.empty() || ids.back() != id) {
      ids.emplace_back(id);
      first.push_back(stays.size());
    }
    stays.push_back(stay);
    ++first.back();
  }

  [[nodiscard]] std::span<Stay> run(std::size_t k) {
    return {stays.data() + first[k], first[k + 1] - first[k]};
  }

  /// Leaves each run with its first `keep(k)` stays, which that call may have rearranged.
  template <std::invocable<std::size_t> Keep>
  void shorten_runs(const Keep& keep) {
    std::size_t end = 0;
    for (std::size_t k = 0; k < ids.size(); ++k) {
      const std::size_t count = keep(k);
      if (end != first[k]) std::copy_n(&stays[first[k]], count, &stays[end]);
      first[k] = std::exchange(end, end + count);
    }
    stays.erase(stays.begin() + to_index(end), stays.end());
    first.back() = end;
  }
};

template <Printable... Parts>
[[noreturn]] void refuse_record(const RecordPlace& place, Index record, std::string_view id,
                                const Parts&... parts) {
  refuse(place ? place(record) : text("record ", record + 1), ": subject '", id, "' ", parts...);
}

[[nodiscard]] inline StayTable stay_table(std::span<const Record> records,
                                          const RecordPlace& place) {
  StayTable table;
  table.reserve(records.size());
  for (Index i = 0; const auto& [id, from, to, entry, exit] : records) {
    if (id.empty()) refuse_record(place, i, id, "has no id");
    if (from.empty()) refuse_record(place, i, id, "has a stay in no state: 'from' is empty");
    table.add(id, {.from = table.states.add(from),
                   .to = to.empty() ? Stay::censored : table.states.add(to),
                   .entry = entry,
                   .exit = exit,
                   .record = i++});
    require<LimitError>(table.states.size() <= most_history_states, "the histories name more than ",
                        most_history_states, " states; do 'from' and 'to' hold the right columns?");
  }
  return table;
}

[[nodiscard]] inline bool alphabetical(std::string_view a, std::string_view b) { return a < b; }

/// Shorter ids come first, so that numerals are in their natural order.
[[nodiscard]] inline bool id_before(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

/// Keys that never contradict `id_before`: the length, then 7 bytes after the prefix that all
/// share. Each is a finite double, in the order of its bits.
class IdKeys {
 public:
  explicit IdKeys(const std::vector<std::string>& ids) : prefix_(ids.front()) {
    std::size_t most = 0;
    for (const std::string& id : ids) {
      while (!prefix_.empty() && !id.starts_with(prefix_)) prefix_.pop_back();
      most = std::max(most, id.size());
    }
    exact_ = most < longest && most <= prefix_.size() + bytes;
  }

  /// Whether a key tells all of its id.
  [[nodiscard]] bool exact() const { return exact_; }

  [[nodiscard]] double key(std::string_view id) const {
    const std::size_t size = id.size() < longest ? id.size() : 0;
    std::uint64_t bits = std::min(id.size(), longest);
    for (std::size_t i = prefix_.size(); i < prefix_.size() + bytes; ++i)
      bits = bits << 8 | (i < size ? static_cast<unsigned char>(id[i]) : 0U);
    return std::bit_cast<double>(bits);
  }

  /// Turns any one of the ids into that of an exact key.
  void spell(double key, std::string& id) const {
    const auto bits = std::bit_cast<std::uint64_t>(key);
    id.resize(static_cast<std::size_t>(bits >> 8 * bytes));
    for (std::size_t i = prefix_.size(), shift = 8 * bytes; i < id.size(); ++i) {
      shift -= 8;
      id[i] = static_cast<char>(bits >> shift);
    }
  }

 private:
  static constexpr std::size_t bytes = 7, longest = 63;

  std::string prefix_;
  bool exact_ = true;
};

/// Sorts by value, and where that is equal by the names at the same places.
[[nodiscard]] inline std::vector<Ranked> sorted_with_names(std::vector<Ranked> ranked,
                                                           const std::vector<std::string>& names,
                                                           bool (*before)(std::string_view,
                                                                          std::string_view)) {
  ranked = sorted_by<&Ranked::value>(std::move(ranked));
  for (Ranked *first = ranked.data(), *last = first, *end = first + ranked.size(); first != end;
       first = last) {
    while (last != end && last->value == first->value) ++last;
    std::sort(first, last,
              [&](Ranked a, Ranked b) { return before(names[a.place], names[b.place]); });
  }
  return ranked;
}

/// Makes one run for each subject, in the order of their ids.
inline void group_by_subject(StayTable& table) {
  const std::vector<std::string>& ids = table.ids;
  if (std::ranges::is_sorted(ids, id_before)) return;  // neighbours are never equal
  const IdKeys keys(ids);
  std::vector<Ranked> order(ids.size());
  for (std::size_t run = 0; run < ids.size(); ++run) order[run] = {keys.key(ids[run]), run};
  order = keys.exact() ? sorted_by<&Ranked::value>(std::move(order))
                       : sorted_with_names(std::move(order), ids, id_before);

  // Each loop reads one array out of order, which lets the processor fetch far ahead.
  std::vector<std::uint32_t> places;  // of the stays, in their new order
  std::vector<std::size_t> first;
  places.reserve(table.stays.size());
  first.reserve(order.size() + 1);
  for (const Ranked run : order) {  // its front is left with the first run of each subject
    const Ranked& last = order[first.empty() ? 0 : first.size() - 1];
    if (first.empty() || run.value != last.value ||
        (!keys.exact() && ids[run.place] != ids[last.place])) {
      order[first.size()] = run;
      first.push_back(places.size());
    }
    for (std::size_t place = table.first[run.place]; place < table.first[run.place + 1]; ++place)
      places.push_back(static_cast<std::uint32_t>(place));
  }
  order.resize(first.size());
  first.push_back(places.size());
  table.first = std::move(first);

  std::vector<Stay> stays;
  stays.reserve(places.size());
  for (const std::uint32_t place : places) stays.push_back(table.stays[place]);
  table.stays = std::move(stays);

  if (keys.exact()) {  // which saves fetching the ids at all
    table.ids.resize(order.size());
    for (std::size_t k = 0; k < order.size(); ++k) keys.spell(order[k].value, table.ids[k]);
    return;
  }
  std::vector<std::string> sorted;
  sorted.reserve(order.size());
  for (const Ranked& run : order) sorted.push_back(std::move(table.ids[run.place]));
  table.ids = std::move(sorted);
}

}  // namespace sojourn::detail
