#pragma once
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/fitting/recipe.hpp>
#include <sojourn/flowgraph/detail/fitting/state_fit.hpp>
#include <sojourn/flowgraph/detail/fitting/stay_covariates.hpp>

namespace sojourn::detail {

/// Fits one state again and again, to resamples of the subjects, by climbing from its first fit.
class StateRefitter {
 public:
  /// Both must outlive this.
  StateRefitter(const FitInputs& inputs, const StateModel& fitted)
      : inputs_(&inputs), fitted_(&fitted), stays_(stays_in(inputs.histories, fitted.name)) {
    if (has_effects())
      covariates_ = covariates_of(inputs.histories, fitted.name, stays_, inputs.regressors,
                                  inputs.options.entry_effect);
  }

  /// The model when subject i counts `copies[i]` times.
  [[nodiscard]] StateModel operator()(std::span<const double> copies) const {
    StateModel model = *fitted_;
    if (model.fit.mixture.components.empty()) return model;
    const Sample sample = reweighted(stays_, covariates_, copies);
    const Likelihood likelihood = inputs_->likelihood(sample, has_effects());
    if (std::ranges::max(likelihood.events) == 0) {
      model.fit = {.converged = true};
    } else if (inputs_->options.method == FlowgraphMethod::rubio) {
      model.unit = likelihood.unit;
      model.fit = recipe_for(sample, stays_.exits.size(), inputs_->options.shapes, model.unit).fit;
    } else {
      keep_maximum(model, climb_again(likelihood), likelihood);
    }
    return model;
  }

 private:
  [[nodiscard]] bool has_effects() const { return fitted_->fit.mixture.odds.size() > 0; }

  /// An exit that the resample lacks loses its components.
  [[nodiscard]] MixtureFit climb_again(const Likelihood& likelihood) const {
    constexpr double tolerance = 1e-6;
    Mixture start = fitted_->searched;
    std::erase_if(start.components, [&](const Component& c) {
      return c.leaves() && likelihood.events[to_size(c.exit)] == 0;
    });
    for (Component& c : start.components)
      c.scale = to_30_bits(c.scale * fitted_->unit / likelihood.unit);
    revive(start);
    Likelihood objective = objective_for(inputs_->plan(), start, likelihood);
    if (!has_effects()) return polish(objective, std::move(start), tolerance);
    MixtureLikelihood data(std::move(objective), covariates_.rows);
    return climb_to_top(data, std::move(start), {tolerance});
  }

  const FitInputs* inputs_;
  const StateModel* fitted_;
  StateStays stays_;
  StayCovariates covariates_;
};

}  // namespace sojourn::detail
