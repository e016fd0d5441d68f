#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn {

/// A year has 365.25 days, and a month is a twelfth of it.
enum class TimeUnit { unstated, hours, days, weeks, months, years };

/// How to read 03/04/2021. Unstated, some date in the file must settle it.
enum class DateOrder { unstated, day_first, month_first };

namespace detail {

[[nodiscard]] inline double seconds_in(TimeUnit unit) {
  constexpr double day = 86'400, year = 365.25 * day;
  return std::array{undefined, day / 24, day, 7 * day, year / 12, year}.at(
      static_cast<std::size_t>(unit));
}

struct WrittenDate {
  unsigned year = 0, month = 0, day = 0;
  double seconds = 0.0;    ///< Into the day, in UTC if an offset was written.
  bool swappable = false;  ///< Written as two numbers and a year; taken as day first so far.

  [[nodiscard]] bool order_matters() const { return swappable && day != month; }

  [[nodiscard]] std::chrono::year_month_day date(bool month_first) const {
    const bool swap = swappable && month_first;
    return {std::chrono::year(static_cast<int>(year)), std::chrono::month(swap ? day : month),
            std::chrono::day(swap ? month : day)};
  }
};

/// 1 for "Jan" or "january", and so on; 0 for another word.
[[nodiscard]] inline unsigned month_number(std::string_view word) {
  static constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  if (word.size() < 3 || word[0] <= '9') return 0;
  const std::string lower = lower_case(word);
  for (unsigned i = 0; i < months.size(); ++i)
    if (months[i].starts_with(lower)) return i + 1;
  return 0;
}

/// The seconds after midnight, in UTC, of 14:30, 14:30:15.5, 14:30Z or 14:30:15+01:00.
[[nodiscard]] inline double parse_clock(std::string_view clock) {
  const auto seconds = [](std::string_view parts) {
    double total = 0.0, unit = 3600;
    for (std::size_t start = 0, end = 0; end != std::string_view::npos;
         start = end + 1, unit /= 60) {
      end = parts.find(':', start);
      const double part = parse_number(parts.substr(start, end - start)).value_or(-1);
      if (part < 0 || part >= (start == 0 ? 25 : 61) || unit < 1) return undefined;
      total += unit * part;
    }
    return total;
  };
  const std::size_t end = std::min(clock.find_first_of("+-Z "), clock.size());
  const std::string_view zone = trimmed(clock.substr(end));
  const double local = seconds(clock.substr(0, end));
  if (zone.empty() || zone == "Z" || zone == "UTC") return local;
  if (zone[0] == '+') return local - seconds(zone.substr(1));
  return zone[0] == '-' ? local + seconds(zone.substr(1)) : undefined;
}

/// The runs of digits and of letters in a date. It has three, or else all come back empty.
[[nodiscard]] inline std::array<std::string_view, 3> date_parts(std::string_view written) {
  const auto digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto mark = [](char c) { return c == '-' || c == '/' || c == '.' || c == ',' || c == ' '; };
  if (written.size() == 8 && std::ranges::all_of(written, digit))
    return {written.substr(0, 4), written.substr(4, 2), written.substr(6)};
  std::array<std::string_view, 3> parts;
  for (auto& part : parts) {
    while (!written.empty() && mark(written[0])) written.remove_prefix(1);
    std::size_t size = 0;
    while (size < written.size() && !mark(written[size]) &&
           digit(written[size]) == digit(written[0]))
      ++size;
    part = written.substr(0, size);
    written.remove_prefix(size);
  }
  return written.empty() ? parts : decltype(parts){};
}

/// Reads 2021-03-04, 20210304, 4/3/2021, 04Mar2021 or March 4, 2021, and any time of day after it.
[[nodiscard]] inline std::optional<WrittenDate> parse_date(std::string_view field) {
  WrittenDate date;
  if (const std::size_t colon = field.find(':'); colon != std::string_view::npos) {
    const std::size_t gap = field.find_last_of("T ", colon);
    date.seconds = parse_clock(field.substr(gap + 1));
    field = trimmed(field.substr(0, gap));
  }
  auto [day, month, year] = date_parts(field);
  if (month_number(day) > 0)
    std::swap(day, month);
  else if (day.size() == 4)
    std::swap(day, year);
  else
    date.swappable = month_number(month) == 0;
  if (year.size() != 4 || month.empty() || day.size() > 2 || std::isnan(date.seconds)) return {};

  date.year = parse_number<unsigned>(year).value_or(0);
  date.month = month.size() > 2 ? month_number(month) : parse_number<unsigned>(month).value_or(0);
  date.day = parse_number<unsigned>(day).value_or(0);
  if (date.year == 0 || !(date.date(false).ok() || date.date(true).ok())) return {};
  return date;
}

/// Whether the columns hold dates. Numbers such as 20210304 do if all of them can be read so.
[[nodiscard]] inline bool holds_dates(const Csv& csv, std::span<const Index> columns) {
  for (Index row = 0; row < csv.rows(); ++row)
    for (const Index column : columns) {
      const std::string_view written = csv.cell(row, column);
      if (!parse_decimal(written)) return parse_date(written).has_value();
      if (const auto date = parse_date(written); !date || date->year < 1850 || date->year > 2200)
        return false;
    }
  return true;
}

[[nodiscard]] inline WrittenDate date_at(const Csv& csv, Index row, Index column) {
  if (const auto date = parse_date(csv.cell(row, column))) return *date;
  refuse(csv.place(row, column), ": ", in_quotes(csv.cell(row, column)),
         " is not a date such as 2021-03-04; a year needs four digits");
}

/// The order that the first day above 12 shows. It stays unstated only if it makes no difference.
[[nodiscard]] inline DateOrder find_date_order(const Csv& csv, std::span<const Index> columns) {
  std::string doubt;
  for (Index row = 0; row < csv.rows(); ++row)
    for (const Index column : columns) {
      const WrittenDate date = date_at(csv, row, column);
      if (!date.order_matters()) continue;
      if (date.day > 12) return DateOrder::day_first;
      if (date.month > 12) return DateOrder::month_first;
      if (doubt.empty()) doubt = csv.place(row, column) + ": " + in_quotes(csv.cell(row, column));
    }
  require(doubt.empty(), doubt, " may have the day or the month first; state the date order");
  return DateOrder::unstated;
}

/// Reads the dates of some columns, which share their order of day and month.
class DateReader {
 public:
  DateReader(const Csv& csv, std::span<const Index> columns, DateOrder order)
      : csv_(&csv), columns_(columns), order_(order) {}

  /// The date as seconds since 1970.
  [[nodiscard]] double seconds(Index row, Index column) {
    const WrittenDate written = date_at(*csv_, row, column);
    if (order_ == DateOrder::unstated && written.order_matters())
      order_ = find_date_order(*csv_, columns_);
    const auto date = written.date(order_ == DateOrder::month_first);
    if (!date.ok())
      refuse(csv_->place(row, column), ": ", in_quotes(csv_->cell(row, column)),
             " is no date with the ", order_ == DateOrder::month_first ? "month" : "day",
             " first, as the others have it");
    const auto days = std::chrono::sys_days(date).time_since_epoch().count();
    return 86'400 * static_cast<double>(days) + written.seconds;
  }

 private:
  const Csv* csv_;
  std::span<const Index> columns_;
  DateOrder order_;
};

}  // namespace detail
}  // namespace sojourn
