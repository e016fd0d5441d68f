#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>

// What a training is asked, and what it reports.
namespace sojourn {

struct TrainOptions {
  std::string primary{};  ///< Where the long run is checked from; if empty, from every target site.
  double step_size = 0.28;  ///< A step moves this many times the residual's norm.
  /// On the Euclidean norm of the residual v (A - I). It is lowered to 1% of the target's smallest
  /// share if that is less, so that the rarest site's share and passage time are right too.
  double tolerance = 1e-5;
  Index max_steps = 100'000'000;
  std::uint64_t seed = 1;
  /// Also move the rows of states outside the target, as the paper does. That mends nothing, and it
  /// distorts the row of a primary that is such a state.
  bool every_row = false;
  bool keep_failures = false;  ///< Return a run that misses the target, marked, and do not throw.
};

/// The first step at which the residual's norm was at most `residual`.
struct TracePoint {
  double residual = 0;
  Index step = 0;
};

/// How one search went.
struct TrainingRecord {
  Index steps = 0;
  double residual = 0;  ///< The norm of v (A - I), computed afresh.
  bool converged = false;
  double long_run_error = 0;    ///< The largest gap between the target and the primary's long run.
  bool reaches_target = false;  ///< A small residual alone leaves room for other stationary laws.
  std::vector<TracePoint> trace{};  ///< The start, then four levels for each power of ten.
};

}  // namespace sojourn
