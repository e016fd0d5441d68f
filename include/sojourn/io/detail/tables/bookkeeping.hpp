#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/dbn/data_table.hpp>
#include <sojourn/io/detail/subject_names.hpp>
#include <sojourn/io/unused_columns.hpp>

// Columns that must not become nodes unasked: by their names, and by what they hold.
namespace sojourn::detail {

/// "PatientID" and "patient_id" both have the words "patient" and "id".
[[nodiscard]] inline std::vector<std::string> words_of_name(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> words(1);
  for (char last = 0; const char c : name) {
    const bool is_letter = is_lower(c) || is_upper(c) || (c & 0x80) != 0;
    if (!is_letter || (is_upper(c) && is_lower(last))) words.emplace_back();
    if (is_letter) words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    last = c;
  }
  return words;
}

[[nodiscard]] inline bool is_named_as_bookkeeping(std::string_view name, bool visits) {
  static const ColumnRole whole{
      "bookkeeping",
      {"record",   "row",      "rowid",   "index", "time",      "times",  "day",
       "days",     "week",     "weeks",   "month", "months",    "year",   "years",
       "visit",    "slice",    "step",    "wave",  "timepoint", "tstart", "tstop",
       "followup", "survtime", "subtype", "split", "count",     "freq",   "frequency"}};
  static const ColumnRole word{"bookkeeping", {"id", "date", "fold", "futime", "timestamp"}};
  return is_named_as_subject(name) || whole.matches(name) ||
         (visits && ColumnRole::censoring().matches(name)) ||
         std::ranges::any_of(words_of_name(name), [](const auto& w) { return word.matches(w); });
}

/// What a variable's values give away. Rows are in order of subject and time.
class BookkeepingCheck {
 public:
  explicit BookkeepingCheck(const dbn::DataTable& table) : table_(&table) {}

  /// To follow "the column ", or else empty.
  [[nodiscard]] std::string fault(const dbn::Variable& variable) const {
    if (variable.is_numeric() && numbers_subjects(variable)) return "numbers the rows or subjects";
    if (!table_->has_visits()) return {};
    if (variable.is_numeric() && tells_time(variable))
      return "tells a visit's time or the follow-up";
    if (tells_exit(variable)) return "tells whose follow-up ends in the event";
    if (is_filled_after_exit(variable)) return "is filled in only for those who have the event";
    if (variable.is_numeric() && is_censored_time(variable))
      return "often equals the follow-up, as the time of another event would; neither that time "
             "nor its status is known at the start";
    if (variable.is_numeric() && is_within_follow_up(variable))
      return "hardly ever exceeds the follow-up, as the time of another event would; that is not "
             "known at the start";
    return ends_records(variable);
  }

 private:
  static constexpr std::size_t enough = 20;  // of anything, for a pattern not to be chance
  static constexpr double by_chance = 1e-4;  // a pattern that is rarer is no accident

  [[nodiscard]] bool is_first(std::size_t row) const {
    return !table_->has_visits() || row == 0 || table_->subject[row] != table_->subject[row - 1];
  }
  [[nodiscard]] bool is_last(std::size_t row) const {
    return row + 1 == table_->rows() || is_first(row + 1);
  }

  /// Whole numbers that never fall and mostly run on, or that are all different and leave few out.
  [[nodiscard]] bool numbers_subjects(const dbn::Variable& variable) const {
    std::vector<double> values;
    for (std::size_t row = 0; row < table_->rows(); ++row) {
      const double value = variable.numbers[row];
      if (value != std::floor(value) || (!is_first(row) && value != values.back())) return false;
      if (is_first(row)) values.push_back(value);
    }
    const std::size_t all = values.size();
    const bool rises = std::ranges::is_sorted(values);
    sort_distinct(values);
    const bool is_dense = values.back() - values[0] < 2 * static_cast<double>(values.size());
    if (values.size() < enough) return false;
    return values.size() == all ? rises || is_dense
                                : rises && is_dense && enough * values.size() >= all;
  }

  /// Whether it is a linear function of a clock, or counts each subject's visits. With
  /// two visits at most, a treatment that starts at the second would count them too.
  [[nodiscard]] bool tells_time(const dbn::Variable& variable) const {
    constexpr double least_correlation = 0.9995;
    Matrix<> clocks = Matrix<>::Zero(to_index(table_->rows()), 6);
    Index used = 0;
    for (std::size_t row = 0, first = 0; row < table_->rows(); ++row) {
      if (is_first(row)) first = row;
      if (std::isnan(variable.numbers[row])) continue;
      const double now = table_->time[row], start = table_->time[first];
      const auto& outcome = table_->outcome;
      const double end = outcome ? outcome->end[to_size(table_->subject[row])] : undefined;
      clocks.row(used++) << variable.numbers[row], now, now - start,
          static_cast<double>(row - first), end - start, end - now;
    }
    if (to_size(used) < enough) return false;
    Matrix<> centred = clocks.topRows(used);
    if (auto count = centred.col(3); count.maxCoeff() < 2) count.setZero();
    for (auto clock : centred.colwise()) clock.array() -= clock.mean();
    for (Index j = 1; j < centred.cols(); ++j)
      if (std::abs(centred.col(0).dot(centred.col(j))) >
          least_correlation * centred.col(0).norm() * centred.col(j).norm())
        return true;
    return false;
  }

  /// Whether at the last visit it parts those with some exit, or with any, from all the others.
  [[nodiscard]] bool tells_exit(const dbn::Variable& variable) const {
    constexpr std::size_t most_values = 8, least_each = 10;
    if (!table_->outcome) return false;
    const dbn::Outcome& outcome = *table_->outcome;
    std::map<double, std::set<Index>> exits_at;
    std::map<Index, std::size_t> subjects;
    std::size_t all = 0;
    for (std::size_t row = 0; row < table_->rows() && exits_at.size() <= most_values; ++row) {
      if (!is_last(row) || std::isnan(variable.value(row))) continue;
      const Index exit = outcome.exit[to_size(table_->subject[row])];
      exits_at[variable.value(row)].insert(exit);
      ++subjects[exit];
      ++all;
    }
    return exits_at.size() <= most_values && std::ranges::any_of(subjects, [&](const auto& kind) {
             return kind.second >= least_each && all - kind.second >= least_each &&
                    std::ranges::all_of(exits_at, [&](const auto& at) {
                      return at.second.size() == 1 || !at.second.contains(kind.first);
                    });
           });
  }

  /// As a cause of death is.
  [[nodiscard]] bool is_filled_after_exit(const dbn::Variable& variable) const {
    if (!table_->outcome) return false;
    const std::vector<Index>& exits = table_->outcome->exit;
    std::set<Index> filled;
    for (std::size_t row = 0; row < table_->rows(); ++row) {
      if (std::isnan(variable.value(row))) continue;
      if (exits[to_size(table_->subject[row])] == dbn::Outcome::censored) return false;
      filled.insert(table_->subject[row]);
    }
    const auto censored = static_cast<double>(std::ranges::count(exits, dbn::Outcome::censored));
    const double share = 1 - censored / static_cast<double>(exits.size());
    return std::pow(share, static_cast<double>(filled.size())) < by_chance;
  }

  /// Whether in a fifth of the rows it is the end of follow-up, at many different times.
  [[nodiscard]] bool is_censored_time(const dbn::Variable& variable) const {
    if (!table_->outcome) return false;
    std::set<double> times;
    std::size_t rows = 0;
    for (std::size_t row = 0; row < table_->rows(); ++row)
      if (variable.numbers[row] == table_->outcome->end[to_size(table_->subject[row])]) {
        times.insert(variable.numbers[row]);
        ++rows;
      }
    return times.size() >= enough && 5 * rows >= table_->rows();
  }

  /// Whether first values exceed their subjects' follow-up a tenth as often as others' follow-up.
  [[nodiscard]] bool is_within_follow_up(const dbn::Variable& variable) const {
    if (!table_->outcome) return false;
    std::vector<double> values, ends;
    double beyond = 0, expected = 0;
    for (std::size_t row = 0; row < table_->rows(); ++row) {
      if (!is_first(row) || std::isnan(variable.numbers[row])) continue;
      values.push_back(variable.numbers[row]);
      ends.push_back(table_->outcome->end[to_size(table_->subject[row])]);
      // An age at entry lies within a follow-up that is counted in ages too.
      if (table_->time[row] != 0) return false;
      beyond += values.back() > ends.back() ? 1 : 0;
    }
    std::ranges::sort(ends);
    for (const double value : values)
      expected += static_cast<double>(std::ranges::lower_bound(ends, value) - ends.begin()) /
                  static_cast<double>(ends.size());
    return expected > 10 * beyond - std::log(by_chance) &&
           std::set(values.begin(), values.end()).size() >= enough;
  }

  /// A value after which no subject is ever seen again is an event, and a table for what follows it
  /// would be made up.
  [[nodiscard]] std::string ends_records(const dbn::Variable& variable) const {
    constexpr std::size_t most_values = 8;
    struct Seen {
      double last = 0, earlier = 0;
    };
    std::map<double, Seen> values;
    Seen all;
    for (std::size_t row = 0; row < table_->rows(); ++row) {
      if (variable.is_numeric() && values.size() > most_values) return {};
      if (std::isnan(variable.value(row)) || (is_first(row) && is_last(row))) continue;
      (is_last(row) ? values[variable.value(row)].last : values[variable.value(row)].earlier) += 1;
      if (!is_first(row)) (is_last(row) ? all.last : all.earlier) += 1;
    }
    for (const auto& [value, seen] : values)
      if (seen.earlier == 0 && std::pow(all.last / (all.last + all.earlier), seen.last) < by_chance)
        return "is never seen again after " +
               in_quotes(variable.is_numeric() ? text(value)
                                               : variable.levels[static_cast<Index>(value)]) +
               ", as if that were the outcome (--event)";
    return {};
  }

  const dbn::DataTable* table_;
};

}  // namespace sojourn::detail
