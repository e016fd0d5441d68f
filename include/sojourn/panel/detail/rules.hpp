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
  /// A state starts with so many phases, each so many times as long as the one before. The last is
  /// reached after so many Markov mean stays, or else late in follow-up.
  static constexpr Index phases = 6;
  static constexpr double growth = 1.3, span = 1.6, span_of_follow_up = 0.8;
  /// If its log hazard then rises by this it gets 14 phases, and at twice this 30 and then 62. They
  /// are of equal length, and the last is reached when this share of the stays have ended.
  static constexpr double steep_rise = 1.5, spanned_share = 0.85;
  static constexpr Index most_refined_phases = 30;
  /// If it falls by this instead, it gets one phase more, and much shorter first ones.
  static constexpr double steep_fall = 0.8, early_growth = 1.7;
  /// More phases are kept unless they lose this much log marginal likelihood, since their bias is
  /// less. Yet more are tried only if they gained the second.
  static constexpr double evidence_to_spare = 1.0, evidence_to_go_on = 4.0;
  /// If a dated move's log rate then falls by this over the first three phases, the first is split
  /// at this share of its length, and again while that gains so much evidence. One that is shorter
  /// than this share of a gap between visits is left whole, since the work grows with the fastest
  /// rate.
  static constexpr double early_fall = 0.3, split_share = 0.2, evidence_to_split_again = 1.0;
  static constexpr double shortest_to_split = 0.1;

  /// A log rate's change from first phase to last has the deviation s, and s the prior
  /// s^power exp(-s^2 / 2 scale^2). A power above 0 keeps s from being estimated as 0, which would
  /// give limits that assume the Markov model. All moves from a state share one such change, and
  /// each has a smaller one of its own.
  static constexpr double shape_power = 1.0, shape_scale = 4.0, own_power = 0.5, own_scale = 2.0;
  /// Half of its variance is a steady drift over the phases, and the rest a random walk.
  static constexpr double drift_share = 0.5;

  /// A search has converged when a Newton step promises no more log-likelihood than this, which
  /// leaves it within a seventieth of a standard error. It aims for the second.
  static constexpr double converged_gain = 1e-4, final_gain = 1e-7;
  static constexpr double rough_gain = 0.02;  ///< Enough for a fit that only starts another.

  /// A log rate with a larger standard error, or limits of five times either way, is hardly
  /// identified. One with so many moves in a usual gap may have no upper limit.
  static constexpr double unidentified_sd = 0.8, fast_moves = 2.0;

  /// A trend or a product must lower AIC by this, and by twice the log of the number tested. With
  /// three moves, chance does so in about one cohort of fifty.
  static constexpr double least_fall_of_aic = 4.0;
  /// Each addition costs a fit, and their test grows as the square of their coefficients.
  static constexpr Index most_additions = 5, most_tested_coefficients = 300;
  /// Rates that drift are held constant in so many steps over the whole range of time or age.
  static constexpr double drift_steps = 25.0;
  /// A prediction follows a drift for so many steps, and then holds the rates.
  static constexpr double steps_ahead = 250.0;
  /// With phases and so many subjects, the outer product of their scores is as good as the observed
  /// information, which costs a pass over the data for each coefficient.
  static constexpr Index subjects_for_outer_product = 300;
  /// The work grows as the cube of the phases, so only so many states get them, and none gets more
  /// beyond so many in all.
  static constexpr Index most_shaped_states = 10, most_phases = 150;
  static constexpr Index most_states = 50, most_coefficients = 1000;
};

}  // namespace sojourn::detail
