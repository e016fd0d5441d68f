#pragma once
#include <utility>
#include <vector>

#include <sojourn/markov/sites.hpp>

namespace sojourn {

/// What "nearest to the start" means.
enum class Nearness {
  max_entropy,    ///< The least sum_i v_i sum_j A_ij log(A_ij / start_ij). Zeros stay zero.
  least_squares,  ///< The least sum of (A_ij - start_ij)^2.
};

struct NearestChainOptions {
  Nearness nearness = Nearness::max_entropy;
  double tolerance = 1e-13;  ///< On the Euclidean norm of the residual v (A - I).
  Index max_iterations = 10'000;
};

struct NearestChain {
  Chain<> chain;
  Index iterations = 0;
  double residual = 0;
  bool converged = false;  ///< By maximum entropy, the start's zeros can rule the target out.
};

namespace detail {

/// Adds to z the multiple of w that makes w . max(z, 0) equal `total`. That is convex and piecewise
/// linear in the multiple, so Newton's method from above ends after a few exact steps.
inline void shift_to_total(Eigen::Ref<Vector<>> z, const Vector<>& w, double total) {
  double shift = (total - w.dot(z)) / w.squaredNorm();
  for (Index before = z.size();;) {
    double sum = 0, slope = 0;
    Index positive = 0;
    for (Index i = 0; i < z.size(); ++i) {
      if (z[i] + shift * w[i] <= 0) continue;
      sum += w[i] * z[i];
      slope += w[i] * w[i];
      ++positive;
    }
    if (positive == 0 || positive >= before) break;
    shift = (total - sum) / slope;
    before = positive;
  }
  z += shift * w;
}

/// Both answers have a multiplier for each row and each column: A_ij = start_ij a_i b_j, or
/// max(0, start_ij + a_i + v_i b_j). They are found by making the rows and columns right in turn.
class Projection {
 public:
  Projection(Matrix<> start, Vector<> target, Nearness nearness)
      : z_(std::move(start)), v_(std::move(target)), scaling_(nearness == Nearness::max_entropy) {}

  void fit_rows() {
    if (scaling_) {
      z_.array().colwise() /= z_.rowwise().sum().array().eval();
      return;
    }
    const Vector<> ones = Vector<>::Ones(v_.size());
    z_.transposeInPlace();
    for (Index i = 0; i < v_.size(); ++i) shift_to_total(z_.col(i), ones, 1);
    z_.transposeInPlace();
  }

  void fit_columns() {
    for (Index j = 0; j < v_.size(); ++j) {
      if (!scaling_) {
        shift_to_total(z_.col(j), v_, v_[j]);
      } else if (const double inflow = z_.col(j).dot(v_); inflow > 0) {
        z_.col(j) *= v_[j] / inflow;
      }
    }
  }

  [[nodiscard]] Matrix<> matrix() const { return z_.cwiseMax(0); }
  [[nodiscard]] double residual() const {
    return (matrix().transpose().lazyProduct(v_) - v_).norm();
  }

 private:
  Matrix<> z_;
  Vector<> v_;
  bool scaling_;
};

struct Projected {
  Matrix<> matrix;
  Index iterations = 0;
  double residual = 0;
};

/// Rows that the target never visits are left as they are, and the others stay within the target.
[[nodiscard]] inline Projected project(Matrix<> start, const Vector<>& target,
                                       const NearestChainOptions& options) {
  const std::vector<Index> inside = members(target.array() > 0);
  Matrix<> block = start(inside, inside);
  if (options.nearness == Nearness::max_entropy && block.rowwise().sum().minCoeff() == 0) {
    const double residual = (start.transpose().lazyProduct(target) - target).norm();
    return {std::move(start), 0, residual};
  }
  Projection projection(std::move(block), target(inside), options.nearness);
  Index iterations = 0;
  for (projection.fit_rows();
       projection.residual() > options.tolerance && iterations < options.max_iterations;
       ++iterations) {
    projection.fit_columns();
    projection.fit_rows();
  }
  for (const Index i : inside) start.row(i).setZero();
  start(inside, inside) = projection.matrix();
  return {std::move(start), iterations, projection.residual()};
}

}  // namespace detail

/// The chain nearest to `start` that has `target`, given as counts or shares, as a stationary law.
[[nodiscard]] inline NearestChain nearest_chain(const Chain<>& start, const Vector<>& target,
                                                const NearestChainOptions& options = {}) {
  const Vector<> shares = detail::to_shares(start.states(), target, "target");
  const detail::Projected found = detail::project(start.dense(), shares, options);
  return {Chain<>(start.states(), found.matrix), found.iterations, found.residual,
          found.residual <= options.tolerance};
}

}  // namespace sojourn
