#pragma once
#include <array>
#include <cstddef>

#include <sojourn/core/types.hpp>

// What a user says of the dates in a file.
namespace sojourn {

/// A year has 365.25 days, and a month is a twelfth of it.
enum class TimeUnit { unstated, hours, days, weeks, months, years };

/// It is `undefined` for an unstated unit.
[[nodiscard]] inline double seconds_in(TimeUnit unit) {
  constexpr double day = 86'400, year = 365.25 * day;
  constexpr std::array lengths{undefined, day / 24, day, 7 * day, year / 12, year};
  return lengths.at(static_cast<std::size_t>(unit));
}

/// How to read 03/04/2021. Unstated, some date in the file must settle it.
enum class DateOrder { unstated, day_first, month_first };

}  // namespace sojourn
