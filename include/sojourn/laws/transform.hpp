#pragma once
#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <limits>
#include <type_traits>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn {

template <RealNumber Real = double>
using Complex = std::complex<Real>;

namespace detail {

template <RealNumber Real>
[[nodiscard]] Real endless() {
  return std::numeric_limits<Real>::infinity();
}

template <RealNumber Real>
[[nodiscard]] Real epsilon() {
  return std::numeric_limits<Real>::epsilon();
}

/// The type's precision in powers of e: 36 for a double. Every numerical constant follows from it.
template <RealNumber Real>
inline constexpr double precision = (std::numeric_limits<Real>::digits - 1) * 0.6931471805599453;

// The standard's complex functions need serve only built-in types, and libc++'s serve no other.

template <RealNumber Real>
[[nodiscard]] Real modulus(const Real& x) {
  using std::abs;
  return abs(x);
}

template <RealNumber Real>
[[nodiscard]] Real modulus(const Complex<Real>& z) {
  using std::hypot;
  return hypot(z.real(), z.imag());
}

/// exp(i angle).
template <RealNumber Real>
[[nodiscard]] Complex<Real> rotation(const Real& angle) {
  using std::cos, std::sin;
  return {cos(angle), sin(angle)};
}

template <RealNumber Real>
[[nodiscard]] Complex<Real> complex_exp(const Complex<Real>& z) {
  if constexpr (std::floating_point<Real>)
    return std::exp(z);
  else
    return Real(exp(z.real())) * rotation(z.imag());
}

template <RealNumber Real>
[[nodiscard]] Complex<Real> complex_log(const Complex<Real>& z) {
  if constexpr (std::floating_point<Real>)
    return std::log(z);
  else
    return {log(modulus(z)), atan2(z.imag(), z.real())};
}

/// log(1 + z), accurate near 0.
template <RealNumber Real>
[[nodiscard]] Complex<Real> complex_log1p(const Complex<Real>& z) {
  using std::abs, std::atan2, std::log, std::log1p;
  const Real x = z.real(), y = z.imag();
  const Real log_modulus = abs(x) + abs(y) < Real(0.5) ? Real(log1p(x * (2 + x) + y * y) / 2)
                                                       : Real(log(modulus(Real(1) + z)));
  return {log_modulus, atan2(y, 1 + x)};
}

/// exp(z) - 1, accurate near 0.
template <RealNumber Real>
[[nodiscard]] Complex<Real> complex_expm1(const Complex<Real>& z) {
  using std::cos, std::expm1, std::sin;
  const Real growth = expm1(z.real());
  const Real sine = sin(z.imag() / 2), cosine = cos(z.imag() / 2);
  return {growth - 2 * (1 + growth) * sine * sine, 2 * (1 + growth) * sine * cosine};
}

}  // namespace detail

/// L(s) = E exp(-s T) together with 1 - L(s), which loses its digits near s = 0 if it is found by
/// subtraction. At a real s where the expectation diverges, the value is infinite.
template <RealNumber Real = double>
struct Transform {
  Complex<Real> value = Real(1);
  Complex<Real> complement = Real(0);

  [[nodiscard]] static Transform divergent() {
    return {detail::endless<Real>(), -detail::endless<Real>()};
  }

  [[nodiscard]] static Transform from_log(const Complex<Real>& logarithm) {
    using std::abs;
    if (abs(logarithm.real()) < Real(0.5)) {
      const Complex<Real> excess = detail::complex_expm1(logarithm);
      return {Real(1) + excess, -excess};
    }
    const Complex<Real> value = detail::complex_exp(logarithm);
    return {value, Real(1) - value};
  }
};

namespace detail {

/// The transforms of a law that applies with chance `reach`, and with chance `never` does not end.
template <RealNumber Real>
[[nodiscard]] std::vector<Transform<Real>> with_reach(std::vector<Transform<Real>> given,
                                                      const Real& reach, const Real& never) {
  if (never == 0) return given;
  for (auto& [value, complement] : given) {
    value *= reach;
    complement = never + reach * complement;
  }
  return given;
}

}  // namespace detail

/// The points first + i k step for k = 0 .. count - 1. Inversion needs a transform on such a line,
/// and most laws can share work along it. If there are several, none is below the real axis.
template <RealNumber Real = double>
struct BromwichLine {
  Complex<Real> first{};
  Real step = 0;
  Index count = 1;

  [[nodiscard]] Complex<Real> operator[](Index k) const {
    return {first.real(), first.imag() + Real(k) * step};
  }

  template <std::invocable<Complex<Real>> Function>
  [[nodiscard]] std::vector<Transform<Real>> map(const Function& transform) const {
    std::vector<Transform<Real>> values(to_size(count));
    for (Index k = 0; k < count; ++k) values[to_size(k)] = transform((*this)[k]);
    return values;
  }
};

/// How sharp a law's density can be: no sharper than that of a gamma law with this shape, nor than
/// one with this rate. It tells the inversion how many terms it must at least take.
template <RealNumber Real = double>
struct Peakedness {
  Real shape = 0;
  Real rate = 0;
  bool rough = false;  ///< The density has small kinks or jumps, so only a few digits are sought.

  /// Of a law that is one or the other.
  [[nodiscard]] Peakedness either(const Peakedness& other) const {
    return {std::max(shape, other.shape), std::max(rate, other.rate), rough || other.rough};
  }

  /// Of the sum of the two.
  [[nodiscard]] Peakedness then(const Peakedness& other) const {
    return {shape + other.shape, std::max(rate, other.rate), rough || other.rough};
  }

  /// Of a loop. Its peaks merge beyond rounding after about 2 shape turns for a double.
  [[nodiscard]] Peakedness repeated() const {
    return {Real(detail::precision<Real> / 18) * shape * std::max(shape, Real(1)), rate, rough};
  }

  /// The most phases that can make up a time near t.
  [[nodiscard]] Real phases_by(const Real& t) const { return std::min<Real>(shape, rate * t); }

  /// The angular frequency above which the density near t has nothing that rounding would leave.
  [[nodiscard]] Real bandwidth(const Real& t) const {
    using std::sqrt;
    return sqrt(Real(2 * detail::precision<Real>) * phases_by(t)) / t;
  }
};

}  // namespace sojourn
