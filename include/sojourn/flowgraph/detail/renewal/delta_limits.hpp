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
/// the curve, and the errors of its values are widened by as much. Blur moves no mean or median.
struct RoughCells {
  RoughCells(const HazardModel& model, const RenewalQuestion& question,
             const PassageSummary& estimate) {
    constexpr double most_work = 3e6;
    constexpr Index most_parts = 8;
    for (;; parts *= 2) {
      const RenewalQuestion::RoughAnswer rough = question.rough_answer(model.moves, parts);
      work = rough.work;
      if (judge(rough.summary, estimate) || parts == most_parts || 4 * work > most_work) return;
    }
  }

  /// Of the error of a summary's k-th estimate.
  [[nodiscard]] double widening(std::size_t k) const {
    return k < PassageSummary::single_estimates ? 1.0 : flattening;
  }

  Index parts = 1;
  double work = 0.0;  ///< Of one answer.
  double flattening = 1.0;

 private:
  /// Whether the rough curve is near enough. At the median, blur shows only in the slope.
  bool judge(const PassageSummary& rough, const PassageSummary& estimate) {
    constexpr double near = 0.005, tail = 1e-3, notably_flatter = 1.25, central = 0.25;
    bool is_near = true;
    flattening = 1.0;
    for (std::size_t i = 0; i < rough.cdf.size(); ++i) {
      const auto slope = [i](const PassageSummary& s) {
        return -s.hazard[i] / std::log1p(-s.cdf[i]);
      };
      const double ratio = slope(estimate) / slope(rough);
      const double side = std::min(estimate.cdf[i], 1 - estimate.cdf[i]);
      const bool is_blurred = std::abs(rough.cdf[i] - estimate.cdf[i]) > near ||
                              (side > central && ratio > notably_flatter);
      is_near &= !is_blurred;
      if (is_blurred && side > tail) flattening = std::fmax(flattening, ratio);
    }
    return is_near;
  }
};

/// The standard errors need only coarse cells, and are set around the accurate estimate.
[[nodiscard]] inline std::pair<PassageSummary, PassageSummary> delta_limits(
    const HazardModel& model, const RenewalQuestion& question, const PassageSummary& estimate,
    double confidence) {
  const std::vector<LimitScale> scales = normal_scales(estimate);
  const RoughCells cells(model, question, estimate);
  const auto statistic = [&](std::span<const MoveHazard> moves) {
    PassageSummary summary = question.rough_answer(moves, cells.parts).summary;
    Array<> values(std::ssize(scales));
    for (Index k = 0; const double* value : summary.estimates()) {
      values[k] = scales[to_size(k)].to(*value);
      ++k;
    }
    return values;
  };
  const Uncertainty uncertainty(model,
                                [&](const MoveHazard& move) { return question.depends_on(move); });
  // If there are too many directions to take each, random sums of them are worth less effort.
  constexpr double fewest = 40, most = 200;
  const double effort = static_cast<double>(uncertainty.size()) <= most ? 1e9 : 1e8;
  const auto directions = static_cast<Index>(std::clamp(effort / (1 + cells.work), fewest, most));
  const Array<> margins =
      normal_margin(confidence) * uncertainty.variances(statistic, directions).sqrt();

  const auto limit = [&](double sign) {
    PassageSummary summary = estimate;
    for (Index k = 0; double* value : summary.estimates()) {
      const LimitScale& scale = scales[to_size(k)];
      const double centre = scale.to(*value), margin = margins[k] * cells.widening(to_size(k));
      ++k;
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
