#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/dates.hpp>
#include <sojourn/io/detail/dates/date_formats.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn::detail {

/// Reads columns of times, which are all numbers or all dates in one order of day and month.
/// A file has few days and times of day, however many rows, so each is parsed once.
class TimeReader {
 public:
  /// Refuses dates without a unit, and a unit or an order without dates.
  TimeReader(const Csv& csv, std::vector<Index> columns, TimeUnit unit, DateOrder order)
      : csv_(&csv), columns_(std::move(columns)), unit_(unit), order_(order) {
    const auto dated = std::ranges::find_if(columns_, [&](Index j) { return holds_dates(j); });
    dated_ = dated != columns_.end();
    if (dated_)
      require(unit != TimeUnit::unstated, csv.place(0, *dated),
              ": the times are dates; state the unit to count in (--unit): hours, days, weeks, "
              "months or years");
    else
      require(unit == TimeUnit::unstated && order == DateOrder::unstated,
              csv.place(0, columns_.back()),
              ": the times are plain numbers, so a unit or an order of dates cannot apply; leave "
              "it out and ask in the file's own unit, or if they are a spreadsheet's dates, save "
              "them as dates");
  }

  [[nodiscard]] bool dated() const { return dated_; }

  /// The number in a cell, or its date as seconds since 1970.
  [[nodiscard]] double read(Index row, Index column, Allow allow = {}) {
    return dated_ ? seconds(row, column, allow) : csv_->number(row, column, allow);
  }

  /// The time between two dates, in the unit.
  [[nodiscard]] double between(double start, double end) const {
    return (end - start) / seconds_in(unit_);
  }

 private:
  static constexpr Index sampled_cells = 200;  // tell dates from numbers
  // In days from 1970. Digits alone are a date only from 1850 to 2200. From 2999 on, any date is a
  // database's code for "not yet".
  static constexpr double earliest_compact = -43'829, latest_compact = 84'370, far_off = 375'835;

  /// Whether most of a column's first values are dates. A few that are not are then its faults.
  [[nodiscard]] bool holds_dates(Index column) {
    Index cells = 0, dates = 0, coded = 0;
    for (Index row = 0; row < csv_->rows() && cells < sampled_cells; ++row) {
      const std::string_view written = csv_->cell(row, column);
      const double number = decimal_value(written);
      if (is_missing(written) || std::isinf(number)) continue;
      ++cells;
      if (is_coded_date(number)) ++coded;
      if (number < 1e7) continue;
      const WrittenDay day = day_of(DayAndClock(written).day);
      const double first = std::fmin(day.day_first, day.month_first);
      if (std::isnan(number) ? !std::isnan(first)
                             : first >= earliest_compact && first <= latest_compact)
        ++dates;
    }
    if (2 * dates > cells) return true;
    if (constexpr Index enough = 8; coded == cells && cells >= enough)
      refuse(csv_->place(0, column), ": ", in_quotes(csv_->cell(0, column)),
             " and the rest look like dates in code; write them as 2021-03-04");
    return false;
  }

  /// Whether a number reads as YYYYMM, DDMMYYYY or MMDDYYYY, from 1900 to 2099.
  [[nodiscard]] static bool is_coded_date(double number) {
    if (!(number > 0 && number < 1e8) || number != std::floor(number)) return false;
    const int digits = static_cast<int>(number);
    const auto is_year = [](int n) { return n >= 1900 && n < 2100; };
    const auto within = [](int n, int most) { return n >= 1 && n <= most; };
    return (is_year(digits / 100) && within(digits % 100, 12)) ||
           (is_year(digits % 10'000) && within(digits / 1'000'000, 31) &&
            within(digits / 10'000 % 100, 31));
  }

  [[nodiscard]] WrittenDay day_of(std::string_view written) {
    const std::size_t known = to_size(day_texts_.add(written));
    if (known == days_.size()) days_.push_back(parser_.day(written));
    return days_[known];
  }

  /// Any fraction of a second is read apart, since it seldom repeats.
  [[nodiscard]] double clock_of(std::string_view written) {
    double fraction = 0.0;
    if (const std::size_t point = written.find('.'); point != std::string_view::npos) {
      const std::size_t end =
          std::min(written.find_first_not_of("0123456789", point + 1), written.size());
      fraction = decimal_value(written.substr(point, end - point));
      written = whole_seconds_.assign(written.substr(0, point)).append(written.substr(end));
    }
    const std::size_t known = to_size(clock_texts_.add(written));
    if (known == clocks_.size()) clocks_.push_back(parser_.clock(written));
    return clocks_[known] + fraction;
  }

  [[nodiscard]] double seconds(Index row, Index column, Allow allow) {
    const std::string_view written = csv_->cell(row, column);
    if (is_missing(written) || (allow.infinite && std::isinf(decimal_value(written))))
      return csv_->number(row, column, allow);
    const DayAndClock parts(written);
    const WrittenDay day = day_of(parts.day);
    const double clock = parts.clock.empty() ? 0.0 : clock_of(parts.clock);
    if (std::isnan(std::fmin(day.day_first, day.month_first) + clock))
      refuse(csv_->place(row, column), ": ", in_quotes(written),
             " is not a date such as 2021-03-04 or 2021-03-04 14:30; a year needs four digits");
    if (order_ == DateOrder::unstated && day.day_first != day.month_first)
      order_ = order_shown(row, column);
    const bool month_first = order_ == DateOrder::month_first;
    const double number = month_first ? day.month_first : day.day_first;
    if (std::isnan(number))
      refuse(csv_->place(row, column), ": ", in_quotes(written), " is no date with the ",
             month_first ? "month" : "day", " first, as the others have it");
    if (number >= far_off)
      refuse(csv_->place(row, column), ": ", in_quotes(written),
             " looks like a code for no date; give the date on which follow-up ended");
    return seconds_a_day * number + clock;
  }

  /// The order of the first date that can be read only one way. The given cell is in doubt.
  [[nodiscard]] DateOrder order_shown(Index doubtful_row, Index doubtful_column) {
    for (Index row = 0; row < csv_->rows(); ++row)
      for (const Index column : columns_) {
        const WrittenDay day = day_of(DayAndClock(csv_->cell(row, column)).day);
        if (std::isnan(day.day_first) != std::isnan(day.month_first))
          return std::isnan(day.day_first) ? DateOrder::month_first : DateOrder::day_first;
      }
    refuse(csv_->place(doubtful_row, doubtful_column), ": ",
           in_quotes(csv_->cell(doubtful_row, doubtful_column)),
           " may have the day or the month first; state the date order (--date-order)");
  }

  const Csv* csv_;
  std::vector<Index> columns_;
  TimeUnit unit_;
  DateOrder order_;
  bool dated_ = false;
  DateParser parser_;
  Labels day_texts_, clock_texts_;
  std::vector<WrittenDay> days_;  // for each of day_texts_
  std::vector<double> clocks_;    // for each of clock_texts_
  std::string whole_seconds_;
};

}  // namespace sojourn::detail
