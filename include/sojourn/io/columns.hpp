#pragma once
#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/column_kind.hpp>
#include <sojourn/io/detail/name_cache.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/fields.hpp>

// Whole columns of a CSV file. Every refusal names the file, the line and the column.
namespace sojourn {

/// Whether a column is meant for numbers, so that any text in it is a fault, which `numbers`
/// refuses. It is if it holds a number, or many different ones with a unit, as in "12 mg". The one
/// exception is a column of categories such as 0, "1-3" and "4+": it is mostly text, with two
/// different names or more, and its only numbers are whole ones from 0 to 9.
[[nodiscard]] inline bool is_numeric(const Csv& csv, Index column) {
  detail::ColumnCensus census(csv, column);
  census.count(0, csv.rows());
  return census.is_numeric();
}

[[nodiscard]] inline Vector<> numbers(const Csv& csv, Index column, Allow allow = {}) {
  Vector<> values(csv.rows());
  for (Index row = 0; row < csv.rows(); ++row) values[row] = csv.number(row, column, allow);
  return values;
}

/// 1 for TRUE, yes or 1, and 0 for their opposites. Other codes, such as 1 and 2, are refused.
[[nodiscard]] inline Vector<> flags(const Csv& csv, Index column, Allow allow = {}) {
  Vector<> values(csv.rows());
  for (Index row = 0; row < csv.rows(); ++row) {
    const std::string_view written = csv.cell(row, column);
    const auto flag = parse_flag(written);
    const double value = flag                  ? static_cast<double>(*flag)
                         : is_missing(written) ? csv.number(row, column, allow)
                                               : detail::parse_decimal(written).value_or(-1);
    if (value != 0 && value != 1 && !std::isnan(value))
      refuse(csv.place(row, column), ": ", in_quotes(written),
             " is not 0 or 1, FALSE or TRUE, no or yes",
             value == 2 ? "; codes 1 and 2 can be read either way round, so recode them" : "");
    values[row] = value;
  }
  return values;
}

/// Names read from cells, of one column or of several that share them. Two that may be spellings of
/// one name are refused.
class NameReader {
 public:
  static constexpr Index missing = -1;

  explicit NameReader(const Csv& csv, Allow allow = {})
      : csv_(&csv), allow_(allow), spellings_(allow.case_variants) {}

  /// The cell's index among `names()`, which are in the order met.
  Index read(Index row, Index column) {
    const Index known = cache_.find(names_, csv_->cell(row, column));
    return known < names_.size() ? known : read_new(row, column);
  }

  [[nodiscard]] const Labels& names() const& { return names_; }
  [[nodiscard]] Labels names() && { return std::move(names_); }

 private:
  Index read_new(Index row, Index column) {
    const std::string_view name = csv_->cell(row, column);
    if (is_missing(name)) {
      if (!allow_.missing) refuse(csv_->place(row, column), ": the value is missing");
      return missing;
    }
    if (!is_utf8(name))
      refuse(csv_->place(row, column), ": ", in_quotes(name),
             " is not UTF-8; save the file as CSV in UTF-8");
    if (const auto twin = spellings_.add(name))
      refuse(csv_->place(row, column), ": ", in_quotes(name), " and ",
             in_quotes(names_[twin->index]), " on line ", csv_->line(rows_[to_size(twin->index)]),
             " ", twin->remark, "; spell them alike");
    rows_.push_back(row);
    return names_.add(name);
  }

  const Csv* csv_;
  Allow allow_;
  Labels names_;
  detail::NameCache cache_;
  std::vector<Index> rows_;  // where each name was first met
  detail::Spellings spellings_;
};

struct Categories {
  Labels levels{};             ///< In the order met.
  std::vector<Index> codes{};  ///< For each row, an index into `levels`, or -1 where missing.
};

[[nodiscard]] inline Categories categories(const Csv& csv, Index column, Allow allow = {}) {
  NameReader reader(csv, allow);
  std::vector<Index> codes(to_size(csv.rows()));
  for (Index row = 0; row < csv.rows(); ++row) codes[to_size(row)] = reader.read(row, column);
  return {.levels = std::move(reader).names(), .codes = std::move(codes)};
}

struct SquareMatrix {
  Labels names{};
  Matrix<> values{};
  std::vector<Index> rows{};  ///< The file's row for each name, for `Csv::place`.
};

namespace detail {

/// The row of each name, from row names in column -1 (R's) or 0. Mere row numbers are ignored.
[[nodiscard]] inline std::vector<Index> rows_by_name(const Csv& csv, const Labels& names,
                                                     Index column) {
  const auto row_name = [&](Index row) {
    return column == 0 ? csv.cell(row, 0) : csv.row_name(row);
  };
  std::vector<Index> rows(to_size(names.size()));
  std::ranges::iota(rows, 0);
  if (column < 0 && !csv.has_row_names()) return rows;
  const Index from = row_name(0) == "0" ? 0 : 1;  // as pandas or as R counts
  const auto matched = [&](Index row) { return names.find(row_name(row)).has_value(); };
  const auto counted = [&](Index row) { return row_name(row) == std::to_string(from + row); };
  if (column < 0 && !std::ranges::all_of(rows, matched) && std::ranges::all_of(rows, counted))
    return rows;

  std::ranges::fill(rows, -1);
  for (Index row = 0; row < csv.rows(); ++row) {
    auto i = names.find(row_name(row));
    if (!i) i = csv.find(row_name(row)).value_or(-1) - column - 1;
    require(*i >= 0, csv.place(row), ": no column has the row's name, ", in_quotes(row_name(row)),
            column == 0 ? "; if that is no name, the matrix lacks a row" : "");
    require(std::exchange(rows[to_size(*i)], row) < 0, csv.place(row), ": a second row is called ",
            in_quotes(row_name(row)));
  }
  return rows;
}

}  // namespace detail

/// A matrix under a header of names. Row names are optional, and may come in another order.
[[nodiscard]] inline SquareMatrix square_matrix(const Csv& csv) {
  const Index size = csv.rows(), first = csv.columns() - size;
  require(first == 0 || (first == 1 && !csv.has_row_names()), csv.source(), ": the matrix has ",
          size, " rows under ", csv.columns(),
          " names; it must be square, with the names on its first line");
  SquareMatrix matrix{.values = Matrix<>(size, size)};
  detail::Spellings spellings(true);
  for (Index j = 0; j < size; ++j) {
    const std::string& name = csv.name(first + j);
    if (!is_utf8(name)) refuse(csv.place(-1, first + j), ": the name is not UTF-8");
    if (matrix.names.add(name) != j) refuse(csv.place(-1, first + j), ": the name appears twice");
    if (const auto twin = spellings.add(name))
      refuse(csv.place(-1, first + j), ": this and ", in_quotes(matrix.names[twin->index]), " ",
             twin->remark);
  }
  matrix.rows = detail::rows_by_name(csv, matrix.names, first - 1);
  for (Index i = 0; i < size; ++i)
    for (Index j = 0; j < size; ++j)
      matrix.values(i, j) = csv.number(matrix.rows[to_size(i)], first + j);
  return matrix;
}

}  // namespace sojourn
