#pragma once
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn {

/// The stays in one state that a fit used.
struct StateSummary {
  std::string name{};
  Index stays = 0;
  Index censored = 0;
  Index zero_length = 0;  ///< Stays that ended in an event at once: before the shortest duration.
  Index incomplete = 0;   ///< Further stays, left out for a missing covariate.
  double never_leaves = 1.0;  ///< Barely identified by censored data: it is no cure rate.
  double log_likelihood = 0.0;
  double parameters = 0;  ///< Of a penalised fit, their effective number.
  bool converged = true;
  double follow_up = undefined;  ///< The longest stay. Nothing is known of longer ones.
  double first_watched = 0.0;  ///< With late entry, the shortest duration at which one was watched.
  /// The longest stretch of durations between those with nobody at risk, if it is a tenth of them.
  double unwatched_from = 0.0, unwatched_until = 0.0;
  double followed_for = undefined;  ///< The longest time that anyone was followed from entering it.
};

struct BranchSummary {
  std::string from{};
  std::string to{};
  Index events = 0;
  double sum_of_squares = undefined;  ///< What the `rubio` method minimised.
  // Of a fit of hazards:
  std::string family{};
  double log_likelihood = undefined;
  double parameters = undefined;
  Clock clock = Clock::reset;

  [[nodiscard]] double aic() const { return 2 * (parameters - log_likelihood); }
};

struct HazardFit {
  HazardModel model{};
  std::vector<StateSummary> states{};  ///< Those that anyone stayed in.
  std::vector<BranchSummary> moves{};  ///< In the order of the model's.
  double time_step = 0.0;              ///< Of the lattice of event times; 0 if they are exact.
  std::vector<std::string> warnings{};
};

}  // namespace sojourn
