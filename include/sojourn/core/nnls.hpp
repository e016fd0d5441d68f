#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <Eigen/Core>
#include <Eigen/Jacobi>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

template <RealNumber Real = double>
struct NnlsSolution {
  Vector<Real> x{};
  Real residual = 0;  ///< The Euclidean norm of A x - b.
  bool converged = false;
};

namespace detail {

/// Lawson and Hanson's active-set method. [A b] is kept rotated so that the free columns, those
/// allowed to be positive, form an upper triangle.
template <RealNumber Real>
class ActiveSet {
 public:
  explicit ActiveSet(Matrix<Real> system)
      : system_(std::move(system)),
        b_(system_.cols() - 1),
        norms_(system_.colwise().norm().transpose()),
        x_(Vector<Real>::Zero(b_)),
        trial_(x_) {}

  [[nodiscard]] NnlsSolution<Real> solve() && {
    bool converged = false;
    for (Index pass = 0; pass < 10 * (b_ + 1) && !converged; ++pass) {
      converged = !free_a_column();
      while (!converged && !step_towards_trial()) solve_triangle();
    }
    return {std::move(x_), residual_part(b_).norm(), converged};
  }

 private:
  [[nodiscard]] Index rank() const { return std::ssize(free_); }
  [[nodiscard]] auto residual_part(Index j) const {
    return system_.col(j).tail(system_.rows() - rank());
  }

  /// Frees the column along which the residual falls fastest, if that is more than rounding.
  bool free_a_column() {
    const Real noise = 10 * std::numeric_limits<Real>::epsilon();
    Index best = -1;
    Real steepest = 0;
    for (Index j = 0; j < b_; ++j) {
      const Real length = residual_part(j).norm();
      const Real slope = residual_part(j).dot(residual_part(b_));
      const bool counts = length > noise * norms_(j) && slope > noise * length * norms_(b_);
      if (counts && slope > steepest * norms_(j)) {
        steepest = slope / norms_(j);
        best = j;
      }
    }
    if (best < 0) return false;
    free_.push_back(best);
    solve_triangle();
    return true;
  }

  /// Restores the triangle by Givens rotations, and solves least squares in the free columns.
  void solve_triangle() {
    for (Index k = 0; k < rank(); ++k) {
      const Index j = free_[to_size(k)];
      for (Index i = k + 1; i < system_.rows(); ++i) {
        if (system_(i, j) == 0) continue;
        Eigen::JacobiRotation<Real> rotation;
        rotation.makeGivens(system_(k, j), system_(i, j));
        system_.applyOnTheLeft(k, i, rotation.adjoint());
        system_(i, j) = 0;
      }
    }
    trial_.setZero();
    for (Index k = rank() - 1; k >= 0; --k) {
      const Index j = free_[to_size(k)];
      trial_(j) = (system_(k, b_) - system_.row(k).head(b_).dot(trial_)) / system_(k, j);
    }
  }

  /// Moves x as far as it stays non-negative, and fixes at 0 what stopped it. True if it arrived.
  bool step_towards_trial() {
    Real share = 1;
    Index blocking = -1;
    for (const Index j : free_) {
      if (trial_(j) < 0 && x_(j) <= share * (x_(j) - trial_(j))) {
        share = x_(j) / (x_(j) - trial_(j));
        blocking = j;
      }
    }
    if (blocking < 0) {
      x_ = trial_;
      return true;
    }
    x_ = (x_ + share * (trial_ - x_)).cwiseMax(Real(0));
    x_(blocking) = 0;
    std::erase(free_, blocking);
    return false;
  }

  Matrix<Real> system_;
  Index b_;
  Vector<Real> norms_;
  Vector<Real> x_;
  Vector<Real> trial_;
  std::vector<Index> free_;
};

}  // namespace detail

/// The x >= 0 that minimises |A x - b|.
template <class Left, class Right>
  requires RealNumber<typename Left::Scalar>
[[nodiscard]] NnlsSolution<typename Left::Scalar> nnls(const Eigen::MatrixBase<Left>& a,
                                                       const Eigen::MatrixBase<Right>& b) {
  using Real = typename Left::Scalar;
  require(a.rows() == b.size(), "nnls: A has ", a.rows(), " rows and b has ", b.size());
  Matrix<Real> system(a.rows(), a.cols() + 1);
  system.leftCols(a.cols()) = a;
  system.col(a.cols()) = b;
  require(system.allFinite(), "nnls: A and b must be finite");
  return detail::ActiveSet<Real>(std::move(system)).solve();
}

}  // namespace sojourn
