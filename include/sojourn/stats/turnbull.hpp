#pragma once
#include <cstddef>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/interval_grid.hpp>
#include <sojourn/stats/detail/turnbull_search.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

struct TurnbullOptions {
  double tolerance = 1e-7;  ///< On the scale of survival; see `Turnbull::converged`.
  int max_iterations = 10000;
};

/// Events and numbers at risk are expected ones, and there are no standard errors or limits.
struct Turnbull : KaplanMeier {
  /// The last iteration moved the curve by less than the tolerance, and by the gradient there, so
  /// would the best change of the hazard at any one time.
  bool converged = false;
};

/// The step curve of greatest likelihood when events may be known only to lie in intervals
/// (Turnbull, 1976), by EM and convex minorant steps in turn.
/// Without intervals it is Kaplan-Meier's.
[[nodiscard]] inline Turnbull turnbull(const Sample& sample, const TurnbullOptions& options = {}) {
  require(options.max_iterations > 0 && options.tolerance > 0,
          "turnbull: the tolerance and max_iterations must be positive");
  const detail::IntervalGrid grid(sample);
  const std::size_t cells = grid.times.size();
  Turnbull curve{{grid.times, std::vector<double>(cells), std::vector<double>(cells),
                  std::vector<SurvivalEstimate>(cells, {1.0, undefined, undefined, undefined})}};
  detail::TurnbullSearch search(grid);
  for (int iteration = 0; iteration < options.max_iterations && !curve.converged; ++iteration) {
    if (iteration > 0) search.convex_minorant_step();
    const double moved = search.share_intervals(curve);
    curve.converged = grid.intervals.empty() ||
                      (moved < options.tolerance && search.move_to_come(curve) < options.tolerance);
  }
  return curve;
}

}  // namespace sojourn
