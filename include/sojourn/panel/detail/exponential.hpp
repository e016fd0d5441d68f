#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/core/types.hpp>

// Exponentials of matrices that have no negative entry off the diagonal, by uniformisation:
//     exp(M) = exp(-x) sum over k of (M + x I)^k / k!,  where x is the largest of -M_ii.
// No term is negative, so nothing cancels, and repeated eigenvalues are no special case.
namespace sojourn::detail {

/// The largest x for which the series is summed whole, since exp(x) must not overflow. Beyond it, M
/// is halved and the exponential squared.
inline constexpr double longest_series = 500.0;

/// The k past which the terms x^k / k! are below `tolerance` of their sum.
[[nodiscard]] inline Index poisson_terms(double x, double tolerance) {
  Index k = 0;
  for (double term = 1.0, sum = 1.0; term > tolerance * sum; sum += term)
    term *= x / static_cast<double>(++k);
  return k;
}

struct MatrixExponential {
  Matrix<> value{};       ///< exp(M)
  Matrix<> derivative{};  ///< Along C: the integral of exp(s M) C exp((1 - s) M) from 0 to 1.
};

/// Without a direction C, there is no derivative. Doubling takes (E, G) to (E E, E G + G E).
[[nodiscard]] inline MatrixExponential metzler_exponential(Matrix<> m, Matrix<> direction = {}) {
  constexpr Index terms = 16;  // for a norm up to 1/2; the next is below 1e-19
  const Index n = m.rows();
  if (!m.allFinite())
    return {Matrix<>::Constant(n, n, undefined), Matrix<>::Constant(n, n, undefined)};
  const double x = -m.diagonal().minCoeff();
  const Array<> leaving = -m.diagonal();
  m.diagonal().array() += x;
  const double norm = std::max(x, m.rowwise().sum().maxCoeff());
  const int doublings = norm > 0.5 ? std::ilogb(norm) + 2 : 0;
  const double share = std::ldexp(1.0, -doublings);
  m *= share;
  direction *= share;
  const bool differentiates = direction.size() > 0;
  Matrix<> e = Matrix<>::Identity(n, n), g = Matrix<>::Zero(direction.rows(), direction.cols());
  for (Index k = terms; k > 0; --k) {
    if (differentiates) g = (m * g + direction * e) / static_cast<double>(k);
    e = m * e / static_cast<double>(k);
    e.diagonal().array() += 1;
  }
  e *= std::exp(-x * share);
  g *= std::exp(-x * share);
  for (int k = 0; k < doublings; ++k) {
    // A phase that is never left keeps its mass exactly, or its rounding would double each time.
    for (Index i = 0; i < n; ++i)
      if (leaving[i] == 0) e(i, i) = 1;
    if (differentiates) g = (e * g + g * e).eval();
    e = (e * e).eval();
  }
  return {std::move(e), std::move(g)};
}

/// A row for each time, and a column for each phase.
struct PhaseCurves {
  Matrix<> occupation{};  ///< p exp(t Q)
  Matrix<> time_spent{};  ///< Its integral from 0.
};

/// With u_k = p (I + Q / r)^k and Poisson weights w_k of mean r t, the occupation is the sum of
/// w_k u_k, and its integral that of w_k (u_0 + ... + u_(k-1)) / r. All times share the u_k.
[[nodiscard]] inline PhaseCurves curves_by_series(const Vector<>& start, const Matrix<>& q,
                                                  double rate, const Array<>& times) {
  const Index terms = poisson_terms(rate * times.maxCoeff(), 1e-14) + 2;
  const Matrix<> jumps = Matrix<>::Identity(q.rows(), q.rows()) + q.transpose() / rate;
  Matrix<> powers(q.rows(), terms), sums(q.rows(), terms), weights(times.size(), terms);
  powers.col(0) = start;
  sums.col(0).setZero();
  weights.col(0) = (-rate * times).exp();
  for (Index k = 1; k < terms; ++k) {
    powers.col(k).noalias() = jumps * powers.col(k - 1);
    sums.col(k) = sums.col(k - 1) + powers.col(k - 1) / rate;
    weights.col(k) = weights.col(k - 1).array() * times * (rate / static_cast<double>(k));
  }
  return {weights * powers.transpose(), weights * sums.transpose()};
}

/// The chain with generator `q` at some rising `times`. Far ones are reached one from another: the
/// first row of the exponential of t [0 p; 0 Q] holds the integral.
[[nodiscard]] inline PhaseCurves phase_curves(const Vector<>& start, const Matrix<>& q,
                                              const Array<>& times) {
  const Index n = q.rows(), count = times.size();
  const double rate = std::max(-q.diagonal().minCoeff(), 1e-100);
  PhaseCurves curves{Matrix<>(count, n), Matrix<>(count, n)};
  Vector<> now = start, spent = Vector<>::Zero(n);
  double reached = 0.0;
  for (Index first = 0; first < count;) {
    const Index near = (rate * (times.tail(count - first) - reached) <= longest_series).count();
    if (near > 0) {
      const PhaseCurves part = curves_by_series(now, q, rate, times.segment(first, near) - reached);
      curves.occupation.middleRows(first, near) = part.occupation;
      curves.time_spent.middleRows(first, near) = part.time_spent.rowwise() + spent.transpose();
    } else {
      Matrix<> m = Matrix<>::Zero(n + 1, n + 1);
      m.row(0).tail(n) = now.transpose();
      m.bottomRightCorner(n, n) = q;
      const Matrix<> e = metzler_exponential(m * (times[first] - reached)).value;
      curves.occupation.row(first) = now.transpose() * e.bottomRightCorner(n, n);
      curves.time_spent.row(first) = spent.transpose() + e.row(0).tail(n);
    }
    first += std::max<Index>(near, 1);
    now = curves.occupation.row(first - 1).transpose();
    spent = curves.time_spent.row(first - 1).transpose();
    reached = times[first - 1];
  }
  return curves;
}

}  // namespace sojourn::detail
