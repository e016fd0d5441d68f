#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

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
    read_stays();
    // Ids may differ in letter case alone, so plain ones need no check of their spelling.
    if (!std::all_of(table_.ids.begin(), table_.ids.end(), is_ascii))
      static_cast<void>(categories(csv_, id_, {.case_variants = true}));
    if (status_) join_long_form();

    LoadedRecords loaded{.table = std::move(table_), .covariates = covariates()};
    loaded.shows_censoring = status_ || any_censored_;
    RecordSource& source = loaded.table.source;
    source.name = csv_.source();
    source.lines.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row)
      source.lines.push_back(static_cast<std::uint32_t>(csv_.line(row)));
    check_unused(loaded.shows_censoring);
    source.warnings = std::move(warnings_);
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

  void read_stays() {
    TimeReader times(csv_, {times_[0], times_[1]}, options_.unit, options_.date_order);
    require(
        !times.dated() || options_.late_entry != LateEntry::truncated, csv_.source(),
        ": dates do not say when a truncated stay began; give times since each subject's start");
    table_.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::string_view id = csv_.cell(row, id_);
      if (is_missing(id)) refuse(csv_.place(row, id_), ": the value is missing");
      table_.add(id, {.from = state(row, from_),
                      .to = state(row, to_),
                      .entry = times.read(row, times_[0]),
                      .exit = times.read(row, times_[1]),
                      .record = row});
    }
    if (times.dated()) count_from_first_entries(times);
  }

  void count_from_first_entries(const TimeReader& times) {
    group_by_subject(table_);
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject) {
      double start = infinity;
      for (const Stay& stay : table_.run(subject)) start = std::min(start, stay.entry);
      for (Stay& stay : table_.run(subject)) {
        stay.entry = times.between(start, stay.entry);
        stay.exit = times.between(start, stay.exit);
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

  /// Names the columns and the codes for censoring that played no part, and perhaps should have.
  void check_unused(bool shows_censoring) {
    std::vector<Index> used = used_;
    for (const std::string& name : options_.covariates.value_or(std::vector<std::string>()))
      used.push_back(csv_.column(name));
    warn_of_unused(csv_, used, ColumnRole::weight(),
                   "the answer is wrong, since every subject counts once", warnings_);
    if (status_ || options_.denies_censoring()) return;
    for (const Index column : unused_columns(csv_, used, ColumnRole::censoring()))
      check_unnamed_status(column, shows_censoring);
    for (const std::string& word : options_.censored.value_or(std::vector<std::string>())) {
      const auto is_word = [&](const std::string& cell) {
        return spelled_alike(word, state_name(cell));
      };
      if (std::ranges::none_of(to_.texts, is_word))
        warnings_.push_back(text(csv_.place(-1, to_.column), ": the code for censoring ",
                                 in_quotes(word), " is never used"));
    }
  }

  /// A column such as `status` should say the same of every move, unless it only repeats `to`.
  void check_unnamed_status(Index column, bool shows_censoring) {
    std::vector<std::optional<std::string_view>> said(to_.states.size());
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::size_t to = to_size(to_.texts.index(csv_.cell(row, to_.column)));
      if (to_.states[to] == Stay::censored) continue;
      const std::string_view mark = csv_.cell(row, column);
      if (!said[to]) said[to] = mark;
      if (mark == said[to] && (shows_censoring || parse_flag(mark) != false)) continue;
      const std::string doubt =
          csv_.place(row, column) +
          ": this may say that the move was not made; if so name the column as the status "
          "(--status-column), and if not say that no code means censored (--censored -)";
      require(shows_censoring, doubt);
      if (parse_flag(mark)) warnings_.push_back(doubt);
      return;
    }
  }

  [[nodiscard]] std::vector<Covariate> covariates() {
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
      } catch (const InputError& error) {  // nobody asked for it
        warnings_.push_back(text(error.what(), "; the column is not kept as a covariate"));
      }
    }
    return kept;
  }

  /// In the long form, a stay's covariates are those of its first row.
  [[nodiscard]] bool is_repeat(Index row) const { return status_ && repeats_[to_size(row)] != 0; }

  /// Levels are in alphabetical order, so that they do not depend on the order of the rows.
  [[nodiscard]] Covariate covariate(Index column, const std::string& name) const {
    Covariate result{.name = name};
    result.values.reserve(to_size(csv_.rows()));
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
  std::vector<std::string> warnings_;
  bool any_censored_ = false;
};

}  // namespace sojourn::detail
