#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace sojourn::detail {

/// The constants of the search in which the data choose an Erlang mixture's components.
struct MixtureTuning {
  /// What a weight or a mean must gain in log-likelihood: Hannan and Quinn's log log n. AIC's 1 is
  /// often met by noise, and BIC's log(n) / 2 leaves a bias as large as the sampling error.
  [[nodiscard]] static double charge(double events) {
    return std::log(std::log(std::max(events, std::exp(std::numbers::e))));
  }
  static constexpr double events_per_parameter = 3;  ///< With fewer, no criterion holds.

  // The terms on which it works.
  /// Of equal counts: as many as a histogram's bins, but in a large sample enough that a cell's
  /// share, which bounds the error at a sharp edge, falls as fast as the sampling error.
  [[nodiscard]] static double cells(double events) {
    return std::ceil(std::min(std::max(2.5 * std::cbrt(events), 0.7 * std::sqrt(events)), 300.0));
  }
  static constexpr double widest_cell = 0.7;  ///< In log time, for where events are sparse.

  /// Intervals have cells of one width, from the standard deviation of log time.
  [[nodiscard]] static double interval_cell(double spread) {
    return std::clamp(spread / 5, 1e-3, 0.2);
  }

  // How narrow a component may be.
  static constexpr double broad_shape = 5;  ///< Up to this, one cannot collapse onto anything.
  static constexpr double tie_share =
      0.2;  ///< Of the events under a narrower one, at any one time.

  // The dictionary, which need only give a start.
  static constexpr int shape_ratio = 3;
  static constexpr double mean_spacing = 1.2;  ///< In standard deviations.
  static constexpr double overhang = 4;  ///< Means run this factor beyond the data at each end.

  // The moves.
  static constexpr std::size_t tries = 3;         ///< Additions, or removals, before giving up.
  static constexpr double least_promise = 0.5;    ///< In charges; less is not worth a trial.
  static constexpr double outlier_gradient = 20;  ///< Observed over expected, under an entry.
  static constexpr double tolerance = 0.02;       ///< In log-likelihood; far less than any charge.
};

}  // namespace sojourn::detail
