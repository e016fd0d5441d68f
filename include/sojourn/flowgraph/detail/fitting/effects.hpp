#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/fitting/state_fit.hpp>
#include <sojourn/flowgraph/detail/fitting/stay_covariates.hpp>
#include <sojourn/laws/detail/fitting/mixture_optimiser.hpp>
#include <sojourn/stats/detail/scatter.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn::detail {

/// The inverse of the observed information, by differences of the gradient. A variable at a bound,
/// or one that the others make redundant, counts as known.
[[nodiscard]] inline Matrix<> covariance_at_maximum(MixtureProblem& problem) {
  constexpr double step = 1e-3;
  const Vector<> x = problem.point();
  Matrix<> information(x.size(), x.size());
  Vector<> above(x.size());
  Vector<> below(x.size());
  std::vector<Index> free;
  for (Index i = 0; i < x.size(); ++i) {
    Vector<> moved = x;
    moved(i) = x(i) + step;
    problem(moved, above);
    moved(i) = x(i) - step;
    problem(moved, below);
    for (Index j = 0; j <= i; ++j)
      information(i, j) = information(j, i) = (above(j) - below(j)) / (2 * step);
    const MixtureProblem::Variable& v = problem.variables()[to_size(i)];
    if (x(i) > v.stretch * v.lower + step && x(i) < v.stretch * v.upper - step) free.push_back(i);
  }
  // The effects were listed last, and must not be the ones found redundant.
  std::reverse(free.begin(), free.end());
  return partial_inverse(information, free, 1e-7).matrix;
}

/// A state's effects in the covariates' own units. A covariate with no name is left out.
[[nodiscard]] inline std::vector<Effect> effects_of(const StateModel& model,
                                                    MixtureLikelihood& data,
                                                    const std::vector<std::string>& names) {
  using Role = MixtureProblem::Role;
  MixtureProblem problem(data, model.fit.mixture);
  const Vector<> x = problem.point();
  const Matrix<> covariance = covariance_at_maximum(problem);
  std::vector<Effect> effects;
  for (const Role role : {Role::odds, Role::time}) {
    for (Index i = 0; i < x.size(); ++i) {
      const MixtureProblem::Variable& v = problem.variables()[to_size(i)];
      const Index k = to_index(v.component) % std::ssize(names);
      if (v.role != role || names[to_size(k)].empty()) continue;
      const double unit = v.stretch * model.covariates.scale(k);
      const double error = covariance(i, i) > 0 ? std::sqrt(covariance(i, i)) : undefined;
      const Index exit = to_index(v.component) / std::ssize(names);
      effects.push_back(
          {.from = model.name,
           .to = exit < model.exits.size() ? model.exits[exit] : "",
           .regressor = names[to_size(k)],
           .kind = role == Role::odds ? Effect::Kind::odds : Effect::Kind::time,
           .versus = role == Role::odds ? model.exits[model.fit.mixture.reference] : "",
           .estimate = x(i) / unit,
           .standard_error = error / unit,
           .p = chi_square_tail(x(i) * x(i) / (error * error), 1).p});
    }
  }
  return effects;
}

/// Climbs from the fit without effects. Odds are against the commonest exit, since the mass that
/// never leaves is too weakly identified to be a yardstick.
[[nodiscard]] inline StateFit fit_with_effects(const FitInputs& inputs, const std::string& state) {
  const StateStays stays = stays_in(inputs.histories, state);
  const StayCovariates covariates =
      covariates_of(inputs.histories, state, stays, inputs.regressors, inputs.options.entry_effect);
  const Sample sample = reweighted(stays, covariates);
  StateFit result = covariates.rows.size() > 0 ? count_stays(state, stays.exits, sample)
                                               : fit_by_likelihood(inputs, state);
  result.model.covariates = covariates.scales;
  result.model.entries = covariates.entries;
  if (covariates.rows.size() == 0 || result.branches.empty()) return result;

  Likelihood likelihood = inputs.likelihood(sample, true);
  const std::vector<double>& events = likelihood.events;
  Mixture start = search_mixture(inputs.likelihood(sample), inputs.plan()).mixture;
  start.odds = start.times = Matrix<>::Zero(covariates.rows.cols(), stays.exits.size() + 1);
  start.reference = std::max_element(events.begin(), events.end()) - events.begin();
  revive(start);
  MixtureLikelihood data(objective_for(inputs.plan(), start, likelihood), covariates.rows);
  keep_maximum(result.model, climb_to_top(data, std::move(start)), likelihood);
  result.effects = effects_of(result.model, data, covariates.names);
  score(result, std::move(likelihood), covariates.rows);
  return result;
}

}  // namespace sojourn::detail
