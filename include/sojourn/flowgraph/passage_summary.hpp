#pragma once
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/passage/entry_passage.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

namespace sojourn {
namespace detail {

template <class = WhenCalled>
[[nodiscard]] std::vector<StateUse> state_uses(const Flowgraph<>& graph,
                                               const PassageQuestion& question, double horizon) {
  const PresentOptions<> present{question.elapsed};
  const auto occupation = state_occupation(graph, question.from, question.times, present);
  const auto time = restricted_time_in_states(graph, question.from, horizon, present);
  const auto visits = expected_visits(graph, question.from, horizon, present);
  std::vector<StateUse> uses;
  for (Index i = 0; i < graph.states().size(); ++i) {
    const auto chances = occupation.probabilities.col(i);
    uses.push_back(
        {graph.states()[i], {chances.begin(), chances.end()}, time.values(i), visits.values(i)});
  }
  return uses;
}

}  // namespace detail

/// Everything that is usually asked of a passage, at once.
template <class = WhenCalled>
[[nodiscard]] PassageSummary summarise_passage(const Flowgraph<>& graph,
                                               const PassageQuestion& question) {
  const double horizon = detail::checked_horizon(question);
  const Passage<> passage = first_passage(graph, question.from, question.to, {question.elapsed});
  PassageCurve<> curve = passage_curve(passage, question.times);
  PassageSummary summary{.cdf = std::move(curve.cdf),
                         .pending = std::move(curve.pending),
                         .density = std::move(curve.density),
                         .hazard = std::move(curve.hazard),
                         .horizon = horizon,
                         .restricted_mean = restricted_mean(passage, horizon),
                         .median = median(passage),
                         .reach = reach(passage),
                         .cdf_error = std::move(curve.cdf_error),
                         .accurate = std::move(curve.accurate)};
  if (summary.reach > 0) {
    summary.mean_given_arrival = mean(given_arrival(passage));
    summary.median_given_arrival = median(given_arrival(passage));
  }
  if (question.occupation) summary.states = detail::state_uses(graph, question, horizon);
  return summary;
}

/// The same for the question's patient.
template <class = WhenCalled>
[[nodiscard]] PassageSummary summarise_passage(const FlowgraphFit& fit,
                                               const PassageQuestion& question) {
  if (fit.options.entry_effect) return detail::summarise_with_entry_effect(fit, question);
  return summarise_passage(question.patient.empty() ? fit.graph : graph_for(fit, question.patient),
                           question);
}

}  // namespace sojourn
