#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include <boost/math/special_functions/erf.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/stats/risk_sets.hpp>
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

  /// When survival falls to a half, or the middle of a step that is exactly a half. May be
  /// infinite.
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

/// The product-limit estimate of the wait for any event. At a tie, events precede censoring.
[[nodiscard]] inline KaplanMeier kaplan_meier(const Sample& sample,
                                              const KaplanMeierOptions& options = {}) {
  require(options.confidence > 0 && options.confidence < 1,
          "the confidence must lie between 0 and 1, not ", options.confidence);
  const double z = std::numbers::sqrt2 * boost::math::erf_inv(options.confidence, MathPolicy());
  KaplanMeier curve;
  SurvivalEstimate now;
  double greenwood = 0.0;  // the variance of log S: sum of d / (n (n - d))
  const auto step = [&](double time, const Vector<>& at_risk,
                        std::span<const detail::Spell> ending) {
    double events = 0.0;
    for (const detail::Spell& spell : ending) events += spell.to > 0 ? spell.weight : 0.0;
    const double n = at_risk(0);
    if (events > 0 && (now.survival == 0 || events >= n * (1 - 1e-12))) {
      now = {0.0, undefined, undefined, undefined};
    } else if (events > 0) {
      const double survival = now.survival * (1 - events / n);
      greenwood += events / (n * (n - events));
      const double power = std::exp(-z * std::sqrt(greenwood) / std::log(survival));
      now = {survival, survival * std::sqrt(greenwood), std::pow(survival, power),
             std::pow(survival, 1 / power)};
    }
    curve.times.push_back(time);
    curve.at_risk.push_back(n);
    curve.events.push_back(events);
    curve.estimates.push_back(now);
  };
  detail::sweep_risk_sets(detail::spells_of(sample), 1, step);
  return curve;
}

}  // namespace sojourn
