#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The constants of a hazard's fit. Priors are normal, and on standardised columns.
struct HazardRules {
  /// Fewer events say nothing of a hazard's shape, so it is constant.
  static constexpr Index events_for_shape = 5;
  /// Nor of how it depends on the time of entry, or of an effect's bend or drift.
  static constexpr Index events_for_entry = 10, events_for_flexible_effects = 30;

  /// All but flat. It only keeps a fit finite when a resample has no event.
  static constexpr double flat_sd = 100.0;
  /// Of b and c. The Weibull law of shape k has |b| = 1.28 |k - 1| / k.
  static constexpr double shape_sd = 5.0;
  /// Of a log hazard ratio. It hardly moves an estimate, and leaves a level with no events an upper
  /// limit that is near an exact method's or above it, even early in follow-up.
  static constexpr double effect_sd = 5.0;
  /// A spline's prior penalises squared second differences, and this much of its squares.
  static constexpr double ridge = 0.005;

  /// No interval between the baseline's knots is wider than so many times its neighbour.
  static constexpr double widest_neighbour = 3.0;

  /// A covariate spans orders of magnitude if its range is so many times the reach of its lowest
  /// twentieth. That ratio is 20 for a uniform one, and about 4 for a normal one.
  static constexpr double wide_range = 50.0;
  static constexpr Index lowest_part = 20, most_log_knots = 13;

  /// An optional term must raise the log marginal likelihood by this, as AIC asks of a parameter.
  static constexpr double least_evidence = 1.0;
  /// The time of entry needs less. It stands in for all that makes subjects differ, and leaving it
  /// out biases every answer about the cohort. Among many `moves` that could have it, each needs
  /// more, so that chance seldom costs a large model its being a flowgraph.
  [[nodiscard]] static double least_entry_evidence(Index moves) {
    return 0.1 + 1.5 * std::log(std::max(static_cast<double>(moves) / 4, 1.0));
  }
  /// A product needs more, so that chance seldom gives one to any of the `pairs`.
  [[nodiscard]] static double least_interaction_evidence(Index pairs) {
    return least_evidence + std::log(static_cast<double>(pairs + 1));
  }
  /// Its drift and its two bends need this more again, since they are three times as many.
  static constexpr double flexible_interaction_evidence = 1.1;
  /// Each round of the search tests so many interactions, and the rounds go on while they find one.
  static constexpr Index interactions_in_a_round = 3, most_interaction_rounds = 6;
  /// The deviation of f has a prior proportional to this power of itself. It is then never
  /// estimated as 0, which would give limits that assume the three-parameter shape.
  static constexpr double smooth_sd_power = 1.0;

  /// A long cohort's terms are chosen on a sample with at least so many episodes and events.
  static constexpr Index sample_episodes = 40'000, sample_events = 8'000;

  [[nodiscard]] static Index baseline_knots(Index events) { return grown(events, 2, 2.0, 5, 30); }
  /// A covariate's bend may be sharp, as at a threshold. A drift, and the bend of the time of
  /// entry, have the fewer `gentle_knots`.
  [[nodiscard]] static Index bend_knots(Index events) { return grown(events, 2, 0.4, 3, 9); }
  [[nodiscard]] static Index gentle_knots(Index events) { return grown(events, 2, 0.2, 3, 7); }
  /// While fitting, d(t) is held constant in each of so many bands of time.
  [[nodiscard]] static Index bands(Index events) { return grown(events, 0, 0.75, 4, 14); }

 private:
  /// Detail may grow as the cube root of the number of events.
  [[nodiscard]] static Index grown(Index events, Index base, double rate, Index least, Index most) {
    const double more = rate * std::cbrt(static_cast<double>(events)) + 0.5;
    return std::clamp(base + static_cast<Index>(more), least, most);
  }
};

}  // namespace sojourn::detail
