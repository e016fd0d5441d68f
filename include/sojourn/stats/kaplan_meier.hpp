#pragma once
#include <cmath>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// Survival at one time. The error and limits are `undefined` once survival is 0.
struct SurvivalEstimate {
  double survival = 1.0;
  double standard_error = 0.0;  ///< Greenwood's.
  double lower = 1.0;           ///< Limits from the log(-log) scale, so within [0, 1].
  double upper = 1.0;
};

/// A right-continuous step curve, with one entry for each time at which the risk set changes.
struct KaplanMeier {
  std::vector<double> times{};
  std::vector<double> at_risk{};  ///< Just before each time.
  std::vector<double> events{};
  std::vector<SurvivalEstimate> estimates{};

  [[nodiscard]] SurvivalEstimate at(double t) const {
    const Index steps = detail::steps_by(times, t);
    return steps == 0 ? SurvivalEstimate{} : estimates[to_size(steps - 1)];
  }
  [[nodiscard]] double at_risk_at(double t) const { return detail::at_risk_at(times, at_risk, t); }

  /// When survival falls to a half, or the middle of a step that is exactly a half.
  /// May be infinite.
  [[nodiscard]] double median() const {
    const auto first_below = [&](double level) {
      for (std::size_t i = 0; i < times.size(); ++i)
        if (estimates[i].survival < level) return times[i];
      return infinity;
    };
    const double reached = first_below(0.5 + 1e-12);
    const double passed = first_below(0.5 - 1e-12);
    return std::isfinite(passed) ? (reached + passed) / 2 : reached;
  }
};

struct KaplanMeierOptions {
  double confidence = 0.95;
};

namespace detail {

/// Kaplan and Meier's curve with its standard errors, but with no limits yet.
[[nodiscard]] inline KaplanMeier product_limit(const Sample& sample) {
  const std::vector<Change> changes = changes_in_order(
      sample.size(), [&](Index row) { return exact_spell(sample, row, "kaplan_meier"); });
  require(!changes.empty(), "the sample has no time at risk");
  const std::size_t count = distinct_times(changes);
  KaplanMeier curve{std::vector<double>(count), std::vector<double>(count),
                    std::vector<double>(count), std::vector<SurvivalEstimate>(count)};
  RiskSet at_risk;
  for (std::size_t i = changes.size(), k = count - 1; i-- > 0;) {
    at_risk.undo(changes[i]);
    curve.times[k] = changes[i].time;
    curve.at_risk[k] = at_risk.weight;
    curve.events[k] += changes[i].event_weight();
    k -= opens_time(changes, i) ? 1 : 0;
  }
  double survival = 1.0;
  double greenwood = 0.0;  // the variance of log S: sum of d / (n (n - d))
  for (std::size_t k = 0; k < count; ++k) {
    const double n = curve.at_risk[k];
    const double events = curve.events[k];
    if (events > 0) {
      survival *= events < n * (1 - 1e-12) ? 1 - events / n : 0.0;
      greenwood += events / n / (n - events);
    }
    const double error = survival > 0 ? survival * std::sqrt(greenwood) : undefined;
    curve.estimates[k] = {survival, error, undefined, undefined};
  }
  return curve;
}

}  // namespace detail

/// The product-limit estimate of the wait for any event. At a tie, events precede censoring.
[[nodiscard]] inline KaplanMeier kaplan_meier(const Sample& sample,
                                              const KaplanMeierOptions& options = {}) {
  const double z = detail::normal_margin(options.confidence);
  KaplanMeier curve = detail::product_limit(sample);
  SurvivalEstimate last;
  for (SurvivalEstimate& now : curve.estimates) {
    if (now.survival < last.survival) {
      const double log_survival = std::log(now.survival);
      const double power = std::exp(-z * now.standard_error / (now.survival * log_survival));
      last = {now.survival, now.standard_error, std::exp(log_survival * power),
              std::exp(log_survival / power)};
    }
    now = last;
  }
  return curve;
}

}  // namespace sojourn
