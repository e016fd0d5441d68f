#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/passage.hpp>
#include <sojourn/stats/detail/coded_covariates.hpp>
#include <sojourn/stats/detail/percentile.hpp>

// A first passage by a panel model, with what is needed to judge it.
namespace sojourn {

struct PanelAnalysisOptions {
  double confidence = 0.95;
  bool curve = false;  ///< Also answer on a grid of times, fine enough to draw.
};

struct PanelAnalysis {
  PassageAnswer answer{};
  std::optional<PassageAnswer> curve{};
  double follow_up = undefined;
  std::vector<std::string> extrapolated{};  ///< The values that rest on times beyond it.
  double confidence = undefined;
  Index replicates = 0, failed = 0;  ///< Of a bootstrap, if the limits are from one.
  std::vector<std::string> warnings{};
};

/// What is doubtful about asking a model for this patient.
[[nodiscard]] inline std::vector<std::string> patient_warnings(const PanelModel& model,
                                                               const Patient& patient) {
  std::vector<std::string> warnings;
  for (const Regressor& regressor : model.regressors)
    if (regressor.is_numeric() && regressor.range.excludes(regressor.of(patient)))
      warnings.push_back(text("the patient's '", regressor.covariate, "' is ",
                              regressor.of(patient), ", but the cohort's runs only from ",
                              regressor.range.least, " to ", regressor.range.greatest));
  return warnings;
}

/// A question with no times is answered at round ones within follow-up, and one with no target is
/// about the states that cannot be left.
[[nodiscard]] inline PanelAnalysis analyse_passage(const PanelModel& model,
                                                   PassageQuestion question,
                                                   const PanelAnalysisOptions& options = {}) {
  require<NoEstimate>(!model.is_absorbing(model.states.index(question.from)), "no move leaves '",
                      question.from, "'");
  PanelAnalysis analysis{.follow_up = std::max(model.clock.follow_up - question.elapsed, 0.0),
                         .confidence = options.confidence};
  if (question.times.empty()) question.times = round_times(analysis.follow_up);
  if (question.to.empty())
    for (Index state = 0; state < model.states.size(); ++state)
      if (model.is_absorbing(state)) question.to.push_back(model.states[state]);
  require(!question.to.empty(), "every state can be left, so name a target (--to)");
  analysis.answer = answer_passage(model, question, options.confidence);
  analysis.extrapolated = detail::extrapolated_fields(analysis.answer, analysis.follow_up);
  if (!std::isnan(question.entered) && model.clock.columns() == 0)
    analysis.warnings.emplace_back(
        "no rate of this fit depends on when its state was entered, so the answer does not");
  if (options.curve) {
    question.occupation = true;
    analysis.curve = answer_passage(
        model, on_a_grid(std::move(question), 1.08 * analysis.follow_up), options.confidence);
  }
  return analysis;
}

/// Replaces an analysis's limits by the percentiles of fits to resampled subjects.
inline void bootstrap_limits(PanelAnalysis& analysis, const Visits& visits, PanelOptions options,
                             Index replicates, std::uint64_t seed = 1) {
  constexpr Index fewest = 20, most = 100'000;
  require(replicates >= fewest && replicates <= most, "a bootstrap takes from ", fewest, " to ",
          most, " replicates, not ", replicates);
  const ParallelOptions parallel{std::exchange(options.threads, 1),
                                 std::exchange(options.progress, {})};
  std::vector<PassageAnswer*> answers{&analysis.answer};
  if (analysis.curve) answers.push_back(&*analysis.curve);
  std::vector<std::vector<double>> draws(to_size(replicates));
  // Half of the replicates take each side of a doubt about how long deaths were reported.
  const Visits other_side = options.unpenalised ? visits : visits.with_overrun();
  const auto replicate = [&](Index i) {
    Random random(seed, static_cast<std::uint64_t>(i));
    std::vector<Index> subjects(to_size(visits.subjects()));
    for (Index& subject : subjects) subject = random.below(visits.subjects());
    std::vector<double>& values = draws[to_size(i)];
    try {
      const PanelFit fit = fit_panel((i % 2 == 0 ? visits : other_side).subset(subjects), options);
      for (const PassageAnswer* answer : answers) {
        PassageSummary summary = summarise_passage(fit.model, answer->question);
        for (const double* value : summary.estimates()) values.push_back(*value);
      }
      if (!fit.converged) values.clear();
    } catch (const InputError&) {
      values.clear();
    }
  };
  parallel_for(replicates, replicate, parallel);
  analysis.replicates = replicates;
  analysis.failed = to_index(std::erase(draws, std::vector<double>()));
  require<NoEstimate>(2 * analysis.failed < replicates,
                      "most of the resamples could not be fitted");
  if (analysis.failed > 0)
    analysis.warnings.push_back(text(analysis.failed, " of ", replicates,
                                     " bootstrap replicates failed, and are in no limit"));

  const double tail = detail::tail_beyond(analysis.confidence);
  std::vector<double> values(draws.size());
  for (std::size_t column = 0; PassageAnswer* answer : answers) {
    const auto lower = answer->lower.emplace(answer->estimate).estimates();
    const auto upper = answer->upper.emplace(answer->estimate).estimates();
    for (std::size_t k = 0; k < lower.size(); ++k, ++column) {
      for (std::size_t i = 0; i < draws.size(); ++i) values[i] = draws[i][column];
      *lower[k] = detail::percentile(values, tail);
      *upper[k] = detail::percentile(values, 1 - tail);
    }
  }
}

/// The analysis of one group of the subjects.
struct PanelGroup {
  std::string name{};
  PanelFit fit{};
  PanelAnalysis analysis{};
};

/// Fits each group on its own. A subject's group is the value of `column` at their first row, and
/// one who has none is left out.
[[nodiscard]] inline std::vector<PanelGroup> compare_groups(
    const Visits& visits, const std::string& column, const PanelOptions& fitting,
    const PassageQuestion& question, const PanelAnalysisOptions& options = {}) {
  constexpr Index most_groups = 20;
  require(!std::ranges::contains(fitting.covariates, column), "'", column,
          "' cannot be both a covariate and the groups");
  const Covariate groups = detail::as_categories(visits.covariate(column));
  require<LimitError>(groups.levels.size() <= most_groups, "'", column, "' has ",
                      groups.levels.size(), " values, and the limit is ", most_groups, " groups");
  std::vector<PanelGroup> fitted;
  for (Index level = 0; level < groups.levels.size(); ++level) {
    std::vector<Index> subjects;
    for (Index subject = 0; subject < visits.subjects(); ++subject)
      if (groups.values[to_size(visits.first_row(subject))] == static_cast<double>(level))
        subjects.push_back(subject);
    if (subjects.empty()) continue;
    try {
      PanelFit fit = fit_panel(visits.subset(subjects), fitting);
      PanelAnalysis analysis = analyse_passage(fit.model, question, options);
      fitted.push_back({groups.levels[level], std::move(fit), std::move(analysis)});
    } catch (const InputError& error) {
      refuse("where '", column, "' is ", groups.levels[level], ": ", error.what());
    }
  }
  require(fitted.size() > 1, "'", column, "' has fewer than two groups");
  return fitted;
}

}  // namespace sojourn
