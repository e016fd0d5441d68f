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
};

/// Rows that are `repeats` are skipped. Levels are in alphabetical order, so that they do not depend
/// on the order of the rows.
  [[nodiscard]] inline Covariate read_covariate(const Csv& csv, Index column, const std::string& name, std::span<const char> repeats) {
  constexpr Index most_levels = 1000;
  const auto is_repeat = [&](Index row) { return !repeats.empty() && repeats[to_size(row)] != 0; };
    Covariate result{.name = name};
    result.values.reserve(to_size(csv.rows()));
    if (is_numeric(csv, column)) {
      for (Index row = 0; row < csv.rows(); ++row)
        result.values.push_back(is_repeat(row) ? undefined
                                               : csv.number(row, column, {.missing = true}));
      return result;
    }
    NameReader reader(csv, {.missing = true});
    for (Index row = 0; row < csv.rows(); ++row) {
      const Index code = is_repeat(row) ? NameReader::missing : reader.read(row, column);
      if (code >= most_levels)
        refuse<LimitError>(csv.place(row, column), ": a covariate may have at most ", most_levels,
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

/// The covariates that the options ask for, or else every other column that is well formed.
inline void read_covariates(const Csv& csv, const HistoriesOptions& options,
                            const HistoryColumns& columns, std::span<const char> repeats,
                            LoadedRecords& loaded) {
  if (options.covariates) {
    for (const auto& name : *options.covariates)
      loaded.covariates.push_back(read_covariate(csv, csv.column(name), name, repeats));
    return;
  }
  for (Index column = 0; column < csv.columns(); ++column) {
    const std::string& name = csv.name(column);
    if (columns.is_used(column) || (columns.status && (name == "trans" || name == "time"))) continue;
    try {
      loaded.covariates.push_back(read_covariate(csv, column, name, repeats));
    } catch (const InputError& error) {  // nobody asked for it
      loaded.table.source.warnings.push_back(
          text(error.what(), "; the column is not kept as a covariate"));
    }
  }
}

/// Warns of the columns that would change the histories if they meant what they seem to. Returns the
/// columns that have a use.
inline std::vector<Index> warn_of_unused_roles(const Csv& csv, const HistoriesOptions& options,
                                               const HistoryColumns& columns,
                                               std::vector<std::string>& warnings) {
  std::vector<Index> used = columns.used;
  for (const std::string& name : options.covariates.value_or(std::vector<std::string>()))
    used.push_back(csv.column(name));
  warn_of_unused(csv, used, ColumnRole::weight(),
                 "the answer is wrong, since every subject counts once", warnings);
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
