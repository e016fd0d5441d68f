#pragma once
#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Replaces b >= 0 with N b = b + Q b + Q^2 b + ..., or returns false if `products` do not suffice.
/// This is for large sparse chains that mix quickly, which are the ones that elimination fills in.
///
/// Nothing is subtracted, and the series is closed once the chain has mixed, long before it leaks
/// away: N leak = 1, so if y = Q^k b lies between two multiples of z = Q^k leak, then the rest of
/// the series, N y, lies between the same multiples of w = Q^k 1.
template <RealNumber Real>
bool sum_series(std::span<const Arc> arcs, std::span<const Real> weights,
                std::span<const Real> leaks, std::span<Real> b, double products) {
  struct Terms {
    Real y, z, w;
  };
  // The steps are those of (I + Q) / 2, which has no period and twice the visits.
  const std::size_t n = leaks.size();
  std::vector<Terms> now(n), next(n);
  for (std::size_t i = 0; i < n; ++i) now[i] = {b[i] / 2, leaks[i] / 2, Real(1)};
  std::vector<Real> sums(n);
  const Real gone = Real(1e-100), tolerance = 64 * std::numeric_limits<Real>::epsilon();

  for (; products > 0; products -= static_cast<double>(arcs.size() + n)) {
    Real low = std::numeric_limits<Real>::max(), high = 0;
    for (const Terms& at : now) {
      if (at.w <= gone) continue;
      low = std::min<Real>(low, at.z > 0 ? Real(at.y / at.z) : low);
      high = std::max<Real>(high, at.z > 0 ? Real(at.y / at.z) : std::numeric_limits<Real>::max());
    }
    const auto total = [&](std::size_t i) {
      return Real(sums[i] + (now[i].w > gone ? Real(high * now[i].w) : Real(0)));
    };
    bool settled = high < std::numeric_limits<Real>::max();
    for (std::size_t i = 0; i < n && settled; ++i)
      settled = now[i].w <= gone || (high - low) * now[i].w <= tolerance * total(i);
    if (settled) {
      for (std::size_t i = 0; i < n; ++i) b[i] = total(i);
      return true;
    }

    next = now;
    for (std::size_t a = 0; a < arcs.size(); ++a) {
      Terms& from = next[to_size(arcs[a].from)];
      const Terms& to = now[to_size(arcs[a].to)];
      from = {from.y + weights[a] * to.y, from.z + weights[a] * to.z, from.w + weights[a] * to.w};
    }
    for (std::size_t i = 0; i < n; ++i) {
      sums[i] += now[i].y;
      now[i] = {next[i].y / 2, next[i].z / 2, next[i].w / 2};
    }
  }
  return false;
}

}  // namespace sojourn::detail
