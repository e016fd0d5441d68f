#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/histories/history_columns.hpp>
#include <sojourn/io/detail/histories/subjects.hpp>
#include <sojourn/io/detail/name_cache.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/stats/detail/stay_order.hpp>
#include <sojourn/stats/detail/stay_table.hpp>

namespace sojourn::detail {

/// Reads a file whose rows are stays, pieces of stays, or in the long form the moves open to them.
class StayRows {
 public:
  StayRows(const Csv& csv, const HistoriesOptions& options, const HistoryColumns& columns,
           StayTable& table)
      : csv_(csv),
        options_(options),
        columns_(columns),
        table_(table),
        state_names_(csv),
        from_{columns.from.value_or(-1)},
        to_{columns.to},
        flagged_(holds_flags()) {}

  void read() {
    std::vector<Index> time_columns{columns_.exit};
    if (columns_.entry) time_columns.insert(time_columns.begin(), *columns_.entry);
    TimeReader times(csv_, time_columns, options_.unit, options_.date_order);
    require(!times.dated() || columns_.entry, csv_.place(-1),
            ": the times are dates, so name the column of the dates of entry (--entry-column)");
    table_.reserve(to_size(csv_.rows()));
    for (Index row = 0; row < csv_.rows(); ++row)
      add_stay(table_, csv_, columns_.id,
               {.from = columns_.from ? state(row, from_) : 0,
                .to = state(row, to_),
                .entry = columns_.entry ? times.read(row, *columns_.entry) : 0.0,
                .exit = times.read(row, columns_.exit),
                .record = row});
    if (times.dated()) count_from_first_entries(table_, times, options_.late_entry);
    if (!columns_.from) follow_moves();
    if (columns_.status) join_long_form(*columns_.status);
  }

  [[nodiscard]] bool shows_censoring() const {
    return columns_.status || flagged_ || any_censored_;
  }

  /// For each row of the long form, whether an earlier one is of the same stay.
  [[nodiscard]] const std::vector<char>& repeats() const { return repeats_; }

  /// Names the columns and the codes for censoring that played no part, and perhaps should have.
  void check_unused(std::span<const Index> used) {
    if (options_.denies_censoring()) return;
    if (!columns_.status && !columns_.to_is_event)
      for (const Index column : unused_columns(csv_, used, ColumnRole::censoring()))
        check_unnamed_status(column);
    for (const std::string& word : options_.censored.value_or(std::vector<std::string>())) {
      const auto is_word = [&](const std::string& cell) {
        return spelled_alike(word, state_in_cell(cell));
      };
      if (std::ranges::none_of(to_.texts, is_word))
        table_.source.warnings.push_back(text(csv_.place(-1, to_.column),
                                              ": the code for censoring ", in_quotes(word),
                                              " is never used"));
    }
  }

 private:
  /// The texts met in a column of states, and the state that each stands for.
  struct StateColumn {
    Index column = 0;
    Labels texts{};
    std::vector<Index> states{};
    NameCache cache{};
  };

  /// Whether the column of events only says whether there was one.
  [[nodiscard]] bool holds_flags() const {
    if (!columns_.to_is_event || options_.censored) return false;
    Labels texts;
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::string_view cell = csv_.cell(row, to_.column);
      if (const Index known = texts.size();
          texts.add(cell) == known && !is_missing(cell) && !parse_flag(cell))
        return false;
    }
    return true;
  }

  [[nodiscard]] bool means_censored(std::string_view name) const {
    const std::vector<std::string> usual{"censored", "censor", "cens", "-"};
    for (const std::string& word : options_.censored ? *options_.censored : usual)
      if (spelled_alike(word, name)) return true;
    return is_missing(name);
  }

  [[nodiscard]] Index new_state(Index row, Index column) {
    const std::string_view name = state_in_cell(csv_.cell(row, column));
    if (column == to_.column && flagged_) {
      require(!is_missing(name), csv_.place(row, column), ": the value is missing");
      if (parse_flag(name) == false) return Stay::censored;
      const bool asked = !columns_.from && !options_.asked_to.empty();
      return table_.states.add(asked ? normalised(options_.asked_to) : csv_.name(column));
    }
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
    const std::string_view cell = csv_.cell(row, known.column);
    const std::size_t text = to_size(known.cache.find(known.texts, cell));
    if (text == known.states.size()) {
      known.texts.add(cell);
      known.states.push_back(new_state(row, known.column));
    }
    return known.states[text];
  }

  /// Each subject is in the state last moved to.
  void follow_moves() {
    group_by_subject(table_);
    const bool can_recur = table_.ids.size() < table_.stays.size();
    const Index initial = add_initial_state(table_, options_, can_recur);
    for (std::size_t subject = 0; subject < table_.ids.size(); ++subject) {
      sort_by_time(table_.run(subject));
      for (Index now = initial; Stay& stay : table_.run(subject)) {
        stay.from = now;
        now = state_after(stay);
      }
    }
  }

  /// The rows for one stay become the first of them, which is censored if none has status 1.
  void join_long_form(Index status) {
    const Vector<> made = flags(csv_, status);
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
          refuse(csv_.place(row.record, status),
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

  /// A column such as `status` should say the same of every move, unless it only repeats `to`.
  void check_unnamed_status(Index column) {
    std::vector<std::optional<std::string_view>> said(to_.states.size());
    for (Index row = 0; row < csv_.rows(); ++row) {
      const std::size_t to = to_size(to_.texts.index(csv_.cell(row, to_.column)));
      if (to_.states[to] == Stay::censored) continue;
      const std::string_view mark = csv_.cell(row, column);
      if (!said[to]) said[to] = mark;
      if (mark == said[to] && (shows_censoring() || parse_flag(mark) != false)) continue;
      const std::string doubt =
          csv_.place(row, column) +
          ": this may say that the move was not made; if so name the column as the status "
          "(--status-column), and if not say that no code means censored (--censored -)";
      require(shows_censoring(), doubt);
      if (parse_flag(mark)) table_.source.warnings.push_back(doubt);
      return;
    }
  }

  const Csv& csv_;
  const HistoriesOptions& options_;
  const HistoryColumns& columns_;
  StayTable& table_;
  NameReader state_names_;
  StateColumn from_, to_;
  std::vector<char> repeats_;
  bool flagged_, any_censored_ = false;
};

}  // namespace sojourn::detail
