#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/folds.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/scores.hpp>
#include <sojourn/prognosis/validation_cohort.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/learned_range.hpp>

// How well any fitted model predicts subjects whom it has not seen.
namespace sojourn {

struct ValidationOptions {
  std::vector<double> times{};  ///< From the prediction.
  Index groups = 0;             ///< As in `ScoreOptions`.
  double confidence = 0.95;
  bool curve = false;  ///< Also score on a grid of times, fine enough to draw.
  int threads = 0;
  Progress progress{};
};

struct ScoredSubject {
  std::string id{};
  std::string fold{};  ///< Empty on another cohort.
  Observation outcome{};
  std::vector<double> risks{};  ///< At each time asked.
};

struct Validation {
  std::string from{};
  std::vector<std::string> to{};
  Index folds = 0;  ///< 0 on another cohort.
  double confidence = undefined;
  bool sampling_weights = false;
  std::vector<RiskScores> scores{};  ///< At each time asked.
  std::vector<RiskScores> curve{};
  std::vector<ScoredSubject> subjects{};
  Index left_out = 0;  ///< Those whom the model could not answer for.
  std::vector<std::string> warnings{};
};

struct FoldFit {
  PrognosticModel model{};
  bool converged = true;
};

/// Fits a model to some subjects of a cohort, choosing anew whatever the fit chooses.
using FitToSubjects = std::function<FoldFit(std::span<const Index>, const ParallelOptions&)>;

namespace detail {

/// Times that are evenly spaced while enough are followed. Each is moved back to the last exit
/// before it, since on a coarse clock only those times can be compared with a prediction.
[[nodiscard]] inline std::vector<double> score_grid(const ValidationCohort& cohort) {
  constexpr int points = 40;
  std::vector<double> ends, exits, grid;
  for (const FollowedSubject& followed : cohort.followed) {
    ends.push_back(spell_of(followed.outcome).exit);
    if (followed.outcome.event) exits.push_back(ends.back());
  }
  std::ranges::sort(ends);
  std::ranges::sort(exits);
  const Index kept = std::max(fewest_followed, std::ssize(ends) / 20);
  const double end = ends[to_size(std::max<Index>(std::ssize(ends) - kept, std::ssize(ends) / 2))];
  for (int i = 1; i <= points; ++i)
    if (const Index before = steps_by(exits, end * i / points); before > 0)
      grid.push_back(exits[to_size(before - 1)]);
  detail::drop_repeats(grid);
  return grid;
}

/// The options for the stretch of the work between two shares of it.
[[nodiscard]] inline ParallelOptions stretch_of(const ValidationOptions& options, double from,
                                                double to) {
  return {options.threads, stretch_of(options.progress, from, to)};
}

/// Gathers the risks of a cohort's subjects, from one model or several, and then scores them.
class Validator {
 public:
  /// The share of the work that comes before the scores.
  static constexpr double predicting = 0.95;

  /// Both must outlive this.
  Validator(const ValidationCohort& cohort, const ValidationOptions& options)
      : cohort_(&cohort), options_(&options), problems_(cohort.followed.size()) {
    check_score_options(score_options());
    require(!options.times.empty(), "a validation needs at least one time");
    for (const double t : options.times) require_time(t);
    require<NoEstimate>(!cohort.followed.empty(), "nobody was followed from '", cohort.from,
                        "', so there is nobody to score");
    if (options.curve) grid_ = score_grid(cohort);
    times_ = grid_;
    times_.append_range(options.times);
    std::ranges::sort(times_);
    risks_.resize(std::ssize(cohort.followed), std::ssize(times_));
  }

  /// For some of the cohort's `followed`.
  void predict(const PrognosticModel& model, const std::vector<Index>& some,
               const ParallelOptions& parallel) {
    std::vector<PatientRow> rows(some.size(), patient_row(model, cohort_->from));
    for (std::size_t i = 0; i < some.size(); ++i) {
      const FollowedSubject& followed = cohort_->followed[to_size(some[i])];
      rows[i].elapsed = followed.elapsed;
      rows[i].entered = followed.entered;
      set_covariates(rows[i], model, cohort_->covariates, followed.record);
      vet_patient(rows[i], model);
      problems_[to_size(some[i])] = rows[i].problem;
    }
    const Matrix<> risks = patient_risks(model, rows, cohort_->to, times_, parallel);
    for (Index i = 0; const Index row : some) risks_.row(row) = risks.row(i++);
  }

  [[nodiscard]] Validation result(const Folds& folds) const {
    Validation validation{.from = cohort_->from,
                          .to = cohort_->to,
                          .folds = folds.size(),
                          .confidence = options_->confidence,
                          .sampling_weights = cohort_->sampling_weights,
                          .warnings = cohort_->warnings};
    std::vector<Index> scored;
    std::vector<Observation> outcomes;
    for (Index i = 0; i < risks_.rows(); ++i) {
      if (!problems_[to_size(i)].empty()) continue;
      const FollowedSubject& followed = cohort_->followed[to_size(i)];
      ScoredSubject& subject = validation.subjects.emplace_back(
          ScoredSubject{.id = followed.id, .outcome = followed.outcome});
      if (folds.size() > 0) subject.fold = folds.names[folds.of_subject[to_size(followed.subject)]];
      for (const double t : options_->times) subject.risks.push_back(risk(i, t));
      scored.push_back(i);
      outcomes.push_back(followed.outcome);
    }
    count_left_out(validation);
    add_scores(validation, Sample(std::move(outcomes)), scored);
    return validation;
  }

 private:
  [[nodiscard]] ScoreOptions score_options() const {
    return {.groups = options_->groups,
            .sampling_weights = cohort_->sampling_weights,
            .confidence = options_->confidence};
  }

  [[nodiscard]] double risk(Index row, double time) const {
    return std::clamp(risks_(row, steps_by(times_, time) - 1), 0.0, 1.0);
  }

  void count_left_out(Validation& validation) const {
    validation.left_out = risks_.rows() - std::ssize(validation.subjects);
    if (validation.left_out == 0) return;
    const auto first = std::ranges::find_if_not(problems_, [](const auto& p) { return p.empty(); });
    const std::string example = text(
        "for subject '", cohort_->followed[to_size(first - problems_.begin())].id, "', ", *first);
    require<NoEstimate>(!validation.subjects.empty(), "no subject can be scored: ", example);
    validation.warnings.push_back(
        text(validation.left_out, " of ", risks_.rows(), " subjects are not scored: ", example));
  }

  void add_scores(Validation& validation, const Sample& outcomes,
                  const std::vector<Index>& scored) const {
    std::vector<double> times = options_->times;
    times.append_range(grid_);
    std::vector<RiskScores> scores(times.size());
    const auto score = [&](Index k) {
      Vector<> risks(outcomes.size());
      for (Index i = 0; const Index row : scored) risks[i++] = risk(row, times[to_size(k)]);
      scores[to_size(k)] = score_risks(outcomes, risks, times[to_size(k)], score_options());
    };
    parallel_for(std::ssize(times), score, stretch_of(*options_, predicting, 1.0));
    const auto asked = scores.begin() + std::ssize(options_->times);
    validation.scores.assign(scores.begin(), asked);
    validation.curve.assign(asked, scores.end());
    warn_of_times(validation, outcomes);
  }

  /// Each kind of trouble is named once, with the times that have it.
  static void warn_of_times(Validation& validation, const Sample& outcomes) {
    constexpr double many_uncertain = 0.05;  // of the subjects
    const auto warn = [&](const std::function<bool(const RiskScores&)>& applies,
                          const std::string& trouble) {
      std::string times;
      for (const RiskScores& scores : validation.scores)
        if (applies(scores)) times += text(times.empty() ? "at " : ", ", scores.time);
      if (!times.empty()) validation.warnings.push_back(text(times, ", ", trouble));
    };
    warn([](const RiskScores& at) { return std::isnan(at.brier.value); },
         "too few are still followed for any score");
    warn(
        [&](const RiskScores& at) {
          return static_cast<double>(at.uncertain) >
                 many_uncertain * static_cast<double>(outcomes.size());
        },
        "many events may have come before or after the time, so the scores are approximate");
    std::vector<Observation> unweighted(outcomes.begin(), outcomes.end());
    for (Observation& wait : unweighted) wait.weight = 1;
    const double step = coarse_step(Sample(std::move(unweighted)));
    warn([&](const RiskScores& at) { return step > 0 && !is_on_lattice(at.time, step); },
         text("events since the last whole step of ", step,
              " are not yet recorded, so the observed risks are too low"));
  }

  const ValidationCohort* cohort_;
  const ValidationOptions* options_;
  std::vector<double> grid_;
  std::vector<double> times_;  ///< Those asked and the grid's, in order.
  Matrix<> risks_;             ///< For each of the followed, at each of those.
  std::vector<std::string> problems_;
};

/// A fold's most extreme subjects are beyond its fit's range, and to leave them out would flatter
/// the model. So the range that counts is the whole cohort's.
inline void widen_ranges(PrognosticModel& model, const std::vector<Covariate>& covariates) {
  for (Regressor& regressor : model.regressors)
    for (const Covariate& covariate : covariates)
      if (regressor.is_numeric() && covariate.name == regressor.covariate)
        regressor.range = learned_range(
            Eigen::Map<const Vector<>>(covariate.values.data(), std::ssize(covariate.values)));
}

}  // namespace detail

/// Scores a model on a cohort that it was not fitted to. States, covariates and levels are matched
/// by name.
[[nodiscard]] inline Validation validate(const PrognosticModel& model,
                                         const ValidationCohort& cohort,
                                         const ValidationOptions& options) {
  detail::Validator validator(cohort, options);
  validator.predict(model, detail::indices_below(std::ssize(cohort.followed)),
                    detail::stretch_of(options, 0.0, detail::Validator::predicting));
  Validation validation = validator.result({});
  Labels unknown;
  for (const std::string& state : cohort.states)
    if (!model.states.find(state)) unknown.add(state);
  if (unknown.size() > 0)
    validation.warnings.push_back("the cohort has states that the model lacks: " +
                                  unknown.listed());
  return validation;
}

/// Predicts each fold from a fit to all the others, and scores the predictions together.
[[nodiscard]] inline Validation cross_validate(const FitToSubjects& fit,
                                               const ValidationCohort& cohort, const Folds& folds,
                                               const ValidationOptions& options) {
  constexpr double fitting = 0.8;  // of a fold's work
  require(std::ssize(folds.of_subject) == cohort.subjects, "the folds hold ",
          folds.of_subject.size(), " subjects, and the cohort ", cohort.subjects);
  require(folds.size() >= 2, "there must be at least 2 folds, not ", folds.size());
  for (const Index fold : folds.of_subject)
    require(fold >= 0 && fold < folds.size(), "there is no fold ", fold);
  detail::Validator validator(cohort, options);
  Labels unconverged;
  for (Index fold = 0; fold < folds.size(); ++fold) {
    const auto stretch = [&](double from, double to) {
      const double each = detail::Validator::predicting / static_cast<double>(folds.size());
      return detail::stretch_of(options, each * (static_cast<double>(fold) + from),
                                each * (static_cast<double>(fold) + to));
    };
    std::vector<Index> held_out;
    for (Index i = 0; i < std::ssize(cohort.followed); ++i)
      if (folds.of_subject.at(to_size(cohort.followed[to_size(i)].subject)) == fold)
        held_out.push_back(i);
    if (held_out.empty()) continue;
    try {
      FoldFit others = fit(folds.outside(fold), stretch(0.0, fitting));
      if (!others.converged) unconverged.add(folds.names[fold]);
      detail::widen_ranges(others.model, cohort.covariates);
      validator.predict(others.model, held_out, stretch(fitting, 1.0));
    } catch (const InputError& error) {
      refuse("in the fit without fold '", folds.names[fold], "', ", error.what());
    }
  }
  Validation validation = validator.result(folds);
  if (unconverged.size() > 0)
    validation.warnings.push_back("the fit did not converge without fold " + unconverged.listed());
  return validation;
}

}  // namespace sojourn
