#pragma once
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// No hazard ratio passes exp(+-this), however unlike the cohort a patient is.
inline constexpr double greatest_log_ratio = 40.0;

/// The part of a patient's log hazard ratio that is constant in time: the sum of beta z + s(z) over
/// the standardised regressors `x`.
[[nodiscard]] inline double constant_log_ratio(const MoveHazard& move, const Vector<>& x) {
  double sum = 0.0;
  for (Index first = move.baseline_size(); const HazardTerm& term : move.terms) {
    const auto beta = move.coefficients.segment(first, move.size_of(term));
    first += beta.size();
    if (term.regressor == HazardTerm::entry || term.kind == HazardTerm::Kind::drift) continue;
    const double z = x[term.regressor];
    sum += term.multiplier(x) * (term.kind == HazardTerm::Kind::bend
                                     ? term.bend.sum_at(Array<>::Constant(1, z), beta)[0]
                                     : z * beta[0]);
  }
  return sum;
}

}  // namespace sojourn::detail
