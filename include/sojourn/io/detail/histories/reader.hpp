#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/histories/covariates.hpp>
#include <sojourn/io/detail/histories/event_rows.hpp>
#include <sojourn/io/detail/histories/history_columns.hpp>
#include <sojourn/io/detail/histories/stay_rows.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/stats/detail/stay_table.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

/// What histories are made from, so that the file need not stay in memory meanwhile.
struct LoadedRecords {
  StayTable table{};
  std::vector<Covariate> covariates{};
  bool shows_censoring = true;
  bool has_from = true;
};

/// The covariates that the options ask for, or else every other column that is well formed.
inline void read_covariates(const Csv& csv, const HistoriesOptions& options,
                            const HistoryColumns& columns, std::span<const char> repeats,
                            LoadedRecords& loaded) {
  std::vector<CovariateReader> readers;
  for (const auto& name : options.covariates.value_or(std::vector<std::string>()))
    readers.emplace_back(csv, csv.column(name), name, repeats);
  for (Index column = 0; !options.covariates && column < csv.columns(); ++column) {
    const std::string& name = csv.name(column);
    const bool of_mstate = columns.status && (name == "trans" || name == "time");
    if (!columns.is_used(column) && !of_mstate) readers.emplace_back(csv, column, name, repeats);
  }
  loaded.covariates = read_side_by_side(
      std::move(readers), csv.rows(), options.covariates ? nullptr : &loaded.table.source.warnings);
}

/// Warns of the columns that would change the histories if they meant what they seem to. Returns
/// the columns that have a use.
inline std::vector<Index> warn_of_unused_roles(const Csv& csv, const HistoriesOptions& options,
                                               const HistoryColumns& columns,
                                               std::vector<std::string>& warnings) {
  std::vector<Index> used = columns.used;
  for (const std::string& name : options.covariates.value_or(std::vector<std::string>()))
    used.push_back(csv.column(name));
  warn_of_unused(csv, used, ColumnRole::weight(),
                 "name it with --weight-column; for now every subject counts once", warnings);
  if (!columns.entry)
    warn_of_unused(csv, used, ColumnRole::entry(), "name it with --entry-column", warnings);
  if (!columns.from && options.events.empty())
    warn_of_unused(csv, used,
                   {"the states stayed in",
                    {"state", "fromstate", "statefrom", "origin", "cstate", "currentstate",
                     "initialstate", "startstate"}},
                   "name it with --from-column", warnings);
  return used;
}

[[nodiscard]] inline LoadedRecords load_records(const Csv& csv, const HistoriesOptions& options) {
  HistoryColumns columns(csv, options);
  LoadedRecords loaded;
  StayTable& table = loaded.table;
  table.source.name = csv.source();
  table.source.lines.reserve(to_size(csv.rows()));
  for (Index row = 0; row < csv.rows(); ++row)
    table.source.lines.push_back(static_cast<std::uint32_t>(csv.line(row)));

  if (options.events.empty()) {
    StayRows rows(csv, options, columns, table);
    rows.read();
    rows.check_unused(warn_of_unused_roles(csv, options, columns, table.source.warnings));
    loaded.has_from = columns.from.has_value();
    loaded.shows_censoring = rows.shows_censoring();
    read_covariates(csv, options, columns, rows.repeats(), loaded);
  } else {
    EventRows(csv, options, columns, table).read();
    warn_of_unused_roles(csv, options, columns, table.source.warnings);
    read_covariates(csv, options, columns, {}, loaded);
  }
  // Ids may differ in letter case alone, so plain ones need no check of their spelling.
  if (columns.id && !std::ranges::all_of(table.ids, is_ascii))
    static_cast<void>(categories(csv, *columns.id, {.case_variants = true}));
  return loaded;
}

}  // namespace sojourn::detail
