#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/prognosis/reward_model.hpp>

// A chain as a scenario has it at some time.
namespace sojourn::detail {

/// The product of the hazard ratios that hold just after t, for each move that has one.
[[nodiscard]] inline std::map<Index, double> ratios_at(const RewardScenario& scenario, double t) {
  std::map<Index, double> ratios;
  for (const auto& [move, ratio, begins, ends] : scenario.ratios)
    if (begins <= t && t < ends) ratios.try_emplace(move, 1.0).first->second *= ratio;
  return ratios;
}

/// The moves of a chain, and the one kind of number that they have.
struct ChainMoves {
  Labels states{};
  std::vector<Arc> arcs{};

  [[nodiscard]] double& cell(SparseRows<>& matrix, Index move) const {
    const auto [from, to] = arcs[to_size(move)];
    require(from != to, "staying in '", states[from],
            "' is what the moves leave, so change those instead");
    return matrix.coeffRef(from, to);
  }

  /// Returns how much the entry has grown.
  double set(SparseRows<>& matrix, const ParameterValue& parameter, std::string_view kind) const {
    require(parameter.name == kind, "this chain's moves have no '", parameter.name, "', but a '",
            kind, "' or a 'hazard_ratio'");
    return parameter.value - std::exchange(cell(matrix, parameter.move), parameter.value);
  }
};

[[nodiscard]] inline ContinuousChain<> changed_chain(const ContinuousChain<>& chain,
                                                     const ChainMoves& moves,
                                                     const RewardScenario& scenario, double t) {
  SparseRows<> rates = chain.rates();
  for (const ParameterValue& parameter : scenario.parameters) moves.set(rates, parameter, "rate");
  for (const auto& [move, ratio] : ratios_at(scenario, t)) moves.cell(rates, move) *= ratio;
  return {chain.states(), rates};
}

/// The chance of staying takes up a change in a probability.
///
/// A hazard ratio acts as if the moves from a state had constant, competing hazards within a step.
/// If their chances p_j sum to m, and with their ratios to m', then the chance of staying becomes
/// (1 - m)^(m' / m), and the rest is shared in proportion to ratio_j p_j.
[[nodiscard]] inline Chain<> changed_chain(const Chain<>& chain, const ChainMoves& moves,
                                           const RewardScenario& scenario, double t) {
  SparseRows<> matrix = chain.matrix();
  for (const ParameterValue& parameter : scenario.parameters) {
    const Index from = moves.arcs[to_size(parameter.move)].from;
    const double growth = moves.set(matrix, parameter, "probability");
    matrix.coeffRef(from, from) -= growth;
  }
  for (const ParameterValue& parameter : scenario.parameters) {
    const Index from = moves.arcs[to_size(parameter.move)].from;
    require(matrix.coeff(from, from) > -1e-15, "the probabilities of leaving '",
            chain.states()[from], "' come to ", 1 - matrix.coeff(from, from));
  }
  const auto leaving = [&](Index from) {
    double sum = 0.0;
    for (SparseRows<>::InnerIterator cell(matrix, from); cell; ++cell)
      sum += cell.col() == from ? 0 : cell.value();
    return sum;
  };
  std::map<Index, double> before;
  for (const auto& [move, ratio] : ratios_at(scenario, t)) {
    const Index from = moves.arcs[to_size(move)].from;
    before.try_emplace(from, leaving(from));
    moves.cell(matrix, move) *= ratio;
  }
  for (const auto& [from, old] : before) {
    const double weighed = leaving(from);
    const double log_staying = weighed > 0 ? std::log1p(-std::min(old, 1.0)) * weighed / old : 0.0;
    for (SparseRows<>::InnerIterator cell(matrix, from); cell && weighed > 0; ++cell)
      cell.valueRef() *= -std::expm1(log_staying) / weighed;
    matrix.coeffRef(from, from) = std::exp(log_staying);
  }
  return {chain.states(), matrix};
}

}  // namespace sojourn::detail
