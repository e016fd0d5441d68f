#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/detail/round_step.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/prognosis/model.hpp>
#include <sojourn/stats/regressors.hpp>

namespace sojourn {

/// The patient of whom a fit is asked, and their present.
struct PatientOptions {
  double elapsed = 0.0;  ///< The time already spent in the present state.
  /// When that state was entered. By default the answer is the mean over the cohort's entries.
  double entered = undefined;
  Patient patient{};
};

/// Where will this patient be, and when? Times count from the present.
struct PassageQuestion {
  std::string from{};
  std::vector<std::string> to{};  ///< The passage ends at the first of these.
  std::vector<double> times{};
  double elapsed = 0.0;        ///< Time already spent in `from`.
  double horizon = undefined;  ///< Of the restricted means; by default the last of `times`.
  bool occupation = false;     ///< Also answer for every state.
  Patient patient{};
  double entered = undefined;  ///< As in `PatientOptions`.

  [[nodiscard]] PatientOptions present() const { return {elapsed, entered, patient}; }
};

/// The use of one state by a patient who moves on through the whole graph, past the targets too.
struct StateUse {
  std::string state{};
  std::vector<double> occupation{};    ///< The chance of being there at each time.
  double restricted_time = undefined;  ///< The mean time there before the horizon.
  double visits = undefined;           ///< The mean number that begin before it.
};

/// The answer to a `PassageQuestion`. What cannot be computed is `undefined`.
struct PassageSummary {
  std::vector<double> cdf{};      ///< P(T <= t)
  std::vector<double> pending{};  ///< P(t < T < inf)
  std::vector<double> density{};
  std::vector<double> hazard{};  ///< Among all who have not arrived, even those who never can.
  double horizon = undefined;
  double restricted_mean = undefined;  ///< The mean of min(T, horizon).
  double median = undefined;           ///< Infinite if fewer than half ever arrive.
  double reach = undefined;
  double mean_given_arrival = undefined;
  double median_given_arrival = undefined;
  std::vector<StateUse> states{};
  std::vector<double> cdf_error{};  ///< The numerical error, not the statistical one.
  /// Whether all four values at a time have six good digits; for fitted hazards, whether the risk
  /// has three good decimals.
  std::vector<bool> accurate{};

  /// Whether a history can end elsewhere, in a state that nobody leaves, such as death. If not, the
  /// next two repeat `hazard` and `restricted_mean`.
  bool has_other_ends = false;
  std::vector<double> cause_specific_hazard{};  ///< Among those who have reached no end.
  double time_alive = undefined;  ///< The mean time before the horizon, and before any end.

  static constexpr std::size_t single_estimates = 6;

  /// Every estimate, in a fixed order: the single ones, and then those of the curves and states.
  [[nodiscard]] std::vector<double*> estimates() {
    std::vector<double*> all{&restricted_mean,      &median,    &reach, &mean_given_arrival,
                             &median_given_arrival, &time_alive};
    const auto add = [&](std::vector<double>& curve) {
      for (double& value : curve) all.push_back(&value);
    };
    for (std::vector<double>* curve : {&cdf, &pending, &density, &hazard, &cause_specific_hazard})
      add(*curve);
    for (StateUse& use : states) {
      add(use.occupation);
      all.insert(all.end(), {&use.restricted_time, &use.visits});
    }
    return all;
  }
};

/// Up to ten round times, evenly spaced, that end at or before `limit`.
[[nodiscard]] inline std::vector<double> round_times(double limit) {
  if (!(limit > 0 && limit < infinity)) return {1.0};
  const double step = detail::round_step(limit / 10);
  // Dividing a whole number by this gives 0.3, where 3 times 0.1 does not.
  const double scale = std::pow(10.0, std::max(0.0, -std::floor(std::log10(step))));
  std::vector<double> times;
  for (int i = 1; i * step <= limit * (1 + 1e-12); ++i)
    times.push_back(std::round(i * step * scale) / scale);
  return times;
}

namespace detail {

/// A fitted risk with a smaller numerical error is right to the three decimals that are shown.
inline constexpr double fitted_accuracy = 5e-4;

[[nodiscard]] inline double last_time(const PassageQuestion& question) {
  return *std::ranges::max_element(question.times);
}

/// Checks a question, and returns its horizon.
[[nodiscard]] inline double checked_horizon(const PassageQuestion& question) {
  constexpr std::size_t most_times = 100'000;
  require(!question.times.empty(), "a passage question needs at least one time");
  require<LimitError>(question.times.size() <= most_times, "a passage question takes at most ",
                      most_times, " times");
  for (const double t : question.times) require_time(t);
  require_elapsed(question.elapsed);
  if (std::isnan(question.horizon)) return last_time(question);
  require(question.horizon >= 0 && question.horizon < infinity,
          "the horizon must be finite and not negative, not ", question.horizon);
  return question.horizon;
}

}  // namespace detail
}  // namespace sojourn
