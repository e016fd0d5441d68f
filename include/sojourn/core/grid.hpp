#pragma once
#include <algorithm>
#include <concepts>
#include <cstring>

#include <sojourn/core/detail/block_elimination.hpp>
#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/detail/packet.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

namespace detail {

/// The corner of a block in a row-major matrix.
template <class Real>
struct Grid {
  Grid(Real* corner, Index row_stride) : data(corner), stride(row_stride) {}
  /// The kernels take one kind of view; each says which of its grids it only reads.
  explicit Grid(const RowMatrix<Real>& matrix)
      : Grid(const_cast<Real*>(matrix.data()), matrix.cols()) {}

  Real& operator()(Index row, Index column) const { return data[row * stride + column]; }
  [[nodiscard]] Real* row(Index row) const { return data + row * stride; }
  [[nodiscard]] Grid at(Index row, Index column) const {
    return {data + row * stride + column, stride};
  }

  Real* data;
  Index stride;
};

/// A row length that keeps rows aligned, and that is no power of two, which would crowd the cache.
template <class Real>
constexpr Index padded(Index columns) {
  const Index length = in_packets<Real>(columns);
  return length % 64 == 0 ? length + 8 : length;
}

/// `Width` numbers in one vector register.
template <class Real, int Width>
struct RegisterOf {
  using Type [[gnu::vector_size(Width * sizeof(Real))]] = Real;
};
template <class Real>
struct RegisterOf<Real, 1> {
  using Type = Real;
};

/// C += A B for a tile of C that stays in registers.
template <int Rows, int Width, class Real>
[[gnu::always_inline]] inline void add_tile(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index depth) {
  constexpr Index size = Width < packet_size<Real> ? Width : packet_size<Real>;
  constexpr int across = Width / size;
  using Register = typename RegisterOf<Real, size>::Type;
  const auto load = [](const Real& first) {
    if constexpr (size == 1) {
      return first;
    } else {
      Register numbers;
      std::memcpy(&numbers, &first, sizeof numbers);
      return numbers;
    }
  };
  Register sums[Rows * across];
#pragma GCC unroll 8
  for (int r = 0; r < Rows * across; ++r) sums[r] = load(c(r / across, r % across * size));
  for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows * across; ++r)
      sums[r] += a(r / across, k) * load(b(k, r % across * size));
  }
#pragma GCC unroll 8
  for (int r = 0; r < Rows * across; ++r)
    if constexpr (size == 1)
      c(r / across, r % across) = sums[r];
    else
      std::memcpy(&c(r / across, r % across * size), &sums[r], sizeof(Register));
}

/// A block of A and a strip of B of this depth stay in cache.
inline constexpr Index product_block = 128;

/// C += A B for `Width` columns at a time; then for the rest, at half the width.
template <int Width, class Real>
[[gnu::flatten]] void add_strips(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth,
                                 Index columns) {
  constexpr int height = Width > 2 * packet_size<Real> ? 2 : 4;  // eight registers of sums
  Index j = 0;
  for (; j + Width <= columns; j += Width) {
    Grid<Real> strip = b.at(0, j);
    // Each row of a large matrix lies on a page of its own, so a strip that is reused is gathered.
    alignas(64) Real gathered[Width == 1 ? 1 : Width * product_block];
    if constexpr (Width > 1)
      if (rows > 32) {
        for (Index k = 0; k < depth; ++k)
          std::memcpy(gathered + k * Width, strip.row(k), Width * sizeof(Real));
        strip = {gathered, Width};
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
template <std::floating_point Real>
void add_product(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth, Index columns) {
  // SSE2 has no broadcasting load, so there a wider tile spreads the cost of each entry of A.
  constexpr int width = packet_size<Real> > 1 ? std::max<Index>(2 * packet_size<Real>, 8) : 1;
  constexpr Index block = product_block;
  for (Index i = 0; i < rows; i += block)
    for (Index k = 0; k < depth; k += block)
      add_strips<width>(c.at(i, 0), a.at(i, k), b.at(k, 0), std::min(block, rows - i),
                        std::min(block, depth - k), columns);
}

/// A multiprecision number gains nothing from tiles, and takes minutes to compile into them.
template <class Real>
void add_product(Grid<Real> c, Grid<Real> a, Grid<Real> b, Index rows, Index depth, Index columns) {
  for (Index i = 0; i < rows; ++i)
    for (Index k = 0; k < depth; ++k)
      for (Index j = 0; j < columns; ++j) c(i, j) += a(i, k) * b(k, j);
}

/// Passes the edges of `rows` nodes on through `count` removed nodes: A <- A (I - U)^-1.
template <class Real>
void pass_through(Grid<Real> a, Grid<Real> u, Index rows, Index count) {
  if (count <= 4) {
    for (Index k = 0; k + 1 < count; ++k)
      for (Index j = k + 1; j < count; ++j)
        for (Index i = 0; i < rows; ++i) a(i, j) += a(i, k) * u(k, j);
    return;
  }
  const Index half = first_half(count);
  pass_through(a, u, rows, half);
  add_product(a.at(0, half), a, u.at(0, half), rows, half, count - half);
  pass_through(a.at(0, half), u.at(half, half), rows, count - half);
}

/// Removes the first `count` nodes, reading and writing only their rows.
template <class Real>
void eliminate(Grid<Real> w, Index count, Index columns) {
  if (count == 1) {
    w(0, 0) = normalise_entries(w.data + 1, columns - 1);
    return;
  }
  const Index half = first_half(count), rest = count - half;
  eliminate(w, half, columns);
  pass_through(w.at(half, 0), w, rest, half);
  add_product(w.at(half, half), w.at(half, 0), w.at(0, half), rest, half, columns - half);
  eliminate(w.at(half, half), rest, columns - half);
}

/// X <- (D - L)^-1 X.
template <class Real>
void solve_lower(Grid<Real> w, Grid<Real> x, Index count, Index columns) {
  if (count == 1) {
    divide_entries(x.data, columns, w(0, 0));
    return;
  }
  const Index half = first_half(count);
  solve_lower(w, x, half, columns);
  add_product(x.at(half, 0), w.at(half, 0), x, count - half, half, columns);
  solve_lower(w.at(half, half), x.at(half, 0), count - half, columns);
}

/// X <- (I - U)^-1 X.
template <class Real>
void solve_upper(Grid<Real> w, Grid<Real> x, Index count, Index columns) {
  if (count == 1) return;
  const Index half = first_half(count);
  solve_upper(w.at(half, half), x.at(half, 0), count - half, columns);
  add_product(x, w.at(0, half), x.at(half, 0), half, count - half, columns);
  solve_upper(w, x, half, columns);
}

}  // namespace detail
}  // namespace sojourn
