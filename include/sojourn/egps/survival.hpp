#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/log_rank.hpp>

namespace sojourn::egps {

struct StateSurvival {
  /// With fewer, Wald's limits are too narrow.
  static constexpr Index least_rows = 5;

  Index rows = 0;
  Index events = 0;
  KaplanMeier curve{};
  TestResult against_rest{};       ///< The log-rank test.
  Coefficient log_hazard_ratio{};  ///< Against the reference state, by Cox regression.
  ConfidenceInterval limits{};     ///< 95%, for that logarithm.

  /// Otherwise it has no hazard ratio, and is no reference.
  [[nodiscard]] bool can_be_compared() const { return rows >= least_rows && events > 0; }
};

/// (3a) The time until follow-up ends in any exit, by state.
struct SurvivalAnalysis {
  std::vector<StateSurvival> states{};
  TestResult log_rank{};  ///< Across all states.
  Index reference = 0;    ///< The c-state, or the last state that can be compared.
  RegressionFit cox{};
  Index without_record = 0;  ///< Assigned rows that have no follow-up.
};

[[nodiscard]] inline SurvivalAnalysis survival_by_state(const Configuration& configuration,
                                                        std::span<const Index> states,
                                                        const Outcomes& outcomes) {
  detail::check_states(configuration, states, std::ssize(outcomes.follow_up));
  detail::check_outcomes(outcomes, std::ssize(states));
  const std::vector<Index> assigned = detail::assigned_rows(states);
  const std::vector<Index> rows = detail::followed(outcomes, assigned);
  SurvivalAnalysis result{.states = std::vector<StateSurvival>(to_size(configuration.size())),
                          .without_record = std::ssize(assigned) - std::ssize(rows)};
  if (rows.empty()) return result;

  const Sample all = detail::waits(outcomes, rows);
  std::vector<Index> groups(rows.size());
  std::ranges::transform(rows, groups.begin(), [&](Index row) { return states[to_size(row)]; });
  result.log_rank = static_cast<TestResult>(log_rank_test(all, groups));
  const Index last = result.reference = std::ranges::max(groups);

  for (Index s = 0; s <= last; ++s) {
    StateSurvival& state = result.states[to_size(s)];
    const Sample own =
        detail::waits(outcomes, detail::followed(outcomes, detail::rows_in(states, s)));
    state.rows = own.size();
    state.events = std::ranges::count(own, true, &Observation::event);
    if (state.rows == 0) continue;
    if (state.can_be_compared()) result.reference = s;
    state.curve = kaplan_meier(own);
    std::vector<Index> inside = groups;
    for (Index& group : inside) group = group == s ? 1 : 0;
    state.against_rest = static_cast<TestResult>(log_rank_test(all, inside));
  }

  const auto is_small = [&](Index s) { return !result.states[to_size(s)].can_be_compared(); };
  if (result.reference == 0 || is_small(result.reference)) return result;
  Matrix<> indicators = Matrix<>::Zero(all.size(), result.reference);
  for (Index i = 0; i < all.size(); ++i)
    if (const Index s = groups[to_size(i)]; is_small(s))
      indicators(i, 0) = undefined;  // which leaves the row out
    else if (s < result.reference)
      indicators(i, s) = 1.0;
  result.cox = fit_cox(all, indicators);
  for (std::size_t s = 0; const Coefficient& coefficient : result.cox.coefficients) {
    const double margin = sojourn::detail::normal_margin(0.95) * coefficient.standard_error;
    result.states[s].limits = {coefficient.estimate - margin, coefficient.estimate + margin};
    result.states[s++].log_hazard_ratio = coefficient;
  }
  return result;
}

}  // namespace sojourn::egps
