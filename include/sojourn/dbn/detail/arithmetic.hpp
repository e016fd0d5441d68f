#pragma once
#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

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

template <class S>
using Numbers = std::vector<S, Eigen::aligned_allocator<S>>;

template <std::size_t N>
using Lanes = Eigen::Array<double, static_cast<int>(N), 1>;

/// Makes `numbers` so many zeros. For doubles, `assign` would store them one at a time.
template <Scalar S>
void set_zeros(Numbers<S>& numbers, std::size_t count) {
  numbers.resize(count);
  std::fill_n(numbers.data(), count, S());
}

/// y += a x, over N numbers.
template <std::size_t N, Scalar S, class X>
[[gnu::always_inline]] inline void add_scaled(S* y, const X* x, S a) {
  if constexpr (std::same_as<S, double>)
    Lanes<N>::Map(y) += a * Lanes<N>::Map(x);
  else
    for (std::size_t i = 0; i < N; ++i) y[i] = y[i] + a * S(x[i]);
}

/// y += a x, over `count` numbers.
template <Scalar S>
[[gnu::always_inline]] inline void add_scaled(S* y, const S* x, S a, std::size_t count) {
  std::size_t i = 0;
  if constexpr (std::same_as<S, double>)
    for (; i + 8 <= count; i += 8) add_scaled<8>(y + i, x + i, a);
  for (; i < count; ++i) y[i] = y[i] + a * x[i];
}

/// A sum of products that is kept in N parts, so that they can be added at once.
template <Scalar S, std::size_t N>
class SumOfProducts {
 public:
  template <class Y>
  [[gnu::always_inline]] void add(const S* x, const Y* y) {
    if constexpr (std::same_as<S, double>)
      parts_ += Lanes<N>::Map(x) * Lanes<N>::Map(y);
    else
      for (std::size_t i = 0; i < N; ++i) rest_ = rest_ + x[i] * S(y[i]);
  }

  [[gnu::always_inline]] void add(const S* x, const S* y, std::size_t count) {
    std::size_t i = 0;
    if constexpr (std::same_as<S, double>)
      for (; i + N <= count; i += N) add(x + i, y + i);
    for (; i < count; ++i) rest_ = rest_ + x[i] * y[i];
  }

  [[nodiscard]] S total() const { return rest_ + S(parts_.sum()); }

 private:
  Lanes<N> parts_ = Lanes<N>::Zero();
  S rest_{};
};

template <Scalar S>
[[nodiscard]] S dot(const Numbers<S>& x, const Numbers<S>& y) {
  SumOfProducts<S, 8> sum;
  sum.add(x.data(), y.data(), x.size());
  return sum.total();
}

template <Scalar S>
[[nodiscard]] S sum_of(const S* x, std::size_t count) {
  S sum{};
  std::size_t i = 0;
  if constexpr (std::same_as<S, double>) {
    Lanes<8> parts = Lanes<8>::Zero();
    for (; i + 8 <= count; i += 8) parts += Lanes<8>::Map(x + i);
    sum = parts.sum();
  }
  for (; i < count; ++i) sum = sum + x[i];
  return sum;
}

/// Lists the places from `begin` to before `end` whose numbers are not 0, and returns how many.
/// `listed` has room for them all.
template <Scalar S>
std::size_t list_with_mass(const S* mass, std::size_t begin, std::size_t end,
                           std::uint32_t* listed) {
  std::size_t count = 0;
  const auto look_at = [&](std::size_t i) {  // with no branch to mispredict
    listed[count] = static_cast<std::uint32_t>(i);
    if constexpr (std::same_as<S, double>)
      count += std::bit_cast<std::uint64_t>(mass[i]) << 1 != 0 ? 1 : 0;
    else
      count += is_zero(mass[i]) ? 0 : 1;
  };
  if constexpr (std::same_as<S, double>)
    for (; begin + 16 <= end; begin += 16) {
      if (mass[begin] == 0 && sum_of(mass + begin, 16) == 0) continue;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < 16; ++i) look_at(begin + i);
    }
  for (; begin < end; ++begin) look_at(begin);
  return count;
}

/// Divides `count` numbers by their sum, unless that is 0, and returns it.
template <Scalar S>
S normalise(S* x, std::size_t count) {
  const S sum = sum_of(x, count);
  if (is_zero(sum)) return sum;
  const S inverse = S(1.0) / sum;
  std::size_t i = 0;
  if constexpr (std::same_as<S, double>) {
    if (inverse == infinity)
      for (; i < count; ++i) x[i] /= sum;
    for (; i + 8 <= count; i += 8) Lanes<8>::Map(x + i) *= inverse;
  }
  for (; i < count; ++i) x[i] = x[i] * inverse;
  return sum;
}

/// Clears subnormal numbers, which are slow and may never decay to 0, and flags the underflow.
inline void flush_subnormals(Numbers<double>& values) {
  bool found = false;
  for (double& value : values)
    if (value > 0 && value < std::numeric_limits<double>::min()) {
      value = 0;
      found = true;
    }
  if (found) std::feraiseexcept(FE_UNDERFLOW);
}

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
