#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/prognosis/life_table.hpp>

namespace sojourn {
namespace detail {

[[nodiscard]] inline std::optional<Index> first_column_of(
    const Csv& csv, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    if (const auto column = csv.find(name)) return column;
  return {};
}

/// An age, or the first of a group such as "1-4" or "85+".
[[nodiscard]] inline double first_age(const Csv& csv, Index row, Index column) {
  const std::string_view cell = csv.cell(row, column);
  const auto whole = parse_number<int>(
      trimmed(cell.substr(0, std::min(cell.find_first_of("+-"), cell.find("\u2013")))));
  return whole ? *whole : csv.number(row, column);
}

/// R's rate tables, among others, are per day. No yearly hazard that rises with age stays so low.
inline void refuse_daily_hazards(const Csv& csv, const std::vector<LifeTableRow>& rows) {
  constexpr double old = 85, low = 0.005, rise = 10;
  const auto [least, greatest] = std::ranges::minmax(rows, {}, &LifeTableRow::hazard);
  require(greatest.age < old || greatest.hazard > low || greatest.hazard <= rise * least.hazard,
          csv.source(), ": the hazard is only ", greatest.hazard, " at the age ", greatest.age,
          "; a life table's hazards are per year, so multiply those per day by 365.25");
}

}  // namespace detail

/// `age`, optionally `sex`, and either `hazard` (or `rate` or `mx`) per year, or for single years
/// of age `qx`, the chance of dying within the year. A table's other columns follow from those.
[[nodiscard]] inline LifeTable read_life_table(const Csv& csv) {
  constexpr double certain = 20;  // the hazard that stands for a qx of 1
  const char* layout = "a life table has the columns age, hazard or qx, and perhaps sex";
  const Index age = csv.column("age", layout);
  const auto rate = detail::first_column_of(csv, {"hazard", "rate", "mx"});
  const Index value = rate             ? *rate
                      : csv.find("qx") ? csv.column("qx")
                                       : csv.column("hazard", layout);
  const auto sex = detail::first_column_of(csv, {"sex", "gender"});
  NameReader sexes(csv);
  LifeTable table;
  std::vector<LifeTableRow> rows;
  for (Index row = 0; row < csv.rows(); ++row) {
    const double number = csv.number(row, value);
    require(rate || (number >= 0 && number <= 1), csv.place(row, value), ": ", number,
            " is not a probability");
    rows.push_back({detail::first_age(csv, row, age),
                    rate ? number : std::min(-std::log1p(-number), certain),
                    sex ? sexes.names()[sexes.read(row, *sex)] : std::string()});
    try {
      table.add(rows.back());
    } catch (const InputError& error) {
      refuse(csv.place(row), ": ", error.what());
    }
  }
  for (Index row = 0; row < csv.rows() && !rate; ++row) {
    const LifeTableRow& own = rows[to_size(row)];
    const auto& ages = table.hazards(own.sex);
    const auto next = ages.upper_bound(own.age);
    require(next == ages.end() || next->first == own.age + 1, csv.place(row, value),
            ": the next age is not a year on, so qx may be for a year or for the whole group; give "
            "a column 'hazard', per year");
  }
  detail::refuse_daily_hazards(csv, rows);
  return table;
}

[[nodiscard]] inline LifeTable read_life_table(const std::filesystem::path& path) {
  return read_life_table(read_csv(path, {.expected = {"age", "sex", "hazard", "mx", "qx"}}));
}

}  // namespace sojourn
