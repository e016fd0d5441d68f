#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/ensemble.hpp>
#include <sojourn/markov/nearest.hpp>
#include <sojourn/markov/pathways.hpp>
#include <sojourn/markov/resample.hpp>
#include <sojourn/markov/walkers.hpp>

namespace sojourn {

/// The paper's 1,000 runs, up to 1,000 sites. Beyond that they would take minutes, so their
/// number falls as the square of the sites.
[[nodiscard]] inline Index usual_runs(Index sites) {
  return std::clamp<Index>(Index{1000} * 1000 * 1000 / (sites * sites), 2, 1000);
}

struct SpreadOptions {
  std::optional<Index> ensemble{};  ///< By default `usual_runs`.
  std::optional<Index> walkers{};   ///< By default ten times that; 0 for exact passage times only.
  /// By default 1,000, or `usual_runs` if they need least squares; 0 for none. Shares, unlike
  /// counts, are never resampled.
  std::optional<Index> resamples{};
  TrainOptions training{};
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// The analysis of Newton and others (2012), for one primary cancer.
struct SpreadAnalysis {
  SpreadProblem problem;
  Index primary = 0;
  Ensemble ensemble;              ///< With a histogram of the primary's edge to each state.
  std::vector<SiteOrder> orders;  ///< For the target's sites.
  PassageMoments<> passage;       ///< Exact, on the mean chain.
  std::optional<SimulatedPassage> simulated;
  NearestChain max_entropy, least_squares;
  std::optional<ResampledEdges> resampled;
  Vector<> perturbed_singular_values;  ///< Of one run from a start with 5% noise.
};

[[nodiscard]] inline SpreadAnalysis analyse_spread(const SpreadProblem& problem,
                                                   const SpreadOptions& options = {}) {
  const auto stage = [&](double from, double to) {
    return detail::stretch_of(options.progress, from, to);
  };
  const Labels& states = problem.start.states();
  const Index runs = usual_runs(states.size());
  EnsembleOptions training{.size = options.ensemble.value_or(runs),
                           .seed = options.seed,
                           .training = options.training,
                           .threads = options.threads,
                           .progress = stage(0, 0.7)};
  training.training.primary = problem.primary;
  training.training.seed = options.seed;
  for (const auto& site : states) training.edges.push_back({problem.primary, site});
  Ensemble ensemble = train_ensemble(problem.start, problem.target, training);

  std::vector<SiteOrder> orders = site_orders(ensemble.mean, ensemble.sd, problem.primary);
  std::erase_if(orders, [&](const SiteOrder& order) { return problem.target[order.site] == 0; });

  std::optional<SimulatedPassage> simulated;
  if (options.walkers != 0) {
    WalkOptions walk{.walkers = options.walkers.value_or(10 * runs),
                     .seed = options.seed,
                     .threads = options.threads,
                     .progress = stage(0.7, 0.85)};
    for (const Index site : detail::positive_states(problem.target))
      walk.targets.push_back(states[site]);
    simulated = simulate_first_passage(ensemble.mean, problem.primary, walk);
  }

  NearestChain max_entropy = nearest_chain(problem.start, problem.target);
  const NearestChainOptions squares{.nearness = Nearness::least_squares};
  std::optional<ResampledEdges> resampled;
  const Index replicates = options.resamples.value_or(max_entropy.converged ? 1000 : runs);
  if (replicates != 0 && has_whole_counts(problem))
    resampled =
        resample_counts(problem, {.replicates = replicates,
                                  .solver = max_entropy.converged ? NearestChainOptions{} : squares,
                                  .seed = options.seed,
                                  .threads = options.threads,
                                  .progress = stage(0.85, 1)});

  const Chain<> perturbed = perturbed_start(problem, 0.05, options.seed);
  PassageMoments<> passage = first_passage_moments(ensemble.mean);
  return {problem,
          states.index(problem.primary),
          std::move(ensemble),
          std::move(orders),
          std::move(passage),
          std::move(simulated),
          std::move(max_entropy),
          nearest_chain(problem.start, problem.target, squares),
          std::move(resampled),
          singular_values(train(perturbed, problem.target, training.training).chain)};
}

/// The target's sites, from the soonest reached to the latest.
[[nodiscard]] inline std::vector<Index> sites_by_passage(const SpreadAnalysis& analysis) {
  return detail::ranked(detail::positive_states(analysis.problem.target),
                        -analysis.passage.mean.row(analysis.primary).transpose());
}

/// What a reader of the results must be told.
[[nodiscard]] inline std::vector<std::string> spread_warnings(const SpreadAnalysis& analysis) {
  const Ensemble& ensemble = analysis.ensemble;
  std::vector<std::string> warnings;
  const auto warn_if = [&](bool condition, const auto&... parts) {
    if (condition) warnings.push_back(text(parts...));
  };
  Labels outside;
  for (const Index site : ensemble.outside) outside.add(ensemble.mean.states()[site]);

  warn_if(analysis.problem.primary_added, "'", analysis.problem.primary,
          "' is not among the sites, so it is a start state of its own");
  warn_if(outside.size() > 0, "outside the target, and so never reached: ", outside.listed());
  warn_if(ensemble.unconverged > 0, ensemble.unconverged, " of ", ensemble.size,
          " runs stopped short of the tolerance; the largest residual is ",
          ensemble.largest_residual);
  warn_if(ensemble.strayed > 0, "in ", ensemble.strayed, " of ", ensemble.size,
          " runs the long run from the primary is not the target");
  warn_if(!analysis.max_entropy.converged,
          "no maximum-entropy solution was found; zeros in the generic column can rule it out");
  warn_if(!analysis.least_squares.converged, "the least-squares solution stopped at a residual of ",
          analysis.least_squares.residual);
  warn_if(analysis.resampled && analysis.problem.counts.sum() == 100,
          "the target sums to 100, and is resampled as 100 metastases; if it holds percentages, "
          "the deviations of the data do not apply");
  if (analysis.resampled)
    warn_if(analysis.resampled->failed > 0, analysis.resampled->failed, " of ",
            analysis.resampled->replicates, " resamples had no solution, and are left out");
  if (analysis.simulated)
    if (auto warning = cut_short_warning(*analysis.simulated)) warnings.push_back(*warning);
  return warnings;
}

}  // namespace sojourn
