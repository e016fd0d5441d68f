#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/fitting/fit_warnings.hpp>
#include <sojourn/flowgraph/detail/fitting/hazard_graph.hpp>
#include <sojourn/flowgraph/detail/fitting/mixture_fit.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/hazards/fit.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {
namespace detail {

inline void check_options(const FlowgraphOptions& options) {
  require(!options.semi_markov || (!options.entry_effect && options.clock != Clock::forward),
          "a semi-Markov model has no term in the time of entry, and its clock resets");
  if (!options.is_mixture()) {
    require(options.shapes.empty(), "only Erlang mixtures take shapes");
    require(options.method != FlowgraphMethod::rubio, "the rubio method fits only Erlang mixtures");
    return;
  }
  check_shapes(options.shapes);
  const EffectOptions& effects = options.effects;
  require(options.covariates.empty() && !options.entry_effect && !effects.proportional &&
              effects.moves.empty() && effects.shared.empty() &&
              effects.coding.categories.empty() && effects.coding.reference.empty() &&
              effects.coding.interactions.empty(),
          "Erlang mixtures take no covariates and no entry effect; the default family does");
  require(options.families.empty() && options.clock != Clock::forward,
          "Erlang mixtures serve every move, on the clock that resets");
  require(options.method != FlowgraphMethod::rubio || std::isnan(options.time_step),
          "the rubio method takes times as they stand, and no time step");
}

[[nodiscard]] inline ExposureRules mixture_rules(const Histories& histories,
                                                 const FlowgraphOptions& options) {
  const bool is_rubio = options.method == FlowgraphMethod::rubio;
  return exposure_rules(histories, is_rubio ? 0.0 : options.time_step, options.weights);
}

[[nodiscard]] inline FlowgraphFit fit_by_mixtures(const Histories& histories,
                                                  const FlowgraphOptions& options) {
  const ExposureRules rules = mixture_rules(histories, options);
  std::vector<Branch<>> branches;
  std::vector<StateSummary> states;
  std::vector<BranchSummary> counts;
  for (const StateMixtures& state : fit_mixtures(histories, options, rules)) {
    for (Branch<>& branch : state.branches()) {
      counts.push_back(*std::ranges::find(state.branch_summaries(), branch.to, &BranchSummary::to));
      counts.back().family = FamilyChoice::erlang_mixture;
      branches.push_back(std::move(branch));
    }
    states.push_back(state.summary());
  }
  return {.graph = Flowgraph<>(std::move(branches), histories.states()),
          .states = std::move(states),
          .branches = std::move(counts),
          .time_step = rules.step};
}

[[nodiscard]] inline FlowgraphFit fit_by_hazards(const Histories& histories,
                                                 const FlowgraphOptions& options) {
  HazardFit fit = fit_hazards(histories, options.hazard_options());
  return {.graph = graph_of(fit.model, {}),
          .states = std::move(fit.states),
          .branches = std::move(fit.moves),
          .effects = hazard_ratios(fit.model),
          .warnings = std::move(fit.warnings),
          .hazards = std::move(fit.model),
          .time_step = fit.time_step};
}

}  // namespace detail

/// A multistate model of a cohort, with a branch for each move that was seen. By default each move
/// has a smooth cause-specific hazard: see `fit_hazards`.
[[nodiscard]] inline FlowgraphFit fit_flowgraph(const Histories& histories,
                                                const FlowgraphOptions& options = {}) {
  detail::check_options(options);
  require<NoEstimate>(
      std::ranges::any_of(histories.stays(), [](const Stay& s) { return s.to != Stay::censored; }),
      "every stay is censored");
  FlowgraphFit fit = options.is_mixture() ? detail::fit_by_mixtures(histories, options)
                                          : detail::fit_by_hazards(histories, options);
  fit.subjects = histories.subjects();
  fit.options = options;
  fit.options.progress = {};
  detail::add_totals(fit);
  detail::add_warnings(histories, fit);
  return fit;
}

}  // namespace sojourn
