#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/flowgraph/detail/fitting/effects.hpp>
#include <sojourn/flowgraph/detail/fitting/recipe.hpp>
#include <sojourn/flowgraph/detail/fitting/state_fit.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {
namespace detail {

inline void check_options(const FlowgraphOptions& options) {
  check_shapes(options.shapes);
  require(options.family == Family::erlang_mixture || options.shapes.empty(),
          "only Erlang mixtures take shapes");
  if (options.method != FlowgraphMethod::rubio) return;
  require(options.family == Family::erlang_mixture, "the rubio method fits only Erlang mixtures");
  require(options.covariates.empty() && !options.entry_effect,
          "the rubio method takes no covariates");
}

/// The states that anyone stayed in.
[[nodiscard]] inline std::vector<std::string> visited_states(const Histories& histories) {
  std::vector<bool> visited(to_size(histories.states().size()));
  for (const Stay& stay : histories.stays()) visited[to_size(stay.from)] = true;
  std::vector<std::string> names;
  for (Index i = 0; i < histories.states().size(); ++i)
    if (visited[to_size(i)]) names.push_back(histories.states()[i]);
  return names;
}

inline void warn_of(const StateFit& state, const FlowgraphOptions& options,
                    std::vector<std::string>& warnings) {
  const StateSummary& summary = state.summary;
  if (!summary.converged)
    warnings.push_back(text("the fit of '", summary.name, "' did not converge"));
  if (summary.incomplete > 0)
    warnings.push_back(text(summary.incomplete, " of the ", summary.stays, " stays in '",
                            summary.name, "' lack a covariate, and are left out"));
  if (!state.unwatched.empty())
    warnings.push_back(text("in '", summary.name, "', ", state.unwatched));
  if (state.branches.empty())
    warnings.push_back(
        text("nobody was seen to leave '", summary.name, "', so it is taken as absorbing"));
  for (const BranchSummary& branch : state.branches) {
    const auto effects = std::count_if(state.effects.begin(), state.effects.end(),
                                       [&](const Effect& e) { return e.to == branch.to; });
    const std::string seen = text("'", branch.from, "' to '", branch.to, "' was seen ",
                                  branch.events == 1 ? "once" : text(branch.events, " times"));
    if (static_cast<double>(branch.events) < rare_branch &&
        options.method == FlowgraphMethod::likelihood)
      warnings.push_back(seen + ", so its law is exponential and its time scale rough");
    if (branch.events < 5 * effects)
      warnings.push_back(text(seen, ", which is few for ", effects, " effects"));
  }
}

inline void add_summaries(StateFit&& state, FlowgraphFit& fit) {
  warn_of(state, fit.options, fit.warnings);
  fit.log_likelihood += state.summary.log_likelihood;
  fit.parameters += state.summary.parameters;
  fit.converged &= state.summary.converged;
  fit.states.push_back(std::move(state.summary));
  for (BranchSummary& branch : state.branches) fit.branches.push_back(std::move(branch));
  for (Effect& effect : state.effects) fit.effects.push_back(std::move(effect));
}

/// The steps of a fit that depend on its options.
struct FitSteps {
  StateFit (*fit_state)(const FitInputs&, const std::string& state) = fit_by_likelihood;
  std::vector<Regressor> (*regressors)(const Histories&, const std::vector<std::string>&) = nullptr;
  LawMaker law_of = erlang_branch;
};

[[nodiscard]] inline FlowgraphFit fit_cohort(const Histories& histories,
                                             const FlowgraphOptions& options, FitSteps steps) {
  check_options(options);
  const auto stays = histories.stays();
  require<NoEstimate>(std::any_of(stays.begin(), stays.end(),
                                  [](const Stay& stay) { return stay.to != Stay::censored; }),
                      "every stay is censored");
  std::vector<Regressor> regressors = steps.regressors != nullptr
                                          ? steps.regressors(histories, options.covariates)
                                          : std::vector<Regressor>();
  const FitInputs inputs{histories, options, regressors};
  const std::vector<std::string> names = visited_states(histories);

  std::vector<StateFit> states(names.size());
  std::vector<StateModel> models(names.size());
  const auto fit_state = [&](Index i) {
    StateFit& state = states[to_size(i)] = steps.fit_state(inputs, names[to_size(i)]);
    state.model.law_of = steps.law_of;
    models[to_size(i)] = std::move(state.model);
  };
  parallel_for(std::ssize(names), fit_state, {options.threads, options.progress});

  FlowgraphFit fit{.graph = assemble(models, typical_patient(regressors), histories.states()),
                   .subjects = histories.subjects(),
                   .options = options,
                   .regressors = std::move(regressors),
                   .models = std::move(models)};
  fit.options.progress = {};
  for (StateFit& state : states) add_summaries(std::move(state), fit);
  return fit;
}

}  // namespace detail

/// A semi-Markov model of a cohort: a branch for each move that was seen. By likelihood, an exit to
/// j after t counts p_j f_j(t), and a censored stay the sum of p_j S_j(t) and the
/// mass that never leaves.
[[nodiscard, gnu::always_inline]] inline FlowgraphFit fit_flowgraph(
    const Histories& histories, const FlowgraphOptions& options = {}) {
  // Chosen where the caller's options are known, so that the compiler can skip the steps not taken.
  detail::FitSteps steps;
  if (!options.covariates.empty() || options.entry_effect)
    steps = {detail::fit_with_effects, detail::regressors_of};
  if (options.method == FlowgraphMethod::rubio) steps.fit_state = detail::fit_by_recipe;
  if (options.family != Family::erlang_mixture) steps.law_of = detail::branch_of_any_family;
  return detail::fit_cohort(histories, options, steps);
}

}  // namespace sojourn
