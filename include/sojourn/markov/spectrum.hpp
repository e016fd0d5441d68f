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
    double *const u = &right(0, 0), *const w = &right(1, 0);
    std::copy_n(&s(m, 0), m, u);
    const double length = beside[m - 1] = std::copysign(std::sqrt(dot_entries(u, u, m)), u[m - 1]);
    if (std::abs(length) < 1e-100) continue;
    u[m - 1] += length;
    divide_entries(u, m, std::sqrt(length * u[m - 1]));
    for (Index i = 0; i < m; ++i) w[i] = dot_entries(&s(i, 0), u, m);
    add_entries(w, m, -dot_entries(w, u, m) / 2, u);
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
  RowMatrix<> left(n, a.rows()), right(a.rows(), n), gram;
  for (Index j = 0; j < n; ++j)
    for (Index i = 0; i < a.rows(); ++i) left(j, i) = right(i, j) = a(i, j);
  add_product(Grid(gram.setZero(n, n)), Grid(left), Grid(right), n, a.rows(), n);
  Vector<> squares = symmetric_eigenvalues(std::move(gram));
  std::reverse(squares.data(), squares.data() + n);
  const double noise = static_cast<double>(a.rows()) * std::numeric_limits<double>::epsilon();
  Vector<> values;
  values.setZero(a.rows());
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
  const Index count = std::ssize(detail::positive_states(values)) - 2 * trimmed;
  if (count < 2) return {};
  const auto n = static_cast<double>(count), middle = trimmed + (n + 1) / 2;
  double level = 0, slope = 0;
  for (Index k = trimmed + 1; k <= trimmed + count; ++k) {
    level += std::log(values[k - 1]) / n;
    slope += (static_cast<double>(k) - middle) * std::log(values[k - 1]) * 12 / (n * (n * n - 1));
  }
  return {std::exp(level - slope * middle), -slope, trimmed + 1, trimmed + count};
}

}  // namespace sojourn
