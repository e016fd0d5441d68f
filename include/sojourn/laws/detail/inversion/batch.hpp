#pragma once
#include <type_traits>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// How many numbers a loop works on at once: a few if the processor can, and otherwise one.
template <RealNumber Real>
inline constexpr int batch_size = std::is_same_v<Real, double> ? 4 : 1;

/// Not aligned, so that its layout is the same under any vector flags.
template <RealNumber Real>
using Batch = Eigen::Array<Real, batch_size<Real>, 1, Eigen::DontAlign>;

}  // namespace sojourn::detail
