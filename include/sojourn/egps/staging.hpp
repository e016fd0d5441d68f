#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/detail/exit_chances.hpp>
#include <sojourn/egps/detail/outcome_rows.hpp>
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
  Matrix<> counts{};            ///< Of steps seen, from the row's state to the column's.
  /// None if no step from some stage is seen. Its chain has the `probabilities`; the rest of it
  /// describes the fit to the `sequences`, which knows nothing of censoring.
  std::optional<ChainEstimate> estimate{};
  Index moves_up = 0;  ///< From each visit that has a state to the next that has one.
  Index moves_down = 0;
  Index skipped_visits = 0;  ///< Without a state, among those of the subjects that have one.
  /// Of one step, allowing for censoring and, given an estimate, for skipped visits.
  Matrix<> probabilities{};

  [[nodiscard]] double probability(Index from, Index to) const { return probabilities(from, to); }
};

namespace detail {

/// How often a path's next known state is another one, from the row's state to the column's.
[[nodiscard]] inline Matrix<> moves_between_known_states(const Sequences& sequences) {
  Matrix<> moves = Matrix<>::Zero(sequences.states.size(), sequences.states.size());
  for (const std::vector<Index>& path : sequences.paths)
    for (Index last = path.front(); const Index state : path)
      if (state >= 0 && state != last) moves(std::exchange(last, state), state) += 1;
  return moves;
}

/// A last row that has no follow-up left records how that ended, and is no visit: an exit at the
/// time of a visit comes first. It is taken out, with its state, if the row before ends alike.
inline void drop_closing_rows(std::vector<std::vector<Index>>& visits, std::vector<Index>& states,
                              const Outcomes& outcomes) {
  for (std::vector<Index>& rows : visits) {
    if (rows.size() < 2 || outcomes.follow_up.empty()) continue;
    const std::size_t last = to_size(rows.back());
    const FollowUp &end = outcomes.follow_up[last],
                   &before = outcomes.follow_up[to_size(rows.rbegin()[1])];
    if (end.time != 0 || !(before.time > 0) || before.exit != end.exit) continue;
    if (end.exit == FollowUp::censored && states[last] != unassigned) continue;
    states[last] = unassigned;
    rows.pop_back();
  }
}

/// Staging reads a subject's exit from the last row. This says so if over a tenth of the exits are
/// on earlier rows alone, as when outcomes were merged onto the baseline visit.
[[nodiscard]] inline std::optional<std::string> lost_exits(
    const std::vector<std::vector<Index>>& visits, const Outcomes& outcomes) {
  Index exits = 0, lost = 0;
  for (const std::vector<Index>& rows : visits) {
    const std::vector<Index> recorded = followed(outcomes, rows);
    if (recorded.empty() || outcomes.follow_up[to_size(recorded.back())].exit == FollowUp::censored)
      continue;
    ++exits;
    if (recorded.back() != rows.back()) ++lost;
  }
  if (10 * lost <= exits) return {};
  return text(lost, " of the ", exits,
              " subjects with an event have no follow-up on their last row, ",
              "so there is no staging; give the time that is left on every row");
}

inline void check_exit_names(const Labels& exits, const Labels& states) {
  for (const std::string& exit : exits)
    require(!states.find(exit), "the exit '", exit, "' has the name of a state; rename it");
}

[[nodiscard]] inline ChainEstimate chain_of_steps(const Staging& staging, const Matrix<>& moves) {
  const Labels& names = staging.sequences.states;
  const Index stages = std::ssize(staging.stages);
  EstimateChainOptions options{.absorbing = {names.begin() + stages, names.end()}};
  // Unlike an exit, a stage that nobody leaves can be entered at a skipped visit.
  for (Index stage = 0; stage < stages && staging.skipped_visits > 0; ++stage)
    if (moves.row(stage).isZero()) options.undated.push_back(names[stage]);
  return estimate_chain(staging.sequences, options);
}

/// Gives the exits their chances by the waits. The survivors share the rest as they did, or stay if
/// none was seen again.
inline void allow_for_censoring(Staging& staging, const std::vector<Wait>& waits,
                                const NextVisit& next, const Labels& exits) {
  const Labels& names = staging.sequences.states;
  const Index stages = std::ssize(staging.stages), seen = names.size() - stages;
  for (Index i = 0; i < stages && seen > 0; ++i) {
    auto row = staging.probabilities.row(i);
    if (row.hasNaN()) continue;
    const Vector<> chances = exit_chances(waits, staging.stages[to_size(i)], exits.size(), next);
    for (Index j = stages; j < names.size(); ++j) row[j] = chances[exits.index(names[j])];
    if (row.head(stages).sum() == 0) row[i] = 1;
    row.head(stages) *= std::max(0.0, 1 - row.tail(seen).sum()) / row.head(stages).sum();
  }
  if (staging.estimate) staging.estimate->chain = Chain<>(names, staging.probabilities);
}

}  // namespace detail

/// A subject's path runs from its first assigned visit, and then into the exit, if any, that ended
/// the follow-up of its last visit, unless that took longer than any gap between visits. An
/// unassigned visit is a step to some unknown stage. Exits are absorbing.
[[nodiscard]] inline Staging staging(const Configuration& configuration,
                                     std::span<const Index> given, const Samples& samples,
                                     const Outcomes& outcomes) {
  detail::check_states(configuration, given, samples.size());
  require(!outcomes.visit.empty(), "staging needs the time of each visit");
  std::vector<std::vector<Index>> visits = visits_by_subject(samples, outcomes);
  if (const auto loss = detail::lost_exits(visits, outcomes)) refuse(*loss);
  std::vector<Index> states(given.begin(), given.end());
  detail::drop_closing_rows(visits, states, outcomes);
  Staging result{.stages = detail::ascending(state_risks(configuration))};
  std::erase_if(result.stages, [&](Index state) { return !std::ranges::contains(states, state); });
  const Labels names = configuration.names();
  Labels& chain_states = result.sequences.states;
  for (const Index state : result.stages) chain_states.add(names[state]);
  detail::check_exit_names(outcomes.exits, names);

  const std::vector<detail::Wait> waits = detail::waits_after_visits(visits, states, outcomes);
  const detail::NextVisit next(waits);
  for (const std::vector<Index>& rows : visits) {
    std::vector<Index> path;
    for (const Index row : rows) {
      if (const Index state = states[to_size(row)]; state != unassigned)
        path.push_back(chain_states.index(names[state]));
      else if (!path.empty())
        path.push_back(Sequences::alive);
    }
    if (path.empty()) continue;
    result.skipped_visits +=
        std::ranges::count_if(rows, [&](Index row) { return states[to_size(row)] == unassigned; });
    if (!outcomes.follow_up.empty())
      if (const auto [time, exit] = outcomes.follow_up[to_size(rows.back())];
          exit >= 0 && (!next.is_known() || next.not_before(time) > 0))
        path.push_back(chain_states.add(outcomes.exits[exit]));
    result.sequences.paths.push_back(std::move(path));
  }

  const Index stages = std::ssize(result.stages);
  const Matrix<> moves = detail::moves_between_known_states(result.sequences);
  const auto among_stages = moves.topLeftCorner(stages, stages);
  result.moves_up =
      static_cast<Index>(Matrix<>(among_stages.triangularView<Eigen::StrictlyUpper>()).sum());
  result.moves_down = static_cast<Index>(among_stages.sum()) - result.moves_up;
  result.counts = count_transitions(result.sequences);
  const Array<> steps = result.counts.rowwise().sum();
  result.probabilities = result.counts.array().colwise() / steps;
  if (stages > 0 && steps.head(stages).minCoeff() > 0) {
    result.estimate = detail::chain_of_steps(result, moves);
    result.probabilities = result.estimate->chain.dense();
  }
  if (next.is_known()) detail::allow_for_censoring(result, waits, next, outcomes.exits);
  return result;
}

}  // namespace sojourn::egps
