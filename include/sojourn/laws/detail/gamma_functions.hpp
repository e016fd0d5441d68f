#pragma once
#include <cmath>
#include <limits>

#include <sojourn/core/detail/gamma_tail_ratio.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// Below this, a survival comes from its asymptotic series, as a multiple of the density.
template <RealNumber Real>
[[nodiscard]] Real near_underflow() {
  return std::numeric_limits<Real>::min() / (epsilon<Real>() * epsilon<Real>());
}

/// A draw from the gamma law of rate 1 (Marsaglia and Tsang, 2000).
[[nodiscard]] inline double sample_gamma(double shape, Random& random) {
  if (shape == 1) return random.exponential();
  const double shrink = shape < 1 ? std::pow(random.uniform(), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double root = 1 + z / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && -random.exponential() < z * z / 2 + d * (1 - v + std::log(v)))
      return shrink * d * v;
  }
}

}  // namespace sojourn::detail
