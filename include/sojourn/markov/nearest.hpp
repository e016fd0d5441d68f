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

/// The s that makes w . max(z + s w, 0) equal `total`. That is convex and piecewise linear in s, so
/// Newton's method from above ends after a few exact steps.
[[nodiscard]] inline double shift_to_total(const Array<>& z, const Array<>& w, double total) {
  double shift = (total - (w * z).sum()) / w.square().sum();
  for (Index before = w.size();;) {
    const Array<> active = (z + shift * w > 0).select(w, 0.0);
    const Index positive = (active > 0).count();
    if (positive == 0 || positive >= before) return shift;
    shift = (total - (active * z).sum()) / active.square().sum();
    before = positive;
  }
}

struct Projected {
  Matrix<> matrix;
  Index iterations = 0;
  double residual = 0;  ///< The norm of v A - v.
};

/// A_ij = start_ij a_i b_j, found by scaling the rows and the columns in turn (Sinkhorn).
[[nodiscard]] inline Projected nearest_in_entropy(Matrix<> a, const Vector<>& v,
                                                  const NearestChainOptions& options) {
  for (Index iterations = 0;; ++iterations) {
    const Array<> sums = a * Vector<>::Ones(v.size());
    a.array().colwise() /= sums;
    const Vector<> inflow = a.transpose() * v;
    const double residual = (inflow - v).norm();
    if (residual <= options.tolerance || iterations >= options.max_iterations)
      return {std::move(a), iterations, residual};
    const Array<> factors = (inflow.array() > 0).select(v.array() / inflow.array(), 1.0);
    a.array().rowwise() *= factors.transpose();
  }
}

/// A = max(Z, 0) with Z_ij = start_ij + a_i + v_i b_j, found by shifting rows and columns in turn.
[[nodiscard]] inline Projected nearest_in_squares(Matrix<> z, const Vector<>& v,
                                                  const NearestChainOptions& options) {
  const Array<> ones = Array<>::Ones(v.size()), weights = v;
  for (Index iterations = 0;; ++iterations) {
    for (auto row : z.rowwise()) row.array() += shift_to_total(row.transpose(), ones, 1);
    Matrix<> a = z.cwiseMax(0);
    const double residual = (a.transpose() * v - v).norm();
    if (residual <= options.tolerance || iterations >= options.max_iterations)
      return {std::move(a), iterations, residual};
    for (Index j = 0; j < v.size(); ++j) z.col(j) += shift_to_total(z.col(j), weights, v[j]) * v;
  }
}

/// Rows that the target never visits are left as they are, and the others stay within the target.
[[nodiscard]] inline Projected project(Matrix<> start, const Vector<>& target,
                                       const NearestChainOptions& options) {
  const std::vector<Index> inside = members(target.array() > 0);
  Matrix<> block = start(inside, inside);
  const bool scaling = options.nearness == Nearness::max_entropy;
  if (scaling && ((block * Vector<>::Ones(block.cols())).array() == 0).any()) {
    const double residual = (start.transpose() * target - target).norm();
    return {std::move(start), 0, residual};  // no scaling brings such a row into the target
  }
  const Projected found = scaling ? nearest_in_entropy(std::move(block), target(inside), options)
                                  : nearest_in_squares(std::move(block), target(inside), options);
  start(inside, members(target.array() == 0)).setZero();
  start(inside, inside) = found.matrix;
  return {std::move(start), found.iterations, found.residual};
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
