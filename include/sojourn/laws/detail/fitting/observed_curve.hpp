#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/stats/detail/curve_gap.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/turnbull.hpp>

// The curve that a fitted law is set against, in its warnings and in its figures.
namespace sojourn::detail {

struct ObservedCurve {
  KaplanMeier steps{};      ///< Turnbull's, if there are intervals.
  double start = infinity;  ///< They are conditional on lasting this long.
  bool has_intervals = false;

  [[nodiscard]] const char* name() const { return has_intervals ? "Turnbull" : "Kaplan-Meier"; }
};

/// Those who outlasted `start`, from then on. An interval that holds it counts as beginning there.
[[nodiscard]] inline Sample from_then_on(const Sample& sample, double start) {
  std::vector<Observation> later;
  for (Observation wait : sample) {
    if ((wait.is_interval() ? wait.upper : wait.time) <= start) continue;
    wait.entry = std::max(wait.entry, start);
    wait.time = std::max(wait.time, start);
    later.push_back(wait);
  }
  return Sample(std::move(later));
}

/// One event among the first few entrants would shift the whole curve, so it starts when a fifth of
/// the largest risk set has entered. Limits take time, and only figures need them.
[[nodiscard]] inline ObservedCurve observed_curve(const Sample& sample, bool for_figures) {
  ObservedCurve curve;
  for (const Observation& wait : sample) {
    if (wait.weight == 0) continue;
    curve.start = std::min(curve.start, wait.entry);
    curve.has_intervals = curve.has_intervals || wait.is_interval();
  }
  const auto estimate = [&](const Sample& waits) -> KaplanMeier {
    if (!curve.has_intervals) return for_figures ? kaplan_meier(waits) : product_limit(waits);
    return turnbull(waits, for_figures ? TurnbullOptions{} : TurnbullOptions{1e-4, 200});
  };
  curve.steps = estimate(sample);
  const std::vector<double>& at_risk = curve.steps.at_risk;
  const double enough = std::ranges::max(at_risk) / 5;
  const auto full = std::ranges::find_if(at_risk, [&](double count) { return count >= enough; });
  if (full == at_risk.begin()) return curve;
  curve.start = curve.steps.times[to_size(full - at_risk.begin() - 1)];
  curve.steps = estimate(from_then_on(sample, curve.start));
  return curve;
}

/// Turnbull's curve takes many passes, so a check uses evenly spaced rows of a large sample.
[[nodiscard]] inline ObservedCurve curve_for_check(const Sample& sample) {
  constexpr Index most_rows = 2000;
  if (sample.size() <= most_rows || std::ranges::none_of(sample, &Observation::is_interval))
    return observed_curve(sample, false);
  std::vector<Observation> all(sample.begin(), sample.end());
  std::erase_if(all, [](const Observation& wait) { return wait.weight == 0; });
  const Index rows = std::min(most_rows, std::ssize(all));
  std::vector<Observation> some;
  some.reserve(to_size(rows));
  for (Index i = 0; i < rows; ++i) some.push_back(all[to_size(i * std::ssize(all) / rows)]);
  return observed_curve(Sample(std::move(some)), false);
}

/// The law's distance from the curve, at up to a hundred of its event times before `until`.
template <Law L>
[[nodiscard]] CurveGap gap_to(const ObservedCurve& curve, const L& law, double until) {
  const KaplanMeier& steps = curve.steps;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < steps.times.size(); ++i)
    if (steps.events[i] > 0 && steps.times[i] > curve.start && steps.times[i] <= until)
      places.push_back(i);
  const std::size_t stride = 1 + places.size() / 100;
  std::vector<double> times{curve.start};
  for (std::size_t k = 0; k < places.size(); k += stride) times.push_back(steps.times[places[k]]);
  const auto values = values_over(law, times);

  CurveGap gap;
  for (std::size_t k = 1; k < times.size(); ++k) {
    const std::size_t i = places[(k - 1) * stride];
    const double fitted = std::exp(values[0].cumulative_hazard - values[k].cumulative_hazard);
    // Greenwood's error vanishes at either end, so the law's own binomial one is a floor.
    // Turnbull's curve converges as the cube root.
    const double count = steps.at_risk[i] / (i > 0 ? steps.estimates[i - 1].survival : 1.0);
    const double error = curve.has_intervals ? 0.5 / std::cbrt(count)
                                             : std::fmax(std::sqrt(fitted * (1 - fitted) / count),
                                                         steps.estimates[i].standard_error);
    gap.add(times[k], 1 - fitted, 1 - steps.estimates[i].survival, error);
  }
  return gap;
}

}  // namespace sojourn::detail
