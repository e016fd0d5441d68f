#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/io/visits_options.hpp>

namespace sojourn::detail {

/// Which column of a file of visits has which role.
struct VisitColumns {
  std::vector<Index> used;
  Index id = 0, time = 0, state = 0;
  std::optional<Index> dating;

  VisitColumns(const Csv& csv, const VisitsFileOptions& options) {
    const bool has_stays = (csv.find("from") && csv.find("to")) || csv.find("Tstop") ||
                           (csv.find("entry") && csv.find("exit"));
    require(!has_stays || !options.state.empty() || csv.find("state"), csv.place(-1),
            ": these are histories, whose moves are all dated; fit them with 'sojourn passage' "
            "(read_histories)");
    id = take(csv, options.id, "id",
              {"subjects", {"subject", "subjectid", "patient", "patientid", "ptnum", "usubjid"}});
    time = take(csv, options.time, "time",
                {"times",
                 {"date", "visitdate", "day", "days", "week", "weeks", "month", "months", "year",
                  "years", "step"}});
    state = take(csv, options.state, "state", {"states", {"stage"}});
    const ColumnRole datings{"datings", {"dating", "obstype"}};
    if (!options.dating.empty() || !unused_columns(csv, used, datings).empty())
      dating = take(csv, options.dating, "dating", datings);
  }

 private:
  /// The column that the user chose, or the one with the usual name, or the only one like it.
  Index take(const Csv& csv, const std::string& chosen, const std::string& usual,
             const ColumnRole& role) {
    const std::vector<Index> alike = unused_columns(csv, used, role);
    const Index column =
        chosen.empty() && !csv.find(usual) && alike.size() == 1
            ? alike[0]
            : csv.column(chosen.empty() ? usual : chosen,
                         text("name the column of ", role.holds, " (--", usual, "-column)"));
    require(!std::ranges::contains(used, column), csv.place(-1, column),
            ": the column is given two roles");
    return used.emplace_back(column);
  }
};

}  // namespace sojourn::detail
