#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/prognosis/cohort_curves.hpp>
#include <sojourn/stats/confidence.hpp>

// Contrasts between the answers of groups that share no subject.
namespace sojourn::detail {

/// The lower limit of a - b lies as far below it as a's lower and b's upper limit lie from theirs,
/// added in squares (Zou and Donner, 2008). That keeps their skew, and serves for any kind of
/// limit.
[[nodiscard]] inline PointEstimate independent_difference(const PointEstimate& a,
                                                          const PointEstimate& b, double margin) {
  const double value = a.value - b.value;
  const double below = std::hypot(a.value - a.lower, b.upper - b.value);
  const double above = std::hypot(a.upper - a.value, b.value - b.lower);
  return {value, value - below, value + above, (below + above) / (2 * margin)};
}

/// The same on the log scale.
[[nodiscard]] inline PointEstimate independent_ratio(const PointEstimate& a, const PointEstimate& b,
                                                     double margin) {
  if (!(a.value > 0 && b.value > 0)) return {a.value / b.value};
  const auto logs = [](const PointEstimate& x) {
    return PointEstimate{std::log(x.value), std::log(x.lower), std::log(x.upper)};
  };
  const PointEstimate gap = independent_difference(logs(a), logs(b), margin);
  return {a.value / b.value, std::exp(gap.lower), std::exp(gap.upper), gap.standard_error};
}

[[nodiscard]] inline LevelContrast independent_contrast(const CohortCurve& a, const CohortCurve& b,
                                                        double margin) {
  const auto each = [&](std::vector<PointEstimate> CohortCurve::* values, auto compare) {
    std::vector<PointEstimate> compared = a.*values;
    for (std::size_t i = 0; i < compared.size(); ++i)
      compared[i] = compare(compared[i], (b.*values)[i], margin);
    return compared;
  };
  return {.difference = {.level = a.level,
                         .risk = each(&CohortCurve::risk, independent_difference),
                         .restricted_mean =
                             independent_difference(a.restricted_mean, b.restricted_mean, margin),
                         .time_alive = independent_difference(a.time_alive, b.time_alive, margin),
                         .time_in_state = each(&CohortCurve::time_in_state, independent_difference),
                         .drawn = each(&CohortCurve::drawn, independent_difference)},
          .risk_ratio = each(&CohortCurve::risk, independent_ratio)};
}

/// The risk at a time between those of a grid.
[[nodiscard]] inline double risk_on_grid(const PassageSummary& summary,
                                         const std::vector<double>& grid, double time) {
  const std::size_t after =
      std::clamp<std::size_t>(to_size(steps_by(grid, time)), 1, grid.size() - 1);
  return std::lerp(summary.cdf[after - 1], summary.cdf[after],
                   (time - grid[after - 1]) / (grid[after] - grid[after - 1]));
}

/// A group's answer, which has its occupation, at the times of a result.
///
/// A fit has no move that was not seen, and so is sure of a risk of 0. Such a risk gets the
/// binomial's upper limit for those who were followed so long.
[[nodiscard]] inline CohortCurve curve_of_group(const std::string& name,
                                                const PassageAnalysis& analysis,
                                                const StandardisedCohort& result) {
  using Pick = std::function<double(const PassageSummary&)>;
  const auto estimate = [&](const PassageAnswer& answer, const Pick& pick) -> PointEstimate {
    if (!answer.lower || !answer.upper) return {pick(answer.estimate)};
    const double lower = pick(*answer.lower), upper = pick(*answer.upper);
    return {pick(answer.estimate), lower, upper,
            (upper - lower) / (2 * normal_margin(result.confidence))};
  };
  const auto risk_at = [&](double time, const PassageAnswer& answer, const Pick& pick) {
    PointEstimate risk = estimate(answer, pick);
    if (answer.estimate.reach == 0 && time > 0)
      risk.upper =
          1 - std::pow(tail_beyond(result.confidence), 1 / analysis.empirical.at_risk_at(time));
    return risk;
  };
  const PassageAnswer& answer = analysis.answer;
  CohortCurve curve{.level = name,
                    .restricted_mean = estimate(answer, &PassageSummary::restricted_mean),
                    .time_alive = estimate(answer, &PassageSummary::time_alive)};
  for (std::size_t i = 0; i < result.times.size(); ++i)
    curve.risk.push_back(
        risk_at(result.times[i], answer, [i](const PassageSummary& s) { return s.cdf[i]; }));
  for (std::size_t k = 0; k < answer.estimate.states.size(); ++k)
    curve.time_in_state.push_back(
        estimate(answer, [k](const PassageSummary& s) { return s.states[k].restricted_time; }));
  if (const auto& grid = analysis.curve)
    for (const double t : result.drawn_times)
      curve.drawn.push_back(risk_at(t, *grid, [&](const PassageSummary& s) {
        return risk_on_grid(s, grid->question.times, t);
      }));
  return curve;
}

}  // namespace sojourn::detail
