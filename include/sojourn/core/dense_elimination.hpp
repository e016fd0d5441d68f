#pragma once
#include <concepts>

#include <sojourn/core/elimination.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/grid.hpp>

namespace sojourn {
namespace detail {

// These work in place, on a grid with a row for each node and a column for each node and the leak.
// Removing nodes leaves their pivots on the diagonal, their shares U to the right of it, and L
// below it. Each halves its range, so that nearly all the work is in matrix products.

/// About half, in whole vector registers where that is possible.
constexpr Index first_half(Index count) { return count > 8 ? (count + 8) / 16 * 8 : count / 2; }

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

/// The elimination of every node of a dense graph with real weights, in blocks.
template <RealNumber Real = double>
class DenseElimination {
 public:
  /// `fill(i, row)` writes node i's weights and then its leak into `row`, which holds zeros.
  template <std::invocable<Index, Real*> Fill>
  DenseElimination(Index nodes, const Fill& fill) {
    require(nodes > 0, "there are no nodes to eliminate");
    factors_.setZero(nodes, detail::padded<Real>(nodes + 1));
    for (Index i = 0; i < nodes; ++i) fill(i, grid().row(i));
    detail::eliminate(grid(), nodes, factors_.cols());
  }

  /// Replaces B with the X of (I - W) X = B.
  void solve(RowMatrix<Real>& b) const {
    require(b.rows() == factors_.rows(), "the right-hand side needs a row for each node");
    detail::solve_lower(grid(), detail::Grid(b), b.rows(), b.cols());
    detail::solve_upper(grid(), detail::Grid(b), b.rows(), b.cols());
  }

  /// For a strongly connected graph without leaks, an x = x W.
  [[nodiscard]] Vector<Real> balance() const {
    const Index last = factors_.rows() - 1;
    Vector<Real> x;
    x.setZero(last + 1);
    for (Index k = last; k >= 0; --k) {
      x[k] = k == last ? Real(1) : Real(x[k] / factors_(k, k));
      detail::keep_in_range(x, k);
      detail::add_entries(x.data(), k, x[k], grid().row(k));
    }
    return x;
  }

 private:
  [[nodiscard]] detail::Grid<Real> grid() const { return detail::Grid(factors_); }

  RowMatrix<Real> factors_;
};

}  // namespace sojourn
