#pragma once
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>

namespace sojourn {

/// A probability estimated with no model, as a right-continuous step curve.
struct StepCurve {
  double initial = 0.0;  ///< The value before the first time.
  std::vector<double> times{};
  std::vector<double> values{};
  std::vector<double> at_risk{};  ///< Those under observation just before each time.

  [[nodiscard]] double at(double t) const {
    const Index steps = detail::steps_by(times, t);
    return steps == 0 ? initial : values[to_size(steps - 1)];
  }
  [[nodiscard]] double at_risk_at(double t) const { return detail::at_risk_at(times, at_risk, t); }

  /// When follow-up ends.
  [[nodiscard]] double end() const { return times.empty() ? 0.0 : times.back(); }
};

}  // namespace sojourn
