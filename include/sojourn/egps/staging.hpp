#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/outcomes.hpp>
#include <sojourn/markov/estimate.hpp>

namespace sojourn::egps {

/// Each subject's rows in the order of `outcomes.visit`, or as they stand if that is empty.
[[nodiscard]] inline std::vector<std::vector<Index>> visits_by_subject(const Samples& samples,
                                                                       const Outcomes& outcomes) {
  detail::check_outcomes(outcomes, samples.size());
  std::vector<std::vector<Index>> visits(to_size(samples.subjects()));
  for (Index row = 0; row < samples.size(); ++row)
    visits[to_size(samples.subject(row))].push_back(row);
  if (outcomes.visit.empty()) return visits;

  detail::Ranking timed;
  for (std::vector<Index>& rows : visits) {
    timed.clear();
    for (const Index row : rows) {
      const double when = outcomes.visit[to_size(row)];
      require(std::isfinite(when), "row ", row + 1, ": the time of the visit is ", when);
      timed.push_back({when, to_size(row)});
    }
    detail::rank(timed);
    rows = detail::places(timed);
    for (std::size_t k = 1; k < rows.size(); ++k)
      require(timed[k - 1].value < timed[k].value, "rows ", rows[k - 1] + 1, " and ", rows[k] + 1,
              " are one subject's visits at one time");
  }
  return visits;
}

/// (3b) Transfers between the states of consecutive visits. A step is one visit, whatever the gap.
struct Staging {
  std::vector<Index> stages{};  ///< The states that were visited, by rising p(+|s).
  Sequences sequences{};        ///< Over those stages, and then the exits that were seen.
  Matrix<> counts{};            ///< Of steps, from the row's state to the column's.
  std::optional<ChainEstimate> estimate{};  ///< None if some stage is never seen to be left.
  Index moves_up = 0;
  Index moves_down = 0;
  Index skipped_visits = 0;  ///< Without a state, among those of the subjects that have one.
};

/// A subject's path runs through its assigned visits, and then into the exit, if any, that ended
/// the follow-up of its last visit. Exits are absorbing.
template <class = WhenCalled>
[[nodiscard]] Staging staging(const Configuration& configuration, std::span<const Index> states,
                              const Samples& samples, const Outcomes& outcomes) {
  detail::check_states(configuration, states, samples.size());
  require(!outcomes.visit.empty(), "staging needs the time of each visit");
  Staging result{.stages = detail::ascending(detail::numbers(state_risks(configuration)))};
  std::erase_if(result.stages,
                [&](Index state) { return std::ranges::find(states, state) == states.end(); });
  const Labels names = configuration.names();
  Labels& chain_states = result.sequences.states;
  for (const Index state : result.stages) chain_states.add(names[state]);
  for (const std::string& exit : outcomes.exits)
    require(!names.find(exit), "the exit '", exit, "' has the name of a state; rename it");

  for (const std::vector<Index>& rows : visits_by_subject(samples, outcomes)) {
    std::vector<Index> path;
    for (const Index row : rows)
      if (states[to_size(row)] != unassigned)
        path.push_back(chain_states.index(names[states[to_size(row)]]));
    if (path.empty()) continue;
    result.skipped_visits += std::ssize(rows) - std::ssize(path);
    if (!outcomes.follow_up.empty())
      if (const Index exit = outcomes.follow_up[to_size(rows.back())].exit; exit >= 0)
        path.push_back(chain_states.add(outcomes.exits[exit]));
    result.sequences.paths.push_back(std::move(path));
  }

  const Index stages = std::ssize(result.stages);
  result.counts = count_transitions(result.sequences);
  bool all_left = stages > 0;
  for (Index from = 0; from < stages; ++from) {
    all_left &= result.counts.row(from).sum() > 0;
    for (Index to = 0; to < stages; ++to)
      if (to != from)
        (to > from ? result.moves_up : result.moves_down) +=
            static_cast<Index>(result.counts(from, to));
  }
  if (all_left)
    result.estimate = estimate_chain(
        result.sequences, {.absorbing = {chain_states.begin() + stages, chain_states.end()}});
  return result;
}

}  // namespace sojourn::egps
