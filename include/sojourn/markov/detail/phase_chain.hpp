#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/subchain.hpp>
#include <sojourn/markov/passage_times.hpp>

namespace sojourn::detail {

/// A chain on the phases and two absorbing states: arrived, and lost for good. The phases are the
/// states on some path from the start to a target; `delayed` adds one that leads to the start.
template <RealNumber Real>
struct PhaseChain {
  PhaseChain(const Chain<Real>& chain, const Vector<Real>& from, const StateSet& targets,
             bool delayed) {
    const Eigen::SparseMatrix<Real> sources = chain.matrix();
    const StateSet possible = reached_from(targets, Pattern(sources), !targets) && !targets;
    const StateSet started = possible && from.array() > Real(0);
    const Subchain<Real> part(chain.matrix(),
                              members(reached_from(started, Pattern(chain.matrix()), possible)));
    phases = part.size() + (delayed ? 1 : 0);
    const auto column = [&](Index state) {
      if (part.place(state) < part.size()) return part.place(state);
      return targets[state] ? phases : phases + 1;
    };

    start.setZero(phases + 2);
    for (Index state = 0; state < chain.size(); ++state) start[column(state)] += from[state];
    std::vector<Eigen::Triplet<Real, Index>> cells;
    for (Index i = 0; i < part.size(); ++i)
      part.for_each_exit(i, [&](Index to, const Real& p) { cells.emplace_back(i, column(to), p); });
    if (delayed) {
      for (Index j = 0; j < start.size(); ++j)
        if (start[j] > 0) cells.emplace_back(phases - 1, j, std::exchange(start[j], Real(0)));
      start[phases - 1] = 1;
    }
    const bool leaks =
        std::ranges::any_of(cells, [&](const auto& cell) { return cell.col() > phases; });
    for (const Index end : {phases, phases + 1}) cells.emplace_back(end, end, Real(1));
    matrix.resize(phases + 2, phases + 2);
    matrix.setFromTriplets(cells.begin(), cells.end());

    // Where every phase is certain to arrive, nothing is solved until moments are asked for.
    if (leaks) times = solve();
    reach = times ? start.dot(times->reach) : start.head(phases + 1).sum();
    never = times ? start.dot(times->never) : start[phases + 1];
    const Real total = reach + never;
    reach /= total;
    never /= total;
  }

  [[nodiscard]] PassageTimes<Real> solve() const {
    StateSet arrived = StateSet::Constant(phases + 2, false);
    arrived[phases] = true;
    return passage_times(matrix, arrived);
  }

  Index phases = 0;
  SparseRows<Real> matrix;
  Vector<Real> start;
  std::optional<PassageTimes<Real>> times;
  Real reach = 1, never = 0;
};

}  // namespace sojourn::detail
