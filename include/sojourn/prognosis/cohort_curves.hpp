#pragma once
#include <string>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

// The results of `standardise_cohort` and `contrast_levels`.
namespace sojourn {

/// Its limits are `undefined` if the model has no covariance.
struct PointEstimate {
  double value = undefined;
  double lower = undefined, upper = undefined;
  double standard_error = undefined;  ///< Of a ratio, that of its log.
};

/// The mean of the patients' curves, or the difference between two such means.
struct CohortCurve {
  std::string level{};                ///< Empty for the cohort as it was.
  std::vector<PointEstimate> risk{};  ///< At each time.
  PointEstimate restricted_mean{};    ///< The mean of min(T, horizon).
  PointEstimate time_alive{};         ///< The mean time before the horizon, and before any end.
  std::vector<PointEstimate> time_in_state{};  ///< Before the horizon, and past the targets too.
  std::vector<PointEstimate> drawn{};          ///< The risk at each of the `drawn_times`.
};

/// One level against the reference.
struct LevelContrast {
  CohortCurve difference{};
  std::vector<PointEstimate> risk_ratio{};
};

struct StandardisedCohort {
  std::string covariate{};  ///< Whose levels are compared, if any are.
  Labels states{};
  std::vector<std::string> to{};
  std::vector<double> times{};
  std::vector<double> drawn_times{};  ///< Fine enough to draw, if a curve was asked for.
  double horizon = undefined;
  double follow_up = undefined;  ///< What is later is extrapolated.
  double confidence = undefined;
  Index patients = 0;                      ///< Those who are in the means.
  bool has_other_ends = false;             ///< If not, `time_alive` repeats `restricted_mean`.
  std::vector<CohortCurve> curves{};       ///< For each level, the reference first.
  std::vector<LevelContrast> contrasts{};  ///< For each of the other levels.
  std::vector<std::string> warnings{};
};

/// What must be said beside any contrast.
inline constexpr const char* causal_caveat =
    "A contrast is causal only if the covariates hold all confounding.";

}  // namespace sojourn
