#pragma once
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/fitting/state_fit.hpp>
#include <sojourn/laws/detail/fitting/least_squares.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/stays.hpp>

namespace sojourn::detail {

struct RecipeFit {
  MixtureFit fit{.converged = true};
  std::vector<double> sums_of_squares{};  ///< For each exit; 0 for one that nobody took.
};

/// Rubio and others' fit of one state: each exit has its share of the stays, and the mixture
/// nearest to its own Kaplan-Meier curve. The censored share never leaves.
[[nodiscard]] inline RecipeFit recipe_for(const Sample& sample, Index exits,
                                          const std::vector<int>& shapes, double unit) {
  std::vector<double> counts(to_size(exits));
  double censored = 0.0;
  for (const Observation& wait : sample)
    (wait.event ? counts[to_size(wait.exit)] : censored) += wait.weight;

  RecipeFit result{.sums_of_squares = std::vector<double>(counts.size())};
  Mixture& mixture = result.fit.mixture;
  for (Index exit = 0; exit < exits; ++exit) {
    if (counts[to_size(exit)] == 0) continue;
    const MixtureFit branch =
        least_squares_mixture(product_limit(with_only_exit(sample, exit)), shapes, unit);
    for (const Component& c : branch.mixture.components)
      mixture.components.push_back(
          {exit, c.family, c.weight * counts[to_size(exit)], c.shape, c.scale});
    result.fit.converged &= branch.converged;
    result.sums_of_squares[to_size(exit)] = -branch.score;
  }
  if (censored > 0) mixture.components.push_back({.exit = Component::never, .weight = censored});
  normalise(mixture);
  return result;
}

[[nodiscard]] inline StateFit fit_by_recipe(const FitInputs& inputs, const std::string& state) {
  const StateStays stays = stays_in(inputs.histories, state);
  StateFit result = count_stays(state, stays.exits, stays.sample);
  if (result.branches.empty()) return result;
  Likelihood likelihood = inputs.likelihood(stays.sample);
  RecipeFit recipe =
      recipe_for(stays.sample, stays.exits.size(), inputs.options.shapes, likelihood.unit);
  result.model.unit = likelihood.unit;
  result.model.fit = std::move(recipe.fit);
  for (std::size_t exit = 0; exit < result.branches.size(); ++exit)
    result.branches[exit].sum_of_squares = recipe.sums_of_squares[exit];
  score(result, std::move(likelihood));
  return result;
}

}  // namespace sojourn::detail
