#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/possible_states.hpp>
#include <sojourn/stats/visits.hpp>

// Which moves are needed to explain what was seen. Arcs index `Visits::states()`, and one of
// misreading runs from the true state to the one recorded.
namespace sojourn {

/// Refuses visits that could not have happened, with the subject and the lines of the first pair.
inline void require_explained(const Visits& visits, std::span<const Arc> moves,
                              std::span<const Arc> misread = {}, bool first_is_true = true) {
  const detail::PossibleStates possible(visits, moves, misread, first_is_true);
  std::vector<detail::Unexplained> faults;
  for (Index subject = 0; subject < visits.subjects(); ++subject)
    if (const auto fault = possible.first_fault(subject)) faults.push_back(*fault);
  if (faults.empty()) return;
  const auto [subject, earlier, later] = faults.front();
  const VisitRow &from = visits.rows()[to_size(earlier)], &to = visits.rows()[to_size(later)];
  const bool is_direct = to.dating == Dating::move || to.time == from.time;
  refuse(visits.source().places(std::vector{earlier, later}), ": subject '", visits.id(subject),
         "' is '", visits.readings()[from.reading], "' at time ", from.time, " and '",
         visits.readings()[to.reading], "' at time ", to.time, ", which no ",
         is_direct ? "single move" : "series of the moves", " explains",
         faults.size() > 1 ? text(" (", faults.size(), " subjects have such a pair)") : "",
         "; add a move (--moves), allow a state to be misread (--misread), or mend the row");
}

/// Moves that explain all the visits, and of which none can be spared. They start as the pairs
/// seen, and the rarest go first. Neighbouring states keep a way back that was seen, since a
/// recovery is no trip round all the other states.
[[nodiscard]] inline std::vector<Arc> fewest_moves(const Visits& visits,
                                                   std::span<const Arc> misread = {}) {
  const Index states = visits.states().size();
  const Matrix<> pairs = observed_pairs(visits);
  const auto holds = [&](Index reading, Index state) {
    const std::span<const Index> members = visits.members(reading);
    return std::ranges::binary_search(members, state) ? 1.0 / static_cast<double>(members.size())
                                                      : 0.0;
  };
  Matrix<> shares(pairs.rows(), states);
  for (Index reading = 0; reading < shares.rows(); ++reading)
    for (Index state = 0; state < states; ++state) shares(reading, state) = holds(reading, state);
  const Matrix<> seen = shares.transpose() * pairs * shares;

  std::vector<Arc> moves;
  for (Index from = 0; from < states; ++from)
    for (Index to = 0; to < states; ++to)
      if (from != to && !visits.is_final(from) && seen(from, to) > 0) moves.push_back({from, to});
  // Ways back go first, since misreadings may explain them.
  std::vector<Arc> order = moves;
  std::ranges::stable_sort(order, {}, [&](const Arc& arc) {
    return std::pair(arc.to > arc.from, seen(arc.from, arc.to));
  });

  const std::vector<Index> distinct = detail::subjects_with_distinct_records(visits);
  const auto explains = [&](std::span<const Arc> kept) {
    const detail::PossibleStates possible(visits, kept, misread, true);
    return std::ranges::none_of(distinct,
                                [&](Index s) { return possible.first_fault(s).has_value(); });
  };
  const auto spare = [&](const Arc& arc) {
    std::vector<Arc> fewer = moves;
    std::erase_if(fewer, [&](const Arc& a) { return a.from == arc.from && a.to == arc.to; });
    if (explains(fewer)) moves = std::move(fewer);
  };
  const auto is_step = [&](const Arc& arc) {
    return !visits.is_final(arc.to) && (arc.to == arc.from + 1 || arc.to + 1 == arc.from);
  };
  for (const Arc& arc : order)
    if (!is_step(arc)) spare(arc);
  for (const Arc& arc : order)
    if (is_step(arc) && (!misread.empty() || pairs(arc.from, arc.to) == 0)) spare(arc);
  require<NoEstimate>(!moves.empty(), "no subject was seen to change state");
  return moves;
}

/// The moves straight to a final state that `moves` lack, and that the visits do not rule out. One
/// who was well and then dead may or may not have been ill in between, so such a move can be small
/// but seldom shown to be absent. One that no pair hints at is left out, unless it is to death from
/// a state that was seldom seen.
[[nodiscard]] inline std::vector<Arc> direct_ends(const Visits& visits,
                                                  std::span<const Arc> moves) {
  constexpr double many = 300.0;  // with no death in so many gaps, its risk in one is under 1%
  const Labels& states = visits.states();
  Matrix<> open = observed_pairs(visits);
  const Vector<> followed = open.rowwise().sum();
  detail::require_arcs_within(moves, states.size());
  for (const Arc& move : moves) open(move.from, move.to) = undefined;
  const bool has_third_rows = followed.sum() > static_cast<double>(visits.subjects());
  std::vector<Arc> ends;
  for (Index from = 0; from < states.size(); ++from)
    for (Index to = 0; to < states.size(); ++to) {
      if (visits.is_final(from) || !visits.is_final(to)) continue;
      if (followed[from] == 0 && has_third_rows) continue;  // it seems to end follow-up itself
      const bool is_untested = detail::names_death(states[to]) && followed[from] < many;
      if (open(from, to) > 0 || (open(from, to) == 0 && is_untested)) ends.push_back({from, to});
    }
  return ends;
}

}  // namespace sojourn
