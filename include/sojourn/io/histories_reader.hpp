#pragma once
#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reserve.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/unused_columns.hpp>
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

namespace detail {

/// What histories are made from, so that the file need not stay in memory meanwhile.
struct LoadedRecords {
  StayTable table{};
  std::vector<Covariate> covariates{};
  bool shows_censoring = true;
};

class HistoriesReader {
 public:
  HistoriesReader(Csv csv, const HistoriesOptions& options)
      : csv_(std::move(csv)), options_(options), state_names_(csv_) {}

  [[nodiscard]] LoadedRecords load() && {
    find_columns();
    if (holds_dates(csv_, times_))
      read_dated_stays();
    else
      read_timed_stays();
    // Ids may differ in letter case alone, so plain ones need no check of their spelling.
    if (!std::all_of(table_.ids.begin(), table_.ids.end(), is_ascii))
      static_cast<void>(categories(csv_, id_, {.case_variants = true}));
    if (status_) join_long_form();

    LoadedRecords loaded{.table = std::move(table_), .covariates = covariates()};
    loaded.shows_censoring = status_ || any_censored_;
    if (!loaded.shows_censoring && !options_.denies_censoring()) refuse_unnamed_status();
    RecordSource& source = loaded.table.source;
    source.name = csv_.source();
    source.lines.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row)
      source.lines.push_back(static_cast<std::uint32_t>(csv_.line(row)));
    std::vector<Index> used = used_;
    for (const std::string& name : options_.covariates.value_or(std::vector<std::string>()))
      used.push_back(csv_.column(name));
    warn_of_unused(csv_, used, ColumnRole::weight(),
                   "the answer is wrong, since every subject counts once", source.warnings);
    return loaded;
  }

 private:
  static constexpr Index most_levels = 1000;

  /// The texts met in a column of states, and the state that each stands for.
  struct StateColumn {
    Index column = 0;
    Labels texts{};
    std::vector<Index> states{};
  };

  void find_columns() {
    require(csv_.find(options_.from) || csv_.find(options_.to) || !csv_.find("state"),
            csv_.place(-1),
            ": a 'state' column means visits, which are not supported, since a visit is not the "
            "time of a transition; give one row for each stay, as id,from,to,entry,exit");
    const bool mstate = options_.entry.empty() && !csv_.find("entry") && csv_.find("Tstart");
    const auto column = [&](const std::string& chosen, const char* usual = "") {
      return used_.emplace_back(csv_.column(chosen.empty() ? usual : chosen,
                                            "rename a column, or name it in the options"));
    };
    id_ = column(options_.id);
    from_.column = column(options_.from);
    to_.column = column(options_.to);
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

  [[nodiscard]] bool means_censored(std::string_view name) const {
    const std::vector<std::string> usual{"censored", "censor", "cens", "-"};
    for (const std::string& word : options_.censored ? *options_.censored : usual)
      if (spelled_alike(word, name)) return true;
    return is_missing(name);
  }

  [[nodiscard]] Index new_state(Index row, Index column) {
    const std::string_view name = state_name(csv_.cell(row, column));
    if (column == to_.column && means_censored(name)) {
      any_censored_ = true;
      return Stay::censored;
    }
    if (state_names_.read(row, column) == most_history_states)
      refuse<LimitError>(csv_.place(row, column), ": there are more states than the limit of ",
                         most_history_states);
    return table_.states.add(name);
  }

  [[nodiscard]] Index state(Index row, StateColumn& known) {
    const std::size_t text = to_size(known.texts.add(csv_.cell(row, known.column)));
    if (text == known.states.size()) known.states.push_back(new_state(row, known.column));
    return known.states[text];
  }

  template <std::invocable<Index, Index> Time>
  void read_stays(const Time& time) {
    table_.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::string_view id = csv_.cell(row, id_);
      if (is_missing(id)) refuse(csv_.place(row, id_), ": the value is missing");
      table_.add(id, {.from = state(row, from_),
                      .to = state(row, to_),
                      .entry = time(row, times_[0]),
                      .exit = time(row, times_[1]),
                      .record = row});
    }
  }

  void read_timed_stays() {
    require(options_.unit == TimeUnit::unstated && options_.date_order == DateOrder::unstated,
            csv_.place(0, times_[0]),
            ": the times are plain numbers, so a unit or an order of dates cannot apply; leave it "
            "out and ask in the file's own unit, or if they are a spreadsheet's dates, save them "
            "as dates");
    read_stays([&](Index row, Index column) { return csv_.number(row, column); });
  }

  /// Dates become times since each subject's first entry.
  void read_dated_stays() {
    require(
        options_.unit != TimeUnit::unstated, csv_.place(0, times_[0]),
        ": the times are dates; state the unit to count in: hours, days, weeks, months or years");
    require(
        options_.late_entry != LateEntry::truncated, csv_.source(),
        ": dates do not say when a truncated stay began; give times since each subject's start");
    DateReader dates(csv_, times_, options_.date_order);
    read_stays([&](Index row, Index column) { return dates.seconds(row, column); });
    group_by_subject(table_);
    const double unit = seconds_in(options_.unit);
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject) {
      double start = infinity;
      for (const Stay& stay : table_.run(subject)) start = std::min(start, stay.entry);
      for (Stay& stay : table_.run(subject)) {
        stay.entry = (stay.entry - start) / unit;
        stay.exit = (stay.exit - start) / unit;
      }
    }
  }

  /// The rows for one stay become the first of them, which is censored if none has status 1.
  void join_long_form() {
    const Vector<> made = flags(csv_, *status_);
    repeats_.assign(to_size(csv_.rows()), 1);
    group_by_subject(table_);
    table_.shorten_runs([&](std::size_t subject) {
      const std::span<Stay> stays = table_.run(subject);
      sort_by_time(stays);
      std::size_t count = 0;
      for (const Stay row : stays) {
        Stay* joined = same_stay(stays.first(count), row);
        if (joined == nullptr) {
          joined = &(stays[count++] = row);
          joined->to = Stay::censored;
          repeats_[to_size(row.record)] = 0;
        }
        if (made[row.record] == 0) continue;
        if (joined->to != Stay::censored || row.to == Stay::censored)
          refuse(csv_.place(row.record, *status_),
                 ": a stay with status 1 must end in exactly one state");
        joined->to = row.to;
      }
      return count;
    });
  }

  /// The one of some stays, sorted by time, that a later row of the long form belongs to.
  [[nodiscard]] static Stay* same_stay(std::span<Stay> stays, const Stay& row) {
    for (auto stay = stays.rbegin(); stay != stays.rend() && same_times(*stay, row); ++stay)
      if (stay->from == row.from) return &*stay;
    return nullptr;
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

  /// In the long form, a stay's covariates are those of its first row.
  [[nodiscard]] bool is_repeat(Index row) const { return status_ && repeats_[to_size(row)] != 0; }

  /// Levels are in alphabetical order, so that they do not depend on the order of the rows.
  [[nodiscard]] Covariate covariate(Index column, const std::string& name) const {
    Covariate result{.name = name};
    reserve_large(result.values, to_size(csv_.rows()));
    if (is_numeric(csv_, column)) {
      for (Index row = 0; row < csv_.rows(); ++row)
        result.values.push_back(is_repeat(row) ? undefined
                                               : csv_.number(row, column, {.missing = true}));
      return result;
    }
    NameReader reader(csv_, {.missing = true});
    for (Index row = 0; row < csv_.rows(); ++row) {
      const Index code = is_repeat(row) ? NameReader::missing : reader.read(row, column);
      if (code >= most_levels)
        refuse<LimitError>(csv_.place(row, column), ": a covariate may have at most ", most_levels,
                           " levels");
      result.values.push_back(static_cast<double>(code));
    }
    const std::vector<std::string>& levels = reader.names().names();
    std::vector<Ranked> order(levels.size());
    for (std::size_t code = 0; code < order.size(); ++code) order[code].place = code;
    std::vector<double> sorted(1 + levels.size(), undefined);  // for each code, from -1 (missing)
    for (const Ranked& level : sorted_with_names(order, levels, alphabetical))
      sorted[1 + level.place] = static_cast<double>(result.levels.add(levels[level.place]));
    for (double& value : result.values) value = sorted[to_size(static_cast<Index>(value) + 1)];
    return result;
  }

  Csv csv_;
  const HistoriesOptions& options_;
  Index id_ = 0;
  StateColumn from_, to_;
  std::array<Index, 2> times_{};
  std::optional<Index> status_;
  std::vector<Index> used_;
  NameReader state_names_;
  StayTable table_;
  std::vector<char> repeats_;  // for each row of the long form
  bool any_censored_ = false;
};

}  // namespace detail
}  // namespace sojourn
