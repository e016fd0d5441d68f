#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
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
        entry_drift_(drift_) {
    for (Index first = move.baseline_size(); const HazardTerm& term : move.terms) {
      const Vector<> beta = move.coefficients.segment(first, move.size_of(term));
      first += beta.size();
      if (term.regressor == HazardTerm::entry) {
        add_entry_term(term, beta);
      } else if (term.kind == HazardTerm::Kind::drift) {
        drift_ += x[term.regressor] * beta;
        drifts_ = true;
      }
    }
    if (move.clock == Clock::reset) on_reset_clock_ = integrate(durations_ / move.unit);
    if (drifts_with_entry_)
      entry_slopes_ = move.drift.sum_at(log_middles(durations_ / move.unit), entry_drift_);
  }

  /// The integral over each cell, for a stay that began at `entry`.
  [[nodiscard]] Array<> increments(double entry) const {
    if (move_->clock == Clock::forward) return integrate((durations_ + entry) / move_->unit);
    const double z = move_->entry.standardised(entry);
    const double g =
        entry_slope_ * z + (entry_bend_ != nullptr ? bend_at(*entry_bend_, z, entry_betas_) : 0.0);
    if (drifts_with_entry_) return on_reset_clock_ * (g + z * entry_slopes_).exp();
    return on_reset_clock_ * std::exp(g);
  }

 private:
  void add_entry_term(const HazardTerm& term, const Vector<>& beta) {
    if (term.kind == HazardTerm::Kind::linear) {
      entry_slope_ = beta[0];
    } else if (term.kind == HazardTerm::Kind::bend) {
      entry_bend_ = &term;
      entry_betas_ = beta;
    } else {
      entry_drift_ = beta;
      drifts_with_entry_ = true;
    }
  }

  [[nodiscard]] static double bend_at(const HazardTerm& term, double z, const Vector<>& beta) {
    return term.bend.sum_at(Array<>::Constant(1, z), beta)[0];
  }

  [[nodiscard]] static Array<> log_middles(const Array<>& edges) {
    return bounded_log(middles_of(edges));
  }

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

  double entry_slope_ = 0.0;
  const HazardTerm* entry_bend_ = nullptr;
  Vector<> entry_betas_;
  Vector<> entry_drift_;
  bool drifts_with_entry_ = false;
  Array<> entry_slopes_;  ///< The entry's d(t) in each cell.
};

}  // namespace sojourn::detail
