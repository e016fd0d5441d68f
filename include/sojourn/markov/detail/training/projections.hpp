#pragma once
#include <cmath>
#include <utility>

#include <sojourn/core/types.hpp>

// The matrix nearest to a start among those whose rows sum to 1 and that have v A = v.
namespace sojourn::detail {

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

/// A_ij = start_ij a_i b_j with `shares` A = v, found by scaling the rows and the columns in turn
/// (Sinkhorn). Equal rows stay equal, so one row may stand for many, with the sum of their shares.
[[nodiscard]] inline Projected nearest_in_entropy(Matrix<> a, const Vector<>& shares,
                                                  const Vector<>& v, double tolerance,
                                                  Index max_iterations) {
  constexpr double stalled = 1e-9;  // a residual that changes less has no solution to go to
  double before = infinity;
  for (Index iterations = 0;; ++iterations) {
    const Array<> sums = a * Vector<>::Ones(v.size());
    a.array().colwise() /= sums;
    const Vector<> inflow = a.transpose() * shares;
    const double residual = (inflow - v).norm();
    const double change = std::abs(residual - std::exchange(before, residual));
    if (residual <= tolerance || change < stalled * residual || iterations >= max_iterations)
      return {std::move(a), iterations, residual};
    const Array<> factors = (inflow.array() > 0).select(v.array() / inflow.array(), 1.0);
    a.array().rowwise() *= factors.transpose();
  }
}

/// A = max(Z, 0) with Z_ij = start_ij + a_i + v_i b_j, found by shifting rows and columns in turn.
[[nodiscard]] inline Projected nearest_in_squares(Matrix<> z, const Vector<>& v, double tolerance,
                                                  Index max_iterations) {
  const Array<> ones = Array<>::Ones(v.size()), weights = v;
  for (Index iterations = 0;; ++iterations) {
    for (auto row : z.rowwise()) row.array() += shift_to_total(row.transpose(), ones, 1);
    Matrix<> a = z.cwiseMax(0);
    const double residual = (a.transpose() * v - v).norm();
    if (residual <= tolerance || iterations >= max_iterations)
      return {std::move(a), iterations, residual};
    for (Index j = 0; j < v.size(); ++j) z.col(j) += shift_to_total(z.col(j), weights, v[j]) * v;
  }
}

}  // namespace sojourn::detail
