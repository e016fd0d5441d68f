#pragma once
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/uncertain.hpp>
#include <sojourn/prognosis/valuation.hpp>

// The files of rewards and of changes to a model, and that of a sensitivity analysis's draws.
namespace sojourn {
namespace detail {

/// Empty if there is no such column, or the cell is missing.
[[nodiscard]] inline std::string optional_word(const Csv& csv, Index row,
                                               std::optional<Index> column) {
  if (!column || is_missing(csv.cell(row, *column))) return {};
  require(is_utf8(csv.cell(row, *column)), csv.place(row, *column),
          ": the name is not UTF-8; save the file as CSV in UTF-8");
  return std::string(csv.cell(row, *column));
}

[[nodiscard]] inline std::string needed_word(const Csv& csv, Index row, Index column) {
  std::string word = optional_word(csv, row, column);
  require(!word.empty(), csv.place(row, column), ": the value is missing");
  return word;
}

[[nodiscard]] inline double optional_time(const Csv& csv, Index row, std::optional<Index> column,
                                          double usual) {
  return column && !is_missing(csv.cell(row, *column))
             ? csv.number(row, *column, {.infinite = true})
             : usual;
}

/// Refuses two spellings of one strategy, which would part its rows between two.
[[nodiscard]] inline std::optional<Index> strategy_column(const Csv& csv) {
  const auto column = csv.find("strategy");
  NameReader names(csv);
  for (Index row = 0; column && row < csv.rows(); ++row)
    if (!is_missing(csv.cell(row, *column))) static_cast<void>(names.read(row, *column));
  return column;
}

}  // namespace detail

/// `from,to`, optionally `until` and `strategy`, and a column for each reward. An empty cell is
/// worth nothing.
[[nodiscard]] inline std::vector<Reward> read_rewards(const Csv& csv) {
  const char* layout = "rewards have the columns from and to, and one for each reward";
  const Index from = csv.column("from", layout), to = csv.column("to", layout);
  const auto until = csv.find("until"), strategy = detail::strategy_column(csv);
  std::vector<Index> columns;
  for (Index j = 0; j < csv.columns(); ++j) {
    if (j == from || j == to || j == until || j == strategy) continue;
    require(is_utf8(csv.name(j)), csv.place(-1, j), ": the name is not UTF-8");
    columns.push_back(csv.column(csv.name(j)));
  }
  require(!columns.empty(), csv.place(-1), ": ", layout);
  std::vector<Reward> rewards;
  for (Index row = 0; row < csv.rows(); ++row)
    for (const Index j : columns)
      rewards.push_back({.name = csv.name(j),
                         .from = detail::needed_word(csv, row, from),
                         .to = detail::optional_word(csv, row, to),
                         .value = is_missing(csv.cell(row, j)) ? 0.0 : uncertain_cell(csv, row, j),
                         .until = detail::optional_time(csv, row, until, infinity),
                         .strategy = detail::optional_word(csv, row, strategy),
                         .place = csv.place(row)});
  return rewards;
}

[[nodiscard]] inline std::vector<Reward> read_rewards(const std::filesystem::path& path) {
  return read_rewards(
      read_csv(path, {.expected = {"from", "to", "until", "strategy", "cost", "qaly"}}));
}

/// `from,to`, optionally `begins`, `until` and `strategy`, and a column for each kind of number
/// that is changed: `hazard_ratio`, `probability`, `rate`, or a law's parameter such as `scale`. An
/// empty cell changes nothing.
[[nodiscard]] inline std::vector<ModelChange> read_changes(const Csv& csv) {
  const char* layout =
      "changes have the columns from and to, and one such as hazard_ratio, probability, rate or "
      "scale";
  const Index from = csv.column("from", layout), to = csv.column("to", layout);
  const auto begins = csv.find("begins"), until = csv.find("until"),
             strategy = detail::strategy_column(csv);
  std::vector<ModelChange> changes;
  for (Index row = 0; row < csv.rows(); ++row) {
    const std::size_t before = changes.size();
    for (Index j = 0; j < csv.columns(); ++j) {
      if (j == from || j == to || j == begins || j == until || j == strategy ||
          is_missing(csv.cell(row, j)))
        continue;
      const std::string word = letters_and_digits(csv.name(csv.column(csv.name(j))));
      changes.push_back({.from = detail::needed_word(csv, row, from),
                         .to = detail::needed_word(csv, row, to),
                         .parameter = word == "hazardratio" || word == "hr"
                                          ? ModelChange::hazard_ratio
                                          : lower_case(csv.name(j)),
                         .value = uncertain_cell(csv, row, j),
                         .begins = detail::optional_time(csv, row, begins, 0),
                         .until = detail::optional_time(csv, row, until, infinity),
                         .strategy = detail::optional_word(csv, row, strategy),
                         .place = csv.place(row)});
    }
    require(changes.size() > before, csv.place(row), ": the row changes nothing; ", layout);
  }
  return changes;
}

[[nodiscard]] inline std::vector<ModelChange> read_changes(const std::filesystem::path& path) {
  return read_changes(
      read_csv(path, {.expected = {"from", "to", "hazard_ratio", "until", "strategy"}}));
}

/// A row for each draw and strategy: the rewards, their differences from the first strategy, and
/// the uncertain values that were drawn.
[[nodiscard]] inline std::string draws_csv(const Valuation& valuation) {
  const bool compares = valuation.strategies.size() > 1;
  std::vector<std::string> header{"draw"};
  if (compares) header.emplace_back("strategy");
  header.append_range(valuation.names);
  for (const std::string& name : valuation.names)
    if (compares) header.push_back("incremental_" + name);
  header.append_range(valuation.input_names);
  CsvWriter writer(header);
  for (Index d = 0; d < valuation.draws; ++d)
    for (const StrategyValue& strategy : valuation.strategies) {
      std::vector<CsvField> row{d + 1};
      if (compares) row.emplace_back(strategy.name);
      for (const RewardValue& reward : strategy.rewards) row.emplace_back(reward.draws[d]);
      for (std::size_t r = 0; r < strategy.rewards.size() && compares; ++r)
        row.emplace_back(strategy.differences.empty() ? 0.0 : strategy.differences[r].draws[d]);
      for (Index j = 0; j < valuation.inputs.cols(); ++j) row.emplace_back(valuation.inputs(d, j));
      writer.add(row);
    }
  return writer.text();
}

}  // namespace sojourn
