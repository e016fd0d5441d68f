#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/estimation/counting.hpp>
#include <sojourn/markov/sequences.hpp>

// What sequences leave unknown, or open to two readings.
namespace sojourn::detail {

/// Refuses a state of whose row nothing is seen, and one that needs a declaration to be read.
inline void check_rows_are_seen(const Sequences& sequences, const SparseRows<>& counts,
                                const std::vector<VisitPairs>& gaps, const StateSet& declared) {
  const Labels& states = sequences.states;
  StateSet followed = declared, left = declared;
  const auto note = [&](Index from, Index to) {
    followed[from] = true;
    if (to >= 0 && to != from) left[from] = true;
  };
  for (Index i = 0; i < counts.rows(); ++i)
    for (SparseRows<>::InnerIterator cell(counts, i); cell; ++cell) note(i, cell.col());
  for (const VisitPairs& gap : gaps) note(gap.from, gap.to);

  Labels unseen;
  for (const Index state : members(!followed)) unseen.add(states[state]);
  if (unseen.size() > 0)
    refuse(first_place(sequences, !followed), ": no sequence has a step from ", unseen.listed(),
           ", so there is no estimate of what follows; declare such a state absorbing if it is, or "
           "as a code for a missed visit if it only ends follow-up");
  for (const VisitPairs& gap : gaps)
    if (gap.to >= 0 && gap.to != gap.from && !left[gap.to])
      refuse("'", states[gap.to], "' is never left, and is entered after missed visits; declare ",
             "it absorbing if it is recorded on its own step, as a death is, or undated if it is ",
             "only found at a visit");
}

/// A warning if paths end in missed visits, at which the subject may be known to have been alive.
[[nodiscard]] inline std::optional<std::string> open_ends_warning(const Sequences& sequences,
                                                                  const StateSet& absorbing) {
  Index count = 0, first = 0;
  for (Index p = 0; p < std::ssize(sequences.paths); ++p) {
    const std::vector<Index>& path = sequences.paths[to_size(p)];
    if (path.empty() || path.back() != Sequences::missed) continue;
    const auto last_seen = std::find_if(path.rbegin(), path.rend(), [](Index i) { return i >= 0; });
    if (last_seen != path.rend() && !absorbing[*last_seen] && count++ == 0) first = p;
  }
  if (count == 0) return std::nullopt;
  return text(place_of(sequences, first, std::ssize(sequences.paths[to_size(first)]) - 1),
              ": follow-up is taken to end at the last state seen, for all ", count,
              " subjects whose last visits are missed; if a death would have been recorded then, "
              "declare the code as meaning alive");
}

}  // namespace sojourn::detail
