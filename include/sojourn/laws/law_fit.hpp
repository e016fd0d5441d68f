#pragma once
#include <cmath>
#include <concepts>
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn {

/// What to know of a fit, whatever its family.
struct FitSummary {
  double log_likelihood = undefined;
  int parameters = 0;         ///< With any Erlang shape that the data chose.
  double observations = 0.0;  ///< Their total weight.
  double zero_length = 0.0;   ///< Events at time 0, taken to precede the shortest positive time.
  bool converged = false;
  std::vector<std::string> warnings{};
  double events = 0.0;     ///< Their total weight.
  double follow_up = 0.0;  ///< The last time seen.
  double time_step = 0.0;  ///< Of the lattice that the times were found to lie on, or 0.
  /// The times that late entry leaves with few or none at risk, if that matters. The data identify
  /// no answer that spans them.
  Stretch unwatched{};
  bool identifies_mean = false;  ///< Nine tenths of it come within follow-up, with no such times.
  double gap = undefined;        ///< The largest distance from Kaplan-Meier's curve, or Turnbull's.
  /// The times at which the data pin the curve down, if that is less than all of follow-up. Waits
  /// that ended before them were not timed, and only a handful were followed after them.
  Stretch resolved{0.0, infinity};

  [[nodiscard]] double aic() const { return 2 * (parameters - log_likelihood); }
  [[nodiscard]] double bic() const {
    return parameters * std::log(observations) - 2 * log_likelihood;
  }

  /// Whether the data identify the hazard over all the times from `from` to `to`.
  [[nodiscard]] bool identifies(double from, double to) const {
    const bool is_resolved = to <= resolved.to && (to == 0 || to >= resolved.from);
    return to <= follow_up && is_resolved && (to <= unwatched.from || from >= unwatched.to);
  }
};

template <std::copyable Fitted>
struct LawFit : FitSummary {
  Fitted law;
};

}  // namespace sojourn
