#pragma once
#include <sojourn/core/detail/small_product.hpp>
#include <sojourn/core/types.hpp>

// The elimination of `elimination.hpp` in place, on a matrix with a row for each node and a column
// for each node and the leak. Removing nodes leaves their pivots D on the diagonal, their shares U
// to the right of it, and L below it. Each function halves its range, so that nearly all the work
// is in matrix products.
namespace sojourn::detail {

/// A row length in whole blocks of four, and no multiple of 64, which would crowd the cache.
[[nodiscard]] constexpr Index padded_columns(Index columns) {
  const Index length = (columns + 3) / 4 * 4;
  return length % 64 == 0 ? length + 8 : length;
}

/// About half, in whole blocks of eight where that is possible.
[[nodiscard]] constexpr Index first_half(Index count) {
  return count > 8 ? (count + 8) / 16 * 8 : count / 2;
}

/// Passes edges on through removed nodes, one for each column of A: A <- A (I - U)^-1.
template <RealNumber Real>
void pass_through(RowBlock<Real> a, const ConstRowBlock<Real>& u) {
  const Index count = a.cols();
  if (count <= 4) {
    for (Index k = 0; k + 1 < count; ++k)
      for (Index j = k + 1; j < count; ++j) a.col(j) += a.col(k) * u(k, j);
    return;
  }
  const Index half = first_half(count), rest = count - half;
  pass_through<Real>(a.leftCols(half), u);
  add_product<Real>(a.rightCols(rest), a.leftCols(half), u.block(0, half, half, rest));
  pass_through<Real>(a.rightCols(rest), u.block(half, half, rest, rest));
}

/// Removes the first nodes, whose rows these are. No other row is needed.
template <RealNumber Real>
void eliminate(RowBlock<Real> w) {
  if (w.rows() == 1) {
    auto exits = w.row(0).tail(w.cols() - 1);
    const Real pivot = w(0, 0) = exits.sum();
    exits /= pivot;
    return;
  }
  const Index half = first_half(w.rows()), rest = w.rows() - half, later = w.cols() - half;
  eliminate<Real>(w.topRows(half));
  pass_through<Real>(w.bottomLeftCorner(rest, half), w);
  add_product<Real>(w.bottomRightCorner(rest, later), w.bottomLeftCorner(rest, half),
                    w.topRightCorner(half, later));
  eliminate<Real>(w.bottomRightCorner(rest, later));
}

/// X <- (D - L)^-1 X, for as many of the `factors`' first nodes as X has rows.
template <RealNumber Real>
void solve_lower(const ConstRowBlock<Real>& factors, RowBlock<Real> x) {
  if (x.rows() == 1) {
    x.row(0) /= factors(0, 0);
    return;
  }
  const Index half = first_half(x.rows()), rest = x.rows() - half;
  solve_lower<Real>(factors, x.topRows(half));
  add_product<Real>(x.bottomRows(rest), factors.block(half, 0, rest, half), x.topRows(half));
  solve_lower<Real>(factors.block(half, half, rest, rest), x.bottomRows(rest));
}

/// X <- (I - U)^-1 X, likewise.
template <RealNumber Real>
void solve_upper(const ConstRowBlock<Real>& factors, RowBlock<Real> x) {
  if (x.rows() == 1) return;
  const Index half = first_half(x.rows()), rest = x.rows() - half;
  solve_upper<Real>(factors.block(half, half, rest, rest), x.bottomRows(rest));
  add_product<Real>(x.topRows(half), factors.block(0, half, half, rest), x.bottomRows(rest));
  solve_upper<Real>(factors, x.topRows(half));
}

}  // namespace sojourn::detail
