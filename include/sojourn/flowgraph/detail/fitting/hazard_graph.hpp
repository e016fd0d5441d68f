#pragma once
#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/stay_flows.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/hazards/model.hpp>
#include <sojourn/laws/exponential.hpp>
#include <sojourn/laws/tabulated.hpp>

namespace sojourn::detail {

/// A branch's sub-density is h_j(t) exp(-sum_k H_k(t)). It is tabulated, unless the state has one
/// move, with no covariate, in a parametric family: that family's own law is then exact.
inline void add_branches(std::vector<Branch<>>& branches, std::span<const MoveHazard> moves,
                         const Labels& states, const Vector<>& x) {
  constexpr Index parts = 8;
  constexpr double negligible = 1e-30;  // so that even a very long stay can be conditioned on
  if (const MoveHazard& only = moves[0];
      moves.size() == 1 && only.family != nullptr && only.terms.empty()) {
    branches.push_back(
        {states[only.from], states[only.to], 1.0, only.family->law(only.coefficients, only.unit)});
    return;
  }
  const Array<> edges = subdivided(duration_edges(moves, x, std::array{0.0}, negligible), parts);
  const Matrix<> flows = StayFlows(moves, x, edges)(0.0);
  const double leaves = flows.sum();
  const double scale = leaves > 1 - 1e-12 ? 1 / leaves : 1.0;
  for (Index j = 0; const MoveHazard& move : moves) {
    const Array<> masses = flows.col(j++);
    const double probability = std::min(scale * masses.sum(), 1.0);
    branches.push_back({states[move.from], states[move.to], probability,
                        probability > 0 ? AnyLaw<>(TabulatedLaw(edges, masses))
                                        : AnyLaw<>(Exponential<>(1 / move.unit))});
  }
}

/// One patient's graph, by the best fit that is a flowgraph.
[[nodiscard]] inline Flowgraph<> graph_of(const HazardModel& model, const Patient& patient) {
  const Vector<> x = standardised(model.regressors, patient);
  const std::span<const MoveHazard> moves =
      model.semi_markov.empty() ? model.moves : model.semi_markov;
  std::vector<Branch<>> branches;
  for (Index state = 0; state < model.states.size(); ++state)
    if (const auto leaving = moves_from(moves, state); !leaving.empty())
      add_branches(branches, leaving, model.states, x);
  return Flowgraph<>(std::move(branches), model.states);
}

}  // namespace sojourn::detail
