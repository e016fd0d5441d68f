#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/bootstrap.hpp>
#include <sojourn/flowgraph/detail/alike.hpp>
#include <sojourn/flowgraph/detail/resampled_limits.hpp>
#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/semi_markov.hpp>
#include <sojourn/stats/aalen_johansen.hpp>

namespace sojourn {

struct AnalysisOptions {
  FlowgraphOptions fit{};
  /// With no replicates, limits come from the hazards' covariance; Erlang mixtures take 200.
  BootstrapOptions bootstrap{.replicates = 0};
  bool curve = false;  ///< Also answer on a grid of times, fine enough to draw.
};

/// From a cohort to a first passage, with what is needed to judge it.
struct PassageAnalysis {
  FlowgraphFit fit;
  Flowgraph<> graph;  ///< Of the patient who was asked about.
  PassageAnswer answer{};
  std::optional<PassageAnswer> curve{};
  /// Aalen-Johansen's estimate of the same passage. For a given patient it is of the subjects who
  /// are `alike`, and is empty if there are too few.
  StepCurve empirical{};
  std::optional<Index> alike{};
  double follow_up = undefined;             ///< Of this passage, in the whole cohort.
  std::vector<std::string> extrapolated{};  ///< The values that rest on times beyond it.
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

[[nodiscard]] inline std::vector<std::string> extrapolated_fields(const PassageAnswer& answer,
                                                                  double follow_up) {
  std::vector<std::string> names;
  if (last_time(answer.question) > follow_up) {
    names = {"cdf", "density", "hazard", "cause_specific_hazard"};
    if (answer.lower) names.insert(names.end(), {"lower", "upper"});
    if (answer.question.occupation) names.emplace_back("occupation");
  }
  if (answer.estimate.horizon > follow_up) {
    names.insert(names.end(), {"restricted_mean", "time_alive"});
    if (answer.question.occupation) names.insert(names.end(), {"restricted_time", "visits"});
  }
  if (!(answer.estimate.median <= follow_up)) names.emplace_back("median");
  names.insert(names.end(), {"pending", "reach", "mean", "median_given_arrival", "probability"});
  return names;
}

/// Where a question goes beyond the cohort that the fit was made from.
inline void warn_of_question(PassageAnalysis& analysis, const PassageQuestion& question) {
  const FlowgraphFit& fit = analysis.fit;
  const auto warn = [&](const auto&... parts) { analysis.warnings.push_back(text(parts...)); };
  if (!std::isnan(question.entered) && fit.is_flowgraph())
    warn("no hazard of this fit depends on when its state was entered, so the answer does not");
  if (!fit.hazards) return;
  for (const Regressor& regressor : fit.hazards->regressors)
    if (regressor.is_numeric() && regressor.range.excludes(regressor.of(question.patient)))
      warn("the patient's '", regressor.covariate, "' is ", regressor.of(question.patient),
           ", but the cohort's runs only from ", regressor.range.least, " to ",
           regressor.range.greatest);
  for (const MoveHazard& move :
       moves_from(fit.hazards->moves, fit.hazards->states.index(question.from)))
    if (move.has_entry_term() &&
        (question.entered < move.entry.least || question.entered > move.entry.greatest))
      return warn("the cohort entered '", question.from, "' only from ", move.entry.least, " to ",
                  move.entry.greatest,
                  ", and beyond those the effect of the entry is held constant");
}

/// Where the time of entry matters, and the fit may not allow for it.
inline void warn_of_entry(PassageAnalysis& analysis) {
  const FlowgraphFit& fit = analysis.fit;
  const FlowgraphOptions& options = fit.options;
  const bool may_use_entry =
      options.entry_effect || options.clock == Clock::forward ||
      (fit.hazards && options.hazard_options().family == smooth_family && !options.semi_markov);
  for (const EntryTimeTest& test : analysis.semi_markov)
    if (test.rejects() && !may_use_entry)
      analysis.warnings.push_back(
          text("the time of entering '", test.from, "' predicts the move to '", test.to,
               "', which a flowgraph assumes it does not; the default fit allows for that"));
}

/// Only like is compared with like: the cohort with a fit that has no covariates, and a patient
/// whose every covariate is given with the subjects who have the same.
inline void warn_of_gap(PassageAnalysis& analysis) {
  const FlowgraphFit& fit = analysis.fit;
  const PassageQuestion& question = analysis.answer.question;
  const StepCurve& observed = analysis.empirical;
  if (question.patient.size() < fit.options.covariates.size() || !fit.options.weights.empty() ||
      observed.times.empty())
    return;
  // They may have entered a later state at other times than the cohort, which the answer assumes.
  if (analysis.alike && std::isnan(question.entered) && !fit.is_flowgraph() &&
      fit.hazards->records[to_size(fit.hazards->states.index(question.from))].entries.size() > 1)
    return;
  CurveGap gap;
  for (std::size_t i = 0; const double t : question.times) {
    const double risk = analysis.answer.estimate.cdf[i++];
    // Between the steps of a lattice, Aalen-Johansen's estimate stands still.
    if (t > observed.end() ||
        (fit.time_step > 0 && !is_on_lattice(t + question.elapsed, fit.time_step)))
      continue;
    // Peto's count adds those who have arrived, but it is no more than were watched from the start.
    const double at_risk = observed.at_risk_at(t);
    const double counted = std::fmin(at_risk / (1 - observed.at(t)), observed.at_risk[0]);
    add_gap(gap, t, risk, observed.at(t), std::max(at_risk, counted));
  }
  if (!gap.is_plain()) return;
  analysis.warnings.push_back(text(
      analysis.alike ? text("among the ", *analysis.alike, " subjects like this patient, ") : "",
      gap.warning("the model", "Aalen-Johansen"),
      fit.options.covariates.size() > 1 ? "; its covariates may need an interaction" : ""));
}

/// Answers the question, and the same on a grid if a curve is wanted.
inline void add_answers(PassageAnalysis& analysis, PassageQuestion question,
                        const AnalysisOptions& options, bool resamples) {
  const FlowgraphFit& fit = analysis.fit;
  analysis.confidence = options.bootstrap.confidence;
  const auto answer = [&](const PassageQuestion& asked) -> PassageAnswer {
    if (resamples) return {asked, summarise_passage(fit, asked)};
    return answer_passage(fit, asked, analysis.confidence);
  };
  if (fit.hazards) analysis.fit.effects = hazard_ratios(*fit.hazards, analysis.confidence);
  analysis.answer = answer(question);
  if (options.curve) {
    question.occupation = true;
    analysis.curve = answer(on_a_grid(std::move(question), 1.08 * analysis.follow_up));
  }
  warn_of_question(analysis, analysis.answer.question);
  constexpr double notable_error = 0.005;
  if (const double error = std::ranges::max(analysis.answer.estimate.cdf_error);
      error > notable_error)
    analysis.warnings.push_back(text("the numerical error of the risks may reach ",
                                     std::ceil(1000 * error) / 1000,
                                     ", which their limits do not include"));
}

[[nodiscard]] inline PassageAnalysis analysis_of(FlowgraphFit fit,
                                                 const PassageQuestion& question) {
  require<NoEstimate>(
      std::ranges::contains(fit.branches, fit.state(question.from).name, &BranchSummary::from),
      "nobody was seen to leave '", question.from, "'");
  Flowgraph<> graph = graph_for(fit, question.patient);
  std::vector<std::string> warnings = fit.warnings;
  return {.fit = std::move(fit), .graph = std::move(graph), .warnings = std::move(warnings)};
}

}  // namespace detail

/// A question with no times is answered at round ones within follow-up.
[[nodiscard]] inline PassageAnalysis analyse_passage(const Histories& histories,
                                                     PassageQuestion question,
                                                     const AnalysisOptions& options = {}) {
  constexpr Index mixture_replicates = 200;
  const auto empirical_in = [&](const Histories& cohort) {
    return empirical_passage(cohort, question.from, question.to, question.elapsed,
                             options.fit.weights);
  };
  StepCurve empirical = empirical_in(histories);
  if (question.times.empty()) question.times = round_times(empirical.end());
  static_cast<void>(detail::checked_horizon(question));  // before the fit, which may be long

  PassageAnalysis analysis = detail::analysis_of(fit_flowgraph(histories, options.fit), question);
  analysis.follow_up = empirical.end();
  if (const auto alike = detail::subjects_like(histories, question)) {
    analysis.alike = std::ssize(*alike);
    empirical = alike->empty() ? StepCurve() : empirical_in(histories.subset(*alike));
  }
  analysis.empirical = std::move(empirical);
  analysis.semi_markov = check_semi_markov(histories);

  BootstrapOptions resampling = options.bootstrap;
  if (resampling.replicates == 0 && !analysis.fit.hazards)
    resampling.replicates = mixture_replicates;
  detail::add_answers(analysis, std::move(question), options, resampling.replicates != 0);
  detail::warn_of_entry(analysis);
  detail::warn_of_gap(analysis);
  if (resampling.replicates != 0) {
    std::vector<PassageAnswer*> answers{&analysis.answer};
    if (analysis.curve) answers.push_back(&*analysis.curve);
    analysis.replicates = resampling.replicates;
    analysis.failed = detail::add_resampled_limits(histories, analysis.fit, answers, resampling);
  }
  if (analysis.failed > 0)
    analysis.warnings.push_back(text(analysis.failed, " of ", analysis.replicates,
                                     " bootstrap replicates failed, and are in no limit"));
  analysis.extrapolated = detail::extrapolated_fields(analysis.answer, analysis.follow_up);
  return analysis;
}

/// The same from a fit alone, such as a saved one: nothing is resampled, or compared with data.
[[nodiscard]] inline PassageAnalysis analyse_passage(FlowgraphFit fit, PassageQuestion question,
                                                     const AnalysisOptions& options = {}) {
  require(options.bootstrap.replicates == 0, "a bootstrap needs the histories");
  PassageAnalysis analysis = detail::analysis_of(std::move(fit), question);
  const StateSummary& state = analysis.fit.state(question.from);
  const auto goes_on = [&](const BranchSummary& branch) {
    return branch.from == question.from && !std::ranges::contains(question.to, branch.to) &&
           std::ranges::contains(analysis.fit.states, branch.to, &StateSummary::name);
  };
  const bool has_later_stays = std::ranges::any_of(analysis.fit.branches, goes_on);
  analysis.follow_up =
      std::max((has_later_stays ? state.followed_for : state.follow_up) - question.elapsed, 0.0);
  if (question.times.empty()) question.times = round_times(analysis.follow_up);
  detail::add_answers(analysis, std::move(question), options, false);
  analysis.extrapolated = detail::extrapolated_fields(analysis.answer, analysis.follow_up);
  return analysis;
}

}  // namespace sojourn
