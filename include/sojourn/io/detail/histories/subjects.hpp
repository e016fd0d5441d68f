#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/stats/detail/stay_table.hpp>

// What every layout of histories needs to know of its subjects: who they are, and how they start.
namespace sojourn::detail {

/// pandas writes the state 2 as 2.0 in a column that has gaps.
[[nodiscard]] inline std::string_view state_in_cell(std::string_view cell) {
  const bool whole =
      cell.ends_with(".0") && parse_number<unsigned>(cell.substr(0, cell.size() - 2));
  return whole ? cell.substr(0, cell.size() - 2) : cell;
}

/// Adds a stay of the subject on its row. Without a column of ids, the row's number is the id.
inline void add_stay(StayTable& table, const Csv& csv, std::optional<Index> id, const Stay& stay) {
  if (!id) {
    table.add(std::to_string(stay.record + 1), stay);
    return;
  }
  const std::string_view name = csv.cell(stay.record, *id);
  if (is_missing(name)) refuse(csv.place(stay.record, *id), ": the value is missing");
  table.add(name, stay);
}

/// Turns dates into times since each subject's first entry.
inline void count_from_first_entries(StayTable& table, const TimeReader& times,
                                     LateEntry late_entry) {
  require(late_entry != LateEntry::truncated, table.source.name,
          ": dates do not say when a truncated stay began; give times since each subject's start");
  group_by_subject(table);
  for (std::size_t subject = 0; subject < table.ids.size(); ++subject) {
    double start = infinity;
    for (const Stay& stay : table.run(subject)) start = std::min(start, stay.entry);
    for (Stay& stay : table.run(subject)) {
      stay.entry = times.between(start, stay.entry);
      stay.exit = times.between(start, stay.exit);
    }
  }
}

/// Adds the state that everyone starts in to a table that holds the states moved to. Where a state
/// `can_recur`, it matters whether the first state is one of those.
[[nodiscard]] inline Index add_initial_state(StayTable& table, const HistoriesOptions& options,
                                             bool can_recur) {
  const auto moved_to = [&](const std::string& name) {
    return std::ranges::any_of(
        table.states, [&](const std::string& state) { return spelled_alike(state, name); });
  };
  constexpr auto advice = "; name the state that everyone starts in (--initial)";
  if (const std::string initial = normalised(options.initial); !initial.empty()) {
    require(!moved_to(initial) || (can_recur && table.states.find(initial)), table.source.name,
            ": the first state, ", in_quotes(initial), ", is spelled like an event");
    return table.states.add(initial);
  }
  const std::string asked = normalised(options.asked_from);
  if (!asked.empty() && !moved_to(asked)) {
    if (table.states.size() > 1)  // a misspelt later state would pass for the first
      table.source.warnings.push_back(
          text(table.source.name, ": ", in_quotes(asked), " is taken for the state before any of ",
               table.states.listed(), "; to confirm it, use --initial"));
    return table.states.add(asked);
  }
  require(asked.empty() || !can_recur, table.source.name, ": ", in_quotes(asked),
          " is moved to, and may or may not be the first state too", advice);
  require(!moved_to("start"), table.source.name, ": 'start' is moved to", advice);
  return table.states.add("start");
}

}  // namespace sojourn::detail
