#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/sample.hpp>

// Event times recorded in whole steps, such as years, are the intervals (t - step, t].
namespace sojourn::detail {

struct LatticeRule {
  /// Taking a tie of d among n events as exact shifts the cdf by about d / 2n, and its standard
  /// error is up to 1 / (2 sqrt n). So a lattice is coarse once d exceeds this times sqrt n.
  static constexpr double coarse_tie = 0.5;
  static constexpr double least_tie = 4;        ///< Fewer may be a coincidence of round numbers.
  static constexpr double slack = 0.1;          ///< In steps: a month printed as 0.08 is 0.04 off.
  static constexpr double least_share = 0.9;    ///< Of the events; a few may be known more finely.
  static constexpr std::size_t commonest = 12;  ///< The times whose gaps suggest the step.
};

struct Tie {
  double time;
  double weight;
};

[[nodiscard]] inline double weight_of(const std::vector<Tie>& ties) {
  double weight = 0.0;
  for (const Tie& tie : ties) weight += tie.weight;
  return weight;
}

/// The distinct positive event times, in order. There are none if any event has an upper limit,
/// since the sample then says for itself how it was recorded.
[[nodiscard]] inline std::vector<Tie> event_ties(const Sample& sample) {
  std::vector<Tie> events;
  for (const Observation& wait : sample) {
    if (!wait.event || wait.weight == 0) continue;
    if (!std::isnan(wait.upper)) return {};
    if (wait.time > 0) events.push_back({wait.time, wait.weight});
  }
  std::vector<Tie> ties;
  for (const Tie& event : sorted_by<&Tie::time>(std::move(events))) {
    if (ties.empty() || event.time > ties.back().time * (1 + 1e-12))
      ties.push_back({event.time, 0});
    ties.back().weight += event.weight;
  }
  return ties;
}

[[nodiscard]] inline bool is_on_lattice(double time, double step,
                                        double slack = LatticeRule::slack) {
  const double steps = std::round(time / step);
  return steps >= 1 && std::abs(time / step - steps) <= slack;
}

/// The least-squares step of t = origin + k step. It is renewed at each time, so that a rough
/// first value still counts the steps k to the far ones rightly.
[[nodiscard]] inline double refined_step(const std::vector<Tie>& ties, double origin, double step) {
  double products = 0.0;
  double squares = 0.0;
  for (const auto& [time, weight] : ties) {
    const double k = std::round((time - origin) / step);
    if (k < 1 || std::abs((time - origin) / step - k) > 3 * LatticeRule::slack) continue;
    products += weight * k * (time - origin);
    squares += weight * k * k;
    step = products / squares;
  }
  return step;
}

/// The step of the lattice on which the events lie, or 0 if there is none or it is too fine to
/// matter. The events of all exits count; censored times and entries need not lie on it.
[[nodiscard]] inline double coarse_step(const Sample& sample) {
  const std::vector<Tie> ties = event_ties(sample);
  if (ties.size() < 2) return 0.0;
  const double events = weight_of(ties);
  std::vector<Tie> common(std::min(ties.size(), LatticeRule::commonest));
  std::partial_sort_copy(ties.begin(), ties.end(), common.begin(), common.end(),
                         [](const Tie& a, const Tie& b) {
                           return std::pair(-a.weight, a.time) < std::pair(-b.weight, b.time);
                         });
  const double heap = common.front().weight;
  if (heap < std::max(LatticeRule::least_tie, LatticeRule::coarse_tie * std::sqrt(events)))
    return 0.0;

  std::ranges::sort(common, {}, &Tie::time);
  // A few times lie near some lattice by chance, so they must lie nearer.
  const double slack =
      LatticeRule::slack * std::min(1.0, static_cast<double>(ties.size() - 1) / 10);
  double best = 0.0;
  double best_held = 0.0;
  for (std::size_t i = 1; i < common.size(); ++i) {
    const double origin = common[i - 1].time;
    const double step =
        refined_step(ties, 0.0, refined_step(ties, origin, common[i].time - origin));
    std::vector<Tie> on = ties;
    std::erase_if(on, [&](const Tie& tie) { return !is_on_lattice(tie.time, step, slack); });
    const double held = weight_of(on);
    // One heap of events lies on the lattice of its own time, so most others must agree too.
    if (held < LatticeRule::least_share * events || held < (events + heap) / 2) continue;
    // A lattice holds every multiple of its step, so the longest step wins; then the closest.
    if (step > 1.5 * best || (step > best / 1.5 && held > best_held)) {
      best = refined_step(on, 0.0, step);
      best_held = held;
    }
  }
  return best;
}

/// An event at t as one in (t - step, t], but after its entry. One at its own entry time was never
/// at risk, as in Kaplan-Meier's curve, and becomes a censored wait of no length. A censored time
/// still means that the wait outlasted it, and an event at 0 is left as it is.
[[nodiscard]] inline Observation within_step(Observation wait, double step) {
  if (!wait.event || wait.is_interval() || wait.time == 0) return wait;
  if (wait.time == wait.entry) {
    wait.event = false;
    return wait;
  }
  // Whole multiples make the ends of neighbouring intervals meet exactly.
  const double steps = std::round(wait.time / step);
  const bool snaps = is_on_lattice(wait.time, step) && steps * step > wait.entry;
  wait.upper = snaps ? steps * step : wait.time;
  wait.time = std::max(wait.entry, snaps ? (steps - 1) * step : wait.time - step);
  return wait;
}

/// The sample with the events that lie on the lattice as intervals. Any others stay exact.
[[nodiscard]] inline Sample on_lattice(const Sample& sample, double step) {
  std::vector<Observation> waits(sample.begin(), sample.end());
  for (Observation& wait : waits)
    if (is_on_lattice(wait.time, step)) wait = within_step(wait, step);
  return Sample(std::move(waits));
}

}  // namespace sojourn::detail
