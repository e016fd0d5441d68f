#pragma once
#include <limits>
#include <optional>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/range.hpp>
#include <sojourn/markov/detail/state_sets.hpp>
#include <sojourn/markov/detail/subchain_solver.hpp>

namespace sojourn::detail {

/// The sum over k >= 0 of start (keep P)^k. The `loss` is 1 - keep, known without subtraction.
///
/// Let a walk end with that chance at each step, rest for a step in a further state, and begin
/// again. The sum is the visits between two rests, and so a ratio within the stationary law. With
/// no loss a walk ends on entering a closed class, whose states it would visit without end.
template <RealNumber Real>
[[nodiscard]] Vector<Real> discounted_visits(const Chain<Real>& chain, const Vector<Real>& start,
                                             const Real& keep, const Real& loss) {
  const Index n = chain.size(), rest = n;
  const StateSet every = StateSet::Constant(n, true);
  const StateSet met = reached_from(start.array() > Real(0), Pattern(chain.matrix()), every);
  const StateSet endless = loss > 0 ? StateSet(!every) : recurrent_states(chain);
  std::vector<Index> states = members(met && !endless);
  Vector<Real> visits = Vector<Real>::Zero(n);
  for (const Index state : members(met && endless))
    visits[state] = std::numeric_limits<Real>::infinity();
  if (states.empty() || keep == 0) return keep == 0 ? start : visits;

  std::vector<Eigen::Triplet<Real, Index>> cells;
  const auto add = [&](Index from, Index to, const Real& chance) {
    if (chance > 0) cells.emplace_back(from, to == rest || endless[to] ? rest : to, chance);
  };
  for (const Index i : states) {
    add(rest, i, start[i]);
    add(i, rest, loss);
    for (typename SparseRows<Real>::InnerIterator cell(chain.matrix(), i); cell; ++cell)
      add(i, cell.col(), keep * cell.value());
  }
  SparseRows<Real> renewed(n + 1, n + 1);
  renewed.setFromTriplets(cells.begin(), cells.end());
  states.push_back(rest);
  const Subchain<Real> part(renewed, states);
  const Vector<Real> ratios =
      within_range<Real>([&]<class Work>(const Work&) -> std::optional<Vector<Real>> {
        Vector<Work> law = SubchainSolver<Work>(part).balance();
        law /= Work(law[law.size() - 1]);
        if (overflowed(law)) return std::nullopt;
        return law.template cast<Real>();
      });
  for (Index k = 0; k + 1 < part.size(); ++k) visits[part.state(k)] = ratios[k];
  return visits;
}

}  // namespace sojourn::detail
