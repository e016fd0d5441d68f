#pragma once
#include <string>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/clock.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/likelihood.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/panel/model.hpp>

// Phases forget the past at each move, but ageing and frailty do not. A trend in time stands in
// for both. A fit with one is dear, so it is first tested from the fit without.
namespace sojourn::detail {

/// Not if the user has said how rates change, or has asked for a particular model.
[[nodiscard]] inline bool may_seek_trend(const PanelOptions& options) {
  const TimeEffects& time = options.time;
  return time.seek_trend && !time.trend && time.cuts.empty() && time.age.empty() &&
         options.stays == StayLaw::smooth && options.two_phase.empty() && !options.unpenalised;
}

/// The same model with a trend of 0 for each move. Those follow its `free` fitted coefficients.
[[nodiscard]] inline PanelModel with_flat_trend(PanelModel model, Index free,
                                                const Visits& visits) {
  std::vector<std::string> warnings;
  model.clock = panel_clock(visits, {.trend = true}, model.regressors, warnings);
  const Index added = std::ssize(model.moves);
  const Vector<> old = model.coefficients;
  model.coefficients.setZero(old.size() + added);
  model.coefficients.head(free) = old.head(free);
  model.coefficients.tail(old.size() - free) = old.tail(old.size() - free);
  for (PanelState& stay : model.stays)
    for (Index* place : {&stay.ageing, &stay.initial})
      if (*place >= free) *place += added;
  for (Index place = free; PanelMove & move : model.moves) move.effects.push_back(place++);
  return model;
}

/// How far a trend would lower AIC, by the score test. With g the trends' scores and V their block
/// of the inverse curvature, twice the gain in log-likelihood is about g' V g.
[[nodiscard]] inline double promise_of_trend(const PanelModel& model, const PanelSearch& fitted,
                                             const PanelCohort& cohort) {
  const Index free = fitted.theta().size(), added = std::ssize(model.moves);
  if (free + added > PanelRules::most_coefficients) return 0.0;
  const PanelModel trial = with_flat_trend(model, free, *cohort.data.visits);
  PanelValue at = PanelLikelihood(cohort.data, trial, cohort.options->threads)(
      trial.coefficients.head(free + added), PanelOrder::outer_product);
  at.products.topLeftCorner(free, free) += fitted.precision();
  at.products.diagonal().tail(added).array() += 1 / (PanelRules::number_sd * PanelRules::number_sd);
  at.gradient.head(free).setZero();  // the prior's slope cancels it
  return at.gradient.dot(at.products.llt().solve(at.gradient)) - 2 * static_cast<double>(added);
}

}  // namespace sojourn::detail
