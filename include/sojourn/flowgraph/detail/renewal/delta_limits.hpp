#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/renewal_passage.hpp>
#include <sojourn/hazards/detail/uncertainty.hpp>
#include <sojourn/prognosis/detail/limit_scale.hpp>
#include <sojourn/stats/confidence.hpp>

// Limits by the delta method, each on a scale on which its estimate is about normal and has no
// bounds.
namespace sojourn::detail {

/// Of each of the summary's `estimates()`.
[[nodiscard]] inline std::vector<LimitScale> normal_scales(PassageSummary summary) {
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
  std::vector<LimitScale> scales;
  for (const double* most : summary.estimates()) scales.push_back({std::abs(*most), *most < 0});
  return scales;
}

/// How finely the equations are solved for an answer's change with the coefficients.
///
/// Wide cells blur a passage through many short stays, and with it that change. So they are halved
/// until the risks are near the estimate's, if that is affordable. What blur is left has flattened
/// the curve, and errors are widened by as much.
struct RoughCells {
  RoughCells(const HazardModel& model, const RenewalQuestion& question,
             const PassageSummary& estimate) {
    constexpr double near = 0.005, most_work = 1e7, tail = 1e-3;
    constexpr Index most_parts = 8;
    for (;; parts *= 2) {
      const PassageSummary rough = question.rough_answer(model.moves, parts);
      double gap = 0.0, flattening = 1.0;
      for (std::size_t i = 0; i < rough.cdf.size(); ++i) {
        const auto slope = [i](const PassageSummary& s) {
          return -s.hazard[i] / std::log1p(-s.cdf[i]);
        };
        const double own = std::abs(rough.cdf[i] - estimate.cdf[i]);
        gap = std::max(gap, own);
        if (own > near && estimate.cdf[i] > tail && estimate.cdf[i] < 1 - tail)
          flattening = std::fmax(flattening, slope(estimate) / slope(rough));
      }
      widening = flattening;
      if (gap <= near || parts == most_parts || question.work(2 * parts) > most_work) return;
    }
  }

  Index parts = 1;
  double widening = 1.0;
};

/// The standard errors need only coarse cells, and are set around the accurate estimate.
[[nodiscard]] inline std::pair<PassageSummary, PassageSummary> delta_limits(
    const HazardModel& model, const RenewalQuestion& question, const PassageSummary& estimate,
    double confidence) {
  const std::vector<LimitScale> scales = normal_scales(estimate);
  const RoughCells cells(model, question, estimate);
  const auto directions =
      static_cast<Index>(std::clamp(2e9 / (1 + question.work(cells.parts)), 40.0, 200.0));
  const auto statistic = [&](std::span<const MoveHazard> moves) {
    PassageSummary summary = question.rough_answer(moves, cells.parts);
    Array<> values(std::ssize(scales));
    for (Index k = 0; const double* value : summary.estimates()) {
      values[k] = scales[to_size(k)].to(*value);
      ++k;
    }
    return values;
  };
  const Uncertainty uncertainty(model,
                                [&](const MoveHazard& move) { return question.depends_on(move); });
  const Array<> margins = normal_margin(confidence) * cells.widening *
                          uncertainty.variances(statistic, directions).sqrt();

  const auto limit = [&](double sign) {
    PassageSummary summary = estimate;
    for (Index k = 0; double* value : summary.estimates()) {
      const LimitScale& scale = scales[to_size(k)];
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
