#pragma once
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <utility>

#include <sojourn/core/types.hpp>

// Inference is written once, for any scalar that adds and multiplies probabilities: `double`;
// `Wide` where that would underflow; and `Largest` of either, for the likeliest path.
namespace sojourn::dbn::detail {

/// A number of 0 or more with a double's precision and no limit on its range:
/// fraction * 2^(512 exponent), with the fraction from 2^-256 to 2^256.
class Wide {
 public:
  Wide() = default;
  explicit Wide(double value) : Wide(value, 0) {}

  friend Wide operator*(Wide a, Wide b) {
    return {a.fraction_ * b.fraction_, a.exponent_ + b.exponent_};
  }
  friend Wide operator/(Wide a, Wide b) {
    return {a.fraction_ / b.fraction_, a.exponent_ - b.exponent_};
  }
  friend Wide operator+(Wide a, Wide b) {
    if (a.exponent_ != b.exponent_ && !is_zero(a) && !is_zero(b)) return unequal_sum(a, b);
    return {a.fraction_ + b.fraction_, std::max(a.exponent_, b.exponent_)};
  }
  friend bool operator<(Wide a, Wide b) {
    return a.exponent_ != b.exponent_ ? a.exponent_ < b.exponent_ : a.fraction_ < b.fraction_;
  }

  friend bool is_zero(Wide a) { return a.fraction_ == 0; }
  friend double to_double(Wide a) {
    return std::ldexp(a.fraction_,
                      512 * static_cast<int>(std::clamp<std::int64_t>(a.exponent_, -4, 4)));
  }
  friend double log_of(Wide a) {
    return std::log(a.fraction_) + 512 * std::numbers::ln2 * static_cast<double>(a.exponent_);
  }

 private:
  static constexpr std::int64_t exponent_of_zero = -(std::int64_t{1} << 60);

  Wide(double fraction, std::int64_t exponent)
      : fraction_(fraction), exponent_(fraction == 0 ? exponent_of_zero : exponent) {
    if (fraction != 0 && (fraction < 0x1p-256 || fraction >= 0x1p256)) *this = rescaled(*this);
  }

  // The rare cases stay out of line, which keeps every loop that uses this type small.
  [[gnu::noinline]] static Wide rescaled(Wide a) {
    for (; a.fraction_ < 0x1p-256; --a.exponent_) a.fraction_ *= 0x1p512;
    for (; a.fraction_ >= 0x1p256 && a.fraction_ < infinity; ++a.exponent_) a.fraction_ *= 0x1p-512;
    return a;
  }

  [[gnu::noinline]] static Wide unequal_sum(Wide a, Wide b) {
    if (a.exponent_ < b.exponent_) std::swap(a, b);
    if (a.exponent_ > b.exponent_ + 1) return a;
    return {a.fraction_ + b.fraction_ * 0x1p-512, a.exponent_};
  }

  double fraction_ = 0;
  std::int64_t exponent_ = exponent_of_zero;
};

inline bool is_zero(double a) { return a == 0; }
inline double to_double(double a) { return a; }
inline double log_of(double a) { return std::log(a); }

/// A number whose sum with another is the larger of the two.
template <class Number>
class Largest {
 public:
  Largest() = default;
  explicit Largest(double value) : value_(value) {}

  friend Largest operator*(Largest a, Largest b) { return a.with(a.value_ * b.value_); }
  friend Largest operator/(Largest a, Largest b) { return a.with(a.value_ / b.value_); }
  friend Largest operator+(Largest a, Largest b) { return a.with(std::max(a.value_, b.value_)); }
  friend bool operator<(Largest a, Largest b) { return a.value_ < b.value_; }
  friend bool is_zero(Largest a) { return is_zero(a.value_); }
  friend double log_of(Largest a) { return log_of(a.value_); }

 private:
  Largest with(Number value) {
    value_ = value;
    return *this;
  }

  Number value_{};
};

template <class S>
concept Scalar = requires(S a) {
  { a* a + a / S(1.0) } -> std::same_as<S>;
  { log_of(a) } -> std::same_as<double>;
};

template <class S>
inline constexpr bool adds_up = std::same_as<S, double> || std::same_as<S, Wide>;

template <class S>
inline constexpr bool can_underflow = std::same_as<S, double> || std::same_as<S, Largest<double>>;

/// Thrown by `check_range`, and caught by `with_enough_range`.
struct OutOfRange {};

/// What underflow loses is below 1e-290 of all outcomes, so it cannot disturb a result that is
/// conditional on anything likelier than e^-600, which is 1e-261.
template <Scalar S>
void check_range(double log_probability) {
  if constexpr (can_underflow<S>)
    if (!(log_probability > -600) && std::fetestexcept(FE_UNDERFLOW | FE_OVERFLOW) != 0)
      throw OutOfRange();
}

/// Returns `work(double())`, or `work(Wide())` if the former fails `check_range`.
template <class Work>
auto with_enough_range(const Work& work) {
  constexpr int flags = FE_UNDERFLOW | FE_OVERFLOW;
  if (std::fetestexcept(flags) != 0) std::feclearexcept(flags);
  try {
    return work(double());
  } catch (const OutOfRange&) {
    return work(Wide());
  }
}

}  // namespace sojourn::dbn::detail
