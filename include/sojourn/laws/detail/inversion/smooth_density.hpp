#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// A density that continues into a sector of the complex plane, as that of y = log(x / unit).
template <RealNumber Real>
struct SmoothDensity {
  /// Of y.
  [[nodiscard]] Complex<Real> log_density(const Complex<Real>& y) const {
    const Complex<Real> u = lead == 0   ? y
                            : lead == 1 ? complex_log1p<Real>(exp(y))
                                        : log(lead + exp(y));
    return level + power * y + log_ratio(law, unit, u);
  }

  /// Makes it x^order times the density.
  void multiply_by_power(int order) {
    using std::log;
    power += order;
    level += order * log(unit);
  }

  const void* law = nullptr;  ///< A `SmoothLaw`, and its `log_density_ratio`.
  Complex<Real> (*log_ratio)(const void*, const Real&, const Complex<Real>&) = nullptr;
  Real lead = 0;  ///< The time already spent, over `unit`.
  Real level = 0;
  Real power = 1;
  Real unit = 1;
  Real half_sector = 1;  ///< It decays, without growing much first, for |Im y| up to twice this.
  Real abscissa = 0;     ///< The transform converges to the right of this, and at 0.
  Real centre = 0;       ///< A y near its mode.
  Real knee = 0;         ///< Well below this y and the mode, it is a bare power of x.
};

/// A law whose density is a `SmoothDensity`. `log_density_ratio(t, u)` is log f(t exp(u)) - log
/// f(t), which stays accurate far out in the tail.
template <class L>
concept SmoothLaw = Law<L> && requires(const L& law, RealOf<L> t, Complex<RealOf<L>> u) {
  u = law.log_density_ratio(t, u);
  t = law.typical_time();
  t = law.half_sector();
  t = law.abscissa();
};

/// The density of T - elapsed given T > elapsed, or with no time elapsed, that of T.
/// The result refers to `law`, which must outlive it.
template <SmoothLaw L, RealNumber Real>
[[nodiscard]] SmoothDensity<Real> smooth_density(const L& law, const Real& elapsed) {
  using std::log;
  const Real unit = std::max<Real>(elapsed, law.typical_time());
  const Real lead = elapsed / unit;
  const auto there = law.at(unit);
  const Real steepness = unit * there.hazard;
  const Real level = log(steepness) - (there.cumulative_hazard - law.at(elapsed).cumulative_hazard);
  const auto log_ratio = [](const void* held, const Real& t, const Complex<Real>& u) {
    return static_cast<const L*>(held)->log_density_ratio(t, u);
  };
  return {.law = &law,
          .log_ratio = log_ratio,
          .lead = lead,
          .level = level,
          .unit = unit,
          .half_sector = law.half_sector(),
          .abscissa = law.abscissa(),
          .centre = log(1 - lead + 1 / (1 + steepness)),
          .knee = lead == 0 ? Real(0) : Real(log(lead))};
}

}  // namespace sojourn::detail
