#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <vector>

#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// Eliminates a graph at the points s of one line, on either side of 0.
///
/// Left of 0, transforms exceed 1 and leaks are negative, so a pivot that is summed from the leak
/// and the exits loses as many digits as the transform has grown. One that is found as 1 less the
/// loops loses as many as it is small. Each pivot is found the better way.
template <RealNumber Real>
class TiltedElimination {
 public:
  using Elimination = SparseElimination<Complex<Real>>;

  explicit TiltedElimination(const EliminationPlan& plan)
      : weights(plan.arcs()), leaks(to_size(plan.size())), diagonal(leaks), elimination_(plan) {}

  /// `solve` reads the transform off the elimination.
  template <std::invocable<const Elimination&> Solve>
  [[nodiscard]] Transform<Real> transform(const Complex<Real>& s, const Solve& solve) {
    // The growth is that of the point before, or at first, that of a rough pass.
    for (bool rough = s.real() < 0 && growth_ == 0;; rough = false) {
      factor(s.real() >= 0 ? Real(0) : rough ? Real(1e8) : growth_);
      Transform<Real> result = solve(elimination_);
      if (s.real() >= 0) return result;
      growth_ = std::max<Real>(30, size(result.value));
      if (!rough) return s.imag() == 0 && diverges(result) ? Transform<Real>::divergent() : result;
    }
  }

  // The caller fills these in for each s.
  std::vector<Complex<Real>> weights, leaks;
  std::vector<Complex<Real>> diagonal;  ///< Of I - W.

 private:
  [[nodiscard]] static Real size(const Complex<Real>& z) {
    using std::abs;
    return abs(z.real()) + abs(z.imag());
  }

  void factor(const Real& growth) {
    const auto direct = [&](Index node, const Complex<Real>& leak, const Complex<Real>& loops) {
      const Complex<Real>& entry = diagonal[to_size(node)];
      const bool better = growth > 0 && growth * size(entry - loops) + size(leak) > size(entry);
      return better ? std::optional(entry - loops) : std::nullopt;
    };
    elimination_.factor(weights, leaks, direct);
  }

  /// At a real s, the sum over paths converges only if every pivot is positive.
  [[nodiscard]] bool diverges(const Transform<Real>& result) const {
    for (Index node = 0; node < std::ssize(leaks); ++node)
      if (!(elimination_.pivot(node).real() > 0)) return true;
    return !(result.value.real() < endless<Real>());
  }

  Elimination elimination_;
  Real growth_ = 0;
};

}  // namespace sojourn::detail
