#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <string_view>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/renewal_passage.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

// The questions that a graph answers, put to a fit: by EULER where the model is a flowgraph, and by
// the renewal equations in time where hazards depend on the time of entry.
namespace sojourn {
namespace detail {

/// Refuses a question that starts where nobody was at risk, unless next to nobody moves there.
[[nodiscard]] inline Flowgraph<> watched_graph(const FlowgraphFit& fit, std::string_view from,
                                               const PatientOptions& now) {
  constexpr double negligible = 0.02;
  require_elapsed(now.elapsed);
  Flowgraph<> graph = graph_for(fit, now.patient);
  const auto state = std::ranges::find(fit.states, from, &StateSummary::name);
  if (state == fit.states.end() || now.elapsed >= state->first_watched) return graph;
  // The data say nothing of that stretch, so it is judged by the hazard that they show next.
  const StateSummary next{.follow_up = 2 * state->first_watched - now.elapsed,
                          .first_watched = state->first_watched};
  double moved = 0.0;
  for (const Branch<>& branch : graph.branches())
    if (branch.from == from) moved += incidence_in_follow_up(graph, branch, next);
  require<NoEstimate>(moved < negligible, "nobody was watched in '", from, "' before ",
                      state->first_watched, ", so ask from an elapsed time of that or more");
  return graph;
}

/// value(state's curves) for each state, with its distance from the coarser solution's.
template <std::invocable<const StateCurves&> Value>
[[nodiscard]] StateValues<> state_values(const RenewalSolution& solution, const Value& value) {
  const Labels& states = solution.fine.model->states;
  StateValues<> result{states, Vector<>(states.size()), Vector<>(states.size())};
  for (Index s = 0; s < states.size(); ++s) {
    const double fine = value(StateCurves(solution.fine, s)),
                 coarse = value(StateCurves(solution.coarse, s));
    result.values[s] = fine;
    result.errors[s] = fine == coarse ? 0.0 : std::abs(fine - coarse);
  }
  return result;
}

/// The flows of a patient who is followed through every state, up to a horizon that may be
/// infinite.
class WholeCourse {
 public:
  WholeCourse(const HazardModel& model, std::string_view from, const PatientOptions& now,
              double horizon)
      : renewal_(model, outlook_of(model, from, {}, now, horizon < infinity ? horizon : 0.0)),
        solution_(solve(model, renewal_)) {
    require(horizon >= 0, "the time must be 0 or more, not ", horizon);
    require(horizon < infinity || solution_.fine.other_ends().total() > 1 - 1e-5,
            "with an entry effect, a time may be infinite only if every history ends");
  }

  [[nodiscard]] const RenewalSolution& solution() const { return solution_; }

 private:
  Renewal renewal_;
  RenewalSolution solution_;
};

}  // namespace detail

[[nodiscard]] inline Passage<> first_passage(const FlowgraphFit& fit, std::string_view from,
                                             const Targets& to, const PatientOptions& now = {}) {
  const Flowgraph<> graph = detail::watched_graph(fit, from, now);
  if (fit.is_flowgraph()) return first_passage(graph, from, to, {now.elapsed});
  require(!to.names.empty(), "a passage needs at least one target state");
  const detail::Renewal renewal(*fit.hazards,
                                detail::outlook_of(*fit.hazards, from, to.names, now, 0.0));
  return detail::passage_law(detail::solve(*fit.hazards, renewal));
}

[[nodiscard]] inline StateOccupation<> state_occupation(const FlowgraphFit& fit,
                                                        std::string_view from,
                                                        const std::vector<double>& times,
                                                        const PatientOptions& now = {}) {
  const Flowgraph<> graph = detail::watched_graph(fit, from, now);
  if (fit.is_flowgraph() || times.empty())
    return state_occupation(graph, from, times, {now.elapsed});
  for (const double t : times) require(t >= 0, "the time must be 0 or more, not ", t);
  const detail::WholeCourse course(*fit.hazards, from, now, std::ranges::max(times));
  const Matrix<> empty(std::ssize(times), graph.states().size());
  StateOccupation<> occupation{graph.states(), times, empty, empty};
  for (Index s = 0; s < graph.states().size(); ++s) {
    const detail::StateCurves fine(course.solution().fine, s), coarse(course.solution().coarse, s);
    for (Index i = 0; const double t : times) {
      occupation.probabilities(i, s) = fine.occupation(t);
      occupation.errors(i++, s) = std::abs(fine.occupation(t) - coarse.occupation(t));
    }
  }
  return occupation;
}

[[nodiscard]] inline StateValues<> expected_visits(const FlowgraphFit& fit, std::string_view from,
                                                   double horizon = infinity,
                                                   const PatientOptions& now = {}) {
  const Flowgraph<> graph = detail::watched_graph(fit, from, now);
  if (fit.is_flowgraph()) return expected_visits(graph, from, horizon, {now.elapsed});
  return detail::state_values(
      detail::WholeCourse(*fit.hazards, from, now, horizon).solution(),
      [&](const detail::StateCurves& state) { return state.visits(horizon); });
}

[[nodiscard]] inline StateValues<> restricted_time_in_states(const FlowgraphFit& fit,
                                                             std::string_view from, double horizon,
                                                             const PatientOptions& now = {}) {
  const Flowgraph<> graph = detail::watched_graph(fit, from, now);
  if (fit.is_flowgraph()) return restricted_time_in_states(graph, from, horizon, {now.elapsed});
  return detail::state_values(
      detail::WholeCourse(*fit.hazards, from, now, horizon).solution(),
      [&](const detail::StateCurves& state) { return state.time(horizon); });
}

}  // namespace sojourn
