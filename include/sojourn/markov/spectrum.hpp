#pragma once
#include <cmath>
#include <limits>

#include <Eigen/SVD>

#include <sojourn/markov/chain.hpp>

namespace sojourn {
namespace detail {

/// Largest first, and padded with zeros to one for each row.
[[nodiscard]] inline Vector<> singular_values(const Matrix<>& a) {
  Eigen::BDCSVD<Matrix<>> svd(a);
  svd.setThreshold(static_cast<double>(a.rows()) * std::numeric_limits<double>::epsilon());
  Vector<> values = Vector<>::Zero(a.rows());
  values.head(svd.rank()) = svd.singularValues().head(svd.rank());
  return values;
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
