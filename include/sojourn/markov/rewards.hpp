#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/markov/changing_chain.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/markov/detail/rewards/chain_use.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/prognosis/rewards.hpp>

// Chains, as the models that `value_rewards` takes. The unit of time of a chain in steps is a step.
namespace sojourn {

struct ChainRewardOptions {
  /// A step's time counts as the mean of its start and its end, and not as its start.
  bool half_cycle = false;
  double follow_up = infinity;  ///< Of an estimate: the most steps that anyone was followed for.
};

namespace detail {

/// Those that any of the matrices has, in order.
[[nodiscard]] inline ChainMoves chain_moves(const Labels& states,
                                            const std::vector<const SparseRows<>*>& matrices) {
  std::set<std::pair<Index, Index>> cells;
  for (const SparseRows<>* matrix : matrices)
    for (Index i = 0; i < matrix->rows(); ++i)
      for (SparseRows<>::InnerIterator cell(*matrix, i); cell; ++cell) cells.emplace(i, cell.col());
  ChainMoves moves{.states = states};
  for (const auto& [from, to] : cells) moves.arcs.push_back({from, to});
  return moves;
}

/// The model whose use in a window is `use(moves, scenario, background, window)`.
template <std::invocable<ChainMoves, RewardScenario, BackgroundHazard, DiscountWindow> Use>
[[nodiscard]] RewardModel chain_reward_model(ChainMoves moves, Use use) {
  RewardModel model{.states = moves.states, .moves = moves.arcs};
  model.solver = [shared = std::make_shared<const std::pair<ChainMoves, Use>>(
                      std::move(moves), std::move(use))](const UseQuestion& question) -> UseSolver {
    return [shared, windows = question.windows,
            background = question.background()](const RewardScenario& scenario) {
      std::vector<DiscountedUse> uses;
      uses.reserve(windows.size());
      for (const DiscountWindow& window : windows)
        uses.push_back(shared->second(shared->first, scenario, background, window));
      return uses;
    };
  };
  return model;
}

/// For each transition in turn, the deviation of the log of its count. Across missed visits the
/// count is that of the fully seen steps which would say as much.
[[nodiscard]] inline Vector<> log_count_deviations(const ChainEstimate& estimate) {
  constexpr double fewest = 0.25;
  const SparseRows<>& matrix = estimate.chain.matrix();
  const Vector<> seen = estimate.counts * Vector<>::Ones(matrix.cols());
  std::optional<Matrix<>> steps;
  if (!estimate.gaps.empty())
    steps = effective_steps(
        GapLikelihood(estimate.counts, estimate.gaps, estimate.declared, estimate.dated),
        estimate.chain.dense());
  Vector<> deviations(matrix.nonZeros());
  for (Index i = 0, k = 0; i < matrix.rows(); ++i)
    for (SparseRows<>::InnerIterator cell(matrix, i); cell; ++cell)
      deviations[k++] =
          1 /
          std::sqrt(std::max(cell.value() * (steps ? (*steps)(i, cell.col()) : seen[i]), fewest));
  return deviations;
}

}  // namespace detail

/// From a distribution over the states.
[[nodiscard]] inline RewardModel reward_model(const ChangingChain& chain, const Vector<>& start,
                                              const ChainRewardOptions& options = {}) {
  std::vector<const SparseRows<>*> matrices;
  for (const ChainPeriod& period : chain.periods()) matrices.push_back(&period.chain.matrix());
  const auto use = [chain, options, p = detail::checked_distribution(chain.states(), start)](
                       const detail::ChainMoves& moves, const RewardScenario& scenario,
                       const BackgroundHazard& background, const DiscountWindow& window) {
    require(scenario.parameters.empty() || chain.periods().size() == 1,
            "a changing chain has no one probability to set; give a hazard ratio");
    return detail::stepwise_use(chain, moves, p, scenario, background, window, options.half_cycle);
  };
  RewardModel model =
      detail::chain_reward_model(detail::chain_moves(chain.states(), matrices), use);
  model.follow_up = options.follow_up;
  return model;
}

[[nodiscard]] inline RewardModel reward_model(const Chain<>& chain, const Vector<>& start,
                                              const ChainRewardOptions& options = {}) {
  return reward_model(ChangingChain({{0, chain}}), start, options);
}

/// With limits and draws. Each row is a multinomial's estimate, whose log counts are about normal.
[[nodiscard]] inline RewardModel reward_model(const ChainEstimate& estimate, const Vector<>& start,
                                              const ChainRewardOptions& options = {}) {
  const Vector<> deviations = detail::log_count_deviations(estimate);
  const auto use = [chain = estimate.chain, deviations, options,
                    p = detail::checked_distribution(estimate.chain.states(), start)](
                       const detail::ChainMoves& moves, const RewardScenario& scenario,
                       const BackgroundHazard& background, const DiscountWindow& window) {
    SparseRows<> matrix = chain.matrix();
    if (scenario.draw.size() > 0)
      matrix.coeffs() *= (deviations.array() * scenario.draw.array()).exp();
    const ChangingChain drawn({{0, Chain<>(chain.states(), matrix, {.rescale = true})}});
    return detail::stepwise_use(drawn, moves, p, scenario, background, window, options.half_cycle);
  };
  RewardModel model = detail::chain_reward_model(
      detail::chain_moves(estimate.chain.states(), {&estimate.chain.matrix()}), use);
  model.follow_up = options.follow_up;
  model.directions = deviations.size();
  model.signature.assign_range(deviations);
  return model;
}

[[nodiscard]] inline RewardModel reward_model(const ContinuousChain<>& chain,
                                              const Vector<>& start) {
  const auto use = [chain, p = detail::checked_distribution(chain.states(), start)](
                       const detail::ChainMoves& moves, const RewardScenario& scenario,
                       const BackgroundHazard& background, const DiscountWindow& window) {
    return detail::continuous_use(chain, moves, p, scenario, background, window);
  };
  return detail::chain_reward_model(detail::chain_moves(chain.states(), {&chain.rates()}), use);
}

/// From one state.
[[nodiscard]] inline RewardModel reward_model(const ChangingChain& chain, std::string_view from,
                                              const ChainRewardOptions& options = {}) {
  return reward_model(chain, point_mass(chain, from), options);
}
[[nodiscard]] inline RewardModel reward_model(const Chain<>& chain, std::string_view from,
                                              const ChainRewardOptions& options = {}) {
  return reward_model(chain, point_mass(chain, from), options);
}
[[nodiscard]] inline RewardModel reward_model(const ChainEstimate& estimate, std::string_view from,
                                              const ChainRewardOptions& options = {}) {
  return reward_model(estimate, point_mass(estimate.chain, from), options);
}
[[nodiscard]] inline RewardModel reward_model(const ContinuousChain<>& chain,
                                              std::string_view from) {
  return reward_model(chain, point_mass(chain, from));
}

}  // namespace sojourn
