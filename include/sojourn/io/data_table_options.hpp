#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/prognosis/folds.hpp>

namespace sojourn {

/// What a column of follow-up counts from. Unstated, the file must leave no doubt.
enum class FollowUpOrigin { unstated, zero, first_visit, visit };

/// The roles of a table's columns. With no `visit` and no `event`, each row is a case; but a table
/// with the columns id and slice holds visits.
struct DataTableOptions {
  std::string subject{};
  std::string visit{};  ///< When each row was seen: numbers, or dates.
  std::string time{};   ///< When follow-up ended. Without it, at the first row with an exit.
  std::string event{};  ///< How it ended.
  std::vector<std::string> censored{};         ///< Codes of `event`; by default 0, no or FALSE.
  std::map<std::string, std::string> exits{};  ///< Names for its other codes.
  FollowUpOrigin time_from = FollowUpOrigin::unstated;
  std::string folds{};
  std::vector<std::string> measures{};  ///< Only these become nodes; by default all with no role.
  std::vector<std::string> ignore{};
  std::vector<std::string> keep{};        ///< Nodes, though they look like bookkeeping.
  std::vector<std::string> categories{};  ///< Columns whose numbers are names.
  std::map<std::string, std::vector<std::string>> order{};  ///< Categories, from the least.
  TimeUnit unit = TimeUnit::unstated;
  DateOrder date_order = DateOrder::unstated;

  [[nodiscard]] CsvOptions csv() const {
    CsvOptions options{.expected = measures};
    for (const std::string& name : {subject, visit, time, event, folds})
      if (!name.empty()) options.expected.push_back(name);
    return options;
  }
};

struct DataFile {
  dbn::DataTable table{};
  Labels subjects{};          ///< Empty if no column names them.
  std::vector<Index> rows{};  ///< For each row of the table, that of the file.
  std::optional<Folds> folds{};
  std::vector<std::string> warnings{};
};

}  // namespace sojourn
