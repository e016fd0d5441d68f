#pragma once
#include <array>

#include <sojourn/core/types.hpp>

// The constants of the learner, with their reasons. Weights are on standardised measures.
namespace sojourn::egps::detail {

/// What the freedom to choose a face takes from a state's evidence, in units of deviance. They are
/// set so that a table without signal seldom yields a state of positive score.
struct Costs {
  /// For the best threshold along a given direction.
  static constexpr double threshold = 4.0;
  /// For each fitted weight, as in Akaike's criterion.
  static constexpr double weight = 2.0;
  /// More for each weight that sharpening turns. A sharp edge repays it, and a trend seldom does.
  static constexpr double turning = 4.0;
  /// More in a wide table, as the signature that a face competes with is judged out of fold.
  static constexpr double wide = 6.0;
};

struct SearchConstants {
  /// Of Fisher's discriminant and the SVM. It steadies the weights of correlated measures.
  static constexpr double ridge = 10.0;
  /// The most measures in an oblique face that does not use them all, so that it can be read.
  static constexpr Index most_sparse = 4;
  /// The SVM only proposes a direction, so it stops after so many steps, or when the number of rows
  /// inside its margin changes by at most 1 in so many.
  static constexpr int svm_steps = 8;
  static constexpr Index svm_settled = 200;
  /// Polishing and sharpening stop sooner when a pass gains nothing, as is usual.
  static constexpr int polishing_passes = 6, sharpening_passes = 3;
  /// Rows searched before have nothing new if at most 1 in so many differs, beyond the first few
  /// hundred, among which every row can matter.
  static constexpr Index rows_per_novelty = 40, few_rows = 400;
  /// Rounds of merging, growing and cutting for each state allowed, since mergers free places.
  static constexpr Index rounds_per_state = 3;
  /// A score must gain this much, so that rounding never decides between two faces.
  static constexpr double least_gain = 1e-9;
  /// The level of the binomial test that makes a region a candidate. It certifies nothing.
  static constexpr double candidate_level = 0.05;
  /// A long table's sample grows if the rarer type has less than this share of the rows.
  static constexpr double rare_share = 0.1;
  /// A cut is first sought in a sample of so many rows, if that is at most a third of them. So many
  /// show the faces of a clear state, and a faint one is then sought in all.
  static constexpr Index scouting_rows = 1500, rows_per_scout = 3;
  /// Among more rows than this, directions are compared at the edges of a histogram's bins, and
  /// only the best gets its exact threshold; unless one bin holds over 1 in so many rows.
  static constexpr Index most_rows_ranked_exactly = 400, rows_per_crowded_bin = 8;
};

struct RoundingConstants {
  /// Rounding a face may take from a state's evidence G the cost of a threshold, and this many of
  /// its standard errors, which are 2 sqrt(G). Two digits then do for most faces of small tables.
  static constexpr double standard_errors = 0.05;
  /// A first digit alone can be a third out, so it may take only this share of that.
  static constexpr double share_for_one_digit = 0.2;
  /// A term that moves a face by under this share of the heaviest is left out if that loses little.
  static constexpr double slight = 0.15;
  /// A threshold moves by at most so many standard deviations, so it stays amid a wide gap.
  static constexpr double reach = 0.1;
  /// A row on a face is half in its state, so at most 1 in so many lie on it.
  static constexpr Index rows_per_tie = 30;
  /// A face of many terms is not read at a glance, and their errors add up.
  static constexpr int digits_of_many = 3, most_digits = 12;
  /// A face's tolerance, as a share of its terms: some hundreds of times their rounding error.
  static constexpr double tolerance = 1e-13;
};

struct LogScaleConstants {
  /// A lognormal column has this skewness when its middle 95% span a factor of 6. Over less, its
  /// logarithm is nearly a straight line.
  static constexpr double least_skewness = 1.5;
  /// The logarithm must leave less than this share of the skewness.
  static constexpr double skewness_left = 0.5;
  /// A column of fewer different values is a grade. Skewness is judged from at most so many rows.
  static constexpr Index least_values = 8, most_rows = 5000;
  /// The deviance by which a measure must beat its logarithm, in a sample of so many rows.
  static constexpr double lead = 1.0;
  static constexpr Index rows_to_compare = 20'000;
};

struct MissingValueConstants {
  /// The law of the measures, and the risks of the states, are fitted to about so many rows.
  static constexpr Index most_rows = 20'000;
  /// EM stops when no correlation moves by this much, which is within the error of that sample.
  static constexpr double tolerance = 0.005;
  static constexpr int steps = 25;
  /// A step for the risks costs little, and shrinks their error by the share of rows in doubt.
  static constexpr int risk_steps = 100;
  /// Blanks enter the risk if chi-square is above this and 2 ln(the number tried), which
  /// idle ones reach about one time in a hundred. At most so many sets of them enter.
  static constexpr double telling = 6.0;
  static constexpr Index most_telling = 20;
  /// Measures whose blanks have this correlation are taken as one panel of tests.
  static constexpr double alike = 0.9;
};

struct SharpeningConstants {
  /// In standard deviations along the normal: wide enough to take in a discriminant's error. The
  /// width is then halved, at most so many times.
  static constexpr double first_width = 0.4;
  static constexpr int halvings = 16;
  /// The width at which a further measure is chosen, and that at which a face found in a sample,
  /// which is already close, is fitted to all rows.
  static constexpr double choosing_width = first_width / 4, refitting_width = first_width / 8;
  /// A measure whose score test there falls short of this will not repay the cost of its weight.
  static constexpr double least_chi_square = 4.0;
  /// Beyond so many widths the logistic function is flat, and a row says nothing of the face.
  static constexpr double band = 5.0;
  /// A band with fewer rows for each weight would fit noise.
  static constexpr Index rows_per_weight = 12;
  /// A fuller band is thinned to so many rows over the edge's information in each, which place the
  /// face well within the next band.
  static constexpr double information_needed = 500.0;
  /// Steps of Fisher scoring at each width. The next width goes on from them.
  static constexpr int steps = 2;
  /// A penalty along the weights, relative to the information, which keeps their length; and a
  /// ridge for bands with hardly any information.
  static constexpr double stiffness = 100.0, ridge = 0.1;
};

struct WideTableConstants {
  /// A table is wide above `most_narrow` measures, where a face in all of them is slow to find; or
  /// above `always_narrow` with under `rows_per_measure` rows each, where it would fit noise.
  static constexpr Index most_narrow = 64, always_narrow = 8, rows_per_measure = 10;
  /// The search looks at so many measures that go most with the status, and so many whose squares
  /// do, which finds states in both tails.
  static constexpr Index screened_by_value = 20, screened_by_square = 4;
  static constexpr Index folds = 10;
  /// Z Z' is formed up to so many rows, if it is no more than twice the size of Z.
  static constexpr Index most_kernel_rows = 1000;
  /// Times the number of measures, which is the mean eigenvalue of Z Z'. With penalties so large,
  /// a Krylov space of few dimensions holds the solution.
  static constexpr std::array ridge_penalties{25.0, 6.0, 1.5, 0.4, 0.1};
  static constexpr Index krylov_steps = 10;
  /// Times the greatest covariance, at which the first measure enters. Each fit starts from the
  /// last, so a few sweeps do, over the measures that are most correlated.
  static constexpr std::array lasso_penalties{0.7, 0.5, 0.35, 0.22, 0.12};
  static constexpr int lasso_sweeps = 4;
  static constexpr Index lasso_measures = 64;
  /// The elastic net's ridge for each row, which shares weight among correlated measures.
  static constexpr double net_ridge = 0.2;
  /// A sparse fit is more often luck unless its z is this strong, or this far ahead of the ridge's.
  static constexpr double strong_z = 4.5, lead_in_z = 2.0;
};

struct TrendConstants {
  /// The odds of the trend's weight when neither it nor the states lead. The states' fit to their
  /// own rows flatters them by more than their costs.
  static constexpr double even_odds = 3.0;
  /// Of the log-likelihood. The slopes are then within 0.002 standard errors of its maximum.
  static constexpr double tolerance = 1e-6;
  /// The ridge starts at 1, and stays between this, which keeps the slopes of separated rows
  /// finite, and the number of rows.
  static constexpr double least_ridge = 0.1;
  /// It is updated until it changes by less than this share, or so many times. Any ridge gives a
  /// proper fit, and the likelihood is flat in it by then.
  static constexpr double ridge_tolerance = 0.01;
  static constexpr int ridge_updates = 40;
  /// A bend or a contrast enters if the deviance falls by this and 2 ln(the number tried).
  static constexpr double lacking = 6.0;
  static constexpr Index most_terms = 12;
  /// Two measures have a contrast if one leaves less than this share of the other's variance.
  static constexpr double nearly_equal = 0.2;
};

}  // namespace sojourn::egps::detail
