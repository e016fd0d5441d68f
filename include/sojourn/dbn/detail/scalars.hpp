#pragma once
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <concepts>

#include <sojourn/core/detail/wide.hpp>
#include <sojourn/core/types.hpp>

// Inference is written once, for any scalar that adds and multiplies probabilities: `double`;
// `Wide` where that would underflow; and `Largest` of either, for the likeliest path.
namespace sojourn::dbn::detail {

using Wide = sojourn::detail::Wide<double>;

inline bool is_zero(double a) { return a == 0; }
inline bool is_zero(Wide a) { return a == Wide(); }
inline double to_double(double a) { return a; }
inline double to_double(Wide a) { return static_cast<double>(a); }
inline double log_of(double a) { return std::log(a); }
inline double log_of(Wide a) { return log(a); }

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
  { a * a + a / S(1.0) } -> std::same_as<S>;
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
