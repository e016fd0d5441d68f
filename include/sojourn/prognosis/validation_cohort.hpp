#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/hazards/detail/episodes.hpp>
#include <sojourn/prognosis/folds.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/stats/detail/checked_weights.hpp>
#include <sojourn/stats/passage_outcomes.hpp>

// What a model may know of a cohort when it predicts, and what then happened.
namespace sojourn {

struct FollowedSubject {
  Index subject = 0;
  std::string id{};
  Index record = 0;                           ///< The one whose covariates held at the prediction.
  double elapsed = 0.0, entered = undefined;  ///< As in `PatientRow`.
  /// Its time counts from the prediction. Exit 0 is a target, and any other competes with it.
  Observation outcome{};
};

struct ValidationCohort {
  std::string from{};
  std::vector<std::string> to{};
  Labels states{};
  std::vector<Covariate> covariates{};
  Index subjects = 0;  ///< In all. Those who were never in `from` are fitted, but not scored.
  std::vector<FollowedSubject> followed{};
  bool sampling_weights = false;
  std::vector<std::string> warnings{};
};

/// Each subject is predicted at their first stay in `from`, from the covariates of that moment.
/// One who was first watched later is predicted from then.
[[nodiscard]] inline ValidationCohort validation_cohort(const Histories& histories,
                                                        std::string_view from,
                                                        const std::vector<std::string>& to,
                                                        const CohortPatientOptions& options = {}) {
  const Covariate* weights =
      options.weights.empty() ? nullptr : &detail::checked_weights(histories, options.weights);
  const PassageOutcomes outcomes =
      passage_outcomes(histories, from, to, {.elapsed = options.elapsed, .from_late_entry = true});
  ValidationCohort cohort{.from = std::string(from),
                          .to = to,
                          .states = histories.states(),
                          .covariates = histories.covariates(),
                          .subjects = histories.subjects(),
                          .sampling_weights = weights != nullptr};
  Index late = 0;
  for (std::size_t i = 0; i < outcomes.stays.size(); ++i) {
    const auto [subject, place] = outcomes.stays[i];
    const Stay& stay = histories.stays()[place];
    const bool is_late = stay.truncated && stay.entry > options.elapsed;
    FollowedSubject followed{.subject = subject,
                             .id = histories.id(subject),
                             .record = outcomes.records[i],
                             .elapsed = is_late ? stay.entry : options.elapsed,
                             .entered = stay.began(),
                             .outcome = outcomes.sample[to_index(i)]};
    if (weights != nullptr) followed.outcome.weight = weights->values[to_size(followed.record)];
    if (followed.outcome.weight == 0) continue;
    late += is_late ? 1 : 0;
    cohort.followed.push_back(std::move(followed));
  }
  if (late > 0)
    cohort.warnings.push_back(text(late, " of the subjects entered late; each is predicted from ",
                                   "their own entry, and their times count from it"));
  return cohort;
}

/// Folds that share out each kind of outcome evenly.
[[nodiscard]] inline Folds random_folds(const ValidationCohort& cohort, Index folds,
                                        std::uint64_t seed) {
  constexpr Index unscored = -2, censored = -1;
  std::vector<Index> strata(to_size(cohort.subjects), unscored);
  for (const FollowedSubject& followed : cohort.followed)
    strata.at(to_size(followed.subject)) =
        followed.outcome.event ? followed.outcome.exit : censored;
  return random_folds(strata, folds, seed);
}

}  // namespace sojourn
