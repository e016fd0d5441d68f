#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/visits.hpp>
#include <sojourn/panel/patients.hpp>

#include "command.hpp"

// The options for reading a file of visits.
namespace sojourn::cli {

struct VisitArguments {
  VisitsFileOptions options;
  NameList states, exact, absorbing, sets, alive, missing;
  std::vector<std::string> spellings;  ///< Of the options that say how a file is written.
};

/// Those on the states themselves come first, since they belong to the model.
inline void add_visit_state_options(Command& command, VisitArguments& arguments) {
  command
      .option("--exact", arguments.exact,
              "States whose entry is dated exactly, or - for none; by default their times tell")
      .value("STATE,...");
  command.option("--states", arguments.states, "All the states, in order; by default those seen")
      .value("STATE,...");
  command
      .option("--absorbing", arguments.absorbing,
              "States that end follow-up, and that 'alive' rules out; by default found")
      .value("STATE,...");
}

inline void add_visit_file_options(Command& command, VisitArguments& arguments) {
  command.heading = "Reading the file";
  const std::size_t first = command.options.size();
  VisitsFileOptions& reading = arguments.options;
  command.option("--id-column", reading.id, "The column of subjects").value("COLUMN");
  command.option("--time-column", reading.time, "The column of times or dates").value("COLUMN");
  command.option("--state-column", reading.state, "The column of states").value("COLUMN");
  command
      .option("--dating-column", reading.dating,
              "Says of each row: visit, move or entry; or 1, 2 or 3, as msm's obstype")
      .value("COLUMN");
  command.option("--sets", arguments.sets, "Words that stand for one of several states")
      .value("WORD=A|B,...");
  command.option("--alive", arguments.alive, "Words for alive, in a state not known")
      .value("WORD,...");
  command.option("--missing", arguments.missing, "Words for a state not recorded")
      .value("WORD,...");
  command.choice("--deaths-until", reading.states.reporting,
                 {{"auto", Reporting::detect},
                  {"last-row", Reporting::last_row},
                  {"end", Reporting::end_of_file}},
                 "Until when a survivor's death would have been reported: as the deaths' times "
                 "show, their last row, or the file's latest time");
  command.choice("--unit", reading.unit, time_units(),
                 "The unit to count in, when times are dates");
  command.choice("--date-order", reading.date_order, date_orders(), "How to read 03/04/2021");
  arguments.spellings = options_since(command, first);
}

/// The visits in a file, whose states are described by `states`, with the given columns.
[[nodiscard]] inline Visits read_visit_file(const Csv& csv, const VisitArguments& arguments,
                                            VisitOptions states, const Labels& columns) {
  VisitsFileOptions options = arguments.options;
  options.covariates = columns.names();
  options.missing = arguments.missing.plain();
  options.states = std::move(states);
  options.states.alive = arguments.alive.plain();
  for (const auto& [word, members] : arguments.sets.assignments(Labels())) {
    const auto [set, is_new] = options.states.sets.try_emplace(word);
    require(is_new, "--sets: ", in_quotes(word), " is given twice");
    for (const std::string_view member : split_list(members, true, '|'))
      set->second.push_back(unquoted(member));
  }
  return read_visits(csv, options);
}

/// What the options say of the states of the visits that are fitted.
[[nodiscard]] inline VisitOptions stated_states(const VisitArguments& arguments) {
  VisitOptions states{.states = arguments.states.plain(),
                      .exact = arguments.exact.plain(),
                      .detect_exact = arguments.exact.empty(),
                      .final = arguments.absorbing.plain(),
                      .reporting = arguments.options.states.reporting};
  if (states.exact == std::vector<std::string>{"-"}) states.exact.clear();
  return states;
}

/// Other visits than a model was fitted to. `weights` is cleared if the file has no such column.
[[nodiscard]] inline Visits read_other_visits(const std::filesystem::path& path,
                                              const PanelModel& model,
                                              const VisitArguments& arguments, std::string& weights,
                                              Reporting reporting) {
  const Csv csv = read_csv(path, arguments.options.csv());
  if (!csv.find(weights)) weights.clear();
  Labels columns = covariates_of(model.regressors);
  if (!weights.empty()) columns.add(weights);
  VisitOptions states = visit_options(model);
  states.reporting = reporting;
  return read_visit_file(csv, arguments, std::move(states), columns);
}

}  // namespace sojourn::cli
