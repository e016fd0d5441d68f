#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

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

/// A measure that varies by less is taken as constant, so that the ratio of two scales is finite.
inline constexpr double least_scale = 1e-150;

/// The values that are not missing, in order.
[[nodiscard]] inline Vector<> known_values(const VectorView& x) {
  Vector<> known(x.size() - x.array().isNaN().count());
  std::copy_if(x.begin(), x.end(), known.begin(), [](double value) { return !std::isnan(value); });
  return known;
}

/// At most `most` places below `count`, spread evenly. Steps by the golden ratio keep in time with
/// no period of the rows, such as a subject's visits.
[[nodiscard]] inline std::vector<Index> spread_over(Index count, Index most) {
  std::vector<Index> places(to_size(std::min(count, most)));
  const double stride = static_cast<double>(count) / static_cast<double>(places.size());
  for (double k = 0; Index& place : places) {
    const double turns = k * std::numbers::phi;
    const double within = count > most ? turns - std::floor(turns) : 0.0;
    place =
        std::min(count - 1, static_cast<Index>(std::llround(stride * k++ + (stride - 1) * within)));
  }
  return places;
}

[[nodiscard]] inline Vector<> thinned(const VectorView& x, Index most) {
  const std::vector<Index> places = spread_over(x.size(), most);
  return x(std::span(places));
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
/// measures, and lets that column hold missing values. Each pass takes up to four terms.
[[nodiscard]] inline Vector<> sparse_product(const MatrixView& rows, const Vector<>& weights) {
  std::vector<Index> used;
  for (Index j = 0; j < rows.cols(); ++j)
    if (weights[j] != 0) used.push_back(j);
  const auto term = [&](std::size_t k) { return weights[used[k]] * rows.col(used[k]); };
  Vector<> sums(rows.rows());
  std::size_t k = used.size() % 4;
  if (k == 0) sums.setZero();
  if (k == 1) sums = term(0);
  if (k == 2) sums = term(0) + term(1);
  if (k == 3) sums = term(0) + term(1) + term(2);
  for (; k < used.size(); k += 4) sums += term(k) + term(k + 1) + term(k + 2) + term(k + 3);
  return sums;
}

}  // namespace sojourn::egps::detail
