#pragma once
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include <date/date.h>

#include <sojourn/core/types.hpp>
#include <sojourn/io/fields.hpp>

// The ways of writing a day and a time of day, as formats for Howard Hinnant's parser.
namespace sojourn::detail {

inline constexpr double seconds_a_day = 86'400;

/// Days whose parts cannot be mistaken, once `with_hyphens` has made their punctuation alike.
inline constexpr std::array plain_day_formats{"%Y-%m-%d", "%d%b%Y",  "%d-%b-%Y", "%b-%d-%Y",
                                              "%Y-%b-%d", "%d%b-%Y", "%d-%b%Y",  "%b%d-%Y"};
inline constexpr auto compact_day_format = "%Y%m%d";
inline constexpr auto day_first_format = "%d-%m-%Y", month_first_format = "%m-%d-%Y";

[[nodiscard]] inline bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, is_digit);
}

/// The format of a time of day and its zone. It has seconds or an offset only where digits await
/// them, since the parser goes on with an unset number if it fails to read either.
[[nodiscard]] inline std::string clock_format(std::string_view clock) {
  std::string shape(clock);
  std::ranges::replace_if(shape, is_digit, '9');
  std::ranges::replace(shape, '-', '+');
  std::string format = shape.starts_with("99999") ? "%2H%2M%2S" : "%H:%M";
  for (const char* start : {"99:99:9", "9:99:9", "99:9:9", "9:9:9"})
    if (shape.starts_with(start)) format = "%H:%M:%S";
  for (const char* zone : {"Z", "UTC", "GMT"})
    if (shape.ends_with(zone)) return format + " " + zone;
  const std::string offset = shape.substr(std::min(shape.find('+'), shape.size()));
  if (offset == "+9999") return format + " %z";
  for (const char* hours : {"+9", "+99", "+9:99", "+99:99"})
    if (offset == hours) return format + " %Ez";
  return format;
}

/// "4-Sep-2021" for "4. SEPT 2021": one hyphen for each run of punctuation, and a capital for the
/// month alone.
[[nodiscard]] inline std::string with_hyphens(std::string_view day) {
  std::string regular;
  for (const char c : lower_case(day))
    if (!std::string_view("-/., ").contains(c))
      regular += c;
    else if (!regular.ends_with('-'))
      regular += '-';
  if (const std::size_t at = regular.find("sept");
      at != std::string::npos && !regular.contains("september"))
    regular.erase(at + 3, 1);
  const auto letter = std::ranges::find_if(regular, [](char c) { return c >= 'a' && c <= 'z'; });
  if (letter != regular.end()) *letter = static_cast<char>(*letter - 'a' + 'A');
  return regular;
}

/// A day's number from 1970, by each order of its day and month; `undefined` where it is no day.
struct WrittenDay {
  double day_first = undefined, month_first = undefined;
};

class DateParser {
 public:
  DateParser() { stream_.imbue(std::locale::classic()); }

  [[nodiscard]] WrittenDay day(std::string_view written) {
    const std::string regular = with_hyphens(written);
    if (all_digits(regular)) {
      const double number = regular.size() == 8 ? day_as(regular, compact_day_format) : undefined;
      return {number, number};
    }
    for (const char* format : plain_day_formats)
      if (const double number = day_as(regular, format); !std::isnan(number))
        return {number, number};
    return {day_as(regular, day_first_format), day_as(regular, month_first_format)};
  }

  /// The seconds after midnight, in UTC if there is a zone; `undefined` if it is no time of day.
  [[nodiscard]] double clock(std::string_view written) {
    std::string regular(written);
    const std::string lower = lower_case(written);
    const std::size_t meridiem = std::min(lower.find("am"), lower.find("pm"));
    if (meridiem != std::string::npos) regular.erase(meridiem, 2);
    const std::string_view clock = trimmed(regular);
    date::fields<std::chrono::seconds> read;
    std::chrono::minutes offset{};
    if (!reads(clock, clock_format(clock).c_str(), read, &offset)) return undefined;
    std::chrono::seconds time = read.tod.to_duration();
    if (!read.tod.in_conventional_range() && time != std::chrono::hours(24)) return undefined;
    if (meridiem != std::string::npos) {  // 12 AM is midnight, and 12 PM noon
      constexpr std::chrono::hours half(12);
      if (time >= half + std::chrono::hours(1)) return undefined;
      time = time % half + (lower[meridiem] == 'p' ? half : std::chrono::hours(0));
    }
    return static_cast<double>((time - offset).count());
  }

 private:
  /// Whether all of `written` has the format.
  template <class Value>
  [[nodiscard]] bool reads(std::string_view written, const char* format, Value& value,
                           std::chrono::minutes* offset = nullptr) {
    stream_.clear();
    stream_.str(std::string(written));
    date::from_stream(stream_, format, value, static_cast<std::string*>(nullptr), offset);
    return !stream_.fail() && stream_.rdbuf()->sgetc() == std::char_traits<char>::eof();
  }

  [[nodiscard]] double day_as(std::string_view written, const char* format) {
    date::year_month_day day{};
    if (!reads(written, format, day) || day.year() < date::year(1000)) return undefined;
    return date::sys_days(day).time_since_epoch().count();
  }

  std::istringstream stream_;
};

/// A cell cut in two: "20NOV2013:14:30:00", "2013-11-20T14:30Z", "20131120143000".
struct DayAndClock {
  std::string_view day, clock{};

  explicit DayAndClock(std::string_view cell) : day(cell) {
    if (const std::size_t colon = cell.find(':'); colon != std::string_view::npos) {
      const std::size_t hour = cell.substr(0, colon).find_last_not_of("0123456789") + 1;
      const std::size_t start = colon - hour > 2 ? colon + 1 : hour;  // SAS has a colon between
      clock = cell.substr(start);
      day = cell.substr(0, cell.substr(0, start).find_last_not_of("T:, ") + 1);
    } else if (cell.size() >= 14 && all_digits(cell.substr(0, 8))) {
      day = cell.substr(0, 8);
      clock = cell.substr(cell[8] == 'T' ? 9 : 8);
    } else if (cell.size() == 10 && cell.ends_with(".0")) {  // pandas, in a column with gaps
      day = cell.substr(0, 8);
    }
  }
};

}  // namespace sojourn::detail
