#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/laws/detail/fitting/mixture_search.hpp>
#include <sojourn/stats/stays.hpp>

// The fit of the stays in one state. The likelihood of a cohort is the product of its states'.
namespace sojourn::detail {

/// A branch with fewer events gets an exponential law.
inline constexpr double rare_branch = 5;

/// The shortest stay of any length in the cohort: those of no length ended before it.
[[nodiscard]] inline double shortest_duration(const Histories& histories) {
  double shortest = infinity;
  for (const Stay& stay : histories.stays())
    if (stay.duration > 0) shortest = std::min(shortest, stay.duration);
  require<NoEstimate>(shortest < infinity, "no stay lasts any time");
  return shortest;
}

/// What the fits of all states share.
struct FitInputs {
  const Histories& histories;
  const FlowgraphOptions& options;
  const std::vector<Regressor>& regressors;
  double shortest = shortest_duration(histories);

  [[nodiscard]] MixturePlan plan() const {
    return {.family = options.family,
            .shapes = options.shapes,
            .may_never_leave = true,
            .rare = rare_branch,
            .starts = options.starts,
            .seed = options.seed};
  }

  /// Covariates need each stay's term apart.
  [[nodiscard]] Likelihood likelihood(const Sample& sample, bool keep_rows = false) const {
    return likelihood_of(sample, {.keep_rows = keep_rows, .shortest = shortest});
  }
};

/// One state's part of a fit.
struct StateFit {
  StateModel model{};
  StateSummary summary{};
  std::vector<BranchSummary> branches{};
  std::vector<Effect> effects{};
  std::string unwatched{};  ///< A warning, if late entry leaves a long stretch unseen.
};

/// The counts, with nothing fitted yet. A stay of no weight is one that lacks a covariate, and an
/// exit that only such stays took gets no branch.
[[nodiscard]] inline StateFit count_stays(const std::string& state, const Labels& exits,
                                          const Sample& sample) {
  StateFit result{.model = {.name = state, .exits = exits},
                  .summary = {.name = state, .stays = sample.size()}};
  std::vector<Index> events(to_size(exits.size()));
  for (const Observation& wait : sample) {
    if (wait.weight == 0) {
      ++result.summary.incomplete;
    } else if (wait.event) {
      ++events[to_size(wait.exit)];
      result.summary.zero_length += wait.time == 0 ? 1 : 0;
    } else {
      ++result.summary.censored;
    }
  }
  for (std::size_t exit = 0; exit < events.size(); ++exit)
    if (events[exit] > 0) result.branches.push_back({state, exits[to_index(exit)], events[exit]});
  return result;
}

/// Keeps the maximum that was found as a warm start, and without its unused components as the fit.
inline void keep_maximum(StateModel& model, MixtureFit maximum, const Likelihood& likelihood) {
  model.unit = likelihood.unit;
  model.searched = maximum.mixture;
  model.fit = std::move(maximum);
  drop_unused(model.fit.mixture, likelihood);
}

/// Fills in what the summary says of the fitted model.
inline void score(StateFit& result, Likelihood likelihood, const Matrix<>& covariates = {}) {
  const Mixture& mixture = result.model.fit.mixture;
  StateSummary& summary = result.summary;
  result.unwatched = unwatched_warning(likelihood);
  summary.log_likelihood = MixtureLikelihood(std::move(likelihood), covariates).user_value(mixture);
  summary.parameters = mixture.parameters() + static_cast<int>(result.effects.size());
  summary.never_leaves = mixture.weight_of(Component::never);
  summary.converged = result.model.fit.converged;
}

[[nodiscard]] inline StateFit fit_by_likelihood(const FitInputs& inputs, const std::string& state) {
  const StateStays stays = stays_in(inputs.histories, state);
  StateFit result = count_stays(state, stays.exits, stays.sample);
  if (result.branches.empty()) return result;
  Likelihood likelihood = inputs.likelihood(stays.sample);
  keep_maximum(result.model, search_mixture(likelihood, inputs.plan()), likelihood);
  score(result, std::move(likelihood));
  return result;
}

}  // namespace sojourn::detail
