#pragma once
#include <cmath>
#include <limits>

#include <Eigen/Eigenvalues>
#include <Eigen/Householder>

#include <sojourn/markov/chain.hpp>

namespace sojourn {
namespace detail {

/// Reflections from the left and the right in turn make a tall matrix bidiagonal (Golub and Kahan).
/// These are its entries, from the diagonal and from above it by turns.
[[nodiscard]] inline Vector<> bidiagonal_entries(Matrix<> a) {
  Vector<> entries(2 * a.cols() - 1), row(a.cols()), work(a.rows());
  for (Index k = 0;; ++k) {
    const Index rows = a.rows() - k, later = a.cols() - k - 1;
    double tau = 0;
    a.col(k).tail(rows).makeHouseholderInPlace(tau, entries[2 * k]);
    if (later == 0) return entries;
    a.bottomRightCorner(rows, later)
        .applyHouseholderOnTheLeft(a.col(k).tail(rows - 1), tau, work.data());
    (row.tail(later) = a.row(k).tail(later)).makeHouseholderInPlace(tau, entries[2 * k + 1]);
    a.bottomRightCorner(rows - 1, later)
        .applyHouseholderOnTheRight(row.tail(later - 1), tau, work.data());
  }
}

/// Of a tall matrix: largest first, and padded with zeros to one for each row. With their negatives
/// they are the eigenvalues of the tridiagonal matrix that has the bidiagonal's entries beside a
/// zero diagonal. Nothing is squared, and unlike Eigen's SVD this does no work towards the vectors.
[[nodiscard]] inline Vector<> singular_values(const Matrix<>& a) {
  Eigen::SelfAdjointEigenSolver<Matrix<>> solver;
  solver.computeFromTridiagonal(Vector<>::Zero(2 * a.cols()), bidiagonal_entries(a),
                                Eigen::EigenvaluesOnly);
  Vector<> values = Vector<>::Zero(a.rows());
  values.head(a.cols()) = solver.eigenvalues().tail(a.cols()).reverse();
  const double rounding = static_cast<double>(a.rows()) * std::numeric_limits<double>::epsilon();
  return (values.array() > rounding * values[0]).select(values, 0.0);
}

}  // namespace detail

/// Largest first. Those that are within rounding of 0 are made 0, so the rest count the rank.
[[nodiscard]] inline Vector<> singular_values(const Chain<>& chain) {
  return detail::singular_values(chain.dense());
}

/// The curve scale exp(-rate k), where k = 1 is the largest singular value.
struct SingularDecay {
  double scale = undefined;
  double rate = undefined;
  Index first = 0, last = 0;  ///< The k that it was fitted to.

  [[nodiscard]] double operator()(double k) const { return scale * std::exp(-rate * k); }
};

/// Least squares on the logarithms of the nonzero values, less the three at each end, which lie off
/// the line. Undefined if fewer than two remain.
[[nodiscard]] inline SingularDecay singular_decay(const Vector<>& values) {
  constexpr Index trimmed = 3;
  const Index count = (values.array() > 0).count() - 2 * trimmed;
  if (count < 2) return {};
  const Array<> k = Array<>::LinSpaced(count, trimmed + 1, static_cast<double>(trimmed + count));
  const Array<> logs = values.segment(trimmed, count).array().log();
  const double slope = ((k - k.mean()) * logs).sum() / (k - k.mean()).square().sum();
  return {std::exp(logs.mean() - slope * k.mean()), -slope, trimmed + 1, trimmed + count};
}

}  // namespace sojourn
