#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/detail/curve_gap.hpp>
#include <sojourn/stats/stays.hpp>

// What a user should know of a cohort's fit.
namespace sojourn::detail {

/// Holds a fitted risk against Aalen-Johansen's, whose error is at most about that of a share of
/// so many `subjects`.
inline void add_gap(CurveGap& gap, double t, double fitted, double observed, double subjects) {
  const double share = std::clamp((observed + fitted) / 2, 0.1, 0.9);
  gap.add(t, fitted, observed, std::sqrt(share * (1 - share) / subjects));
}

/// Counting only those who are still at risk errs on the side of silence.
inline void add_gap(CurveGap& gap, const StepCurve& observed, double t, double fitted) {
  if (t <= observed.end()) add_gap(gap, t, fitted, observed.at(t), observed.at_risk_at(t));
}

/// A family that the user chose is held against each move's cumulative incidence. With late entry
/// both count from the first time at which ten were at risk.
inline void warn_of_misfit(const Histories& histories, FlowgraphFit& fit,
                           const StateSummary& state) {
  constexpr std::size_t times = 40;
  const StateStays stays = stays_in(histories, state.name);
  std::vector<Observation> waits(stays.sample.begin(), stays.sample.end());
  const auto tenth = waits.begin() + std::min<Index>(9, std::ssize(waits) - 1);
  std::ranges::nth_element(waits, tenth, {}, &Observation::entry);
  const double origin = tenth->entry;
  if (origin > 0)
    std::erase_if(waits, [&](const Observation& wait) { return wait.time <= origin; });
  if (waits.empty()) return;
  for (Observation& wait : waits) wait.entry = std::max(wait.entry, origin);
  const Sample watched(std::move(waits));

  for (const Branch<>& branch : fit.graph.branches()) {
    if (branch.from != state.name) continue;
    const StepCurve observed = cumulative_incidence(watched, stays.exits.index(branch.to));
    CurveGap gap;
    for (std::size_t i = 0; i < observed.times.size(); i += 1 + observed.times.size() / times) {
      const double t = observed.times[i];
      // A later stay's recorded duration is the middle of its interval.
      const double until = t + (stays.stays[0]->began() > 0 ? fit.time_step / 2 : 0.0);
      const StateSummary window{.follow_up = until, .first_watched = origin};
      if (t > 0) add_gap(gap, observed, t, incidence_in_follow_up(fit.graph, branch, window));
    }
    const char* model =
        fit.options.method == FlowgraphMethod::rubio ? "the rubio recipe" : "the chosen family";
    if (gap.is_plain())
      fit.warnings.push_back(gap.warning(
          text("from '", branch.from, "' to '", branch.to, "', ", model), "Aalen-Johansen"));
  }
}

inline void add_warnings(const Histories& histories, FlowgraphFit& fit) {
  const FlowgraphOptions& options = fit.options;
  const bool is_chosen = options.is_mixture() || !options.families.empty() ||
                         options.hazard_options().family != smooth_family;
  const auto warn = [&](const auto&... parts) { fit.warnings.push_back(text(parts...)); };
  for (const BranchSummary& branch : fit.branches) {
    const auto effects = std::ranges::count_if(
        fit.effects, [&](const Effect& e) { return e.from == branch.from && e.to == branch.to; });
    const std::string seen = text("'", branch.from, "' to '", branch.to, "' was seen ",
                                  branch.events == 1 ? "once" : text(branch.events, " times"));
    if (branch.events < HazardRules::events_for_shape &&
        options.method == FlowgraphMethod::likelihood)
      warn(seen, fit.hazards ? ", so its hazard is constant, and rough"
                             : ", so its law is exponential and its time scale rough");
    if (branch.events < 5 * effects) warn(seen, ", which is few for ", effects, " effects");
  }
  for (const StateSummary& state : fit.states) {
    if (!state.converged) warn("the fit of '", state.name, "' did not converge");
    if (state.unwatched_until > state.unwatched_from)
      warn("in '", state.name, "', nobody was watched from ", state.unwatched_from, " to ",
           state.unwatched_until, ", so the data say nothing of that stretch");
    if (!std::ranges::contains(fit.branches, state.name, &BranchSummary::from))
      warn("nobody was seen to leave '", state.name, "', so it is taken as absorbing");
    else if (is_chosen && !fit.has_covariates() && options.weights.empty())
      warn_of_misfit(histories, fit, state);
  }
}

}  // namespace sojourn::detail
