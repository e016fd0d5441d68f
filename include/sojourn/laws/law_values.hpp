#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// What a law says of one time t.
///
/// The errors estimate how far each value may be off. They are 0 where a formula gives it to
/// rounding. A value that its error would swamp is reported as 0, and a hazard that would be the
/// ratio of two such values is not a number.
template <RealNumber Real = double>
struct LawValues {
  Real cdf = 0;                ///< P(T <= t), with any atom at 0.
  Real pending = 0;            ///< P(t < T < inf).
  Real density = 0;            ///< Without the atom.
  Real hazard = 0;             ///< density / P(T > t), even where both underflow.
  Real cumulative_hazard = 0;  ///< -log P(T > t), likewise.
  Real cdf_error = 0;
  Real pending_error = 0;
  Real density_error = 0;
  Real hazard_error = 0;

  /// Whether each value has this relative accuracy, or is known to be below 1e-150.
  [[nodiscard]] bool accurate(const Real& tolerance = Real(1e-6)) const {
    const auto known = [&](const Real& value, const Real& error) {
      return error <= tolerance * value + Real(1e-150);
    };
    return known(cdf, cdf_error) && known(pending, pending_error) &&
           known(density, density_error) && known(hazard, hazard_error);
  }
};

/// A law's values as a function of a finite t >= 0. It may keep work from one call for the next,
/// which pays most if times fall; so it serves one thread, and the law must outlive it.
template <RealNumber Real = double>
using Evaluator = std::function<LawValues<Real>(const Real&)>;

namespace detail {

template <RealNumber Real>
[[nodiscard]] Real not_a_number() {
  return std::numeric_limits<Real>::quiet_NaN();
}

/// The values of a law that always ends, from a density and a survival over exp(log_scale).
template <RealNumber Real>
[[nodiscard]] LawValues<Real> law_values(const Real& cdf, const Real& survival, const Real& density,
                                         const Real& log_scale = Real(0)) {
  using std::exp, std::log, std::log1p;
  const Real scale = log_scale == 0 ? Real(1) : Real(exp(log_scale));
  return {
      .cdf = cdf > 1 ? Real(1) : cdf,
      .pending = survival * scale > 1 ? Real(1) : Real(survival * scale),
      .density = density * scale,
      .hazard = survival > 0 ? Real(density / survival) : not_a_number<Real>(),
      .cumulative_hazard = cdf < Real(0.5) ? Real(-log1p(-cdf)) : Real(-log(survival) - log_scale)};
}

/// The values of a law that applies with chance `reach`, and with chance `never` does not end.
template <RealNumber Real>
[[nodiscard]] LawValues<Real> with_reach(const LawValues<Real>& given, const Real& reach,
                                         const Real& never) {
  if (never == 0) return given;
  if (reach == 0) return {};
  const Real survival = never + reach * given.pending;
  auto values = law_values<Real>(reach * given.cdf, survival, reach * given.density);
  values.pending = reach * given.pending;
  values.cdf_error = reach * given.cdf_error;
  values.pending_error = reach * given.pending_error;
  values.density_error = reach * given.density_error;
  values.hazard_error = values.density_error / survival;
  if (values.pending_error > 0)
    values.hazard_error += values.hazard * values.pending_error / survival;
  return values;
}

/// The indices of `times` in the order that suits an `Evaluator`.
template <RealNumber Real>
[[nodiscard]] std::vector<std::size_t> latest_first(const std::vector<Real>& times) {
  using std::isnan;
  for (const Real& t : times) require(!isnan(t), "the time is not a number");
  std::vector<std::size_t> order(times.size());
  std::ranges::iota(order, 0UZ);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return times[a] > times[b]; });
  return order;
}

}  // namespace detail
}  // namespace sojourn
