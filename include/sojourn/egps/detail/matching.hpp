#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/measures.hpp>

// Two files may order their columns differently, and hold different categories, which are then
// coded differently. So a measure is found by its column's name, and a category by its text.
namespace sojourn::egps::detail {

/// The values of `wanted`, from the columns `own` of `values`, which are those that have its name.
[[nodiscard]] inline Vector<> matched_column(const MatrixView& values,
                                             const std::vector<Measure>& given,
                                             std::span<const Index> own, const Measure& wanted) {
  const Measure& first = given[to_size(own.front())];
  if (first.category.empty() != wanted.category.empty()) {
    require(values.col(own.front()).array().isNaN().all(), "'", wanted.name, "' must hold ",
            wanted.category.empty() ? "numbers" : "categories", ", as it did for the states");
    return values.col(own.front());
  }
  for (const std::string& category : first.categories)
    if (!wanted.categories.empty() && !std::ranges::contains(wanted.categories, category))
      refuse("the states know no category '", category, "' of '", wanted.name, "', only ",
             Labels(wanted.categories).listed());
  for (const Index j : own)
    if (given[to_size(j)].category == wanted.category) return values.col(j);

  // Without a column, it is the reference category or does not occur. Missing values stay so.
  require(!first.categories.empty(), "there is no measure '", wanted.label(), "'");
  const Array<> in_another = values(every, own).rowwise().sum();
  if (!std::ranges::contains(first.categories, wanted.category)) return 0 * in_another;
  require(first.categories.size() == own.size() + 1, "there is no measure '", wanted.label(), "'");
  return 1 - in_another;
}

/// The `values` of the `given` measures, as values of the `wanted` ones.
[[nodiscard]] inline Matrix<> matched(const MatrixView& values, const std::vector<Measure>& given,
                                      const std::vector<Measure>& wanted) {
  Labels names;
  std::vector<std::vector<Index>> columns(given.size());
  for (Index j = 0; const Measure& measure : given)
    columns[to_size(names.add(measure.name))].push_back(j++);
  Matrix<> result(values.rows(), std::ssize(wanted));
  for (Index j = 0; const Measure& measure : wanted)
    result.col(j++) = matched_column(
        values, given, columns[to_size(names.index(measure.name, "measure"))], measure);
  return result;
}

}  // namespace sojourn::egps::detail
