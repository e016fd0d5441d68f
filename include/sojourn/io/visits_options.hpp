#pragma once
#include <optional>
#include <string>
#include <vector>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/stats/visit_records.hpp>

namespace sojourn {

/// How to read a file of visits.
struct VisitsFileOptions {
  std::string id{};     ///< By default "id", or else a name such as "subject".
  std::string time{};   ///< By default "time", or else a name such as "date" or "years".
  std::string state{};  ///< By default "state", or else "stage".
  /// A column that says of each row "visit", "move" or "entry", or msm's 1, 2 or 3. By default
  /// "dating" or "obstype", if there is one.
  std::string dating{};

  /// The columns to keep, whose faults are then refused. By default, every other well-formed one.
  std::optional<std::vector<std::string>> covariates{};

  VisitOptions states{};
  std::vector<std::string> missing{};  ///< Words for a state not recorded, besides NA and its like.

  TimeUnit unit = TimeUnit::unstated;  ///< Of the time since the first visit, when times are dates.
  DateOrder date_order = DateOrder::unstated;

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    return {.expected = {id, time, state, dating, "id", "time", "state"}};
  }
};

}  // namespace sojourn
