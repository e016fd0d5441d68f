#pragma once
#include <cmath>
#include <functional>
#include <stdexcept>

namespace sojourn {

/// Told the share of the work that is done, from the calling thread. Returning false cancels.
using Progress = std::function<bool(double)>;

/// Thrown by long work whose `Progress` returned false.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

inline void report_progress(const Progress& progress, double share) {
  if (progress && !progress(share)) throw Cancelled();
}

namespace detail {

/// The progress of the stretch of some work between two shares of the `whole`, which must outlive
/// it.
[[nodiscard]] inline Progress stretch_of(const Progress& whole, double from, double to) {
  if (!whole) return {};
  return [&whole, from, to](double share) { return whole(std::lerp(from, to, share)); };
}

}  // namespace detail

}  // namespace sojourn
