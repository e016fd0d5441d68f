#pragma once
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

/// The columns of one of the examples' tables.
class ReferenceColumns {
 public:
  explicit ReferenceColumns(const std::string& file)
      : csv_(sojourn::read_csv(in_repository("examples/data/" + file))) {}

  [[nodiscard]] bool has(const std::string& name) const { return csv_.find(name).has_value(); }

  [[nodiscard]] std::vector<std::string> words(const std::string& name) const {
    const sojourn::Index column = csv_.column(name);
    std::vector<std::string> cells(sojourn::to_size(csv_.rows()));
    for (sojourn::Index row = 0; auto& cell : cells) cell = csv_.cell(row++, column);
    return cells;
  }

  [[nodiscard]] sojourn::Vector<> numbers(const std::string& name) const {
    return sojourn::numbers(csv_, csv_.column(name), {.missing = true});
  }

  [[nodiscard]] sojourn::Matrix<> matrix(const std::vector<std::string>& names) const {
    sojourn::Matrix<> columns(csv_.rows(), names.size());
    for (sojourn::Index j = 0; const auto& name : names) columns.col(j++) = numbers(name);
    return columns;
  }

 private:
  sojourn::Csv csv_;
};

/// Within 1e-8 of R's value, in relative terms, unless both have underflowed.
inline auto as_in_r(double expected) {
  return Catch::Matchers::Predicate<double>(
      [=](double value) {
        return std::abs(value - expected) <= 1e-8 * std::abs(expected) + 1e-310;
      },
      sojourn::text("R gives ", expected));
}

inline sojourn::Vector<> vector_from(const std::vector<double>& values) {
  return Eigen::Map<const sojourn::Vector<>>(values.data(), std::ssize(values));
}
