#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/markov/changing_chain.hpp>
#include <sojourn/markov/detail/continuous_flow.hpp>
#include <sojourn/markov/detail/discounted_visits.hpp>
#include <sojourn/markov/detail/rewards/changed_chains.hpp>

// The discounted use of a chain, over the pieces of time in which nothing about it changes. The
// distribution p carries the discount and the background survival with it.
namespace sojourn::detail {

/// From 0 to the horizon, by way of the `changes` and the ends of the hazard ratios.
[[nodiscard]] inline std::vector<double> piece_edges(std::vector<double> changes,
                                                     const RewardScenario& scenario,
                                                     double horizon) {
  for (const HazardChange& change : scenario.ratios)
    changes.insert(changes.end(), {change.begins, change.ends});
  changes.push_back(0.0);
  std::erase_if(changes, [&](double t) { return t >= horizon; });
  changes.push_back(horizon);
  sort_distinct(changes);
  return changes;
}

/// Adds `time` times each move's entry in the matrix, and times the rate of dying. Either is 0
/// where its entry is, even if the time is infinite.
inline void add_flows(DiscountedUse& use, const ChainMoves& moves, const SparseRows<>& matrix,
                      const Vector<>& time, double moving, double dying) {
  for (Index m = 0; const auto& [from, to] : moves.arcs) {
    if (const double entry = matrix.coeff(from, to); entry > 0)
      use.moves[m] += moving * entry * time[from];
    ++m;
  }
  if (dying > 0) use.deaths += dying * time;
}

[[nodiscard]] inline DiscountedUse continuous_use(const ContinuousChain<>& chain,
                                                  const ChainMoves& moves, Vector<> p,
                                                  const RewardScenario& scenario,
                                                  const BackgroundHazard& background,
                                                  const DiscountWindow& window) {
  DiscountedUse use(chain.size(), std::ssize(moves.arcs));
  const std::vector<double> edges = piece_edges(background.edges(), scenario, window.horizon);
  std::optional<ContinuousChain<>> changed;
  for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
    if (!scenario.ratios.empty() || !scenario.parameters.empty())
      changed = changed_chain(chain, moves, scenario, edges[k]);
    const ContinuousChain<>& now = changed ? *changed : chain;
    const double hazard = background.at(edges[k]);
    auto [end, time] =
        continuous_flow<double>(now, p, window.force + hazard, edges[k + 1] - edges[k]);
    use.time += time;
    add_flows(use, moves, now.rates(), time, 1, hazard);
    p = std::move(end);
  }
  return use;
}

/// The sum of p (exp(-decay) P)^k over k below `steps`. It leaves p at the next of them.
[[nodiscard]] inline Vector<> sum_steps(const Chain<>& chain, Vector<>& p, double decay,
                                        double steps) {
  constexpr double most_products = 1e10, vanished = 60;
  const double keep = std::exp(-decay);
  if (steps == infinity || decay * steps > vanished)
    return discounted_visits<double>(chain, std::exchange(p, Vector<>::Zero(chain.size())), keep,
                                     -std::expm1(-decay));
  require<LimitError>(steps * static_cast<double>(chain.matrix().nonZeros() + 10) <= most_products,
                      "so many steps as ", steps,
                      " are past the limit of 10^10 products; ask for a lifetime");
  Vector<> visits = Vector<>::Zero(p.size()), next(p.size());
  for (auto left = static_cast<Index>(steps); left > 0; --left) {
    visits += p;
    next.noalias() = chain.matrix().transpose() * p;
    p = keep * next;
  }
  return visits;
}

/// A step's time counts as at its start, and its moves as at its end. With the half-cycle
/// correction both are the mean of the two. Those whom the background takes in a step make no other
/// move in it.
[[nodiscard]] inline DiscountedUse stepwise_use(const ChangingChain& chain, const ChainMoves& moves,
                                                Vector<> p, const RewardScenario& scenario,
                                                const BackgroundHazard& background,
                                                const DiscountWindow& window, bool half_cycle) {
  std::vector<double> changes;
  for (const ChainPeriod& period : chain.periods())
    changes.push_back(static_cast<double>(period.first_step));
  for (const double edge : background.edges())
    changes.insert(changes.end(), {std::floor(edge), std::ceil(edge)});
  const std::vector<double> edges = piece_edges(std::move(changes), scenario, window.horizon);
  for (const double edge : edges)
    require(edge == std::floor(edge), "a chain's horizon and other times count whole steps, not ",
            edge);

  DiscountedUse use(chain.size(), std::ssize(moves.arcs));
  const double paid = half_cycle ? (1 + std::exp(-window.force)) / 2 : std::exp(-window.force);
  if (half_cycle) use.time = -p / 2;
  std::optional<Chain<>> changed;
  for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
    const Chain<>& given = chain.at(static_cast<Index>(std::min(edges[k], 1e18)));
    if (!scenario.ratios.empty() || !scenario.parameters.empty())
      changed = changed_chain(given, moves, scenario, edges[k]);
    const Chain<>& now = changed ? *changed : given;
    const double hazard = background.cumulative(edges[k] + 1) - background.cumulative(edges[k]);
    const Vector<> visits = sum_steps(now, p, window.force + hazard, edges[k + 1] - edges[k]);
    use.time += visits;
    add_flows(use, moves, now.matrix(), visits, paid * std::exp(-hazard),
              -paid * std::expm1(-hazard));
  }
  if (half_cycle) use.time += p / 2;
  return use;
}

}  // namespace sojourn::detail
