#pragma once
#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/histories_options.hpp>

namespace sojourn::detail {

/// Which column of a file of histories has which role.
class HistoryColumns {
 public:
  std::optional<Index> id;      ///< Without it, each row is a subject.
  std::optional<Index> from;    ///< Without it, a subject is in the state last moved to.
  std::optional<Index> entry;   ///< Without it, each row begins at 0.
  std::optional<Index> status;  ///< Of mstate's long form.
  Index to = 0, exit = 0;       ///< Unless a row holds several events.
  bool to_is_event = false;     ///< `to` is survival's column of events, which may be 0 and 1.
  std::vector<Index> used;

  HistoryColumns(const Csv& csv, const HistoriesOptions& options) : csv_(&csv) {
    const HistoriesOptions usual;
    if (!options.events.empty()) {
      require(options.from == usual.from && options.to == usual.to && options.exit.empty() &&
                  options.status.empty(),
              "with a pair of columns for each event, only the id and the entry may be named too");
      id = find(options.id == usual.id ? "" : options.id, {"id"});
      entry = find(options.entry, {"entry"});
      return;
    }
    from = find(options.from == usual.from ? "" : options.from, {"from", "istate"});
    require(!from || options.initial.empty(), csv.place(-1),
            ": the file has a column of the states stayed in, so a first state cannot be named");
    const bool has_to = options.to != usual.to || csv.find(usual.to);
    to_is_event = !csv.find(options.from) && (options.to != usual.to || !has_to);
    if (!from && !to_is_event && options.initial.empty()) take(options.from);
    to = has_to || !to_is_event ? take(options.to) : event_column(options.status);
    find_times(options);
    const bool one_row_each = !from && !lower_case(csv.name(exit)).contains("stop");
    id = one_row_each && options.id == usual.id ? find("", {"id"}) : take(options.id);
    if (has_to && !options.status.empty()) status = take(options.status);
    if (!to_is_event && !status && entry && entry == csv.find("Tstart"))
      status = find("", {"status"});
    require(from || !status, csv.place(-1), ": the long form needs a column 'from'");
  }

  [[nodiscard]] bool is_used(Index column) const { return std::ranges::contains(used, column); }

 private:
  Index take(const std::string& name) {
    const Index column = csv_->column(name, "rename a column, or name it in the options");
    require(!is_used(column), csv_->place(-1, column), ": the column is given two roles");
    return used.emplace_back(column);
  }

  /// The column that the user chose, or else the first of the usual names that the file has.
  std::optional<Index> find(const std::string& chosen, std::initializer_list<const char*> usual) {
    if (!chosen.empty()) return take(chosen);
    for (const char* name : usual)
      if (const auto column = csv_->find(name); column && !is_used(*column)) return take(name);
    return {};
  }

  Index event_column(const std::string& chosen) {
    require(!chosen.empty() || !csv_->find("event") || !csv_->find("status"), csv_->place(-1),
            ": either 'event' or 'status' may say how each row ended; name one (--to-column)");
    if (const auto column = find(chosen, {"event", "status"})) return *column;
    require(!csv_->find("state"), csv_->place(-1),
            ": a 'state' column means visits, and a visit is not the time of a transition; fit "
            "them with 'sojourn panel' (read_visits)");
    return used.emplace_back(csv_->column(
        "to", "name the columns of stays in the options, or those of each event (--wide)"));
  }

  /// Beside `from` or `start`, a column `time` is more likely a duration than an exit.
  void find_times(const HistoriesOptions& options) {
    entry = find(options.entry, {"entry", "Tstart", "start"});
    if (from && !entry) take("entry");
    auto found = find(options.exit, {"exit", "Tstop", "stop"});
    if (!found && !from && (!entry || entry == csv_->find("entry"))) found = find("", {"time"});
    exit = found ? *found : take("exit");
  }

  const Csv* csv_;
};

}  // namespace sojourn::detail
