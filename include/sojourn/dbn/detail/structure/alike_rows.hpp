#pragma once
#include <unordered_map>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::dbn::detail {

/// The rows of a design, in groups that agree in some columns. A regression on those columns needs
/// only a row for each group, and the groups stop growing in number while the rows go on.
struct AlikeRows {
  /// Rows are told apart by a random sum of their values, which is the same for two that differ
  /// with a chance of about 1e-16.
  AlikeRows(const Matrix<>& design, const std::vector<Index>& columns)
      : group(to_size(design.rows())) {
    Vector<> keys = Vector<>::Zero(design.rows());
    Random random(0);
    for (const Index column : columns) keys += random.normal() * design.col(column);
    std::unordered_map<double, Index> known;
    for (Index row = 0; Index& own : group) {
      const auto [place, is_new] = known.try_emplace(keys[row], std::ssize(first));
      if (is_new) first.push_back(row);
      own = place->second;
      ++row;
    }
  }

  /// The sums of the rows of each group.
  template <class Derived>
  [[nodiscard]] Matrix<> sums(const Eigen::MatrixBase<Derived>& rows) const {
    Matrix<> totals = Matrix<>::Zero(std::ssize(first), rows.cols());
    Vector<> column(rows.rows());
    for (Index j = 0; j < rows.cols(); ++j) {
      column = rows.col(j);
      for (Index row = 0; const Index own : group) totals(own, j) += column[row++];
    }
    return totals;
  }

  std::vector<Index> group;  ///< Of each row.
  std::vector<Index> first;  ///< The first row of each group.
};

}  // namespace sojourn::dbn::detail
