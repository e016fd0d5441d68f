#pragma once
#include <concepts>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include <sojourn/core/detail/wide.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

// The one fallback for range: work that overflows or underflows is done again in `Wide`.
namespace sojourn::detail {

/// Runs `attempt(Real())`, which gives nothing if a number left the range on the way, and then the
/// same in `Wide`. A multiprecision type has the range already.
template <RealNumber Real, std::invocable<Real> Attempt>
auto within_range(const Attempt& attempt) {
  auto result = attempt(Real());
  if constexpr (std::floating_point<Real>)
    if (!result) result = attempt(Wide<std::common_type_t<Real, double>>());
  require<LimitError>(result.has_value(),
                      "this chain's chances or times are beyond the range of floating point");
  return std::move(*result);
}

/// For entries that are never negative. A sum is far quicker than a test of each.
template <class Entries>
[[nodiscard]] bool overflowed(const Eigen::DenseBase<Entries>& entries) {
  return !(entries.sum() < std::numeric_limits<typename Entries::Scalar>::infinity());
}

/// Whether entries that should be positive are so small that they may have lost digits.
template <class Entries>
[[nodiscard]] bool underflowed(const Eigen::DenseBase<Entries>& entries) {
  using Limits = std::numeric_limits<typename Entries::Scalar>;
  return std::floating_point<typename Entries::Scalar> &&
         entries.minCoeff() < Limits::min() / Limits::epsilon();
}

}  // namespace sojourn::detail
