#pragma once
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// Names of columns. One left empty is the column of its own name, if the file has it.
struct SampleOptions {
  std::string time = "time";
  std::string event{}, weight{}, entry{}, upper{};
  bool all_events = false;  ///< Nothing is censored, whatever other columns the file has.

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    return {.expected = {time, event.empty() ? "event" : event}};
  }
};

/// Waiting times from `time,event`, and optionally `weight`, `entry` and `upper`. `event` may only
/// be left out of a file that has no unknown column, which might be it under another name.
[[nodiscard]] inline Sample read_sample(const Csv& csv, const SampleOptions& options = {}) {
  constexpr auto advice = "rename a column, or name it in the options";
  Index known = 1;
  const auto optional_column = [&](const std::string& chosen, const char* usual,
                                   std::initializer_list<const char*> alike) {
    const auto column = chosen.empty() ? csv.find(usual) : csv.column(chosen);
    for (const char* name : alike)
      if (const auto other = csv.find(name); other && !column && other != csv.find(options.time))
        refuse(csv.place(-1), ": column ", in_quotes(csv.name(*other)), " may be the ", usual,
               ", and would be ignored; ", advice);
    known += column ? 1 : 0;
    return column;
  };
  const Index time = csv.column(options.time, advice);
  const auto weight =
      optional_column(options.weight, "weight", {"weights", "count", "freq", "frequency"});
  const auto entry = optional_column(options.entry, "entry", {"start", "Tstart"});
  const auto upper = optional_column(options.upper, "upper", {"time2"});
  const bool has_event = !options.all_events && (known < csv.columns() || !options.event.empty());
  const Vector<> ended =
      has_event ? flags(csv, csv.column(options.event.empty() ? "event" : options.event, advice))
                : Vector<>::Ones(csv.rows());

  std::vector<Observation> waits(to_size(csv.rows()));
  for (Index row = 0; Observation & wait : waits) {
    wait.time = csv.number(row, time);
    wait.event = ended[row] == 1;
    if (weight) wait.weight = csv.number(row, *weight);
    if (entry) wait.entry = csv.number(row, *entry);
    // Without an event column, a missing upper limit could mean either exact or censored.
    if (upper)
      wait.upper =
          csv.number(row, *upper, {.missing = has_event || options.all_events, .infinite = true});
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
