#pragma once
#include <cmath>
#include <limits>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Gamma(shape, x) exp(x) x^(1 - shape) = 1 + (shape - 1) / x + ..., for x well above the shape.
template <RealNumber Real>
[[nodiscard]] Real gamma_tail_ratio(const Real& shape, const Real& x) {
  using std::abs;
  Real sum = 1, term = 1;
  for (int j = 1; abs(term) > std::numeric_limits<Real>::epsilon() && abs(shape - j) < x; ++j)
    sum += term *= (shape - j) / x;
  return sum;
}

}  // namespace sojourn::detail
