#pragma once
#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/egps/samples.hpp>
#include <sojourn/io/columns.hpp>

// The measures of a table of biomarkers: numbers as they are, and text as categories coded 0 or 1.
namespace sojourn::detail {

inline constexpr Index most_categories = 50;

/// Finds many columns of a wide file quickly; an inexact name falls back on `Csv::column`.
class ColumnFinder {
 public:
  explicit ColumnFinder(const Csv& csv) : csv_(csv) {
    for (Index j = 0; j < csv.columns(); ++j)
      if (const auto [known, added] = exact_.try_emplace(csv.name(j), j); !added)
        known->second = -1;
  }

  [[nodiscard]] Index operator()(std::string_view name) const {
    const auto found = exact_.find(name);
    return found != exact_.end() && found->second >= 0 ? found->second : csv_.column(name);
  }

 private:
  const Csv& csv_;
  std::map<std::string_view, Index> exact_;
};

/// Appends the measures of a column. Two categories need one measure, and more need one each.
inline void add_measures(std::vector<egps::Measure>& measures, const Csv& csv, Index column,
                         egps::Role role) {
  const std::string& name = csv.name(column);
  if (!is_utf8(name)) refuse(csv.place(-1, column), ": the name is not UTF-8");
  if (is_numeric(csv, column)) {
    measures.push_back({.name = name, .role = role});
    return;
  }
  NameReader reader(csv, {.missing = true});
  for (Index row = 0; row < csv.rows(); ++row) {
    const Index count = reader.read(row, column) + 1;
    if (count > most_categories || (count == csv.rows() && count > 2))
      refuse<LimitError>(csv.place(row, column), ": the column holds ", count,
                         " or more different texts, too many for categories; ignore it");
  }
  std::vector<std::string> categories = reader.names().names();
  std::ranges::sort(categories);
  for (std::size_t k = categories.size() == 2 ? 1 : 0; k < categories.size(); ++k)
    measures.push_back(
        {.name = name, .role = role, .category = categories[k], .categories = categories});
}

/// 1 where a column has the measure's category. A text that the measure does not know is refused.
[[nodiscard]] inline Vector<> indicator(const Csv& csv, Index column,
                                        const egps::Measure& measure) {
  Vector<> values(csv.rows());
  for (Index row = 0; row < csv.rows(); ++row) {
    const std::string_view written = csv.cell(row, column);
    if (is_missing(written))
      values[row] = undefined;
    else if (std::ranges::contains(measure.categories, written))
      values[row] = written == measure.category ? 1.0 : 0.0;
    else
      refuse(csv.place(row, column), ": the states know no category ", in_quotes(written),
             ", only ", Labels(measure.categories).listed());
  }
  return values;
}

[[nodiscard]] inline Matrix<> measure_values(const Csv& csv,
                                             const std::vector<egps::Measure>& measures) {
  egps::require_within_limits(csv.rows(), std::ssize(measures));
  const ColumnFinder find(csv);
  Matrix<> values(csv.rows(), std::ssize(measures));
  for (Index j = 0; const egps::Measure& measure : measures) {
    const Index column = find(measure.name);
    values.col(j++) = measure.category.empty() ? numbers(csv, column, {.missing = true})
                                               : indicator(csv, column, measure);
  }
  return values;
}

}  // namespace sojourn::detail
