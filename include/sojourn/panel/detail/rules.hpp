#pragma once

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The constants of a panel fit. Priors are normal, and on standardised columns.
struct PanelRules {
  /// Of a log rate, around the cohort's rate of changing state: a factor of 400 either way.
  static constexpr double rate_sd = 3.0;
  /// Of a log hazard ratio, for a flag and for one standard deviation of a number. They are tighter
  /// than for exact histories, since a move that is never seen directly trades off against others.
  static constexpr double flag_sd = 2.5, number_sd = 1.5;
  /// Of the log odds of a misreading. Beyond even odds, two states would swap their names.
  static constexpr double misread_mean = -2.5, misread_sd = 2.0;
  /// Stands for no prior. It only keeps a fit finite when a rate runs to 0.
  static constexpr double flat_sd = 1000.0;

  /// A state that is left less often than this says nothing of its stay's shape.
  static constexpr double events_for_shape = 10.0;
  /// Nor does one whose mean stay is under this share of the gap to the next visit.
  static constexpr double stay_for_shape = 0.3;
  static constexpr Index phases = 6;
  static constexpr double growth = 1.3, span = 1.6, span_of_follow_up = 0.8;
  static constexpr double slope_share = 0.2, shape_power = 1, own_power = 1, shape_scale = 4,
                          own_scale = 2;

  /// A search has converged when a Newton step promises no more log-likelihood than this, which
  /// leaves it within a seventieth of a standard error. It aims for the second.
  static constexpr double converged_gain = 1e-4, final_gain = 1e-7;
  static constexpr double rough_gain = 0.02;  ///< Enough for a fit that only starts another.

  /// A log rate with a larger standard error, or limits of five times either way, is hardly
  /// identified. One with so many moves in a usual gap may have no upper limit.
  static constexpr double unidentified_sd = 0.8, fast_moves = 2.0;

  /// Rates that drift are held constant in so many steps over the whole range of time or age.
  static constexpr double drift_steps = 25.0;
  /// A prediction follows a drift for so many steps, and then holds the rates.
  static constexpr double steps_ahead = 250.0;
  /// With phases and so many subjects, the outer product of their scores is as good as the observed
  /// information, which costs a pass over the data for each coefficient.
  static constexpr Index subjects_for_outer_product = 5000;
  static constexpr Index most_states = 50, most_coefficients = 1000;
};

}  // namespace sojourn::detail
