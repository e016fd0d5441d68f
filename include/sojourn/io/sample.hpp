#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// Names of columns. One left empty is the column of its own name, if the file has it.
struct SampleOptions {
  std::string time = "time";
  std::string event{}, weight{}, entry{}, upper{};
  bool all_events = false;            ///< Nothing is censored, whatever other columns the file has.
  std::vector<std::string> ignore{};  ///< Columns that are not what their names suggest.
  TimeUnit unit = TimeUnit::unstated;  ///< Of the time since `entry`, when times are dates.
  DateOrder date_order = DateOrder::unstated;

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    return {.expected = {time, event.empty() ? "event" : event}};
  }
};

namespace detail {

struct SampleColumns {
  Index time = 0;
  std::optional<Index> event, weight, entry, upper;
};

/// Columns that the options name come first, so that one of them may bear another role's name.
[[nodiscard]] inline SampleColumns find_sample_columns(const Csv& csv,
                                                       const SampleOptions& options) {
  constexpr auto advice = "rename a column, or name it in the options";
  require(!options.all_events || options.event.empty(),
          "a column of events cannot be named if all are events");
  std::vector<Index> used;
  const auto is_used = [&](Index column) { return std::ranges::contains(used, column); };
  const auto named = [&](const std::string& name) -> std::optional<Index> {
    if (name.empty()) return {};
    const Index column = csv.column(name, advice);
    require(!is_used(column), csv.place(-1, column), ": the column is given two roles");
    return used.emplace_back(column);
  };
  const Index time = used.emplace_back(csv.column(options.time, advice));
  SampleColumns columns{time, named(options.event), named(options.weight), named(options.entry),
                        named(options.upper)};
  for (const std::string& name : options.ignore) named(name);

  const auto by_default = [&](std::optional<Index>& column, const char* usual,
                              const ColumnRole& role) {
    if (const auto found = csv.find(usual); !column && found && !is_used(*found))
      column = named(usual);
    if (const auto alike = unused_columns(csv, used, role); !column && !alike.empty())
      refuse(csv.place(-1), ": column ", in_quotes(csv.name(alike[0])), " may be the ", usual,
             "; name it as that (--", usual, "-column), or as one to ignore (--ignore)");
  };
  by_default(columns.weight, "weight", ColumnRole::weight());
  by_default(columns.entry, "entry", ColumnRole::entry());
  by_default(columns.upper, "upper", ColumnRole::upper());
  if (!columns.event && !options.all_events && std::ssize(used) < csv.columns())
    columns.event = named("event");
  return columns;
}

}  // namespace detail

/// Waiting times from `time,event`, and optionally `weight`, `entry` and `upper`. `event` may only
/// be left out of a file that has no unknown column, which might be it under another name. If the
/// times are dates, each wait begins at its `entry`. Observation i comes from row i.
[[nodiscard]] inline Sample read_sample(const Csv& csv, const SampleOptions& options = {}) {
  const auto [time, event, weight, entry, upper] = detail::find_sample_columns(csv, options);
  std::vector<Index> time_columns{time};
  for (const auto& column : {entry, upper})
    if (column) time_columns.push_back(*column);
  detail::TimeReader times(csv, time_columns, options.unit, options.date_order);
  require(!times.dated() || entry, csv.place(0, time),
          ": the times are dates, so a column 'entry' must give the date on which each wait began");
  const Vector<> ended = event ? flags(csv, *event) : Vector<>::Ones(csv.rows());
  const Allow open_ended{.missing = true, .infinite = true};

  std::vector<Observation> waits(to_size(csv.rows()));
  for (Index row = 0; Observation& wait : waits) {
    wait.time = times.read(row, time);
    wait.event = ended[row] == 1;
    if (weight) wait.weight = csv.number(row, *weight);
    if (entry) wait.entry = times.read(row, *entry);
    if (upper) wait.upper = times.read(row, *upper, open_ended);
    // Without an event column, a missing upper limit could mean either exact or censored.
    if (upper && std::isnan(wait.upper) && !event && !options.all_events)
      refuse(csv.place(row, *upper),
             ": the value is missing; write inf for a censored wait, or add a column 'event'");
    if (times.dated()) {
      const double start = std::exchange(wait.entry, 0.0);
      wait.time = times.between(start, wait.time);
      wait.upper = times.between(start, wait.upper);
    }
    if (const std::string problem = fault(wait); !problem.empty())
      refuse(wait.time < 0 ? csv.place(row, time) : csv.place(row), ": ", problem);
    ++row;
  }
  return Sample(std::move(waits));
}

[[nodiscard]] inline Sample read_sample(const std::filesystem::path& path,
                                        const SampleOptions& options = {}) {
  return read_sample(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
