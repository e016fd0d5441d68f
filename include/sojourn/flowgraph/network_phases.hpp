#pragma once
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/network.hpp>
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

/// Row i is the first phase entered after node i is, with the target as the last row and the last
/// column. A law with an atom at 0 can pass a subject on at once, and so this is a linear system.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> first_phases(const Network<Real>& network, const EliminationPlan& plan,
                                        const std::vector<PhaseType<Real>>& laws, Index phases) {
  const Index nodes = std::ssize(network);
  Matrix<Real> entered = Matrix<Real>::Zero(nodes + 1, phases + 1);
  entered(nodes, phases) = 1;
  std::vector<Real> at_once, leaks;
  auto law = laws.begin();
  for (Index node = 0, offset = 0; node < nodes; ++node) {
    for (const auto& exit : network[to_size(node)].exits) {
      entered.row(node).segment(offset, law->phases()) =
          exit.probability * law->start().transpose();
      if (exit.to < nodes) at_once.push_back(exit.probability * law->atom());
      if (exit.to == nodes) entered(node, phases) += exit.probability * law->atom();
      offset += law++->phases();
    }
    leaks.push_back(entered.row(node).sum());
  }
  SparseElimination<Real> elimination(plan);
  elimination.factor(at_once, leaks);
  for (Index j = 0; j <= phases; ++j) elimination.solve(std::span(&entered(0, j), to_size(nodes)));
  return entered;
}

/// The passage from node 0 as one Markov chain: the end of each law starts one of the next node's.
template <RealNumber Real>
[[nodiscard]] PhaseType<Real> join_phases(const Network<Real>& network,
                                          const EliminationPlan& plan) {
  const Index phases = count_phases(network);
  require_phases(phases);
  std::vector<PhaseType<Real>> laws;
  std::vector<Index> next;
  for (const auto& junction : network)
    for (const auto& exit : junction.exits) {
      laws.push_back(exit.law.phase_type());
      next.push_back(exit.to);
    }
  const Matrix<Real> entered = first_phases(network, plan, laws, phases);

  Matrix<Real> rates(phases, phases + 1);  // the last column is the exit
  for (Index e = 0, offset = 0; e < std::ssize(laws); offset += laws[to_size(e++)].phases()) {
    const PhaseType<Real>& law = laws[to_size(e)];
    for (Index i = 0; i < law.phases(); ++i) {
      auto row = rates.row(offset + i);
      row = law.exit_rates()[i] * entered.row(next[to_size(e)]);
      row.segment(offset, law.phases()) += law.generator().row(i);
      row[offset + i] = 0;
      row[offset + i] = -row.sum();
    }
  }
  return {entered.row(0).head(phases).transpose(), rates.leftCols(phases), rates.col(phases)};
}

}  // namespace sojourn::detail
