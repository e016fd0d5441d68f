#pragma once
#include <cmath>

#include <Eigen/Cholesky>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::egps::detail {

using sojourn::detail::gram;
using sojourn::detail::MatrixView;
using sojourn::detail::VectorView;
using sojourn::detail::weighted_gram;

/// For Eigen's indexing: every row, or every column.
inline const auto every = Eigen::indexing::all;

[[nodiscard]] inline Index nonzeros(const VectorView& x) { return (x.array() != 0).count(); }

/// The standard deviation, which is exactly 0 for equal values.
[[nodiscard]] inline double deviation(const VectorView& x) {
  if (x.size() == 0 || (x.array() == x[0]).all()) return 0.0;
  return std::sqrt((x.array() - x.mean()).square().mean());
}

/// The decomposition of matrix + ridge I, for a positive semidefinite matrix.
[[nodiscard]] inline Eigen::LDLT<Matrix<>> with_ridge(const MatrixView& matrix, double ridge) {
  return Eigen::LDLT<Matrix<>>(matrix + ridge * Matrix<>::Identity(matrix.rows(), matrix.cols()));
}

/// Subtracts each column's mean, and returns the means.
inline Vector<> centre(Matrix<>& table) {
  Vector<> means = table.colwise().mean();
  table.rowwise() -= means.transpose();
  return means;
}

/// rows * weights. A column of weight zero is not read, which is quick for the usual face in a few
/// measures, and lets that column hold missing values.
[[nodiscard]] inline Vector<> sparse_product(const MatrixView& rows, const Vector<>& weights) {
  Vector<> sums = Vector<>::Zero(rows.rows());
  for (Index j = 0; j < rows.cols(); ++j)
    if (weights[j] != 0) sums += weights[j] * rows.col(j);
  return sums;
}

}  // namespace sojourn::egps::detail
