#pragma once
#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <vector>

#include <sojourn/egps/prognosis.hpp>
#include <sojourn/egps/survival.hpp>

// Estimates for states that were learned from the very rows at hand. A state's `own` rows flatter
// it: they lie further from the `pooled` value of all rows than the truth does. The rows that the
// folds put there `unseen` do not, but they are of other regions, which may be quite unlike it. So
// the estimate is the unseen one, held between the own and the pooled, and the limits span both.
// If no fold finds the state, the pooled value stands for the unseen one. Tests stay the unseen's.
namespace sojourn::egps::detail {

[[nodiscard]] inline double reconciled(double own, double unseen, double pooled) {
  if (std::isnan(own)) return undefined;
  if (std::isnan(unseen)) return pooled;
  return std::clamp(unseen, std::min(own, pooled), std::max(own, pooled));
}

/// An own `value` at the end of its range has no limits, and is then a limit itself.
[[nodiscard]] inline ConfidenceInterval spanning(double value, const ConfidenceInterval& own,
                                                 const ConfidenceInterval& unseen) {
  if (std::isnan(value) || std::isnan(unseen.lower)) return {};
  return {.lower = std::min(std::fmin(own.lower, value), unseen.lower),
          .upper = std::max(std::fmax(own.upper, value), unseen.upper)};
}

inline void reconcile(std::span<Prognosis> unseen, std::span<const Prognosis> own) {
  Tally all;
  for (const Prognosis& state : own) {
    all.positives += state.tally.positives;
    all.negatives += state.tally.negatives;
  }
  if (all.rows() == 0) return;
  for (std::size_t s = 0; Prognosis& result : unseen) {
    const Prognosis& state = own[s++];
    if (result.tally.rows() == 0) result.interval = clopper_pearson(all.positives, all.rows());
    result.tally = state.tally;
    result.share = reconciled(state.share, result.share, all.share(Status::positive));
    result.interval = spanning(state.share, state.interval, result.interval);
    result.fisher.statistic = reconciled(state.fisher.statistic, result.fisher.statistic, 1.0);
  }
}

/// At each time of either curve. The numbers at risk, and the events, are the own rows'.
[[nodiscard]] inline KaplanMeier reconciled(const KaplanMeier& own, const KaplanMeier& unseen,
                                            const KaplanMeier& pooled) {
  KaplanMeier curve;
  std::ranges::set_union(own.times, unseen.times, std::back_inserter(curve.times));
  for (std::size_t next = 0; const double time : curve.times) {
    const SurvivalEstimate a = own.at(time), b = unseen.at(time);
    const auto [lower, upper] = spanning(a.survival, {a.lower, a.upper}, {b.lower, b.upper});
    curve.estimates.push_back(
        {reconciled(a.survival, b.survival, pooled.at(time).survival), undefined, lower, upper});
    curve.at_risk.push_back(own.at_risk_at(time));
    const bool is_own = next < own.times.size() && own.times[next] == time;
    curve.events.push_back(is_own ? own.events[next++] : 0.0);
  }
  return curve;
}

/// `own` and `unseen` give each row's state.
inline void reconcile(SurvivalAnalysis& result, const Configuration& configuration,
                      std::span<const Index> own, std::vector<Index> unseen,
                      const Outcomes& outcomes) {
  const SurvivalAnalysis of_own = survival_by_state(configuration, own, outcomes);
  const std::vector<Index> rows = followed(outcomes, assigned_rows(own));
  if (rows.empty()) return;
  const KaplanMeier pooled = kaplan_meier(waits(outcomes, rows));

  // Both hazard ratios must be against one state, which keeps its own rows if the folds give few.
  const Index reference = of_own.reference;
  const bool is_lacking = !result.states[to_size(reference)].can_be_compared();
  for (std::size_t row = 0; Index& state : unseen) {
    if (state > reference) state = unassigned;
    if (own[row++] == reference && is_lacking) state = reference;
  }
  const SurvivalAnalysis of_unseen = survival_by_state(configuration, unseen, outcomes);

  result.reference = reference;
  result.without_record = of_own.without_record;
  for (std::size_t s = 0; s < result.states.size(); ++s) {
    const StateSurvival &a = of_own.states[s], &b = of_unseen.states[s];
    StateSurvival& state = result.states[s];
    state = {.rows = a.rows, .events = a.events, .against_rest = state.against_rest};
    if (a.rows == 0) continue;
    state.curve = reconciled(a.curve, b.rows > 0 ? b.curve : pooled, pooled);
    const double ratio = a.log_hazard_ratio.estimate;
    const bool is_spared = b.rows >= StateSurvival::least_rows && b.events == 0;
    const double estimate =
        reconciled(ratio, is_spared ? -infinity : b.log_hazard_ratio.estimate, 0.0);
    state.limits =
        spanning(ratio, a.limits, b.can_be_compared() ? b.limits : ConfidenceInterval{0.0, 0.0});
    const double margin = std::max(estimate - state.limits.lower, state.limits.upper - estimate);
    state.log_hazard_ratio = {estimate, margin / sojourn::detail::normal_margin(0.95)};
  }
}

}  // namespace sojourn::egps::detail
