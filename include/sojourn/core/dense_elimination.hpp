#pragma once
#include <concepts>

#include <sojourn/core/detail/block_elimination.hpp>
#include <sojourn/core/elimination.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// The elimination of every node of a dense graph with real weights, in blocks.
template <RealNumber Real = double>
class DenseElimination {
 public:
  /// `fill(i, row)` writes node i's weights and then its leak into `row`, which holds zeros.
  template <std::invocable<Index, Real*> Fill>
  DenseElimination(Index nodes, const Fill& fill) {
    require(nodes > 0, "there are no nodes to eliminate");
    factors_.setZero(nodes, detail::padded_columns(nodes + 1));
    for (Index i = 0; i < nodes; ++i) fill(i, factors_.row(i).data());
    detail::eliminate<Real>(factors_);
  }

  /// Replaces B with the X of (I - W) X = B.
  void solve(RowMatrix<Real>& b) const {
    require(b.rows() == factors_.rows(), "the right-hand side needs a row for each node");
    detail::solve_lower<Real>(factors_, b);
    detail::solve_upper<Real>(factors_, b);
  }

  /// For a strongly connected graph without leaks, an x = x W. Its last entry is 1, and others may
  /// overflow.
  [[nodiscard]] Vector<Real> balance() const {
    const Index last = factors_.rows() - 1;
    Vector<Real> x;
    x.setZero(last + 1);
    for (Index k = last; k >= 0; --k) {
      x[k] = k == last ? Real(1) : Real(x[k] / factors_(k, k));
      x.head(k) += x[k] * factors_.row(k).head(k).transpose();
    }
    return x;
  }

 private:
  RowMatrix<Real> factors_;
};

}  // namespace sojourn
