#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/effects.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/recipe.hpp>
#include <sojourn/flowgraph/stay_covariates.hpp>
#include <sojourn/laws/mixture_search.hpp>
#include <sojourn/stats/stays.hpp>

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

/// One state's part of a fit.
struct StateFit {
  StateModel model{};
  StateSummary summary{};
  std::vector<BranchSummary> branches{};
  std::vector<Effect> effects{};
};

/// Fits the stays in one state. The likelihood of a cohort is the product of its states'.
class StateFitter {
 public:
  StateFitter(const Histories& histories, const std::string& state, const FlowgraphOptions& options,
              const std::vector<Regressor>& regressors, double shortest)
      : stays_(stays_in(histories, state)),
        options_(&options),
        shortest_(shortest),
        blank_{.name = state, .exits = stays_.exits} {
    if (options.entry_effect) blank_.entries = entry_times(stays_);
    if (!options.entry_effect && regressors.empty()) return;
    covariates_ = covariates_of(histories, state, stays_, regressors,
                                options.entry_effect ? &blank_.entries : nullptr);
    blank_.covariates = covariates_.scales;
  }

  [[nodiscard]] StateFit fit() const {
    return has_covariates() ? fit_to(Sample(weighted({}))) : fit_to(stays_.sample);
  }

  /// The same model, climbed to from `fitted`, when subject i counts `copies[i]` times.
  [[nodiscard]] StateModel refit(const StateModel& fitted, std::span<const double> copies) const {
    StateModel model = fitted;
    if (fitted.fit.mixture.components.empty()) return model;
    const Sample sample(weighted(copies));
    const Likelihood likelihood = likelihood_for(sample);
    model.unit = likelihood.unit;
    Mixture start = fitted.searched;
    std::erase_if(start.components, [&](const Component& c) {
      return c.leaves() && likelihood.events[to_size(c.exit)] == 0;
    });
    for (Component& c : start.components) c.scale = to_30_bits(c.scale * fitted.unit / model.unit);
    revive(start);

    constexpr double tolerance = 1e-6;
    if (std::none_of(start.components.begin(), start.components.end(),
                     std::mem_fn(&Component::leaves))) {
      model.fit = {.converged = true};
    } else if (is_rubio()) {
      model.fit = by_recipe(sample, model.unit).fit;
    } else if (has_covariates()) {
      MixtureLikelihood data(objective_for(plan(), start, likelihood), covariates_.rows);
      model.fit = climb_to_top(data, std::move(start), {tolerance});
    } else {
      model.fit = polish(objective_for(plan(), start, likelihood), start, tolerance);
    }
    if (!is_rubio()) drop_unused(model.fit.mixture, likelihood);
    return model;
  }

 private:
  [[nodiscard]] bool has_covariates() const { return covariates_.rows.size() > 0; }
  [[nodiscard]] bool is_rubio() const { return options_->method == FlowgraphMethod::rubio; }

  [[nodiscard]] StateFit fit_to(const Sample& sample) const {
    StateFit result{.model = blank_, .summary = {.name = blank_.name, .stays = sample.size()}};
    count(sample, result);
    if (result.branches.empty()) return result;

    StateModel& model = result.model;
    Likelihood likelihood = likelihood_of(sample, {.shortest = shortest_});
    model.unit = likelihood.unit;
    result.summary.early_entry = likelihood.early_entry * likelihood.unit;
    if (is_rubio()) {
      RecipeFit recipe = by_recipe(sample, model.unit);
      model.fit = std::move(recipe.fit);
      model.searched = model.fit.mixture;
      for (std::size_t exit = 0; exit < result.branches.size(); ++exit)
        result.branches[exit].sum_of_squares = recipe.sums_of_squares[exit];
    } else {
      model.fit = search_mixture(likelihood, plan());
      if (has_covariates()) likelihood = likelihood_for(sample);
      finish(likelihood, result);
    }
    const Mixture& mixture = model.fit.mixture;
    result.summary.log_likelihood =
        MixtureLikelihood(std::move(likelihood), covariates_.rows).user_value(mixture);
    result.summary.parameters = mixture.parameters() + static_cast<int>(result.effects.size());
    result.summary.never_leaves = mixture.weight_of(Component::never);
    result.summary.converged = model.fit.converged;
    return result;
  }

  /// Adds any effects to the mixture that was found without them, and drops what is not needed.
  void finish(const Likelihood& likelihood, StateFit& result) const {
    StateModel& model = result.model;
    std::optional<MixtureLikelihood> data;
    if (has_covariates()) {
      data.emplace(objective_for(plan(), model.fit.mixture, likelihood), covariates_.rows);
      model.fit = with_effects(std::move(model.fit.mixture), *data);
    }
    model.searched = model.fit.mixture;
    drop_unused(model.fit.mixture, likelihood);
    if (data) result.effects = effects_of(model, *data, covariates_.names);
  }

  [[nodiscard]] std::vector<Observation> weighted(std::span<const double> copies) const {
    std::vector<Observation> observations(stays_.sample.begin(), stays_.sample.end());
    for (std::size_t i = 0; i < observations.size(); ++i) {
      if (!copies.empty()) observations[i].weight = copies[to_size(stays_.subjects[i])];
      if (has_covariates() && !covariates_.is_complete[i]) observations[i].weight = 0;
    }
    return observations;
  }

  /// An exit that only stays with a missing covariate took gets no branch.
  void count(const Sample& sample, StateFit& result) const {
    std::vector<Index> events(to_size(stays_.exits.size()));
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
      if (events[exit] > 0)
        result.branches.push_back({blank_.name, stays_.exits[to_index(exit)], events[exit]});
  }

  [[nodiscard]] MixturePlan plan() const {
    return {options_->family, options_->shapes, true,
            rare_branch,      options_->starts, options_->seed};
  }

  /// Covariates need each stay's term apart.
  [[nodiscard]] Likelihood likelihood_for(const Sample& sample) const {
    return likelihood_of(sample, {.keep_rows = has_covariates(), .shortest = shortest_});
  }

  [[nodiscard]] RecipeFit by_recipe(const Sample& sample, double unit) const {
    return fit_by_recipe(sample, stays_.exits.size(), options_->shapes, unit);
  }

  /// Climbs from the fit without effects. Odds are against the commonest exit, since the mass that
  /// never leaves is too weakly identified to be a yardstick.
  [[nodiscard]] MixtureFit with_effects(Mixture start, MixtureLikelihood& data) const {
    const std::vector<double>& events = data.likelihood().events;
    start.odds = start.times = Matrix<>::Zero(covariates_.rows.cols(), stays_.exits.size() + 1);
    start.reference = std::max_element(events.begin(), events.end()) - events.begin();
    revive(start);
    return climb_to_top(data, std::move(start));
  }

  StateStays stays_;
  const FlowgraphOptions* options_;
  double shortest_;
  StateModel blank_;
  StayCovariates covariates_;
};

}  // namespace sojourn::detail
