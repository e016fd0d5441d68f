#pragma once
#include <sojourn/io/histories.hpp>

#include "command.hpp"

namespace sojourn::cli {

/// The options that say how a file of histories is laid out.
inline void add_histories_options(Command& command, HistoriesOptions& layout) {
  command.option("--id-column", layout.id, "Column of subjects");
  command.option("--from-column", layout.from, "Column of the state stayed in");
  command.option("--to-column", layout.to, "Column of the state moved to");
  command.option("--entry-column", layout.entry,
                 "Column of the stay's start (default: entry, or Tstart)");
  command.option("--exit-column", layout.exit,
                 "Column of the stay's end (default: exit, or Tstop)");
  command.option("--status-column", layout.status,
                 "In the long form, column of whether the move was made");
  command.option("--censored", layout.censored,
                 "Codes in 'to' that mean censored, besides an empty field");
  command.choice("--unit", layout.unit,
                 {{"hours", TimeUnit::hours},
                  {"days", TimeUnit::days},
                  {"weeks", TimeUnit::weeks},
                  {"months", TimeUnit::months},
                  {"years", TimeUnit::years}},
                 "When times are dates, the unit to count in");
  command.choice("--date-order", layout.date_order,
                 {{"day-first", DateOrder::day_first}, {"month-first", DateOrder::month_first}},
                 "How to read a date such as 03/04/2021");
  command.choice("--late-entry", layout.late_entry,
                 {{"truncated", LateEntry::truncated}, {"start", LateEntry::start}},
                 "If first entries differ: watched from the entry, or began at it");
}

}  // namespace sojourn::cli
