#pragma once
#include <algorithm>
#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// A number with the precision of `Real` and no practical limit of range: m B^e for B = 2^512, with
/// |m| from B^(-1/2) up to B^(1/2). `long double` would not do, since on some machines it is
/// `double`, and a long ladder of states passes its range too.
template <std::floating_point Real>
class Wide {
 public:
  Wide() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Wide(Number value) : Wide(static_cast<Real>(value), 0) {}

  template <std::floating_point Narrow>
  explicit operator Narrow() const {
    const auto power = static_cast<int>(std::clamp<std::int64_t>(exponent(), -64, 64));
    return static_cast<Narrow>(std::ldexp(mantissa_, 512 * power));
  }

  friend Wide operator+(const Wide& a, const Wide& b) {
    if (a.level_ == b.level_) return {a.mantissa_ + b.mantissa_, a.exponent()};
    return a.level_ == 0 ? b : b.level_ == 0 ? a : unequal_sum(a, b);
  }
  friend Wide operator-(const Wide& a) { return {-a.mantissa_, a.exponent()}; }
  friend Wide operator-(const Wide& a, const Wide& b) { return a + -b; }
  friend Wide operator*(const Wide& a, const Wide& b) {
    return {a.mantissa_ * b.mantissa_, a.exponent() + b.exponent()};
  }
  friend Wide operator/(const Wide& a, const Wide& b) {
    return {a.mantissa_ / b.mantissa_, a.exponent() - b.exponent()};
  }
  Wide& operator+=(const Wide& other) { return *this = *this + other; }
  Wide& operator-=(const Wide& other) { return *this = *this - other; }
  Wide& operator*=(const Wide& other) { return *this = *this * other; }
  Wide& operator/=(const Wide& other) { return *this = *this / other; }

  friend bool operator==(const Wide&, const Wide&) = default;
  friend std::partial_ordering operator<=>(const Wide& a, const Wide& b) {
    return a.exponent() == b.exponent() ? a.mantissa_ <=> b.mantissa_ : (a - b).mantissa_ <=> 0;
  }

  friend Wide sqrt(const Wide& a) {
    const std::int64_t odd = a.exponent() & 1;
    return {std::sqrt(odd == 1 ? a.mantissa_ * base : a.mantissa_), (a.exponent() - odd) / 2};
  }
  friend Real log(const Wide& a) {
    return std::log(a.mantissa_) +
           512 * std::numbers::ln2_v<Real> * static_cast<Real>(a.exponent());
  }

 private:
  static constexpr Real base = 0x1p512, root_of_base = 0x1p256;
  /// The exponent of infinity and NaN. That of 0 is its negative, so sums need no special cases.
  static constexpr std::int64_t beyond = std::int64_t{1} << 60;

  Wide(Real mantissa, std::int64_t exponent) : mantissa_(mantissa), level_(exponent + beyond) {
    if (const Real size = std::abs(mantissa); size >= 1 / root_of_base && size < root_of_base)
        [[likely]]
      return;
    *this = mantissa == 0 ? Wide() : rescaled(*this);
  }

  // The rare cases stay out of line, which keeps every loop that uses this type small.
  [[gnu::noinline]] static Wide rescaled(Wide a) {
    if (!std::isfinite(a.mantissa_)) {
      a.level_ = 2 * beyond;
      return a;
    }
    for (; std::abs(a.mantissa_) >= root_of_base; ++a.level_) a.mantissa_ /= base;
    for (; std::abs(a.mantissa_) < 1 / root_of_base; --a.level_) a.mantissa_ *= base;
    return a;
  }

  [[gnu::noinline]] static Wide unequal_sum(Wide a, Wide b) {
    if (a.level_ < b.level_) std::swap(a, b);
    if (a.level_ > b.level_ + 1) return a;
    return {a.mantissa_ + b.mantissa_ / base, a.exponent()};
  }

  [[nodiscard]] std::int64_t exponent() const { return level_ - beyond; }

  Real mantissa_ = 0;
  /// The exponent above that of 0. So 0 has no bit set, as Eigen 5 assumes when it clears a matrix.
  std::int64_t level_ = 0;
};

}  // namespace sojourn::detail

/// Those of the mantissa.
template <std::floating_point Real>
class std::numeric_limits<sojourn::detail::Wide<Real>> : public std::numeric_limits<Real> {
 public:
  static sojourn::detail::Wide<Real> epsilon() { return std::numeric_limits<Real>::epsilon(); }
};

template <std::floating_point Real>
struct Eigen::NumTraits<sojourn::detail::Wide<Real>>
    : Eigen::GenericNumTraits<sojourn::detail::Wide<Real>> {};
