#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/delta_limits.hpp>
#include <sojourn/flowgraph/fit_passage.hpp>
#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

namespace sojourn {

/// A question and its answer, with pointwise limits if it comes from data.
struct PassageAnswer {
  PassageQuestion question{};
  PassageSummary estimate{};
  std::optional<PassageSummary> lower{};
  std::optional<PassageSummary> upper{};
};

namespace detail {

[[nodiscard]] inline std::vector<StateUse> state_uses(const Flowgraph<>& graph,
                                                      const PassageQuestion& question,
                                                      double horizon) {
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

/// Those who have reached a state that nobody leaves are no longer at risk of the target.
inline void allow_for_other_ends(PassageSummary& summary, const Flowgraph<>& graph,
                                 const PassageQuestion& question) {
  summary.cause_specific_hazard = summary.hazard;
  summary.time_alive = summary.restricted_mean;
  std::vector<std::string> ends = question.to;
  for (Index s = 0; const std::string& name : graph.states())
    if (network_of(graph)[to_size(s++)].exits.empty() && !std::ranges::contains(ends, name))
      ends.push_back(name);
  if (ends.size() == question.to.size()) return;
  const Passage<> any_end = first_passage(graph, question.from, ends, {question.elapsed});
  summary.has_other_ends = reach(any_end) > summary.reach * (1 + 1e-12);
  if (!summary.has_other_ends) return;
  summary.time_alive = restricted_mean(any_end, summary.horizon);
  for (std::size_t i = 0; const LawValues<>& values : values_over(any_end, question.times)) {
    const double at_risk = never(any_end) + values.pending;
    summary.cause_specific_hazard[i] = at_risk > 0 ? summary.density[i] / at_risk : undefined;
    ++i;
  }
}

/// Inversion gives more digits than the renewal equations. But each of its many points takes the
/// transform of every move's table, so it is far slower where there are many.
[[nodiscard]] inline bool is_answered_by_inversion(const FlowgraphFit& fit) {
  constexpr std::size_t most_moves = 30;
  return !fit.hazards || (fit.is_flowgraph() && fit.branches.size() <= most_moves);
}

}  // namespace detail

/// Everything that is usually asked of a passage, at once.
[[nodiscard]] inline PassageSummary summarise_passage(const Flowgraph<>& graph,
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
  if (peakedness(passage).rough)
    for (std::size_t i = 0; i < summary.cdf.size(); ++i)
      summary.accurate[i] = summary.cdf_error[i] < detail::fitted_accuracy;
  if (summary.reach > 0) {
    summary.mean_given_arrival = mean(given_arrival(passage));
    summary.median_given_arrival =
        summary.reach == 1 ? summary.median : median(given_arrival(passage));
  }
  detail::allow_for_other_ends(summary, graph, question);
  if (question.occupation) summary.states = detail::state_uses(graph, question, horizon);
  return summary;
}

/// The same for the question's patient.
[[nodiscard]] inline PassageSummary summarise_passage(const FlowgraphFit& fit,
                                                      const PassageQuestion& question) {
  const Flowgraph<> graph = detail::watched_graph(fit, question.from, question.present());
  if (detail::is_answered_by_inversion(fit)) return summarise_passage(graph, question);
  return detail::RenewalQuestion(*fit.hazards, question).answer();
}

/// The same with pointwise limits, from the covariance of the hazards. Erlang mixtures have none,
/// and get their limits from `analyse_passage`.
[[nodiscard]] inline PassageAnswer answer_passage(const FlowgraphFit& fit,
                                                  const PassageQuestion& question,
                                                  double confidence = 0.95) {
  if (!fit.hazards) return {question, summarise_passage(fit, question)};
  const Flowgraph<> graph = detail::watched_graph(fit, question.from, question.present());
  const detail::RenewalQuestion renewal(*fit.hazards, question);
  PassageSummary estimate =
      detail::is_answered_by_inversion(fit) ? summarise_passage(graph, question) : renewal.answer();
  auto [lower, upper] = detail::delta_limits(*fit.hazards, renewal, estimate, confidence);
  return {question, std::move(estimate), std::move(lower), std::move(upper)};
}

}  // namespace sojourn
