#pragma once
#include <algorithm>

#include <sojourn/core/detail/simd.hpp>
#include <sojourn/core/types.hpp>

// X' W X for a tall X and a diagonal W, which is the inner loop of every regression. At 1000 by 9
// this is three times as fast as Eigen's product, which would form W X and pack both factors.
namespace sojourn::detail {

/// Any block of a matrix, or any run of a vector. An expression is evaluated first.
using MatrixView = Eigen::Ref<const Matrix<>>;
using VectorView = Eigen::Ref<const Vector<>>;

inline namespace SOJOURN_SIMD {

/// Adds X' W X to the tile of `sum` that is `Height` x 2 from (i, j), as far as it exists. The tile
/// stays in registers, and X's rows fill whole ones.
template <int Height>
void add_gram_tile(Matrix<>& sum, Index i, Index j, const MatrixView& x, const double* weights) {
  const auto column = [&](Index c) { return x.col(std::min(c, x.cols() - 1)).data(); };
  const double* across[] = {column(j), column(j + 1)};
  const double* down[] = {column(i), column(i + 1), column(i + 2), column(i + 3)};
  Simd<double> tile[Height][2]{};
  for (Index r = 0; r < x.rows(); r += simd_width<double>) {
    const Simd<double> left = simd_load(across[0] + r) * simd_load(weights + r);
    const Simd<double> right = simd_load(across[1] + r) * simd_load(weights + r);
#pragma GCC unroll 4
    for (int t = 0; t < Height; ++t) {
      const Simd<double> values = simd_load(down[t] + r);
      tile[t][0] += left * values;
      tile[t][1] += right * values;
    }
  }
#pragma GCC unroll 8
  for (int t = 0; t < 2 * Height; ++t)
    if (i + t / 2 < sum.rows() && j + t % 2 < sum.cols())
      sum(i + t / 2, j + t % 2) += simd_sum<double>(tile[t / 2][t % 2]);
}

/// sum += X' diag(weights) X, in the lower half. The upper half is left meaningless.
inline void add_weighted_gram(Matrix<>& sum, const MatrixView& x, const VectorView& weights) {
  eigen_assert(weights.size() == x.rows() && sum.rows() == x.cols() && sum.cols() == x.cols());
  constexpr Index block = 512;  // so many rows stay in the cache
  const Index whole = x.rows() - x.rows() % simd_width<double>;
  for (Index first = 0; first < whole; first += block) {
    const MatrixView rows = x.middleRows(first, std::min(block, whole - first));
    for (Index j = 0; j < x.cols(); j += 2)
      for (Index i = j; i < x.cols(); i += 4)
        if (x.cols() - i > 2)
          add_gram_tile<4>(sum, i, j, rows, weights.data() + first);
        else
          add_gram_tile<2>(sum, i, j, rows, weights.data() + first);
  }
  for (Index r = whole; r < x.rows(); ++r)
    for (Index j = 0; j < x.cols(); ++j)
      for (Index i = j; i < x.cols(); ++i) sum(i, j) += weights(r) * x(r, j) * x(r, i);
}

}  // namespace SOJOURN_SIMD

/// X' diag(weights) X. A weight may be negative.
[[nodiscard]] inline Matrix<> weighted_gram(const MatrixView& x, const VectorView& weights) {
  Matrix<> lower = Matrix<>::Zero(x.cols(), x.cols());
  add_weighted_gram(lower, x, weights);
  return lower.selfadjointView<Eigen::Lower>();
}

/// X' X.
[[nodiscard]] inline Matrix<> gram(const MatrixView& x) {
  return weighted_gram(x, Vector<>::Ones(x.rows()));
}

}  // namespace sojourn::detail
