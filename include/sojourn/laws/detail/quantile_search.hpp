#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <boost/math/tools/toms748_solve.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/laws/law_values.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// The t with cdf = `below` and pending = `above`, both positive. The smaller tail decides, and the
/// search is on logarithms, so that far quantiles keep their relative accuracy. The result is not a
/// number if that tail is not known to three digits there.
template <RealNumber Real>
[[nodiscard]] Real search_quantile(const Evaluator<Real>& at, const Real& below, const Real& above,
                                   const Real& guess) {
  using std::abs, std::exp, std::log;
  using Limits = std::numeric_limits<Real>;
  if (at(0).cdf >= below) return 0;

  const bool left = below <= above;
  const Real target = left ? below : above;
  const Real unit = guess > 0 && guess < Limits::max() ? guess : Real(1);
  Real error = 0;
  // Rises with y = log(t / unit), and is 0 as soon as the tail matches within its own error.
  const auto excess = [&](const Real& y) -> Real {
    const LawValues<Real> values = at(std::min<Real>(unit * exp(y), Limits::max()));
    const Real tail = left ? values.cdf : values.pending;
    error = (left ? values.cdf_error : values.pending_error) / target;
    const Real miss = std::clamp<Real>(log(tail / target), -1000, 1000);
    const Real noise = std::min(error, std::clamp<Real>(error / 100, Real(1e-9), Real(1e-6)));
    if (abs(miss) <= noise + 2 * epsilon<Real>()) return 0;
    return left ? miss : Real(-miss);
  };

  Real near = 0, at_near = excess(near);
  Real far = near, at_far = at_near;
  for (Real step = at_near > 0 ? -1 : 1; at_far * at_near > 0; step *= 2) {
    if (abs(step) > 2000) return step < 0 ? Real(0) : endless<Real>();
    near = far;
    at_near = at_far;
    far += step;
    at_far = excess(far);
  }
  if (at_far != 0) {
    if (far < near) {
      std::swap(far, near);
      std::swap(at_far, at_near);
    }
    const auto close = [](const Real& a, const Real& b) {
      return b - a <= 4 * epsilon<Real>() * (1 + abs(a));
    };
    std::uintmax_t iterations = 4 * Limits::digits;
    far = boost::math::tools::toms748_solve(excess, near, far, at_near, at_far, close, iterations,
                                            MathPolicy())
              .second;
  }
  return error <= Real(1e-3) ? Real(unit * exp(far)) : not_a_number<Real>();
}

}  // namespace sojourn::detail
