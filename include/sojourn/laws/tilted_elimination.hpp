#pragma once
#include <cmath>
#include <optional>
#include <vector>

#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/laws/transform.hpp>

// Elimination to the left of s = 0, where transforms exceed 1 and leaks are negative.
namespace sojourn::detail {

/// A pivot is the leak plus the exits, unless the leak is so far below 0 that they would cancel.
/// It is then the node's `diagonal` entry of I - W, less its loops through removed nodes.
template <RealNumber Real>
[[nodiscard]] auto pivot_rule(const std::vector<Complex<Real>>& diagonal) {
  return [&diagonal](Index node, const Complex<Real>& leak, const Complex<Real>& loops) {
    using std::abs;
    const Complex<Real>& entry = diagonal[to_size(node)];
    const auto size = [](const Complex<Real>& z) -> Real { return abs(z.real()) + abs(z.imag()); };
    return size(leak) > 4 * size(entry) ? std::optional(entry - loops) : std::nullopt;
  };
}

/// At a real s, the sum over paths converges only if every pivot is positive.
template <RealNumber Real>
[[nodiscard]] bool diverges(const SparseElimination<Complex<Real>>& elimination, Index nodes,
                            const Complex<Real>& s, const Transform<Real>& result) {
  if (s.imag() != 0 || s.real() >= 0) return false;
  for (Index node = 0; node < nodes; ++node)
    if (!(elimination.pivot(node).real() > 0)) return true;
  return !(result.value.real() < endless<Real>());
}

}  // namespace sojourn::detail
