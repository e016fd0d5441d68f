#pragma once
#include <concepts>
#include <type_traits>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// How many numbers a loop works on at once: a few if the processor can, and otherwise one.
template <RealNumber Real>
inline constexpr int batch_size = std::is_same_v<Real, double> ? 4 : 1;

/// Not aligned, so that its layout is the same under any vector flags.
template <RealNumber Real>
using Batch = Eigen::Array<Real, batch_size<Real>, 1, Eigen::DontAlign>;

template <std::invocable Loop>
[[gnu::flatten]] auto flattened(const Loop& loop) {
  return loop();
}

/// Runs a loop over batches with every call inlined, so that they stay in registers. For a
/// multiprecision number that would gain nothing, and take gigabytes to compile.
template <RealNumber Real, std::invocable Loop>
auto over_batches(const Loop& loop) {
  if constexpr (batch_size<Real> > 1)
    return flattened(loop);
  else
    return loop();
}

}  // namespace sojourn::detail
