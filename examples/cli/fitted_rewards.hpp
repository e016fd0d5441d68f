#pragma once
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/prognosis/course_rewards.hpp>

#include "prognosis_options.hpp"
#include "reward_options.hpp"

namespace sojourn::cli {

/// The rewards of the question's patient; or with --standardise or --contrast, of the `cohort`.
inline void add_fitted_rewards(Output& output, const PrognosticModel& model,
                               std::vector<PatientRow> cohort, const PassageQuestion& question,
                               double confidence, const PrognosisArguments& prognosis,
                               const RewardArguments& rewards, const Context& context) {
  if (!rewards.wanted()) return;
  std::string whom = model.regressors.empty() ? ""
                                              : "They are for one patient, with the cohort's mean "
                                                "of any covariate that --patient leaves out.";
  if (prognosis.needs_cohort()) {
    whom = "They are the mean over the cohort's patients.";
  } else {
    cohort = {patient_row(model, question.from, question.patient)};
    cohort[0].elapsed = question.elapsed;
  }
  for (PatientRow& row : cohort)
    if (!std::isnan(question.entered)) row.entered = question.entered;
  if (prognosis.contrast.empty())
    return add_rewards(output, reward_model(model, std::move(cohort)), question.horizon, confidence,
                       rewards, context, {}, whom);
  const ContrastedLevels contrasted = contrasted_levels(prognosis, model);
  const std::vector<Strategy> levels =
      strategies_by_level(model, cohort, contrasted.covariate, contrasted.levels);
  add_rewards(output, levels[0].model, question.horizon, confidence, rewards, context, levels,
              "Each strategy is the whole cohort given that level. Their differences are causal "
              "only if the covariates hold all confounding.");
}

}  // namespace sojourn::cli
