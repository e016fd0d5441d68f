#pragma once
#include <algorithm>
#include <concepts>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

template <RealNumber Real>
struct Probe {
  Real x = 0;
  Real value = 0;
};

/// A rough minimum of a unimodal f: steps that double from `start`, then golden sections until the
/// bracket is within `slack` of level, or no wider than `width`. Unlike Brent's method it needs no
/// bracket, and f may be infinite outside an unknown interval.
template <RealNumber Real, std::invocable<Real> Function>
[[nodiscard]] Probe<Real> rough_minimum(const Function& f, const Real& start, Real step,
                                        const Real& slack, const Real& width) {
  const auto probe = [&](const Real& x) { return Probe<Real>{x, f(x)}; };
  Probe<Real> left = probe(start - step), best = probe(start), right = probe(start + step);
  while (std::min(left.value, right.value) < best.value) {
    step *= 2;
    const bool leftward = left.value < right.value;
    (leftward ? right : left) = best;
    best = leftward ? left : right;
    (leftward ? left : right) = probe(leftward ? Real(best.x - step) : Real(best.x + step));
  }
  while (std::max(left.value, right.value) > best.value + slack && right.x - left.x > width) {
    const bool leftward = best.x - left.x > right.x - best.x;
    Probe<Real>& wide = leftward ? left : right;
    const Probe<Real> inner = probe(best.x + Real(0.382) * (wide.x - best.x));
    if (inner.value < best.value) {
      (leftward ? right : left) = best;
      best = inner;
    } else {
      wide = inner;
    }
  }
  return best;
}

}  // namespace sojourn::detail
