#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/histories/history_columns.hpp>
#include <sojourn/io/detail/histories/subjects.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/stats/detail/stay_table.hpp>

namespace sojourn::detail {

/// Reads a file with one row for each subject, and a time and a status for each event.
class EventRows {
 public:
  EventRows(const Csv& csv, const HistoriesOptions& options, HistoryColumns& columns,
            StayTable& table)
      : csv_(csv), options_(options), columns_(columns), table_(table) {
    const auto has_code = [](const EventColumns& event) { return !event.code.empty(); };
    require(!options.censored || std::ranges::any_of(options.events, has_code),
            "codes for censoring have no effect unless an event has a code of its own");
    for (const EventColumns& named : options.events) add_event(named);
    require(events_.back().status.has_value(),
            "the last event ends follow-up, so it needs a column for its status");
    for (Event& event : events_) {
      event.ends |= event.time == events_.back().time && event.status == events_.back().status;
      if (!event.code.empty()) check_codes(event);
      columns.used.push_back(event.time);
      if (event.status) columns.used.push_back(*event.status);
    }
    initial_ = add_initial_state(table, options, false);
  }

  void read() {
    std::vector<Index> time_columns;
    if (columns_.entry) time_columns.push_back(*columns_.entry);
    for (const Event& event : events_) time_columns.push_back(event.time);
    TimeReader times(csv_, time_columns, options_.unit, options_.date_order);
    require(!times.dated() || columns_.entry, csv_.place(-1),
            ": the times are dates, so name the column of the dates of entry (--entry-column)");
    for (Index row = 0; row < csv_.rows(); ++row) read_row(row, times);
    if (columns_.id) refuse_repeated_ids();
    if (times.dated()) count_from_first_entries(table_, times, options_.late_entry);
    for (const Event& event : events_)
      if (!event.unwatched.empty())
        table_.source.warnings.push_back(text(
            csv_.places(event.unwatched), ": follow-up for ", in_quotes(table_.states[event.state]),
            " ends before that for ", in_quotes(table_.states[events_.back().state]),
            "; it is taken not to have happened in between"));
  }

 private:
  struct Event {
    Index state = 0, time = 0;
    std::optional<Index> status{};
    std::string code{};
    bool ends = false;               ///< Whether follow-up ends with it.
    Vector<> flagged{};              ///< For each row, if the status is 0 or 1.
    std::vector<Index> unwatched{};  ///< Rows on which its follow-up is the shorter.
  };

  void add_event(const EventColumns& named) {
    const std::string state = normalised(named.state);
    require(!state.empty(), "the event with the time ", in_quotes(named.time), " needs a name");
    require(!table_.states.find(state), "the event ", in_quotes(state), " is named twice");
    Event event{.state = table_.states.add(state),
                .time = csv_.column(named.time),
                .code = normalised(named.code)};
    if (!named.status.empty()) event.status = csv_.column(named.status);
    require(event.status != event.time && !columns_.is_used(event.time), csv_.place(-1, event.time),
            ": the column is given two roles");
    require(event.status || event.code.empty(), "the event ", in_quotes(state),
            " has a code but no column for its status");
    for (const Event& other : events_)
      require(!event.status || other.status != event.status || other.code != event.code,
              "the events ", in_quotes(table_.states[other.state]), " and ", in_quotes(state),
              " share a status; give each its code");
    if (event.status && event.code.empty()) event.flagged = flags(csv_, *event.status);
    event.ends = std::ranges::any_of(
        options_.absorbing, [&](const std::string& name) { return normalised(name) == state; });
    events_.push_back(std::move(event));
  }

  [[nodiscard]] static bool is_code(std::string_view cell, std::string_view code) {
    return cell == code || decimal_value(cell) == decimal_value(code);
  }

  /// Besides the events' codes and any stated for censoring, a status may hold one other value.
  void check_codes(const Event& event) const {
    const Index column = event.status.value_or(0);
    const Categories values = categories(csv_, column);
    const auto is_own = [&](const std::string& value) { return is_code(value, event.code); };
    require(std::ranges::any_of(values.levels, is_own), csv_.place(-1, column), ": the code ",
            in_quotes(event.code), " is not among ", values.levels.listed());
    std::vector<std::string> known = options_.censored.value_or(std::vector<std::string>());
    for (const Event& other : events_)
      if (other.status == column) known.push_back(other.code);
    Labels others;
    for (const std::string& value : values.levels)
      if (std::ranges::none_of(known, [&](const std::string& c) { return is_code(value, c); }))
        others.add(value);
    require(others.size() <= (options_.censored ? 0 : 1), csv_.place(-1, column),
            ": no event has the code ", others.listed(),
            "; give each its event, or name those that mean censored (--censored)");
  }

  [[nodiscard]] bool happened(const Event& event, Index row) const {
    if (!event.status) return !is_missing(csv_.cell(row, event.time));
    return event.code.empty() ? event.flagged[row] == 1
                              : is_code(csv_.cell(row, *event.status), event.code);
  }

  void read_row(Index row, TimeReader& times) {
    const double end = times.read(row, events_.back().time);
    moves_.clear();
    for (Event& event : events_) {
      const bool seen = happened(event, row);
      const double time = times.read(row, event.time, {.missing = !seen});
      if (seen && time > end)
        refuse(csv_.place(row, event.time), ": ", in_quotes(table_.states[event.state]),
               " comes after the time for ", in_quotes(table_.states[events_.back().state]),
               ", which as the last event named ends follow-up");
      if (seen) moves_.emplace_back(time, &event);
      if (!seen && time < end) watched_until_.emplace_back(time, &event);
    }
    std::ranges::sort(moves_);  // ties go in the order of events_

    Stay stay{.from = initial_, .record = row};
    if (columns_.entry) stay.entry = times.read(row, *columns_.entry);
    stay = add_moves(stay, end);
    for (const auto& [time, event] : watched_until_)
      if (time < stay.exit) event->unwatched.push_back(row);
    watched_until_.clear();
  }

  /// Adds the stays that `moves_` make from the given one on, and returns the last.
  Stay add_moves(Stay stay, double end) {
    for (const auto& [time, event] : moves_) {
      stay.to = event->state;
      stay.exit = time;
      add_stay(table_, csv_, columns_.id, stay);
      if (event->ends) return stay;
      stay = {.from = event->state, .entry = time, .record = stay.record};
    }
    stay.exit = end;
    add_stay(table_, csv_, columns_.id, stay);
    return stay;
  }

  void refuse_repeated_ids() {
    group_by_subject(table_);
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject)
      if (const auto stays = table_.run(subject); stays.front().record != stays.back().record)
        refuse(csv_.places(std::vector{stays.front().record, stays.back().record}), ": subject ",
               in_quotes(table_.ids[subject]), " has two rows, and should have one");
  }

  const Csv& csv_;
  const HistoriesOptions& options_;
  const HistoryColumns& columns_;
  StayTable& table_;
  std::vector<Event> events_;
  Index initial_ = 0;
  // Of the row being read: the events that happened, and the others whose follow-up ended early.
  std::vector<std::pair<double, Event*>> moves_, watched_until_;
};

}  // namespace sojourn::detail
