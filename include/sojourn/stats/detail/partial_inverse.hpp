#pragma once
#include <cmath>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The inverse of a symmetric matrix within some of its columns, and zero outside them.
struct PartialInverse {
  Matrix<> matrix{};
  std::vector<Index> columns{};

  [[nodiscard]] Index rank() const { return std::ssize(columns); }
  [[nodiscard]] double quadratic_form(const Vector<>& v) const { return v.dot(matrix * v); }
};

/// Inverts a positive semidefinite matrix within `columns` by the sweep operator (Goodnight, 1979).
/// It takes them in the order given, which Eigen's pivoted decompositions would not, and skips each
/// that the earlier ones explain, or whose pivot is no more than the `noise` in the entries.
[[nodiscard]] inline PartialInverse partial_inverse(const Matrix<>& symmetric,
                                                    const std::vector<Index>& columns,
                                                    double noise = 0.0) {
  constexpr double unexplained_share = 1e-11;
  PartialInverse inverse{.matrix = Matrix<>::Zero(symmetric.rows(), symmetric.cols())};
  Matrix<> swept = symmetric;
  Vector<> column, slopes;
  for (const Index k : columns) {
    const double pivot = swept(k, k);
    if (!(pivot > unexplained_share * std::abs(symmetric(k, k)) + noise)) continue;
    column = swept.col(k);
    slopes = column / pivot;
    swept.noalias() -= column * slopes.transpose();
    swept.col(k) = slopes;
    swept.row(k) = slopes;
    swept(k, k) = -1 / pivot;
    inverse.columns.push_back(k);
  }
  inverse.matrix(inverse.columns, inverse.columns) = -swept(inverse.columns, inverse.columns);
  return inverse;
}

}  // namespace sojourn::detail
