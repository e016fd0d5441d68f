#pragma once
#include <algorithm>
#include <bit>
#include <cfenv>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <ranges>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/dbn/detail/scalars.hpp>

// Loops over lists of any `Scalar`, which are vector arithmetic for `double`.
namespace sojourn::dbn::detail {

template <class S>
using Numbers = std::vector<S, Eigen::aligned_allocator<S>>;

template <std::size_t N>
using FixedArray = Eigen::Array<double, static_cast<int>(N), 1, Eigen::DontAlign>;

[[nodiscard]] inline Eigen::Map<Array<>> as_array(double* x, std::size_t count) {
  return {x, to_index(count)};
}
[[nodiscard]] inline Eigen::Map<const Array<>> as_array(const double* x, std::size_t count) {
  return {x, to_index(count)};
}
template <std::ranges::contiguous_range List>
[[nodiscard]] auto as_array(List& list) {
  return as_array(list.data(), list.size());
}

/// Makes `numbers` so many zeros. For doubles, `assign` would store them one at a time.
template <Scalar S>
void set_zeros(Numbers<S>& numbers, std::size_t count) {
  numbers.resize(count);
  std::fill_n(numbers.data(), count, S());
}

/// y += a x, over N numbers. With the scalar on the left, clang passes it through memory on SSE2,
/// which takes eight times as long.
template <std::size_t N, Scalar S, class X>
[[gnu::always_inline]] inline void add_scaled(S* y, const X* x, S a) {
  if constexpr (std::same_as<S, double>)
    FixedArray<N>::Map(y) += FixedArray<N>::Map(x) * a;
  else
    for (std::size_t i = 0; i < N; ++i) y[i] = y[i] + a * S(x[i]);
}

/// y += a x, over `count` numbers.
template <Scalar S>
[[gnu::always_inline]] inline void add_scaled(S* y, const S* x, S a, std::size_t count) {
  if constexpr (std::same_as<S, double>)
    as_array(y, count) += as_array(x, count) * a;
  else
    for (std::size_t i = 0; i < count; ++i) y[i] = y[i] + a * x[i];
}

/// A sum of products that is kept in N parts, so that they can be added at once.
template <Scalar S, std::size_t N>
class SumOfProducts {
 public:
  template <class Y>
  [[gnu::always_inline]] void add(const S* x, const Y* y) {
    if constexpr (std::same_as<S, double>)
      parts_ += FixedArray<N>::Map(x) * FixedArray<N>::Map(y);
    else
      for (std::size_t i = 0; i < N; ++i) rest_ = rest_ + x[i] * S(y[i]);
  }

  [[nodiscard]] S total() const { return rest_ + S(parts_.sum()); }

 private:
  FixedArray<N> parts_ = FixedArray<N>::Zero();
  S rest_{};
};

template <Scalar S>
[[nodiscard]] S dot(const S* x, const S* y, std::size_t count) {
  if constexpr (std::same_as<S, double>)
    return (as_array(x, count) * as_array(y, count)).sum();
  else
    return std::inner_product(x, x + count, y, S());
}

template <Scalar S>
[[nodiscard]] S dot(const Numbers<S>& x, const Numbers<S>& y) {
  return dot(x.data(), y.data(), x.size());
}

template <Scalar S>
[[nodiscard]] S sum_of(const S* x, std::size_t count) {
  if constexpr (std::same_as<S, double>)
    return as_array(x, count).sum();
  else
    return std::accumulate(x, x + count, S());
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
      if (mass[begin] == 0 && FixedArray<16>::Map(mass + begin).sum() == 0) continue;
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
  if constexpr (!std::same_as<S, double>)
    for (std::size_t i = 0; i < count; ++i) x[i] = x[i] * inverse;
  else if (inverse == infinity)
    as_array(x, count) /= sum;
  else
    as_array(x, count) *= inverse;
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

}  // namespace sojourn::dbn::detail
