#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/bootstrap.hpp>
#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/semi_markov.hpp>
#include <sojourn/stats/aalen_johansen.hpp>

namespace sojourn {

/// A question and its answer, with pointwise bootstrap limits if they were asked for.
struct PassageAnswer {
  PassageQuestion question{};
  PassageSummary estimate{};
  std::optional<PassageSummary> lower{};
  std::optional<PassageSummary> upper{};
};

struct AnalysisOptions {
  FlowgraphOptions fit{};
  BootstrapOptions bootstrap{.replicates = 0};
  bool curve = false;  ///< Also answer on a grid of times, fine enough to draw.
};

/// From a cohort to a first passage, with what is needed to judge it.
struct PassageAnalysis {
  FlowgraphFit fit;
  Flowgraph<> graph;  ///< Of the patient who was asked about.
  PassageAnswer answer{};
  std::optional<PassageAnswer> curve{};
  StepCurve empirical{};  ///< Aalen-Johansen's estimate of the same passage, in the whole cohort.
  std::vector<std::string> extrapolated{};  ///< The values that rest on times beyond follow-up.
  std::vector<EntryTimeTest> semi_markov{};
  double confidence = undefined;
  Index replicates = 0;
  Index failed = 0;
  std::vector<std::string> warnings{};  ///< The fit's, and those of the analysis.
};

/// The same question at times that are fine enough to draw, up to its last time or else `end`.
[[nodiscard]] inline PassageQuestion on_a_grid(PassageQuestion question, double end = 0.0) {
  constexpr int points = 160;
  question.horizon = detail::checked_horizon(question);
  end = std::max(end, detail::last_time(question));
  question.times.clear();
  for (int i = 0; i <= points; ++i)
    question.times.push_back(end * std::pow(static_cast<double>(i) / points, 1.5));
  return question;
}

namespace detail {

inline void require_an_estimate(const FlowgraphFit& fit, const std::string& from) {
  const bool is_left = std::any_of(fit.branches.begin(), fit.branches.end(),
                                   [&](const BranchSummary& b) { return b.from == from; });
  require<NoEstimate>(is_left, "nobody was seen to leave '", from, "'");
}

[[nodiscard]] inline std::vector<std::string> extrapolated_fields(const PassageAnswer& answer,
                                                                  double follow_up) {
  std::vector<std::string> names;
  if (last_time(answer.question) > follow_up) {
    names = {"cdf", "density", "hazard"};
    if (answer.lower) names.insert(names.end(), {"lower", "upper"});
    if (answer.question.occupation) names.emplace_back("occupation");
  }
  if (answer.estimate.horizon > follow_up) names.emplace_back("restricted_mean");
  if (!(answer.estimate.median <= follow_up)) names.emplace_back("median");
  names.insert(names.end(), {"pending", "reach", "mean", "median_given_arrival"});
  return names;
}

/// Says so if the risk at a time is further from Aalen-Johansen's than chance would put it. The two
/// are only comparable without covariates, and the recipe is known to be biased.
inline void warn_of_misfit(PassageAnalysis& analysis) {
  if (!analysis.fit.regressors.empty() || analysis.fit.options.method == FlowgraphMethod::rubio)
    return;
  for (std::size_t i = 0; const double t : analysis.answer.question.times) {
    const double risk = analysis.answer.estimate.cdf[i++];
    const double observed = analysis.empirical.at(t);
    // Two standard errors of a share of those at risk, at most, and a margin for the model.
    if (std::abs(risk - observed) <= 0.04 + 1 / std::sqrt(analysis.empirical.at_risk_at(t)))
      continue;
    const auto rounded = [](double p) { return std::round(1000 * p) / 1000; };
    analysis.warnings.push_back(text("the model fits poorly: its risk at ", t, " is ",
                                     rounded(risk), ", and Aalen-Johansen's ", rounded(observed)));
    return;
  }
}

/// The fit's warnings, and where the answer rests on more than the cohort shows.
[[nodiscard]] inline std::vector<std::string> warnings_of(const PassageAnalysis& analysis,
                                                          const Patient& patient) {
  std::vector<std::string> warnings = analysis.fit.warnings;
  for (const EntryTimeTest& test : analysis.semi_markov)
    if (test.rejects() && !analysis.fit.options.entry_effect)
      warnings.push_back(
          text("the time of entering '", test.from, "' predicts the move to '", test.to,
               "', which a flowgraph assumes it does not; an entry effect models that"));
  for (const Regressor& regressor : analysis.fit.regressors) {
    const double value = regressor.of(patient);
    if (regressor.levels.size() == 0 && (value < regressor.least || value > regressor.greatest))
      warnings.push_back(text("the patient's '", regressor.covariate, "' is ", value,
                              ", but the cohort's runs only from ", regressor.least, " to ",
                              regressor.greatest));
  }
  return warnings;
}

/// One set of replicates serves all the answers.
template <class = WhenCalled>
void add_limits(const Histories& histories, PassageAnalysis& analysis,
                const BootstrapOptions& options) {
  std::vector<PassageAnswer*> answers{&analysis.answer};
  if (analysis.curve) answers.push_back(&*analysis.curve);
  const auto statistic = [&](const FlowgraphFit& fit) {
    std::vector<double> values;
    for (const PassageAnswer* answer : answers) {
      PassageSummary summary = summarise_passage(fit, answer->question);
      for (const double* value : summary.estimates()) values.push_back(*value);
    }
    return values;
  };
  const BootstrapLimits limits = bootstrap(histories, analysis.fit, statistic, options);
  auto lower = limits.lower.begin();
  auto upper = limits.upper.begin();
  for (PassageAnswer* answer : answers) {
    for (double* value : answer->lower.emplace(answer->estimate).estimates()) *value = *lower++;
    for (double* value : answer->upper.emplace(answer->estimate).estimates()) *value = *upper++;
  }
  analysis.confidence = options.confidence;
  analysis.replicates = limits.replicates;
  analysis.failed = limits.failed;
  if (limits.failed > 0)
    analysis.warnings.push_back(text(limits.failed, " of ", limits.replicates,
                                     " bootstrap replicates failed, and are in no limit"));
}

}  // namespace detail

/// A question with no times is answered at round ones within follow-up.
template <class = WhenCalled>
[[nodiscard]] PassageAnalysis analyse_passage(const Histories& histories, PassageQuestion question,
                                              const AnalysisOptions& options = {}) {
  StepCurve empirical = empirical_passage(histories, question.from, question.to, question.elapsed);
  if (question.times.empty()) question.times = round_times(empirical.end());
  static_cast<void>(detail::checked_horizon(question));  // before the fit, which may be long
  FlowgraphFit fit = fit_flowgraph(histories, options.fit);
  detail::require_an_estimate(fit, question.from);
  Flowgraph<> graph = graph_for(fit, question.patient);
  PassageAnalysis analysis{.fit = std::move(fit),
                           .graph = std::move(graph),
                           .empirical = std::move(empirical),
                           .semi_markov = check_semi_markov(histories)};
  analysis.warnings = detail::warnings_of(analysis, question.patient);
  analysis.answer = {question, summarise_passage(analysis.fit, question)};
  detail::warn_of_misfit(analysis);
  if (options.curve) {
    PassageQuestion grid = on_a_grid(question, 1.08 * analysis.empirical.end());
    // With an entry effect, occupation needs a grid of its own, which may be refused.
    grid.occupation |= !options.fit.entry_effect;
    analysis.curve = {grid, summarise_passage(analysis.fit, grid)};
  }
  if (options.bootstrap.replicates != 0) detail::add_limits(histories, analysis, options.bootstrap);
  analysis.extrapolated = detail::extrapolated_fields(analysis.answer, analysis.empirical.end());
  return analysis;
}

}  // namespace sojourn
