#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/entry_terms.hpp>
#include <sojourn/hazards/detail/log_ratio.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// One patient's hazard of one move, integrated over cells of the time spent in the state.
class PatientHazard {
 public:
  /// `x` holds the standardised regressors. The move must outlive this.
  PatientHazard(const MoveHazard& move, const Vector<>& x, Array<> durations)
      : move_(&move),
        durations_(std::move(durations)),
        log_ratio_(constant_log_ratio(move, x)),
        drift_(Vector<>::Zero(move.drift.size())),
        entry_terms_(move) {
    for (Index first = move.baseline_size(); const HazardTerm& term : move.terms) {
      const Vector<> beta =
          term.multiplier(x) * move.coefficients.segment(first, move.size_of(term));
      first += beta.size();
      if (term.regressor == HazardTerm::entry) {
        entry_terms_.add(term, beta, durations_);
      } else if (term.kind == HazardTerm::Kind::drift) {
        drift_ += x[term.regressor] * beta;
        drifts_ = true;
      }
    }
    if (move.clock == Clock::reset) on_reset_clock_ = integrate(durations_ / move.unit);
  }

  /// The integral over each cell, for a stay that began at `entry`.
  [[nodiscard]] Array<> increments(double entry) const {
    if (move_->clock == Clock::forward) return integrate((durations_ + entry) / move_->unit);
    return entry_terms_.applied_to(on_reset_clock_, entry);
  }

 private:
  [[nodiscard]] Array<> integrate(const Array<>& edges) const {
    const Array<> baseline = baseline_increments(edges);
    if (!drifts_)
      return baseline * std::exp(std::clamp(log_ratio_, -greatest_log_ratio, greatest_log_ratio));
    const Array<> log_ratios = log_ratio_ + move_->drift.sum_at(log_middles(edges), drift_);
    return baseline * log_ratios.max(-greatest_log_ratio).min(greatest_log_ratio).exp();
  }

  [[nodiscard]] Array<> baseline_increments(const Array<>& edges) const {
    constexpr double certain = 1e100;  // stands for an infinite cumulative hazard
    const Vector<> theta = move_->coefficients.head(move_->baseline_size());
    if (move_->family == nullptr) {
      const GaussRule rule(edges);
      return rule.integrate(move_->smooth.log_hazard(rule.times, theta).max(-200).min(200).exp());
    }
    Array<> cumulative = move_->family->hazards(theta, HazardTimes(edges.max(1e-300))).cumulative;
    if (edges[0] == 0) cumulative[0] = 0;
    const Array<> increments = widths_of(cumulative);
    return (increments < certain).select(increments.max(0.0), certain);
  }

  const MoveHazard* move_;
  Array<> durations_;
  double log_ratio_;  ///< The patient's sum of beta z + s(z).
  Vector<> drift_;    ///< The coefficients of the patient's sum of z d(t).
  bool drifts_ = false;
  Array<> on_reset_clock_;  ///< The increments without the terms in the time of entry.
  EntryTerms entry_terms_;
};

}  // namespace sojourn::detail
