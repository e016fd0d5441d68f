#pragma once
#include <cmath>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include <sojourn/stats/significance.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

/// The columns of one of the examples' tables.
class ReferenceColumns {
 public:
  explicit ReferenceColumns(const std::string& file) {
    std::ifstream in(in_repository("examples/data/" + file));
    std::vector<std::string> names;
    std::string line, cell;
    std::getline(in, line);
    for (std::istringstream s(line); std::getline(s, cell, ',');) names.push_back(cell);
    while (std::getline(in, line)) {
      std::istringstream s(line + ",");
      for (auto& n : names) {
        std::getline(s, cell, ',');
        cells_[n].push_back(cell);
      }
    }
  }
  [[nodiscard]] std::vector<std::string> words(const std::string& name) const {
    return cells_.at(name);
  }
  [[nodiscard]] bool has(const std::string& name) const { return cells_.contains(name); }
  [[nodiscard]] sojourn::Vector<> numbers(const std::string& name) const {
    sojourn::Vector<> v(cells_.at(name).size());
    for (sojourn::Index i = 0; auto& c : cells_.at(name))
      v[i++] = c.empty() || c == "NA" ? sojourn::undefined : std::stod(c);
    return v;
  }
  [[nodiscard]] sojourn::Matrix<> matrix(const std::vector<std::string>& names) const {
    sojourn::Matrix<> columns(numbers(names.front()).size(), names.size());
    for (sojourn::Index j = 0; const auto& name : names) columns.col(j++) = numbers(name);
    return columns;
  }

 private:
  std::map<std::string, std::vector<std::string>> cells_;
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
