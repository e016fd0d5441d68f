#pragma once
#include <algorithm>
#include <type_traits>

#include <sojourn/core/types.hpp>

namespace sojourn {

template <class Scalar = double>
using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace detail {

/// The corner of a block in a row-major matrix.
template <class Real>
struct Grid {
  Grid(Real* corner, Index row_stride) : data(corner), stride(row_stride) {}
  explicit Grid(RowMatrix<Real>& matrix) : Grid(matrix.data(), matrix.cols()) {}

  Real& operator()(Index row, Index column) const { return data[row * stride + column]; }
  [[nodiscard]] Real* row(Index row) const { return data + row * stride; }
  [[nodiscard]] Grid at(Index row, Index column) const {
    return {data + row * stride + column, stride};
  }

  Real* data;
  Index stride;
};

/// The numbers in one vector register.
template <class Real>
inline constexpr int lanes =
    std::is_same_v<Real, double> ? std::max(1, EIGEN_MAX_STATIC_ALIGN_BYTES / 8) : 1;

/// A row length that keeps rows aligned, and that is no power of two, which would crowd the cache.
template <class Real>
constexpr Index padded(Index columns) {
  const Index length = (columns + lanes<Real> - 1) / lanes<Real> * lanes<Real>;
  return length % 64 == 0 ? length + 8 : length;
}

/// C += A B for `Width` columns at a time, in registers; then for the rest, at half the width.
template <int Width, class Real>
[[gnu::flatten]] void add_strips(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth,
                                 Index columns) {
  using Strip = Eigen::Array<Real, Width, 1>;
  using At = Eigen::Map<Strip>;
  Index j = 0;
  for (; j + Width <= columns; j += Width) {
    Index i = 0;
    for (; i + 4 <= rows; i += 4) {
      Strip s0 = At(&c(i, j)), s1 = At(&c(i + 1, j)), s2 = At(&c(i + 2, j)), s3 = At(&c(i + 3, j));
      for (Index k = 0; k < depth; ++k) {
        const Strip below = At(&b(k, j));
        s0 += a(i, k) * below;
        s1 += a(i + 1, k) * below;
        s2 += a(i + 2, k) * below;
        s3 += a(i + 3, k) * below;
      }
      At(&c(i, j)) = s0;
      At(&c(i + 1, j)) = s1;
      At(&c(i + 2, j)) = s2;
      At(&c(i + 3, j)) = s3;
    }
    for (; i < rows; ++i) {
      Strip sum = At(&c(i, j));
      for (Index k = 0; k < depth; ++k) sum += a(i, k) * At(&b(k, j));
      At(&c(i, j)) = sum;
    }
  }
  if constexpr (Width > 1)
    if (j < columns) add_strips<Width / 2>(c.at(0, j), a, b.at(0, j), rows, depth, columns - j);
}

/// C += A B, where A is rows x depth. Recursive elimination makes mostly tiny products, for which
/// Eigen's packing of the operands would cost more than the arithmetic.
template <class Real>
void add_product(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth, Index columns) {
  constexpr int width = lanes<Real> > 1 ? 2 * lanes<Real> : 1;
  constexpr Index block = 128;  // a block of A and a strip of B stay in cache
  for (Index i = 0; i < rows; i += block)
    for (Index k = 0; k < depth; k += block)
      add_strips<width>(c.at(i, 0), a.at(i, k), b.at(k, 0), std::min(block, rows - i),
                        std::min(block, depth - k), columns);
}

}  // namespace detail
}  // namespace sojourn
