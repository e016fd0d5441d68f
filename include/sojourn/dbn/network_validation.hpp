#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/structure/idle_nodes.hpp>
#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/outcome_risks.hpp>
#include <sojourn/dbn/survival_check.hpp>
#include <sojourn/prognosis/validation.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::dbn {

namespace detail {

/// Hands `predict` each fold's subjects, and a network that is learned from all the others.
inline void for_each_fold(
    const Study& study, const Folds& folds, const ValidationOptions& asked,
    const std::function<void(const Network&, std::span<const Index>)>& predict) {
  require(folds.size() >= 2 && folds.of_subject.size() == study.subjects(),
          "there must be 2 folds at least, and one for each of the ", study.subjects(),
          " subjects");
  for (const Index fold : folds.of_subject)
    require(fold >= 0 && fold < folds.size(), "there is no fold ", fold);
  const auto hold_out = [&](Index fold) {
    const std::vector<Index> others = folds.outside(fold);
    require(!others.empty(), "fold ", folds.names[fold], " holds every subject");
    const StructureLearner learner(study, study.nodes(others), others,
                                   Random(study.options().seed, to_size(fold)), {.threads = 1});
    predict(learner.network(), folds.inside(fold));
  };
  parallel_for(folds.size(), hold_out, {asked.threads, asked.progress});
}

/// Enters a row's values in slice t, in place of any that are there.
inline void observe_row(const Study& study, std::size_t row, Index t, Evidence& known) {
  for (std::size_t node = 0; node < study.measures(); ++node)
    if (const Code state =
            Study::code(study.table().variables[node], known.nodes().bins(node), row);
        state != Variable::missing)
      known.forget(t, node).observe(t, node, state);
}

/// Adds to each visit's row of `risks` the chance of the outcome's `states`, from what was known at
/// that visit.
inline void predict_visits(const Study& study, const Slicing& slicing, const Network& network,
                           std::size_t subject, const std::vector<Index>& states,
                           const std::vector<double>& times, Matrix<>& risks) {
  constexpr Index paths = 300;  // their noise adds less than 0.0002 to a Brier score
  Evidence known(network);
  for (const std::size_t row : slicing.visits(subject)) {
    const Index t = to_index(slicing.slice_of(row));
    observe_row(study, row, t, known.observe(t, study.size(), 0));
    const Matrix<> chances =
        outcome_risks(network, known, times, {paths, study.options().seed, row});
    for (const Index state : states) risks.row(to_index(row)) += chances.col(state).transpose();
  }
}

/// A subject's visits share one outcome, so limits that take them as independent are too narrow.
/// Each is stretched by the ratio of the standard error over resampled subjects to its own.
inline void allow_for_repeats(RiskScores& scores, std::vector<Observation> waits,
                              const Vector<>& risks, const Study& study, ScoreOptions options) {
  constexpr std::size_t replicates = 200;
  options.groups = std::max<Index>(std::ssize(scores.calibration), 1);
  const auto parts = [](RiskScores& at) {
    std::vector<Scored*> all{&at.brier, &at.null_brier, &at.skill, &at.auc, &at.observed};
    for (RiskGroup& group : at.calibration) all.push_back(&group.observed);
    return all;
  };
  const std::vector<Scored*> own = parts(scores);
  std::vector<std::vector<double>> draws(own.size());
  for (std::size_t i = 0; i < replicates; ++i) {
    Random random(study.options().seed, i);
    std::vector<double> weights(study.subjects());
    for (double& weight : weights) weight = random.exponential();  // Rubin's Bayesian bootstrap
    for (std::size_t row = 0; row < waits.size(); ++row)
      waits[row].weight = weights[to_size(study.table().subject[row])];
    RiskScores again = score_risks(Sample(waits), risks, scores.time, options);
    for (std::size_t k = 0; const Scored* part : parts(again))
      if (k++ < own.size() && !std::isnan(part->value)) draws[k - 1].push_back(part->value);
  }
  for (std::size_t k = 0; k < own.size(); ++k) {
    Scored& score = *own[k];
    if (draws[k].size() < 2 || !(score.standard_error > 0)) continue;
    const auto values = Array<>::Map(draws[k].data(), std::ssize(draws[k]));
    const double error = std::sqrt((values - values.mean()).square().mean());
    const double stretch = std::max(1.0, error / score.standard_error);
    score.standard_error *= stretch;
    score.lower = std::max(std::lerp(score.value, score.lower, stretch),
                           &score == &scores.skill ? -infinity : 0.0);
    score.upper = std::min(std::lerp(score.value, score.upper, stretch), 1.0);
  }
}

}  // namespace detail

/// Folds of cases, or of subjects, each with its share of every exit.
[[nodiscard]] inline Folds random_folds(const DataTable& table, Index folds, std::uint64_t seed) {
  require(table.outcome || !table.has_visits(), "visits are only validated by their outcome");
  return sojourn::random_folds(
      table.outcome ? table.outcome->exit : std::vector<Index>(table.rows()), folds, seed);
}

/// Predicts the `targets` from every visit, by a network whose cuts, arcs and tables come from the
/// other folds. A prediction uses that visit and the earlier ones. With no targets given, every
/// exit is one. The result's `subjects` are the table's rows, in order, and an `id` is the row,
/// from 0.
[[nodiscard]] inline Validation cross_validate(DataTable table, const StructureOptions& options,
                                               const Folds& folds,
                                               const std::vector<std::string>& targets,
                                               const ValidationOptions& asked) {
  using namespace detail;
  Study study(std::move(table), options);
  const auto& outcome = study.table().outcome;
  const auto& slicing = study.slicing();
  if (!outcome || !slicing) refuse("the table has no outcome");
  require(!asked.times.empty(), "a validation needs at least one time");
  for (const double time : asked.times) sojourn::detail::require_time(time);
  Validation validation{.to = targets.empty() ? outcome->exits.names() : targets,
                        .folds = folds.size(),
                        .confidence = asked.confidence};
  std::vector<Index> states;
  for (const std::string& name : Labels(validation.to))
    states.push_back(outcome->exits.index(name) + 1);
  std::vector<Observation> waits = waits_after_visits(study.table());
  for (Observation& wait : waits) wait.exit = std::ranges::contains(states, wait.exit + 1) ? 0 : 1;
  std::vector<double> times = asked.times;
  for (int i = 1, points = 10; asked.curve && i <= points; ++i)
    times.push_back(std::ranges::max(asked.times) * i / points);

  drop_idle_nodes(study);
  Matrix<> risks = Matrix<>::Zero(std::ssize(waits), std::ssize(times));
  for_each_fold(study, folds, asked, [&](const Network& network, std::span<const Index> held_out) {
    for (const Index subject : held_out)
      predict_visits(study, *slicing, network, to_size(subject), states, times, risks);
  });

  std::vector<RiskScores> scores(times.size());
  const auto score = [&](Index k) {
    const ScoreOptions how{.groups = asked.groups, .confidence = asked.confidence};
    const Vector<> own = risks.col(k).cwiseMin(1.0);
    scores[to_size(k)] = score_risks(Sample(waits), own, times[to_size(k)], how);
    if (waits.size() > study.subjects())
      allow_for_repeats(scores[to_size(k)], waits, own, study, how);
  };
  parallel_for(std::ssize(times), score, {.threads = asked.threads});
  validation.scores.assign(scores.begin(), scores.begin() + std::ssize(asked.times));
  validation.curve.assign(scores.begin() + std::ssize(asked.times), scores.end());
  for (const RiskScores& at : validation.scores)
    if (std::isnan(at.brier.value))
      validation.warnings.push_back(
          text("at ", at.time, ", nobody is still followed, so there are no scores"));
  for (std::size_t row = 0; row < waits.size(); ++row) {
    const Vector<> own = risks.row(to_index(row)).head(std::ssize(asked.times));
    validation.subjects.push_back(
        {.id = text(row),
         .fold = folds.names[folds.of_subject[to_size(study.table().subject[row])]],
         .outcome = waits[row],
         .risks = {own.begin(), own.end()}});
  }
  return validation;
}

/// For cases: predicts whether the node `target` is in a `state` from all the others, exactly.
/// Cases that lack the target are not scored. There is one score, whose time means nothing; each of
/// the result's `subjects` has the exit 0 if it is in the state, and as its `id` its row, from 0.
[[nodiscard]] inline Validation cross_validate_cases(DataTable table,
                                                     const StructureOptions& options,
                                                     const Folds& folds, const std::string& target,
                                                     const std::string& state,
                                                     const ValidationOptions& asked = {}) {
  using namespace detail;
  const Study study(std::move(table), options);
  require(!study.is_dynamic() && asked.times.empty(), "a target is for cases, which have no times");
  const std::size_t node = to_size(study.names().index(target, "node"));
  const Variable& truth = study.table().variables[node];
  require(!truth.is_numeric() || options.cuts.contains(target), "the target '", target,
          "' needs cuts of its own, since quantiles differ between folds");
  const Nodes nodes = study.nodes(study.everyone());
  const std::size_t wanted = nodes.state_index(node, state);
  std::vector<double> chances(study.subjects());
  for_each_fold(study, folds, asked, [&](const Network& network, std::span<const Index> held_out) {
    const Engine engine(network);
    for (const Index row : held_out) {
      Evidence others(network);
      observe_row(study, to_size(row), 0, others);
      chances[to_size(row)] =
          std::min(smooth(engine, others.forget(0, node))(target, state)[0], 1.0);
    }
  });
  Validation validation{
      .to = {target + " = " + state}, .folds = folds.size(), .confidence = asked.confidence};
  std::vector<Observation> outcomes;
  std::vector<double> risks;
  for (std::size_t row = 0; row < chances.size(); ++row) {
    const Code seen = Study::code(truth, nodes.bins(node), row);
    if (seen == Variable::missing) continue;
    validation.subjects.push_back(
        {.id = text(row),
         .fold = folds.names[folds.of_subject[row]],
         .outcome = outcomes.emplace_back(Observation{.time = 1, .exit = seen == wanted ? 0 : 1}),
         .risks = {risks.emplace_back(chances[row])}});
  }
  validation.left_out = std::ssize(chances) - std::ssize(risks);
  validation.scores = {score_risks(Sample(std::move(outcomes)),
                                   Vector<>::Map(risks.data(), std::ssize(risks)), 1,
                                   {.groups = asked.groups, .confidence = asked.confidence})};
  return validation;
}

}  // namespace sojourn::dbn
