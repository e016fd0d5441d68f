#pragma once
#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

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

/// C += A B for a tile of C that stays in registers.
template <std::size_t Rows, int Width, class Real>
[[gnu::always_inline]] inline void add_tile(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index depth) {
  using Strip = Eigen::Array<Real, Width, 1>;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    std::array<Strip, Rows> sums{Strip::Map(c.row(I))...};
    for (Index k = 0; k < depth; ++k) {
      const Strip below = Strip::Map(b.row(k));
      ((sums[I] += a(I, k) * below), ...);
    }
    ((Strip::Map(c.row(I)) = sums[I]), ...);
  }(std::make_index_sequence<Rows>());
}

/// A block of A and a strip of B of this depth stay in cache.
inline constexpr Index product_block = 128;

/// C += A B for `Width` columns at a time; then for the rest, at half the width.
template <int Width, class Real>
[[gnu::flatten]] void add_strips(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth,
                                 Index columns) {
  constexpr Index height = Width > 2 * lanes<Real> ? 2 : 4;  // eight registers of sums
  Index j = 0;
  for (; j + Width <= columns; j += Width) {
    Grid<Real> strip = b.at(0, j);
    // Each row of a large matrix lies on a page of its own, so a strip that is reused is gathered.
    Eigen::Array<Real, Width, Width == 1 ? 1 : product_block> gathered;
    if (Width > 1 && rows > 32) {
      for (Index k = 0; k < depth; ++k)
        gathered.col(k) = Eigen::Array<Real, Width, 1>::Map(strip.row(k));
      strip = {gathered.data(), Width};
    }
    Index i = 0;
    for (; i + height <= rows; i += height)
      add_tile<height, Width>(c.at(i, j), a.at(i, 0), strip, depth);
    for (; i < rows; ++i) add_tile<1, Width>(c.at(i, j), a.at(i, 0), strip, depth);
  }
  if constexpr (Width > 1)
    if (j < columns) add_strips<Width / 2>(c.at(0, j), a, b.at(0, j), rows, depth, columns - j);
}

/// C += A B, where A is rows x depth. Recursive elimination makes mostly tiny products, for which
/// the set-up of Eigen's would cost more than the arithmetic.
template <class Real>
void add_product(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth, Index columns) {
  // SSE2 has no broadcasting load, so there a wider tile spreads the cost of each entry of A.
  constexpr int width = lanes<Real> > 1 ? std::max(2 * lanes<Real>, 8) : 1;
  constexpr Index block = product_block;
  for (Index i = 0; i < rows; i += block)
    for (Index k = 0; k < depth; k += block)
      add_strips<width>(c.at(i, 0), a.at(i, k), b.at(k, 0), std::min(block, rows - i),
                        std::min(block, depth - k), columns);
}

}  // namespace detail
}  // namespace sojourn
