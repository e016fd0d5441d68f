#pragma once
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/validation.hpp>

#include "history_options.hpp"
#include "validation_options.hpp"

// What `sojourn passage` validates a model on.
namespace sojourn::cli {

/// Another file of histories, with the model's covariates, and its weights if the file has them.
inline ValidationCohort read_other_cohort(const std::filesystem::path& path,
                                          const PrognosticModel& model,
                                          const PassageQuestion& question,
                                          const HistoryArguments& reading, std::string weights) {
  Csv csv = read_csv(path, reading.options.csv());
  if (!csv.find(weights)) weights.clear();
  Labels kept = covariates_of(model.regressors);
  if (!weights.empty()) kept.add(weights);
  NameList targets;
  for (const std::string& target : question.to) targets.add(target);
  const Histories histories =
      read_cohort(std::move(csv), reading, kept.names(), question.from, targets);
  std::vector<std::string> asked = question.to;
  asked.push_back(question.from);
  for (const std::string& state : asked)
    require(histories.states().find(state).has_value(), path.string(), ": nobody is in the state ",
            in_quotes(state), "; the states are ", histories.states().listed());
  ValidationCohort cohort =
      validation_cohort(histories, question.from, question.to, {question.elapsed, weights});
  const std::vector<std::string>& of_reader = histories.source().warnings;
  cohort.warnings.insert_range(cohort.warnings.begin(), of_reader);
  return cohort;
}

/// For a fit or a graph. The arguments must outlive the result.
template <class Model>
  requires requires(const Model& model) { prognostic_model(model); }
ValidationSources validation_sources(const Model& model, const PassageQuestion& question,
                                     const HistoryArguments& reading,
                                     const std::string& weights = {}) {
  return {.model = [&model] { return prognostic_model(model); },
          .other =
              [&question, &reading, weights](const std::filesystem::path& path,
                                             const PrognosticModel& own) {
                return read_other_cohort(path, own, question, reading, weights);
              }};
}

/// For a fit with its histories, which can be split into folds.
inline ValidationSources validation_sources(const Histories& histories, const FlowgraphFit& fit,
                                            const PassageQuestion& question,
                                            const HistoryArguments& reading) {
  ValidationSources sources = validation_sources(fit, question, reading, fit.options.weights);
  sources.own = [&] {
    return validation_cohort(histories, question.from, question.to,
                             {question.elapsed, fit.options.weights});
  };
  sources.folds_by = [&](const std::string& column) { return folds_by(histories, column); };
  sources.fit = fit_to_subjects(histories, fit.options);
  return sources;
}

}  // namespace sojourn::cli
