#pragma once
#include <optional>
#include <string>
#include <vector>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

/// The columns of one event, in a file with one row for each subject.
struct EventColumns {
  std::string state{};   ///< What the event leads to.
  std::string time{};    ///< Of the event, or else of the end of follow-up for it.
  std::string status{};  ///< Whether it happened. Without this, it did if its time is not missing.
  std::string code{};    ///< The status that says so, if that is not 1, TRUE or yes.
};

struct HistoriesOptions {
  std::string id = "id", from = "from", to = "to";
  std::string entry{};  ///< By default "entry", "Tstart" or "start".
  std::string
      exit{};  ///< By default "exit", "Tstop" or "stop"; or "time", in a file without `from`.
  std::string status{};  ///< Marks the long form: a row for each possible move, 1 if it was made.

  /// What stands in `to` for a censored stay, besides a missing value. By default, "censored",
  /// "censor", "cens" and "-". An empty list, or just "-", says that no other word means it.
  std::optional<std::vector<std::string>> censored{};

  /// States that truly end a history. Needed only for one that could be a word for censored.
  std::vector<std::string> absorbing{};

  /// The columns to keep, whose faults are then refused. By default, every other well-formed one.
  std::optional<std::vector<std::string>> covariates{};

  TimeUnit unit = TimeUnit::unstated;  ///< Of the time since first entry, when times are dates.
  DateOrder date_order = DateOrder::unstated;
  LateEntry late_entry = LateEntry::refuse;

  /// Marks a file with one row for each subject. Events at one time go in this order. The last ends
  /// follow-up, as do any that are `absorbing`.
  std::vector<EventColumns> events{};

  std::string initial{};  ///< Everyone's first state, in a file without `from`; by default "start".

  /// The states that will be asked about. They name those that the file leaves unnamed: the first
  /// state, and the one that a status of 1 leads to.
  std::string asked_from{}, asked_to{};

  [[nodiscard]] bool denies_censoring() const {
    return censored && (censored->empty() || *censored == std::vector<std::string>{"-"});
  }

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    CsvOptions layout{.expected = {id, from, to, entry, exit, status, "entry", "exit", "Tstart",
                                   "Tstop", "start", "stop", "time", "event", "status"}};
    for (const EventColumns& event : events)
      layout.expected.insert(layout.expected.end(), {event.time, event.status});
    return layout;
  }
};

}  // namespace sojourn
