#pragma once
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/passage/network.hpp>
#include <sojourn/laws/phase_type.hpp>

namespace sojourn::detail {

/// The phases of all the network's laws, or 0 if one of them is not phase-type.
template <RealNumber Real>
[[nodiscard]] Index count_phases(const Network<Real>& network) {
  Index count = 0;
  for (const auto& junction : network)
    for (const auto& exit : junction.exits) {
      const Index phases = exit.law.phases();
      if (phases == 0) return 0;
      count += phases;
    }
  return count;
}

/// Entry [j][i] is the chance that phase j is the first to be entered after node i is. The target
/// is the last phase and the last node. An atom at 0 passes a subject on at once,
/// so this is a system.
template <RealNumber Real>
[[nodiscard]] std::vector<std::vector<Real>> first_phases(const Network<Real>& network,
                                                          const EliminationPlan& plan,
                                                          const std::vector<PhaseType<Real>>& laws,
                                                          Index phases) {
  const std::size_t target = network.size();
  std::vector<std::vector<Real>> entered(to_size(phases + 1), std::vector<Real>(target + 1));
  entered.back().back() = 1;
  std::vector<Real> at_once, leaks(target);
  auto law = laws.begin();
  auto phase = entered.begin();
  for (std::size_t node = 0; node < target; ++node)
    for (const auto& exit : network[node].exits) {
      for (const Real& chance : law->start())
        leaks[node] += (*phase++)[node] = exit.probability * chance;
      const Real passed = exit.probability * law++->atom();
      if (to_size(exit.to) != target) {
        at_once.push_back(passed);
      } else {
        entered.back()[node] += passed;
        leaks[node] += passed;
      }
    }
  SparseElimination<Real> elimination(plan);
  elimination.factor(at_once, leaks);
  for (std::vector<Real>& chances : entered) elimination.solve(std::span(chances).first(target));
  return entered;
}

/// The passage from node 0 as one Markov chain: the end of each law starts one of the next node's.
template <RealNumber Real>
[[nodiscard]] PhaseType<Real> join_phases(const Network<Real>& network,
                                          const EliminationPlan& plan) {
  const Index phases = count_phases(network);
  require_phases(phases);
  std::vector<PhaseType<Real>> laws;
  for (const auto& junction : network)
    for (const auto& exit : junction.exits) laws.push_back(exit.law.phase_type());
  const auto entered = first_phases(network, plan, laws, phases);

  Vector<Real> alpha(phases), exit_rates(phases);
  Matrix<Real> generator(phases, phases);
  // The law's phase i is the chain's phase offset + i.
  const auto fill_row = [&](const PhaseType<Real>& law, Index i, Index offset, std::size_t next) {
    const Index row = offset + i;
    for (Index j = 0; j < phases; ++j)
      generator(row, j) = law.exit_rates()[i] * entered[to_size(j)][next];
    for (Index j = 0; j < law.phases(); ++j) generator(row, offset + j) += law.generator()(i, j);
    alpha[row] = entered[to_size(row)].front();
    exit_rates[row] = law.exit_rates()[i] * entered.back()[next];
    generator(row, row) = 0;
    generator(row, row) = -generator.row(row).sum() - exit_rates[row];
  };
  auto law = laws.begin();
  Index offset = 0;
  for (const auto& junction : network)
    for (const auto& exit : junction.exits) {
      for (Index i = 0; i < law->phases(); ++i) fill_row(*law, i, offset, to_size(exit.to));
      offset += law++->phases();
    }
  return {std::move(alpha), std::move(generator), std::move(exit_rates)};
}

}  // namespace sojourn::detail
