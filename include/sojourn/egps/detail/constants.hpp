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
  /// Rounds of merging, growing and cutting for each state allowed, since mergers free places.
  static constexpr Index rounds_per_state = 3;
  /// A score must gain this much, so that rounding never decides between two faces.
  static constexpr double least_gain = 1e-9;
  /// The level of the binomial test that makes a region a candidate. It certifies nothing.
  static constexpr double candidate_level = 0.05;
  /// A long table's sample grows if the rarer type has less than this share of the rows.
  static constexpr double rare_share = 0.1;
};

struct SharpeningConstants {
  /// In standard deviations along the normal: wide enough to take in a discriminant's error. The
  /// width is then halved, at most so many times.
  static constexpr double first_width = 0.4;
  static constexpr int halvings = 16;
  /// The width at which a further measure is chosen, and that at which a face found in a sample,
  /// which is already close, is fitted to all rows.
  static constexpr double choosing_width = first_width / 4, refitting_width = first_width / 8;
  /// Beyond so many widths the logistic function is flat, and a row says nothing of the face.
  static constexpr double band = 5.0;
  /// A band with fewer rows for each weight would fit noise.
  static constexpr Index rows_per_weight = 12;
  /// Steps of Fisher scoring at each width. The next width goes on from them.
  static constexpr int steps = 3;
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
  /// Of the log-likelihood. The slopes are then within 0.002 standard errors of its maximum.
  static constexpr double tolerance = 1e-6;
  /// The ridge starts at 1, and stays between this, which keeps the slopes of separated rows
  /// finite, and the number of rows.
  static constexpr double least_ridge = 0.1;
  /// It is updated until it changes by less than this share, or so many times. Any ridge gives a
  /// proper fit, and the likelihood is flat in it by then.
  static constexpr double ridge_tolerance = 0.01;
  static constexpr int ridge_updates = 40;
};

}  // namespace sojourn::egps::detail
