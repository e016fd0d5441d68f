#pragma once
#include <algorithm>
#include <concepts>
#include <limits>
#include <optional>
#include <utility>

#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/error.hpp>

// Keeping chances, times and their squares within the range of floating point.
namespace sojourn::detail {

/// Whether results that fail in `Work` get a second try in `long double`.
template <class Work>
inline constexpr bool has_wider = std::same_as<Work, double> || std::same_as<Work, float>;

/// Runs `attempt(Real())`, which gives nothing if a number overflowed or underflowed on the way,
/// and then tries the wider range of `long double`.
template <RealNumber Real, class Attempt>
auto within_range(const Attempt& attempt) {
  auto result = attempt(Real());
  if constexpr (has_wider<Real>)
    if (!result) result = attempt(0.0L);
  require<LimitError>(result.has_value(),
                      "this chain's chances or times are beyond the range of floating point");
  return std::move(*result);
}

/// For entries that are never negative. A sum is far quicker than a test of each.
template <class Entries>
[[nodiscard]] bool all_finite(const Entries& entries) {
  return sum_entries(entries.data(), entries.size()) <
         std::numeric_limits<typename Entries::Scalar>::infinity();
}

/// Whether entries that should be positive are too small to trust while a wider type remains.
template <class Entries>
[[nodiscard]] bool underflowed(const Entries& entries) {
  using Limits = std::numeric_limits<typename Entries::Scalar>;
  return has_wider<typename Entries::Scalar> &&
         *std::min_element(entries.data(), entries.data() + entries.size()) <
             Limits::min() / Limits::epsilon();
}

/// A divisor that keeps second moments in range, for means up to `largest`.
template <RealNumber Real>
[[nodiscard]] Real moment_scale(const Real& largest) {
  return largest * largest < std::numeric_limits<Real>::max() / Real(1e6) ? Real(1) : largest;
}

/// Var K / scale from E K^2 / scale, unless the subtraction would lose more than two digits. Then
/// the law of total variance gives it, as a sum over the steps of (1 + next mean - mean)^2.
template <RealNumber Real>
[[nodiscard]] std::optional<Real> scaled_variance(const Real& second, const Real& mean,
                                                  const Real& scale) {
  Real variance = second - mean * (mean / scale);
  if (variance < second / 100) return std::nullopt;
  return variance;
}

}  // namespace sojourn::detail
