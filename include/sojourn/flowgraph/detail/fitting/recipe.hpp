#pragma once
#include <vector>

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
    for (Component component : branch.mixture.components) {
      component.exit = exit;
      component.weight *= counts[to_size(exit)];
      mixture.components.push_back(component);
    }
    result.fit.converged &= branch.converged;
    result.sums_of_squares[to_size(exit)] = -branch.score;
  }
  if (censored > 0) mixture.components.push_back({.exit = Component::never, .weight = censored});
  normalise(mixture);
  return result;
}

}  // namespace sojourn::detail
