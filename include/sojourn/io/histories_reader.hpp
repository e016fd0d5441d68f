#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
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
  /// "censor", "cens" and "-".
  std::optional<std::vector<std::string>> censored{};

  /// The columns to keep, whose faults are then refused. By default, every other well-formed one.
  std::optional<std::vector<std::string>> covariates{};

  TimeUnit unit = TimeUnit::unstated;  ///< Of the time since first entry, when times are dates.
  DateOrder date_order = DateOrder::unstated;
  LateEntry late_entry = LateEntry::refuse;

  /// How to read a file that these options describe.
  [[nodiscard]] CsvOptions csv() const {
    return {.expected = {id, from, to, entry, exit, status, "entry", "exit", "Tstart", "Tstop"}};
  }
};

namespace detail {

/// Records that own their text, so that the file need not stay in memory while they are checked.
struct LoadedRecords {
  std::vector<Record> records{};
  std::vector<Covariate> covariates{};
  std::vector<std::uint32_t> lines{};
  std::vector<char> ids{};
  std::set<std::string, std::less<>> states{};
  bool shows_censoring = true;
};

class HistoriesReader {
 public:
  HistoriesReader(Csv csv, const HistoriesOptions& options)
      : csv_(std::move(csv)), options_(options) {}

  [[nodiscard]] LoadedRecords load() && {
    find_columns();
    read_states();
    read_times();
    rows_.resize(records_.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    if (status_) join_long_form();

    LoadedRecords loaded{.covariates = covariates(), .states = std::move(states_)};
    loaded.shows_censoring = status_ || options_.censored ||
                             std::ranges::any_of(records_, &std::string_view::empty, &Record::to);
    if (!loaded.shows_censoring) refuse_unnamed_status();
    for (const Index row : rows_)
      loaded.lines.push_back(static_cast<std::uint32_t>(csv_.line(row)));
    for (const Record& record : records_)
      loaded.ids.insert(loaded.ids.end(), record.id.begin(), record.id.end());
    for (const char* id = loaded.ids.data(); Record & record : records_)
      record.id = {std::exchange(id, id + record.id.size()), record.id.size()};
    loaded.records = std::move(records_);
    return loaded;
  }

 private:
  static constexpr std::size_t most_states = 2000, most_levels = 1000;

  void find_columns() {
    require(csv_.find(options_.from) || csv_.find(options_.to) || !csv_.find("state"),
            csv_.place(-1),
            ": a 'state' column means visits, which are not supported, since a visit is not the "
            "time of "
            "a transition; give one row for each stay, as id,from,to,entry,exit");
    const bool mstate = options_.entry.empty() && !csv_.find("entry") && csv_.find("Tstart");
    const auto column = [&](const std::string& chosen, const char* usual = "") {
      return used_.emplace_back(csv_.column(chosen.empty() ? usual : chosen,
                                            "rename a column, or name it in the options"));
    };
    id_ = column(options_.id);
    from_ = column(options_.from);
    to_ = column(options_.to);
    times_ = {column(options_.entry, mstate ? "Tstart" : "entry"),
              column(options_.exit, mstate ? "Tstop" : "exit")};
    if (!options_.status.empty() || (mstate && csv_.find("status")))
      status_ = column(options_.status, "status");
    for (const Index role : used_)
      require(std::ranges::count(used_, role) == 1, csv_.place(-1, role),
              ": the column is given two roles");
  }

  /// pandas writes the state 2 as 2.0 in a column that has gaps.
  [[nodiscard]] static std::string_view state_name(std::string_view cell) {
    const bool whole =
        cell.ends_with(".0") && parse_number<unsigned>(cell.substr(0, cell.size() - 2));
    return whole ? cell.substr(0, cell.size() - 2) : cell;
  }

  void read_states() {
    std::vector<std::string> censored =
        options_.censored.value_or(std::vector<std::string>{"censored", "censor", "cens", "-"});
    for (auto& word : censored) word = lower_case(word);
    NameReader states(csv_);
    std::vector<std::string_view> names;
    const auto state = [&](Index row, Index column) {
      const std::size_t code = to_size(states.read(row, column));
      if (code == most_states)
        refuse<LimitError>(csv_.place(row, column), ": there are more states than the limit of ",
                           most_states);
      if (code == names.size())
        names.emplace_back(*states_.emplace(state_name(csv_.cell(row, column))).first);
      return names[code];
    };
    records_.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row) {
      Record record{.id = csv_.cell(row, id_), .from = state(row, from_)};
      if (is_missing(record.id)) refuse(csv_.place(row, id_), ": the value is missing");
      const std::string_view to = state_name(csv_.cell(row, to_));
      if (!is_missing(to) && std::ranges::find(censored, lower_case(to)) == censored.end())
        record.to = state(row, to_);
      records_.push_back(record);
    }
  }

  void read_times() {
    if (!holds_dates(csv_, times_)) {
      for (Index row = 0; Record & record : records_) {
        record.entry = csv_.number(row, times_[0]);
        record.exit = csv_.number(row++, times_[1]);
      }
      return;
    }
    require(
        options_.unit != TimeUnit::unstated, csv_.place(0, times_[0]),
        ": the times are dates; state the unit to count in: hours, days, weeks, months or years");
    require(
        options_.late_entry != LateEntry::truncated, csv_.source(),
        ": dates do not say when a truncated stay began; give times since each subject's start");
    const auto seconds = read_dates(csv_, times_, options_.date_order);
    std::unordered_map<std::string_view, double> starts;
    for (Index row = 0; const Record& record : records_) {
      double& start = starts.try_emplace(record.id, infinity).first->second;
      start = std::min(start, seconds[0][row++]);
    }
    for (Index row = 0; Record & record : records_) {
      const double start = starts[record.id];
      record.entry = (seconds[0][row] - start) / seconds_in(options_.unit);
      record.exit = (seconds[1][row++] - start) / seconds_in(options_.unit);
    }
  }

  /// The rows for one stay become one record, which is censored if none has status 1.
  void join_long_form() {
    const Vector<> made = flags(csv_, *status_);
    const auto key = [&](Index row) {
      const Record& record = records_[to_size(row)];
      return std::tuple(record.id.size(), record.id, record.entry, record.exit, record.from);
    };
    std::ranges::stable_sort(rows_, {}, key);
    std::vector<Record> stays;
    std::vector<Index> first_rows;
    for (const Index row : rows_) {
      if (first_rows.empty() || key(row) != key(first_rows.back())) {
        first_rows.push_back(row);
        stays.emplace_back(records_[to_size(row)]).to = {};
      }
      if (made[row] == 0) continue;
      if (!stays.back().to.empty() || records_[to_size(row)].to.empty())
        refuse(csv_.place(row, *status_), ": a stay with status 1 must end in exactly one state");
      stays.back().to = records_[to_size(row)].to;
    }
    records_ = std::move(stays);
    rows_ = std::move(first_rows);
  }

  void refuse_unnamed_status() const {
    for (const char* name : {"status", "event"}) {
      const auto column = csv_.find(name);
      if (!column || std::ranges::count(used_, *column) > 0) continue;
      for (Index row = 0; row < csv_.rows(); ++row)
        if (parse_flag(csv_.cell(row, *column)) == false)
          refuse(csv_.place(row, *column),
                 ": this may say that the move was not made; if so name the column as the "
                 "status, and if not state the code for censoring");
    }
  }

  [[nodiscard]] std::vector<Covariate> covariates() const {
    std::vector<Covariate> kept;
    if (options_.covariates) {
      for (const auto& name : *options_.covariates)
        kept.push_back(covariate(csv_.column(name), name));
      return kept;
    }
    for (Index column = 0; column < csv_.columns(); ++column) {
      const std::string& name = csv_.name(column);
      if (std::ranges::count(used_, column) > 0 || (status_ && (name == "trans" || name == "time")))
        continue;
      try {
        kept.push_back(covariate(column, name));
      } catch (const InputError&) {
        continue;  // nobody asked for it
      }
    }
    return kept;
  }

  /// Levels are in alphabetical order, so that they do not depend on the order of the rows.
  [[nodiscard]] Covariate covariate(Index column, const std::string& name) const {
    Covariate result{.name = name};
    result.values.reserve(rows_.size());
    if (is_numeric(csv_, column)) {
      for (const Index row : rows_)
        result.values.push_back(csv_.number(row, column, {.missing = true}));
      return result;
    }
    NameReader reader(csv_, {.missing = true});
    for (const Index row : rows_)
      if (reader.read(row, column) >= to_index(most_levels))
        refuse<LimitError>(csv_.place(row, column), ": a covariate may have at most ", most_levels,
                           " levels");
    std::vector<std::string> levels = reader.names().names();
    std::ranges::sort(levels);
    result.levels = Labels(levels);
    for (const Index row : rows_) {
      const auto level = result.levels.find(csv_.cell(row, column));
      result.values.push_back(level ? static_cast<double>(*level) : undefined);
    }
    return result;
  }

  Csv csv_;
  const HistoriesOptions& options_;
  Index id_ = 0, from_ = 0, to_ = 0;
  std::array<Index, 2> times_{};
  std::optional<Index> status_;
  std::vector<Index> used_;
  std::set<std::string, std::less<>> states_;
  std::vector<Record> records_;
  std::vector<Index> rows_;  // of the file, for each record
};

}  // namespace detail
}  // namespace sojourn
