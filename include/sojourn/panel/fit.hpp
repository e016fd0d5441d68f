#pragma once
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/detail/fitter.hpp>
#include <sojourn/panel/fit_result.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/panel/patients.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn {

/// The rates of the moves between states that were seen only at visits. By default each state has
/// hidden phases, which are shrunk to the Markov model as far as the marginal likelihood allows.
/// A trend in time, and products of covariates, are added where the visits plainly show them.
[[nodiscard]] inline PanelFit fit_panel(const Visits& visits, const PanelOptions& options = {}) {
  PanelFit fit = detail::PanelFitter(visits, options).fit();
  report_progress(options.progress, 1.0);
  return fit;
}

/// The model from which a fit starts: crude rates, no effects, and one phase in each state but the
/// `two_phase` ones. Its coefficients are yours to set.
[[nodiscard]] inline PanelModel panel_model(const Visits& visits,
                                            const PanelOptions& options = {}) {
  const detail::PanelCohort cohort(visits, options);
  std::vector<detail::PhasePlan> plans(to_size(visits.states().size()));
  for (const std::string& name : options.two_phase)
    plans[to_size(visits.states().index(name))] = {
        Vector<>::Constant(1, std::log(cohort.usual_rate)), true};
  return detail::PanelLayout(cohort, std::move(plans), true).draft().model;
}

/// Of any visits, whose states and covariates are matched by name. An interval that lacks a
/// covariate, or has one that the model knows nothing of, is left out.
[[nodiscard]] inline double log_likelihood(const PanelModel& model, const Visits& visits,
                                           int threads = 0) {
  require_valid(model);
  detail::PanelData data(visits, model.states);
  if (!model.regressors.empty()) {
    const detail::VisitCoder coder(model, visits.covariates());
    data.x.resize(std::ssize(visits.rows()), std::ssize(model.regressors));
    for (Index row = 0; row < data.x.rows(); ++row) {
      const PatientRow patient = coder(row);
      data.x.row(row) = patient.x.transpose();
      data.complete.push_back(patient.problem.empty());
    }
  }
  return detail::PanelLikelihood(data, model, threads)({}, detail::PanelOrder::value).value;
}

}  // namespace sojourn
