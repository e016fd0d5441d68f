#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// States how the times were recorded, so that no fit looks for a lattice in them: each event at t
/// fell in (t - step, t], or with a step of 0, exactly at t. Intervals stay as they are.
[[nodiscard]] inline Sample with_time_step(const Sample& sample, double step) {
  require(std::isfinite(step) && step >= 0, "a time step must be 0 or more, not ", step);
  std::vector<Observation> waits(sample.begin(), sample.end());
  for (Observation& wait : waits) {
    if (step > 0) wait = detail::within_step(wait, step);
    if (wait.event && !wait.is_interval()) wait.upper = wait.time;
  }
  return Sample(std::move(waits));
}

}  // namespace sojourn
