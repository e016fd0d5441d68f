#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/detail/independent_contrasts.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/prognosis/contrasts.hpp>
#include <sojourn/prognosis/detail/joined_models.hpp>
#include <sojourn/stats/gray_test.hpp>
#include <sojourn/stats/groups.hpp>
#include <sojourn/stats/passage_outcomes.hpp>

namespace sojourn {

struct GroupAnalysis {
  std::string name;
  PassageAnalysis analysis;
};

/// A flowgraph of its own for each risk group.
struct GroupComparison {
  std::string covariate{};
  std::vector<GroupAnalysis> groups{};  ///< Those for which an estimate exists.
  LogRankTest log_rank{};               ///< Over all the groups, with no model.
  std::optional<TestResult> gray{};     ///< Likewise, if anyone's history ended elsewhere.
  /// Each group against the reference, if both have an estimate. With covariates, each group's fit
  /// is first averaged over the patients of all groups.
  std::optional<StandardisedCohort> contrasts{};
  std::vector<std::string> warnings{};
};

namespace detail {

/// Nothing unless exits compete.
[[nodiscard]] inline std::optional<TestResult> gray_test_of(const Histories& histories,
                                                            const Covariate& by,
                                                            const PassageQuestion& question) {
  const PassageOutcomes outcomes =
      passage_outcomes(histories, question.from, question.to, {question.elapsed});
  std::vector<Observation> waits;
  std::vector<Index> groups;
  std::vector<double> values;
  for (Index i = 0; i < outcomes.sample.size(); ++i) {
    const Stay& first = histories.stays(outcomes.stays[to_size(i)].subject).front();
    const double value = by.values[to_size(first.record)];
    if (std::isnan(value)) continue;
    waits.push_back(outcomes.sample[i]);
    groups.push_back(std::ranges::find(values, value) - values.begin());
    if (groups.back() == std::ssize(values)) values.push_back(value);
  }
  if (!std::ranges::contains(waits, 1, &Observation::exit)) return {};
  return gray_test(Sample(std::move(waits)), groups);
}

/// The contrasts of the groups' own answers, whose limits may have come from resampling.
inline void contrast_answers(StandardisedCohort& result,
                             const std::vector<const GroupAnalysis*>& groups) {
  const PassageAnalysis& reference = groups[0]->analysis;
  result.states = reference.graph.states();
  result.horizon = reference.answer.estimate.horizon;
  result.confidence = reference.confidence;
  if (reference.curve) result.drawn_times = on_a_grid(reference.answer.question).times;
  for (const GroupAnalysis* group : groups) {
    const PassageAnalysis& analysis = group->analysis;
    result.patients += analysis.fit.subjects;
    result.follow_up = std::fmin(result.follow_up, analysis.follow_up);
    result.has_other_ends |= analysis.answer.estimate.has_other_ends;
    result.curves.push_back(curve_of_group(group->name, analysis, result));
    if (group != groups[0])
      result.contrasts.push_back(independent_contrast(result.curves.back(), result.curves[0],
                                                      normal_margin(result.confidence)));
  }
}

/// The contrasts of the groups' fits for the same patients: all of the cohort's whom every fit can
/// answer for, with any values that the question gives.
inline void contrast_fits(StandardisedCohort& result,
                          const std::vector<const GroupAnalysis*>& groups,
                          const Histories& histories, const PassageQuestion& question,
                          const AnalysisOptions& options) {
  std::vector<PrognosticModel> models;
  std::vector<PatientRow> patients;
  std::vector<Scenario> scenarios;
  Labels levels;
  for (const GroupAnalysis* group : groups) {
    const PrognosticModel& model = models.emplace_back(prognostic_model(group->analysis.fit));
    std::vector<PatientRow> rows =
        cohort_patients(model, histories, question.from, {question.elapsed, options.fit.weights})
            .rows;
    for (std::size_t i = 0; PatientRow& row : rows) {
      for (const auto& [name, value] : question.patient) set_covariate(row, model, name, value);
      if (!std::isnan(question.entered)) row.entered = question.entered;
      if (group == groups[0]) patients.emplace_back(row).x = Vector<>::Zero(1);
      vet_patient(row, model);
      join_row(patients[i++], row);
    }
    scenarios.emplace_back(
        [k = static_cast<double>(levels.add(group->name))](PatientRow& row) { row.x[0] = k; });
  }
  const PrognosticModel joined = joined_models(std::move(models));
  patients = patients_in_mean(joined, std::move(patients), result.warnings);
  standardise_over(result, joined, std::move(patients), levels, std::move(scenarios),
                   {.horizon = question.horizon,
                    .confidence = options.bootstrap.confidence,
                    .curve = options.curve,
                    .threads = options.fit.threads,
                    .progress = options.fit.progress});
}

inline void add_group_contrasts(GroupComparison& comparison, const Histories& histories,
                                const PassageQuestion& question, const AnalysisOptions& options,
                                std::string_view reference) {
  std::vector<const GroupAnalysis*> groups;
  for (const GroupAnalysis& group : comparison.groups)
    groups.insert(group.name == reference ? groups.begin() : groups.end(), &group);
  if (groups.size() < 2 || (!reference.empty() && groups[0]->name != reference)) {
    comparison.warnings.emplace_back("the groups cannot be contrasted: too few have an estimate");
    return;
  }
  StandardisedCohort result{
      .covariate = comparison.covariate, .to = question.to, .times = question.times};
  for (const GroupAnalysis* group : groups)
    if (group->analysis.answer.estimate.reach == 0)
      result.warnings.push_back(text(
          result.covariate, " = ", group->name, ": nobody reached the target, and the limits of ",
          options.fit.covariates.empty() ? "the mean times" : "the contrasts",
          " take that as certain"));
  try {
    if (options.fit.covariates.empty())
      contrast_answers(result, groups);
    else
      contrast_fits(result, groups, histories, question, options);
  } catch (const NoEstimate& error) {
    result.warnings.push_back(text("the groups cannot be contrasted: ", error.what()));
  }
  comparison.warnings.append_range(result.warnings);
  result.warnings.clear();
  if (!result.contrasts.empty()) comparison.contrasts = std::move(result);
}

}  // namespace detail

/// A question with no times is answered at round ones within the whole cohort's follow-up. The
/// groups are contrasted with the one named as the `reference`, or else with the first.
[[nodiscard]] inline GroupComparison compare_groups(const Histories& histories,
                                                    std::string_view covariate,
                                                    PassageQuestion question,
                                                    const AnalysisOptions& options = {},
                                                    std::string_view reference = {}) {
  const Grouping grouping = split_by(histories, covariate);
  Labels names;
  for (const Group& group : grouping.groups) names.add(group.name);
  if (!reference.empty()) static_cast<void>(names.index(reference, covariate));
  GroupComparison comparison{
      .covariate = std::string(covariate),
      .log_rank = compare_passage(grouping.groups, question.from, question.to, question.elapsed),
      .gray = detail::gray_test_of(histories, histories.covariate(covariate), question)};
  require(!std::ranges::contains(options.fit.covariates, covariate), "'", covariate,
          "' cannot both make the groups and be a covariate within them");
  if (!options.fit.weights.empty()) {
    comparison.warnings.emplace_back(
        comparison.gray
            ? "the log-rank test and Gray's do not hold under sampling weights, and are left out"
            : "the log-rank test does not hold under sampling weights, and is left out");
    comparison.log_rank = {};
    comparison.gray.reset();
  }
  if (question.times.empty())
    question.times = round_times(
        empirical_passage(histories, question.from, question.to, question.elapsed).end());
  question.occupation |= options.fit.covariates.empty();  // for the contrasts of time in each state
  if (grouping.missing > 0)
    comparison.warnings.push_back(
        text(grouping.missing, " subjects have no '", covariate, "', and are in no group"));
  for (const Group& group : grouping.groups) {
    const std::string place = text(covariate, " = ", group.name, ": ");
    try {
      comparison.groups.push_back(
          {group.name, analyse_passage(group.histories, question, options)});
      for (const std::string& warning : comparison.groups.back().analysis.warnings)
        comparison.warnings.push_back(place + warning);
    } catch (const NoEstimate& error) {
      comparison.warnings.push_back(place + error.what());
    }
  }
  detail::add_group_contrasts(comparison, histories, question, options, reference);
  return comparison;
}

}  // namespace sojourn
