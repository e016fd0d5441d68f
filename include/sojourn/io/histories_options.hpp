#pragma once
#include <optional>
#include <string>
#include <vector>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

struct HistoriesOptions {
  std::string id = "id", from = "from", to = "to";
  std::string entry{};   ///< By default "entry", or else mstate's "Tstart".
  std::string exit{};    ///< By default "exit", or else mstate's "Tstop".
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

  [[nodiscard]] bool denies_censoring() const {
    return censored && (censored->empty() || *censored == std::vector<std::string>{"-"});
  }

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    return {.expected = {id, from, to, entry, exit, status, "entry", "exit", "Tstart", "Tstop"}};
  }
};

}  // namespace sojourn
