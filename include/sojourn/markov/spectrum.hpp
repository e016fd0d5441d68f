#pragma once
#include <algorithm>
#include <cmath>
#include <limits>

#include <Eigen/Eigenvalues>

#include <sojourn/core/grid.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {
namespace detail {

/// The roots of the eigenvalues of A^T A, largest first and padded with zeros to one for each row.
[[nodiscard]] inline Vector<> singular_values(const Matrix<>& a) {
  const Index n = a.cols();
  RowMatrix<> left = a.transpose(), right = a, gram = RowMatrix<>::Zero(n, n);
  add_product(Grid(gram), Grid(left), Grid(right), n, a.rows(), n);
  const Array<> squares =
      Eigen::SelfAdjointEigenSolver<Matrix<>>(gram, Eigen::EigenvaluesOnly).eigenvalues().reverse();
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
