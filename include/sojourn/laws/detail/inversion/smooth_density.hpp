#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// A law whose density continues into a sector of the complex plane.
/// - `log_density_ratio(t, u)` is log f(t exp(u)) - log f(t), which stays accurate far in the tail.
/// - The density decays, without growing much first, on rays within twice `half_sector()` of the
/// axis.
/// - The transform converges to the right of `abscissa()`, and at 0.
template <class L>
concept SmoothLaw = Law<L> && requires(const L& law, RealOf<L> t, Complex<RealOf<L>> u) {
  u = law.log_density_ratio(t, u);
  t = law.typical_time();
  t = law.half_sector();
  t = law.abscissa();
};

/// x^order times the density of X = T - elapsed given T > elapsed, as a function of
/// y = log(x / unit). The law must outlive it.
template <SmoothLaw L>
struct SmoothDensity {
  using Real = RealOf<L>;

  explicit SmoothDensity(const L& whole, const Real& elapsed = Real(0), int order = 0)
      : law(whole),
        unit(std::max<Real>(elapsed, law.typical_time())),
        lead(elapsed / unit),
        power(1 + order) {
    using std::log;
    const LawValues<Real> there = law.at(unit);
    const Real steepness = unit * there.hazard;
    level = log(steepness) - (there.cumulative_hazard - law.at(elapsed).cumulative_hazard) +
            order * log(unit);
    centre = log(1 - lead + 1 / (1 + steepness));
    if (lead > 0) knee = log(lead);
  }

  [[nodiscard]] Complex<Real> log_density(const Complex<Real>& y) const {
    if (lead == 0) return level + power * y + law.log_density_ratio(unit, y);
    const Complex<Real> u =
        lead == 1 ? complex_log1p(complex_exp(y)) : complex_log(lead + complex_exp(y));
    return level + power * y + law.log_density_ratio(unit, u);
  }

  const L& law;
  Real unit;
  Real lead;  ///< The time already spent, over `unit`.
  Real power;
  Real level = 0;
  Real centre = 0;  ///< A y near its mode.
  Real knee = 0;    ///< Well below this y and the mode, it is a bare power of x.
};

}  // namespace sojourn::detail
