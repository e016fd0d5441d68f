#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <sojourn/core/detail/column_products.hpp>
#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/types.hpp>

// Scatter matrices and their inverses, for tests and regressions whose columns may be collinear.
// Nearly every module includes this, so it has loops where Eigen expressions would compile slowly.
namespace sojourn::detail {

/// The sum over rows of weight * row' row.
[[nodiscard]] inline Matrix<> scatter(const Matrix<>& rows, const Vector<>& weights) {
  return column_products(rows, rows, weights.data());
}

/// The inverse of a symmetric matrix within some of its columns, and zero outside them.
struct PartialInverse {
  Matrix<> matrix{};
  std::vector<Index> columns{};

  [[nodiscard]] Index rank() const { return std::ssize(columns); }
  [[nodiscard]] Vector<> times(const Vector<>& v) const {
    Vector<> product(v.size());
    for (Index j = 0; j < v.size(); ++j)
      product[j] = dot_entries(&matrix(0, j), v.data(), v.size());
    return product;
  }
  [[nodiscard]] double quadratic_form(const Vector<>& v) const {
    return dot_entries(v.data(), times(v).data(), v.size());
  }
};

/// Inverts a positive semidefinite matrix within `columns` by the sweep operator (Goodnight, 1979).
/// It takes them in the order given, which a pivoted decomposition would not, and skips each that
/// the earlier ones explain, or whose pivot is no more than the `noise` in the entries.
[[nodiscard]] inline PartialInverse partial_inverse(const Matrix<>& symmetric,
                                                    const std::vector<Index>& columns,
                                                    double noise = 0.0) {
  constexpr double unexplained_share = 1e-11;
  PartialInverse inverse{.matrix = Matrix<>::Zero(symmetric.rows(), symmetric.cols())};
  Matrix<> swept = symmetric;
  const Index size = swept.cols();
  Vector<> column(size);
  for (const Index k : columns) {
    const double pivot = swept(k, k);
    if (!(pivot > unexplained_share * std::abs(symmetric(k, k)) + noise)) continue;
    for (Index j = 0; j < size; ++j) column[j] = swept(j, k);
    for (Index j = 0; j < size; ++j)
      add_entries(&swept(0, j), size, -column[j] / pivot, column.data());
    for (Index j = 0; j < size; ++j) swept(j, k) = swept(k, j) = column[j] / pivot;
    swept(k, k) = -1 / pivot;
    inverse.columns.push_back(k);
  }
  for (const Index j : inverse.columns)
    for (const Index i : inverse.columns) inverse.matrix(i, j) = -swept(i, j);
  return inverse;
}

}  // namespace sojourn::detail
