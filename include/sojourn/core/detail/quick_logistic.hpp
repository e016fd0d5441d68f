#pragma once
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <sojourn/core/detail/simd.hpp>
#include <sojourn/core/types.hpp>

// The logistic function of many numbers. Eigen's takes two divisions, and its exponential is slow
// without SSE4. This takes one, and is about three times as fast with the default flags.
namespace sojourn::detail {

/// 1 / (1 + exp(-x)) and 1 / (1 + exp(x)), each to a few units in its own last place.
struct Chances {
  Array<> of_yes{};
  Array<> of_no{};
};

/// The mean of logistic(x + e), for a normal e of some variance, is about logistic(x / k). This is
/// k (MacKay, 1992).
[[nodiscard]] inline double logistic_blur(double variance) {
  return std::sqrt(1 + std::numbers::pi / 8 * variance);
}

inline namespace SOJOURN_SIMD {

/// With x = k ln 2 + r, exp(x) is 2^k (even + odd) / (even - odd), by Pade's approximant of
/// degree 5.
template <int Width>
void write_chances(const double* log_odds, double* of_yes, double* of_no) {
  using Numbers = Simd<double, Width>;
  constexpr double rounder = 0x1.8p52 + 1023;  // a sum with it ends in the exponent of 2^k
  constexpr double ln2_head = 0x1.62e42feep-1, ln2_rest = 0x1.a39ef35793c76p-33;
  const Numbers most = Numbers{} + 700.0;
  Numbers x = simd_load<double, Width>(log_odds);
  x = most < x ? most : x;
  x = -most > x ? -most : x;
  const Numbers rounded = x * std::numbers::log2e + rounder;
  const Numbers k = rounded - rounder;
  const Numbers r = x - k * ln2_head - k * ln2_rest;
  const Numbers square = r * r;
  const Numbers even = 1.0 + square * (1.0 / 9 + square * (1.0 / 1008));
  const Numbers odd = r * (0.5 + square * (1.0 / 72 + square * (1.0 / 30240)));
  Numbers power{};
  if constexpr (Width == 1)
    power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(rounded) << 52U);
  else
    power = std::bit_cast<Numbers>(std::bit_cast<decltype(x < most)>(rounded) << 52);
  const Numbers yes = power * (even + odd);
  const Numbers no = even - odd;
  const Numbers unit = 1.0 / (yes + no);
  simd_store<double, Width>(of_yes, yes * unit);
  simd_store<double, Width>(of_no, no * unit);
}

/// Log odds beyond 700 count as 700, and undefined ones stay so.
[[nodiscard]] inline Chances chances_of(const Eigen::Ref<const Array<>>& log_odds) {
  constexpr int width = simd_width<double>;
  const Index size = log_odds.size();
  Chances chances{.of_yes = Array<>(size), .of_no = Array<>(size)};
  const double* const x = log_odds.data();
  double* const yes = chances.of_yes.data();
  double* const no = chances.of_no.data();
  Index i = 0;
  for (; i + width <= size; i += width) write_chances<width>(x + i, yes + i, no + i);
  for (; i < size; ++i) write_chances<1>(x + i, yes + i, no + i);
  return chances;
}

}  // namespace SOJOURN_SIMD
}  // namespace sojourn::detail
