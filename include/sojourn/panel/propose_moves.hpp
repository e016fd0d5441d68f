#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/stats/visit_pairs.hpp>

// Which moves are direct. The fewest that can explain the visits are often too few to fit them: if
// nobody may die but from the last stage, every death is read as a rush through all the stages. So
// the direct ways to a final state are kept, and each other pair that was seen is tried as a move,
// in the Markov model without covariates.
namespace sojourn {

struct ProposedMoves {
  std::vector<Move> fewest{};  ///< They explain every pair of visits.
  std::vector<Move> added{};   ///< The visits are much likelier with each of these too.
  std::vector<Move> moves{};   ///< These and the `ends`, in the order of the states.
  std::vector<std::string> warnings{};
  std::vector<Move> ends{};  ///< The direct ways to a final state that the visits do not rule out.
};

namespace detail {

[[nodiscard]] inline std::vector<Move> named_moves(const Labels& states, std::vector<Arc> arcs) {
  std::ranges::sort(arcs, {}, [](const Arc& arc) { return std::pair(arc.from, arc.to); });
  std::vector<Move> moves;
  moves.reserve(arcs.size());
  for (const Arc& arc : arcs) moves.push_back({states[arc.from], states[arc.to]});
  return moves;
}

/// The pairs of states that were seen and are not among the moves, with the commonest first. If
/// misreadings are allowed, they are left to explain the ways back.
[[nodiscard]] inline std::vector<Arc> candidate_moves(const Visits& visits, const Matrix<>& pairs,
                                                      const std::vector<Arc>& moves,
                                                      bool misreads) {
  constexpr std::size_t most_candidates = 100;  // each costs a fit
  Matrix<> open = pairs;
  for (const Arc& move : moves) open(move.from, move.to) = 0;
  std::vector<Arc> candidates;
  for (Index from = 0; from < visits.states().size(); ++from)
    for (Index to = misreads ? from : 0; to < visits.states().size(); ++to)
      if (from != to && !visits.is_final(from) && open(from, to) > 0)
        candidates.push_back({from, to});
  std::ranges::stable_sort(candidates, {},
                           [&](const Arc& arc) { return -pairs(arc.from, arc.to); });
  candidates.resize(std::min(candidates.size(), most_candidates));
  return candidates;
}

/// A way back that is so rare is more likely a slip than a recovery.
inline void warn_of_rare_returns(const Visits& visits, const Matrix<>& pairs,
                                 const std::vector<Arc>& moves,
                                 std::vector<std::string>& warnings) {
  constexpr double rare = 0.02;
  for (const auto& [from, to] : moves) {
    const double count = pairs(from, to);
    if (to < from && count > 0 && count <= std::max(1.0, rare * pairs.col(from).sum()))
      warnings.push_back(text("only ", count, " of the pairs of visits go back from '",
                              visits.states()[from], "' to '", visits.states()[to],
                              "'; if that cannot happen, mend the rows or allow for misreading ",
                              "(--misread)"));
  }
}

}  // namespace detail

/// Moves for visits whose user has named none. Of the options, only those on misreadings, first
/// visits, threads and progress count.
[[nodiscard]] inline ProposedMoves propose_moves(const Visits& visits,
                                                 const PanelOptions& options = {}) {
  constexpr Index most_states = 20;
  const Labels& states = visits.states();
  require<LimitError>(states.size() <= most_states, "moves are proposed for up to ", most_states,
                      " states, and the visits have ", states.size(), "; name them (--moves)");
  std::vector<Arc> misread;
  misread.reserve(options.misread.size());
  for (const auto& [state, recorded] : options.misread)
    misread.push_back({states.index(state), states.index(recorded)});
  const std::vector<Arc> fewest = fewest_moves(visits, misread);
  const std::vector<Arc> ends = direct_ends(visits, fewest);
  std::vector<Arc> kept = fewest;
  kept.append_range(ends);
  const Matrix<> pairs = observed_pairs(visits);
  const std::vector<Arc> candidates =
      detail::candidate_moves(visits, pairs, kept, !misread.empty());

  std::vector<Arc> added;
  const auto with = [&](std::vector<Arc> arcs) {
    arcs.append_range(kept);
    return detail::named_moves(states, std::move(arcs));
  };
  double fits = 0.0;
  const auto fitted = [&](const std::vector<Arc>& arcs) {
    const double share = fits++ / static_cast<double>(2 * candidates.size() + 1);
    const PanelOptions trial{
        .moves = with(arcs),
        .misread = options.misread,
        .stays = StayLaw::exponential,
        .first_is_true = options.first_is_true,
        .initial = options.initial,
        .threads = options.threads,
        .progress = [&](double) { return !options.progress || options.progress(share); }};
    return detail::PanelFitter(visits, trial).rough_log_likelihood();
  };
  const double price = std::log(pairs.sum()) / 2;  // Schwarz's
  double best = candidates.empty() ? 0.0 : fitted(added);
  for (const Arc& candidate : candidates) {
    added.push_back(candidate);
    if (const double with_it = fitted(added); with_it > best + price)
      best = with_it;
    else
      added.pop_back();
  }
  // A move may only have stood in for one that came after it.
  for (Index k = std::ssize(added) - 1; k-- > 0;) {
    std::vector<Arc> fewer = added;
    fewer.erase(fewer.begin() + k);
    if (const double without = fitted(fewer); without + price >= best) {
      best = without;
      added = std::move(fewer);
    }
  }
  ProposedMoves proposal{.fewest = detail::named_moves(states, fewest),
                         .added = detail::named_moves(states, added),
                         .moves = with(added),
                         .ends = detail::named_moves(states, ends)};
  detail::warn_of_rare_returns(visits, pairs, fewest, proposal.warnings);
  return proposal;
}

}  // namespace sojourn
