#pragma once
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/renewal_passage.hpp>
#include <sojourn/hazards/detail/uncertainty.hpp>
#include <sojourn/stats/confidence.hpp>

// Limits by the delta method, each on a scale on which its estimate is about normal and has no
// bounds.
namespace sojourn::detail {

/// log(-log(1 - value / most)), which for a risk is the log of a cumulative hazard. A share that is
/// not a risk has its log odds, and a value with no upper bound its log.
struct NormalScale {
  double most = infinity;
  bool is_risk = false;

  [[nodiscard]] double to(double value) const {
    if (most == infinity) return std::log(value);
    const double share = value / most;
    if (share > 1 - 1e-9) return infinity;  // what is left is rounding
    return is_risk ? std::log(-std::log1p(-share)) : std::log(share / (1 - share));
  }

  [[nodiscard]] double from(double x) const {
    if (most == infinity) return std::exp(x);
    return most * (is_risk ? -std::expm1(-std::exp(x)) : 1 / (1 + std::exp(-x)));
  }
};

/// Of each of the summary's `estimates()`.
[[nodiscard]] inline std::vector<NormalScale> normal_scales(PassageSummary summary) {
  // Each estimate is replaced by its greatest possible value, which is negated for a risk.
  for (double* value : summary.estimates()) *value = infinity;
  summary.restricted_mean = summary.time_alive = summary.horizon;
  summary.reach = -1;
  std::ranges::fill(summary.cdf, -1);
  std::ranges::fill(summary.pending, 1);
  for (StateUse& use : summary.states) {
    std::ranges::fill(use.occupation, 1);
    use.restricted_time = summary.horizon;
  }
  std::vector<NormalScale> scales;
  for (const double* most : summary.estimates()) scales.push_back({std::abs(*most), *most < 0});
  return scales;
}

/// The standard errors need only the coarsest cells, and are set around the accurate estimate.
[[nodiscard]] inline std::pair<PassageSummary, PassageSummary> delta_limits(
    const HazardModel& model, const RenewalQuestion& question, const PassageSummary& estimate,
    double confidence) {
  const std::vector<NormalScale> scales = normal_scales(estimate);
  const auto statistic = [&](std::span<const MoveHazard> moves) {
    PassageSummary summary = question.rough_answer(moves);
    Array<> values(std::ssize(scales));
    for (Index k = 0; const double* value : summary.estimates()) {
      values[k] = scales[to_size(k)].to(*value);
      ++k;
    }
    return values;
  };
  const Uncertainty uncertainty(model,
                                [&](const MoveHazard& move) { return question.depends_on(move); });
  const Array<> margins = normal_margin(confidence) * uncertainty.variances(statistic).sqrt();

  const auto limit = [&](double sign) {
    PassageSummary summary = estimate;
    for (Index k = 0; double* value : summary.estimates()) {
      const NormalScale& scale = scales[to_size(k)];
      const double centre = scale.to(*value), margin = margins[k++];
      // A value at the end of its range is certain, unless it is a median that is never reached.
      if (std::isfinite(centre) && std::isfinite(margin))
        *value = scale.from(centre + sign * margin);
      else if (*value == infinity && sign < 0)
        *value = undefined;
    }
    return summary;
  };
  return {limit(-1), limit(1)};
}

}  // namespace sojourn::detail
