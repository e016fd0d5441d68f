#pragma once
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <Eigen/Householder>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Lawson and Hanson's active-set method for the x >= 0 that minimises |A x - b|. The free columns,
/// those whose x may be positive, stand first, and [A b] is kept reflected so that they form an
/// upper triangle R. Below R's rows, the last column is then the residual.
template <RealNumber Real>
class ActiveSet {
 public:
  explicit ActiveSet(Matrix<Real> a_and_b)
      : system_(std::move(a_and_b)),
        unknowns_(system_.cols() - 1),
        original_(indices_below(unknowns_)),
        norms_(system_.colwise().norm()),
        x_(Vector<Real>::Zero(unknowns_)),
        workspace_(system_.cols()) {}

  /// True if it ends because no column lowers the residual.
  bool solve() {
    for (Index pass = 0; pass < 10 * (unknowns_ + 1); ++pass) {
      const Index steepest = steepest_column();
      if (steepest < 0) return true;
      swap_columns(free_, steepest);
      reflect(free_++);
      for (bool arrived = false; !arrived;) arrived = step_towards(least_squares());
    }
    return false;
  }

  [[nodiscard]] Vector<Real> x() const {
    Vector<Real> in_order(unknowns_);
    in_order(original_) = x_;
    return in_order;
  }
  [[nodiscard]] Real residual() const { return unexplained(unknowns_).norm(); }

 private:
  /// The part of a column that the free ones do not explain.
  [[nodiscard]] auto unexplained(Index j) const {
    return system_.col(j).tail(system_.rows() - free_);
  }

  /// The column along which the residual falls fastest; -1 if none does by more than rounding.
  [[nodiscard]] Index steepest_column() const {
    const Real noise = 10 * std::numeric_limits<Real>::epsilon();
    Index best = -1;
    Real steepest = 0;
    for (Index j = free_; j < unknowns_; ++j) {
      const Real slope = unexplained(j).dot(unexplained(unknowns_));
      if (!(slope > steepest * norms_(j))) continue;
      const Real length = unexplained(j).norm();
      if (length > noise * norms_(j) && slope > noise * length * norms_(unknowns_)) {
        steepest = slope / norms_(j);
        best = j;
      }
    }
    return best;
  }

  void swap_columns(Index j, Index k) {
    system_.col(j).swap(system_.col(k));
    std::swap(original_[to_size(j)], original_[to_size(k)]);
    std::swap(norms_(j), norms_(k));
    std::swap(x_(j), x_(k));
  }

  /// Householder's reflection that clears column k below the diagonal, down to row `end`.
  void reflect(Index k, Index end) {
    auto column = system_.col(k).segment(k, end - k);
    Real tau = 0, diagonal = 0;
    column.makeHouseholderInPlace(tau, diagonal);
    system_.block(k, k + 1, end - k, unknowns_ - k)
        .applyHouseholderOnTheLeft(column.tail(end - k - 1), tau, workspace_.data());
    column.setZero();
    column(0) = diagonal;
  }
  void reflect(Index k) { reflect(k, system_.rows()); }

  /// In the free columns, whatever the signs.
  [[nodiscard]] Vector<Real> least_squares() const {
    return system_.topLeftCorner(free_, free_)
        .template triangularView<Eigen::Upper>()
        .solve(system_.col(unknowns_).head(free_));
  }

  /// Moves x as far as it stays non-negative, and fixes at 0 what stopped it. True if it arrived.
  bool step_towards(const Vector<Real>& target) {
    Real share = 1;
    Index blocking = -1;
    for (Index j = 0; j < free_; ++j)
      if (target(j) < 0 && x_(j) <= share * (x_(j) - target(j))) {
        share = x_(j) / (x_(j) - target(j));
        blocking = j;
      }
    if (blocking < 0) {
      x_.head(free_) = target;
      return true;
    }
    x_.head(free_) = (x_.head(free_) + share * (target - x_.head(free_))).cwiseMax(Real(0));
    x_(blocking) = 0;
    --free_;
    for (Index k = blocking; k < free_; ++k) {  // each later column moves up, one entry too long
      swap_columns(k, k + 1);
      reflect(k, k + 2);
    }
    return false;
  }

  Matrix<Real> system_;
  Index unknowns_;
  Index free_ = 0;
  std::vector<Index> original_;  ///< Each column's place in A.
  Vector<Real> norms_;
  Vector<Real> x_;
  Vector<Real> workspace_;
};

}  // namespace sojourn::detail
