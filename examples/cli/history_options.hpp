#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "command.hpp"

// The options for reading a file of histories.
namespace sojourn::cli {

struct HistoryArguments {
  HistoriesOptions options;
  NameList censored, absorbing, wide;
  std::vector<std::string> spellings;  ///< Of these options, to refuse them with another input.
};

inline void add_history_options(Command& command, HistoryArguments& arguments) {
  command.heading = "Reading the file";
  const std::size_t first = command.options.size();
  HistoriesOptions& reading = arguments.options;
  command.option("--id-column", reading.id, "The column of subjects").value("COLUMN");
  command.option("--from-column", reading.from, "The column of states stayed in").value("COLUMN");
  command.option("--to-column", reading.to, "The column of states moved to").value("COLUMN");
  command
      .option("--entry-column", reading.entry,
              "When each stay began; by default entry, Tstart or start")
      .value("COLUMN");
  command
      .option("--exit-column", reading.exit, "When each stay ended; by default exit, Tstop or stop")
      .value("COLUMN");
  command
      .option("--status-column", reading.status, "The column that says whether the move was made")
      .value("COLUMN");
  command
      .option("--wide", arguments.wide,
              "One row for each subject: each event's columns, the last ending follow-up")
      .value("STATE=TIME:STATUS[:CODE],...");
  command
      .option("--initial", reading.initial,
              "The first state, in a file without 'from'; by default --from")
      .value("STATE");
  command.option("--censored", arguments.censored, "What stands in 'to' for a censored stay")
      .value("WORD,...");
  command
      .option("--absorbing", arguments.absorbing,
              "States that end a history, and are no word for censored")
      .value("STATE,...");
  command.choice("--unit", reading.unit, time_units(),
                 "The unit to count in, when times are dates");
  command.choice("--date-order", reading.date_order, date_orders(), "How to read 03/04/2021");
  command.choice("--late-entry", reading.late_entry,
                 {{"truncated", LateEntry::truncated}, {"start", LateEntry::start}},
                 "If first entries differ: in the state since time 0, or since the entry");
  arguments.spellings = options_since(command, first);
}

/// From items such as death=futime:status, or death=time:status:2.
[[nodiscard]] inline std::vector<EventColumns> event_columns(const NameList& wide, const Csv& csv) {
  std::vector<EventColumns> events;
  for (const auto& [state, columns] : wide.assignments(Labels())) {
    auto parts =
        csv.find(columns) ? std::vector<std::string_view>{columns} : split_list(columns, true, ':');
    require(parts.size() <= 3, "--wide: ", in_quotes(columns),
            " is not TIME:STATUS or TIME:STATUS:CODE; put a name with a colon in double quotes");
    parts.resize(3);
    events.push_back({state, unquoted(parts[0]), unquoted(parts[1]), unquoted(parts[2])});
  }
  return events;
}

/// The histories in a file, with the given columns as covariates. The question's states, `from` and
/// `to`, name those that the file leaves unnamed.
[[nodiscard]] inline Histories read_cohort(Csv csv, const HistoryArguments& arguments,
                                           std::vector<std::string> covariates,
                                           const std::string& from = {}, const NameList& to = {}) {
  HistoriesOptions options = arguments.options;
  options.covariates = std::move(covariates);
  options.events = event_columns(arguments.wide, csv);
  options.asked_from = from;
  if (const auto targets = to.plain(); targets.size() == 1) options.asked_to = targets[0];

  Labels words;  // that the lists may name
  for (const EventColumns& event : options.events) words.add(event.state);
  for (const std::string& name :
       {options.to, options.status, std::string("event"), std::string("status")})
    if (const auto column = csv.find(name);
        column && !(arguments.censored.empty() && arguments.absorbing.empty()))
      for (Index row = 0; row < csv.rows(); ++row) words.add(csv.cell(row, *column));
  if (!arguments.censored.empty()) options.censored = arguments.censored.among(words);
  options.absorbing = arguments.absorbing.among(words);
  return read_histories(std::move(csv), options);
}

}  // namespace sojourn::cli
