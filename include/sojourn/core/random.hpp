#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <numbers>
#include <ranges>
#include <utility>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// One step of xoshiro256++ (Blackman and Vigna, 2021), on 64-bit words or on vectors of them.
template <class Word>
  requires requires(Word word) { (word << 1) ^ (word + word); }
constexpr Word xoshiro_step(std::array<Word, 4>& state) {
  auto& [a, b, c, d] = state;
  const Word sum = a + d;
  const Word result = ((sum << 23) | (sum >> 41)) + a;
  const Word shifted = b << 17;
  c ^= a;
  d ^= b;
  b ^= c;
  a ^= d;
  c ^= shifted;
  d = (d << 45) | (d >> 19);
  return result;
}

/// A random stream named by (seed, stream). Replicate i draws from stream i, so that results do not
/// depend on the number of threads. Unlike those of <random>, its draws are the same everywhere.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) {
    std::uint64_t counter = split_mix(seed) ^ stream;
    counter = split_mix(counter);
    for (auto& word : state_) word = split_mix(counter);
  }

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return xoshiro_step(state_); }

  /// Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }

  /// Uniform on 0 .. count - 1, with a bias below count / 2^52.
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  /// Exponential with mean 1.
  double exponential() { return -std::log(uniform()); }

  /// Standard normal, by Box and Muller's transform.
  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Fisher and Yates's shuffle.
  template <std::ranges::random_access_range Range>
  void shuffle(Range& items) {
    const auto first = std::begin(items);
    for (Index i = std::ssize(items) - 1; i > 0; --i)
      std::iter_swap(first + i, first + below(i + 1));
  }

 private:
  static constexpr std::uint64_t split_mix(std::uint64_t& counter) {
    std::uint64_t z = counter += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace sojourn
