#pragma once
#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/contrasts.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/detail/rewards/course_use.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/reward_model.hpp>

namespace sojourn {

namespace detail {

/// The standard patient's occupation, which no two fits share.
[[nodiscard]] inline std::vector<double> fit_signature(const PrognosticModel& model) {
  if (model.directions == 0) return {};
  const Index from = model.moves.at(0).from;
  const std::vector rows{patient_row(model, model.states[from])};
  const CourseQuestion question{.times = {model.follow_up[to_size(from)] / 2},
                                .parts = CourseParts::occupation,
                                .rough = true};
  const Matrix<> occupation = Forecast(model, question, rows)(rows)[0].occupation;
  return {occupation.data(), occupation.data() + occupation.size()};
}

}  // namespace detail

/// Any model, for one patient or for the weighted mean of a cohort. A cohort's patients that have a
/// problem are left out, with a warning.
[[nodiscard]] inline RewardModel reward_model(const PrognosticModel& model,
                                              std::vector<PatientRow> patients) {
  require(!patients.empty(), "rewards need at least one patient");
  RewardModel result{.states = model.states,
                     .moves = model.moves,
                     .covariates = covariates_of(model.regressors),
                     .directions = model.directions};
  if (patients.size() == 1) {
    patients[0].weight = 1;
    vet_patient(patients[0], model);
    require(patients[0].problem.empty(), patients[0].problem);
    if (!patients[0].note.empty()) result.warnings.push_back(patients[0].note);
  } else {
    patients = detail::patients_in_mean(model, std::move(patients), result.warnings);
  }
  for (const PatientRow& row : patients)
    result.follow_up =
        std::min(result.follow_up, std::max(model.follow_up[to_size(row.from)] - row.elapsed, 0.0));
  if (model.directions == 0 && result.follow_up < infinity)
    result.warnings.emplace_back(
        "the fit has no covariance, so its own uncertainty is in neither the limits nor the draws "
        "of the rewards");
  result.signature = detail::fit_signature(model);
  result.solver = [own = std::make_shared<const PrognosticModel>(model),
                   rows = std::make_shared<const std::vector<PatientRow>>(std::move(patients))](
                      const UseQuestion& question) -> UseSolver {
    return detail::CourseUse(own, *rows, question);
  };
  return result;
}

/// A strategy for each of some `levels` of a covariate, by default `levels_to_compare`: the whole
/// cohort, given that level. Their differences are causal only if the covariates hold all
/// confounding.
[[nodiscard]] inline std::vector<Strategy> strategies_by_level(
    const PrognosticModel& model, const std::vector<PatientRow>& cohort,
    const std::string& covariate, const std::vector<CovariateValue>& levels = {}) {
  std::vector<Strategy> strategies;
  for (const CovariateValue& level :
       levels.empty() ? levels_to_compare(model, cohort, covariate) : levels) {
    std::vector<PatientRow> rows = cohort;
    for (PatientRow& row : rows) set_covariate(row, model, covariate, level);
    strategies.push_back({level_name(level), reward_model(model, std::move(rows))});
  }
  return strategies;
}

}  // namespace sojourn
