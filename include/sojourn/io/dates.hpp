#pragma once

// What a user says of the dates in a file.
namespace sojourn {

/// A year has 365.25 days, and a month is a twelfth of it.
enum class TimeUnit { unstated, hours, days, weeks, months, years };

/// How to read 03/04/2021. Unstated, some date in the file must settle it.
enum class DateOrder { unstated, day_first, month_first };

}  // namespace sojourn
