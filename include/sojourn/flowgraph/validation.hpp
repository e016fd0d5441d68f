#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/prognosis/validation.hpp>

// The validation of a cohort's fit, from histories.
namespace sojourn {

/// Fits some of a cohort's subjects with the given options. The histories must outlive it.
[[nodiscard]] inline FitToSubjects fit_to_subjects(const Histories& histories,
                                                   const FlowgraphOptions& options) {
  return [&histories, options](std::span<const Index> subjects, const ParallelOptions& parallel) {
    FlowgraphOptions own = options;
    own.threads = parallel.threads;
    own.progress = parallel.progress;
    const FlowgraphFit fit = fit_flowgraph(histories.subset(subjects), own);
    return FoldFit{prognostic_model(fit), fit.converged};
  };
}

struct CrossValidationOptions {
  FlowgraphOptions fit{};  ///< Its `seed`, `threads` and `progress` serve the whole validation.
  Index folds = 5;
  std::string fold_column{};  ///< If given, each of this covariate's values makes a fold instead.
  Index groups = 0;           ///< These three are as in `ValidationOptions`.
  double confidence = 0.95;
  bool curve = false;
};

/// Scores the risks that the question asks for, each from a fit to the other folds. With no times,
/// it takes round ones within follow-up.
[[nodiscard]] inline Validation cross_validate(const Histories& histories, PassageQuestion question,
                                               const CrossValidationOptions& options = {}) {
  require(question.patient.empty() && std::isnan(question.entered),
          "a validation is of every subject, and takes no patient and no time of entry");
  const ValidationCohort cohort = validation_cohort(histories, question.from, question.to,
                                                    {question.elapsed, options.fit.weights});
  if (question.times.empty()) {
    double end = 0.0;
    for (const FollowedSubject& followed : cohort.followed)
      end = std::max(end, followed.outcome.time);
    question.times = round_times(end);
  }
  return cross_validate(fit_to_subjects(histories, options.fit), cohort,
                        options.fold_column.empty()
                            ? random_folds(cohort, options.folds, options.fit.seed)
                            : folds_by(histories, options.fold_column),
                        {.times = std::move(question.times),
                         .groups = options.groups,
                         .confidence = options.confidence,
                         .curve = options.curve,
                         .threads = options.fit.threads,
                         .progress = options.fit.progress});
}

}  // namespace sojourn
