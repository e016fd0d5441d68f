#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/law_fit.hpp>

namespace sojourn {

/// A fitted law as the fit of a flowgraph with one branch, from "start" to "event". It keeps the
/// fit's warnings and the times that the data identify, so a passage marks what lies beyond them.
template <Law Fitted>
[[nodiscard]] FlowgraphFit to_flowgraph_fit(const LawFit<Fitted>& fitted) {
  const Index waits = std::llround(fitted.observations), events = std::llround(fitted.events);
  const double last = std::min(fitted.follow_up, fitted.resolved.to);
  const bool starts_late = fitted.unwatched.from == 0;
  FlowgraphFit fit{.graph = Flowgraph<>({{"start", "event", 1.0, fitted.law}}),
                   .subjects = waits,
                   .states = {{.name = "start",
                               .stays = waits,
                               .censored = waits - events,
                               .zero_length = std::llround(fitted.zero_length),
                               .log_likelihood = fitted.log_likelihood,
                               .parameters = static_cast<double>(fitted.parameters),
                               .converged = fitted.converged,
                               .follow_up = last,
                               .first_watched = starts_late ? fitted.unwatched.to : 0.0,
                               .unwatched_from = fitted.unwatched.from,
                               .unwatched_until = starts_late ? 0.0 : fitted.unwatched.to,
                               .followed_for = last}},
                   .branches = {{.from = "start", .to = "event", .events = events}},
                   .warnings = fitted.warnings,
                   .time_step = fitted.time_step};
  detail::add_totals(fit);
  return fit;
}

}  // namespace sojourn
