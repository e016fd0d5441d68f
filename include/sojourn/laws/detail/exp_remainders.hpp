#pragma once
#include <cmath>
#include <complex>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/transform.hpp>

// What is left of exp(x) after one and after two terms of its series, accurate near 0.
namespace sojourn::detail {

/// (exp(x) - 1) / x.
template <RealNumber Real>
[[nodiscard]] Real exprel(const Real& x) {
  using std::expm1;
  if (x == endless<Real>()) return x;
  return x == 0 ? Real(1) : Real(expm1(x) / x);
}

template <RealNumber Real>
[[nodiscard]] Complex<Real> exprel(const Complex<Real>& z) {
  return z == Real(0) ? Complex<Real>(1) : complex_expm1(z) / z;
}

/// (exp(x) - 1 - x) / x^2, for a real or complex x.
template <RealNumber Real, class Number = Real>
[[nodiscard]] Number second_exprel(const Number& x) {
  if (!(modulus(x) < Real(0.125))) return (exprel<Real>(x) - Real(1)) / x;
  Number sum = Real(1);
  for (int j = 2 + static_cast<int>(precision<Real> / 3.5); j > 2; --j)
    sum = Real(1) + sum * (x / Real(j));
  return sum / Real(2);
}

/// The derivative of `exprel`.
[[nodiscard]] inline double exprel_slope(double x) {
  return std::abs(x) < 1 ? exprel(x) - second_exprel<double>(x) : (std::exp(x) - exprel(x)) / x;
}

}  // namespace sojourn::detail
