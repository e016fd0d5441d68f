#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <Eigen/Eigenvalues>

#include <sojourn/core/grid.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {
namespace detail {

/// Of a symmetric matrix, smallest first. Householder's reduction is written out because Eigen's
/// adds a third to the time that a user's file takes to compile; the QR iteration is Eigen's.
[[nodiscard]] inline Vector<> symmetric_eigenvalues(RowMatrix<> s) {
  const Index n = s.rows();
  Vector<> diagonal(n), beside(n - 1);
  RowMatrix<> left(n, 2), right(2, n);
  for (Index m = n - 1; m > 0; --m) {
    // The reflection I - u u^T clears row m but for one entry, and S becomes S - u w^T - w u^T.
    diagonal[m] = s(m, m);
    Eigen::Map<Vector<>> u(&right(0, 0), m), w(&right(1, 0), m);
    u = Eigen::Map<Vector<>>(&s(m, 0), m);
    const double length = beside[m - 1] = std::copysign(u.norm(), u[m - 1]);
    if (std::abs(length) < 1e-100) continue;
    u[m - 1] += length;
    u /= std::sqrt(length * u[m - 1]);
    for (Index i = 0; i < m; ++i) w[i] = Eigen::Map<Vector<>>(&s(i, 0), m).dot(u);
    w -= w.dot(u) / 2 * u;
    for (Index i = 0; i < m; ++i) {
      left(i, 0) = -w[i];
      left(i, 1) = -u[i];
    }
    add_product(Grid(s), Grid(left), Grid(right), m, 2, m);
  }
  diagonal[0] = s(0, 0);
  return Eigen::SelfAdjointEigenSolver<Matrix<>>()
      .computeFromTridiagonal(diagonal, beside, Eigen::EigenvaluesOnly)
      .eigenvalues();
}

/// The roots of the eigenvalues of A^T A, largest first and padded with zeros to one for each row.
[[nodiscard]] inline Vector<> singular_values(const Matrix<>& a) {
  const Index n = a.cols();
  RowMatrix<> left = a.transpose(), right = a, gram = RowMatrix<>::Zero(n, n);
  add_product(Grid(gram), Grid(left), Grid(right), n, a.rows(), n);
  Vector<> squares = symmetric_eigenvalues(std::move(gram));
  std::reverse(squares.data(), squares.data() + n);
  const double noise = static_cast<double>(a.rows()) * std::numeric_limits<double>::epsilon();
  Vector<> values = Vector<>::Zero(a.rows());
  for (Index k = 0; k < n && squares[k] > noise * squares[0]; ++k)
    values[k] = std::sqrt(squares[k]);
  return values;
}

}  // namespace detail

/// Largest first. Values below about 1e-7 of the largest are 0, so the rest count the rank.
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
