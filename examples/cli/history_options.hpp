#pragma once
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "command.hpp"

// The options for reading a file of histories.
namespace sojourn::cli {

struct HistoryArguments {
  HistoriesOptions options;
  NameList censored, absorbing;
  std::vector<std::string> spellings;  ///< Of these options, to refuse them with another input.
};

inline void add_history_options(Command& command, HistoryArguments& arguments) {
  const std::size_t first = command.options.size();
  HistoriesOptions& reading = arguments.options;
  command.option("--id-column", reading.id, "The column of subjects").value("COLUMN");
  command.option("--from-column", reading.from, "The column of states stayed in").value("COLUMN");
  command.option("--to-column", reading.to, "The column of states moved to").value("COLUMN");
  command
      .option("--entry-column", reading.entry, "When each stay began; by default entry or Tstart")
      .value("COLUMN");
  command.option("--exit-column", reading.exit, "When each stay ended; by default exit or Tstop")
      .value("COLUMN");
  command
      .option("--status-column", reading.status, "In mstate's long form, whether the move was made")
      .value("COLUMN");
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
  for (std::size_t i = first; i < command.options.size(); ++i)
    arguments.spellings.push_back(command.options[i].name);
}

/// The histories in a file, with the given columns as covariates.
[[nodiscard]] inline Histories read_cohort(Csv csv, const HistoryArguments& arguments,
                                           std::vector<std::string> covariates) {
  HistoriesOptions options = arguments.options;
  options.covariates = std::move(covariates);
  Labels words;
  if (const auto to = csv.find(options.to);
      to && !(arguments.censored.empty() && arguments.absorbing.empty()))
    for (Index row = 0; row < csv.rows(); ++row) words.add(csv.cell(row, *to));
  if (!arguments.censored.empty()) options.censored = arguments.censored.among(words);
  options.absorbing = arguments.absorbing.among(words);
  return read_histories(std::move(csv), options);
}

}  // namespace sojourn::cli
