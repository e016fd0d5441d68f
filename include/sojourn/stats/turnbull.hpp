#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

struct TurnbullOptions {
  double tolerance = 1e-7;  ///< Stop when an iteration moves the curve by less than this.
  int max_iterations = 10000;
};

/// Events and numbers at risk are expected ones, and there are no standard errors or limits.
struct Turnbull : KaplanMeier {
  bool converged = false;
};

namespace detail {

/// A sample on the grid of all its times. Cell k ends at times[k], and its events are put there.
struct SampleOnGrid {
  struct Interval {
    Index first;  ///< The event fell in one of the cells first .. last.
    Index last;
    double weight;
  };

  std::vector<double> times;
  Vector<> exact;    ///< The weight of the events known to be in each cell.
  Vector<> leaving;  ///< That censored at its end, less that which enters then.
  std::vector<Interval> intervals;

  explicit SampleOnGrid(const Sample& sample) {
    std::vector<Observation> waits(sample.begin(), sample.end());
    std::erase_if(waits, [](const Observation& wait) {
      return wait.weight == 0 || (wait.entry > 0 && wait.time == wait.entry && !wait.is_interval());
    });
    require(!waits.empty(), "the sample has no time at risk");
    for (const Observation& wait : waits) {
      times.push_back(wait.time);
      if (wait.entry > 0) times.push_back(wait.entry);
      if (wait.is_interval()) times.push_back(wait.upper);
    }
    std::sort(times.begin(), times.end());
    times.erase(std::unique(times.begin(), times.end()), times.end());
    exact = leaving = Vector<>::Zero(std::ssize(times));
    const auto cell = [&](double time) { return steps_by(times, time) - 1; };
    for (const Observation& wait : waits) {
      if (wait.entry > 0) leaving[cell(wait.entry)] -= wait.weight;
      if (wait.is_interval()) {
        intervals.push_back({cell(wait.time) + 1, cell(wait.upper), wait.weight});
      } else {
        (wait.event ? exact : leaving)[cell(wait.time)] += wait.weight;
      }
    }
  }

  /// Each interval's weight is shared among its cells as the curve's fall is. `survival[k]` is that
  /// just before cell k.
  [[nodiscard]] Vector<> expected_events(const Vector<>& survival) const {
    Vector<> changes = Vector<>::Zero(survival.size());
    for (const Interval& interval : intervals) {
      const double fall = survival[interval.first] - survival[interval.last + 1];
      if (!(fall > 0)) continue;
      changes[interval.first] += interval.weight / fall;
      changes[interval.last + 1] -= interval.weight / fall;
    }
    Vector<> events = exact;
    double share = 0.0;
    for (Index k = 0; k < events.size(); ++k)
      events[k] += std::max(share += changes[k], 0.0) * (survival[k] - survival[k + 1]);
    return events;
  }
};

}  // namespace detail

/// The step curve of greatest likelihood when events may be known only to lie in intervals
/// (Turnbull, 1976), by EM on the hazards. Without intervals it is Kaplan-Meier's.
[[nodiscard]] inline Turnbull turnbull(const Sample& sample, const TurnbullOptions& options = {}) {
  require(options.max_iterations > 0, "turnbull: max_iterations must be positive");
  const detail::SampleOnGrid grid(sample);
  const Index cells = grid.exact.size();
  Vector<> survival = Vector<>::LinSpaced(cells + 1, 1.0, 0.0);
  Vector<> events;
  Vector<> at_risk(cells);
  Turnbull curve;
  for (int iteration = 0; iteration < options.max_iterations && !curve.converged; ++iteration) {
    events = grid.expected_events(survival);
    double later = 0.0;
    for (Index k = cells - 1; k >= 0; --k) at_risk[k] = later += events[k] + grid.leaving[k];
    double moved = 0.0;
    for (Index k = 0; k < cells; ++k) {
      const double hazard = events[k] > 1e-200 ? events[k] / std::max(at_risk[k], events[k]) : 0.0;
      const double next = survival[k] * (1 - hazard);
      moved = std::max(moved, std::abs(std::exchange(survival[k + 1], next) - next));
    }
    curve.converged = moved < options.tolerance;
  }
  curve.times = grid.times;
  curve.events.assign(events.begin(), events.end());
  for (Index k = 0; k < cells; ++k) {
    curve.at_risk.push_back(std::max(at_risk[k], 0.0));
    curve.estimates.push_back({survival[k + 1], undefined, undefined, undefined});
  }
  return curve;
}

}  // namespace sojourn
