#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include <sojourn/core/detail/entries.hpp>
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

/// Lawson and Hanson's active-set method. [A b] is kept reflected so that the free columns, those
/// allowed to be positive, form an upper triangle.
template <RealNumber Real>
class ActiveSet {
 public:
  explicit ActiveSet(Matrix<Real> system)
      : system_(std::move(system)), b_(system_.cols() - 1), x_(to_size(b_)), trial_(x_) {
    for (Index j = 0; j <= b_; ++j) norms_.push_back(norm(j, 0));
  }

  [[nodiscard]] NnlsSolution<Real> solve() && {
    bool converged = false;
    for (Index pass = 0; pass < 10 * (b_ + 1) && !converged; ++pass) {
      converged = !free_a_column();
      while (!converged && !step_towards_trial()) solve_triangle();
    }
    NnlsSolution<Real> solution{Vector<Real>(b_), norm(b_, rank()), converged};
    std::copy(x_.begin(), x_.end(), solution.x.data());
    return solution;
  }

 private:
  [[nodiscard]] Index rank() const { return std::ssize(free_); }
  Real& x(Index j) { return x_[to_size(j)]; }
  Real& trial(Index j) { return trial_[to_size(j)]; }

  /// Of two columns, from row `first` down.
  [[nodiscard]] Real dot(Index j, Index k, Index first) const {
    const Index rows = system_.rows();
    return dot_entries(system_.data() + j * rows + first, system_.data() + k * rows + first,
                       rows - first);
  }
  [[nodiscard]] Real norm(Index j, Index first) const {
    using std::sqrt;
    return sqrt(dot(j, j, first));
  }

  /// Frees the column along which the residual falls fastest, if that is more than rounding.
  bool free_a_column() {
    const Real noise = 10 * std::numeric_limits<Real>::epsilon();
    Index best = -1;
    Real steepest = 0;
    for (Index j = 0; j < b_; ++j) {
      const Real length = norm(j, rank());
      const Real slope = dot(j, b_, rank());
      const Real& size = norms_[to_size(j)];
      if (length > noise * size && slope > noise * length * norms_.back() &&
          slope > steepest * size) {
        steepest = slope / size;
        best = j;
      }
    }
    if (best < 0) return false;
    free_.push_back(best);
    solve_triangle();
    return true;
  }

  /// Householder's reflection that clears column j below row k.
  void reflect(Index j, Index k) {
    if (dot(j, j, k + 1) == 0) return;
    const Real diagonal = system_(k, j) > 0 ? Real(-norm(j, k)) : norm(j, k);
    system_(k, j) -= diagonal;
    for (Index other = 0; other <= b_; ++other) {
      if (other == j) continue;
      const Real share = dot(j, other, k) / (diagonal * system_(k, j));
      for (Index i = k; i < system_.rows(); ++i) system_(i, other) += share * system_(i, j);
    }
    for (Index i = k; i < system_.rows(); ++i) system_(i, j) = i == k ? diagonal : Real(0);
  }

  /// Restores the triangle, and solves least squares in the free columns.
  void solve_triangle() {
    for (Index k = 0; k < rank(); ++k) reflect(free_[to_size(k)], k);
    for (Real& entry : trial_) entry = 0;
    for (Index k = rank() - 1; k >= 0; --k) {
      Real rest = system_(k, b_);
      for (const Index j : free_) rest -= system_(k, j) * trial(j);
      trial(free_[to_size(k)]) = rest / system_(k, free_[to_size(k)]);
    }
  }

  /// Moves x as far as it stays non-negative, and fixes at 0 what stopped it. True if it arrived.
  bool step_towards_trial() {
    Real share = 1;
    Index blocking = -1;
    for (const Index j : free_) {
      if (trial(j) < 0 && x(j) <= share * (x(j) - trial(j))) {
        share = x(j) / (x(j) - trial(j));
        blocking = j;
      }
    }
    if (blocking < 0) {
      x_ = trial_;
      return true;
    }
    for (const Index j : free_) x(j) = std::max<Real>(0, x(j) + share * (trial(j) - x(j)));
    x(blocking) = 0;
    std::erase(free_, blocking);
    return false;
  }

  Matrix<Real> system_;
  Index b_;
  std::vector<Real> x_;
  std::vector<Real> trial_;
  std::vector<Real> norms_;
  std::vector<Index> free_;
};

}  // namespace detail

/// The x >= 0 that minimises |A x - b|.
template <class Left, class Right>
  requires RealNumber<typename Left::Scalar>
[[nodiscard]] NnlsSolution<typename Left::Scalar> nnls(const Eigen::MatrixBase<Left>& a,
                                                       const Eigen::MatrixBase<Right>& b) {
  using Real = typename Left::Scalar;
  using std::isfinite;
  require(a.rows() == b.size(), "nnls: A has ", a.rows(), " rows and b has ", b.size());
  const auto& left = a.eval();
  const auto& right = b.eval();
  Matrix<Real> system(a.rows(), a.cols() + 1);
  for (Index j = 0; j <= a.cols(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      system(i, j) = j < a.cols() ? left(i, j) : right(i);
      require(isfinite(system(i, j)), "nnls: A and b must be finite, but row ", i + 1, " is not");
    }
  }
  return detail::ActiveSet<Real>(std::move(system)).solve();
}

}  // namespace sojourn
