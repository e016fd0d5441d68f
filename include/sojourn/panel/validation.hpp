#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/patients.hpp>
#include <sojourn/panel/prognosis.hpp>
#include <sojourn/prognosis/folds.hpp>
#include <sojourn/prognosis/validation.hpp>

// What visits show of a first passage. It can be scored only if each record says whether the target
// has been reached: the target is dated, or no state can be met both before it and after it.
namespace sojourn {
namespace detail {

class VisibleOutcomes {
 public:
  VisibleOutcomes(const PanelModel& model, const Visits& visits, std::string_view from,
                  const std::vector<std::string>& to)
      : model_(&model), visits_(&visits), is_target_(to_size(model.states.size())) {
    const Index start = model.states.index(from);
    std::vector<Index> undated;
    for (const std::string& name : to) {
      const Index state = model.states.index(name);
      is_target_[to_size(state)] = true;
      if (!model.stays[to_size(state)].exact) undated.push_back(state);
    }
    require(!is_target_[to_size(start)], "a return to '", from, "' cannot be scored from visits");
    std::vector<Arc> moves, short_of_target;
    for (const PanelMove& move : model.moves) {
      moves.push_back({move.from, move.to});
      if (!is_target_[to_size(move.to)]) short_of_target.push_back({move.from, move.to});
    }
    before_ = reachable(model.states.size(), short_of_target, {start}, Direction::forward);
    after_undated_ = reachable(model.states.size(), moves, undated, Direction::forward);
    check_visible();
  }

  /// What followed a row, with times from it; nothing if no later row tells.
  [[nodiscard]] std::optional<Observation> after(Index subject, Index row) const {
    const auto rows = visits_->rows();
    const double start = rows[to_size(row)].time;
    double waited = 0.0;
    while (++row < visits_->first_row(subject + 1)) {
      const VisitRow& visit = rows[to_size(row)];
      const double time = visit.time - start;
      const auto all = [&](const auto& holds) {
        return std::ranges::all_of(visits_->members(visit.reading), holds);
      };
      const bool arrived =
          all([&](Index s) { return is_target_[to_size(s)] || after_undated_[to_size(s)]; });
      if (arrived || all([&](Index s) { return model_->is_absorbing(s); })) {
        const bool is_dated = visit.dating == Dating::move ||
                              (visit.dating == Dating::entry &&
                               all([&](Index s) { return !after_undated_[to_size(s)]; }));
        return Observation{.time = is_dated ? time : waited,
                           .upper = is_dated ? undefined : time,
                           .exit = arrived ? 0 : 1};
      }
      // A dated target that has had no row has not been reached, whatever else a set holds.
      if (all([&](Index s) { return !after_undated_[to_size(s)]; })) waited = time;
    }
    return waited > 0 ? std::optional(Observation{.time = waited, .event = false}) : std::nullopt;
  }

 private:
  void check_visible() const {
    const Labels& states = model_->states;
    for (Index state = 0; state < states.size(); ++state)
      require(
          !before_[to_size(state)] || !after_undated_[to_size(state)],
          "this passage cannot be scored from visits: one who is found in '", states[state],
          "' may or may not have been through the target since the last visit; score a target ",
          "that is dated exactly, or one with all the states after it, such as illness or death");
    for (const Misreading& error : model_->misreadings)
      require(after_undated_[to_size(error.state)] == after_undated_[to_size(error.recorded)],
              "this passage cannot be scored from visits: '", states[error.state],
              "' may be misread as '", states[error.recorded],
              "', so no record says whether the target was reached");
  }

  const PanelModel* model_;
  const Visits* visits_;
  std::vector<bool> is_target_, before_, after_undated_;
};

}  // namespace detail

/// Each subject is predicted at their first visit in `from`. A target that was found at a visit is
/// known only to lie between that and the one before. The model gives the moves, and is not scored.
[[nodiscard]] inline ValidationCohort validation_cohort(const PanelModel& model,
                                                        const Visits& visits, std::string_view from,
                                                        const std::vector<std::string>& to,
                                                        const std::string& weights = {}) {
  require(visits.states() == model.states, "the visits have the states ", visits.states().listed(),
          ", and the model ", model.states.listed(), "; read them with its visit_options");
  const detail::VisibleOutcomes outcomes(model, visits, from, to);
  const Vector<> weight = visits.weights(weights);
  ValidationCohort cohort{.from = std::string(from),
                          .to = to,
                          .states = visits.states(),
                          .covariates = detail::current_covariates(model, visits),
                          .subjects = visits.subjects(),
                          .sampling_weights = !weights.empty()};
  for (const auto& [subject, row, elapsed, entered] :
       detail::first_sightings(model, visits, from)) {
    std::optional<Observation> outcome = outcomes.after(subject, row);
    if (!outcome || weight[subject] == 0) continue;
    outcome->weight = weight[subject];
    cohort.followed.push_back({subject, visits.id(subject), row, elapsed, entered, *outcome});
  }
  const Index state = model.states.index(from);
  if (std::ranges::contains(model.misreadings, state, &Misreading::recorded))
    cohort.warnings.push_back(text("a subject recorded as '", from, "' is predicted as truly so"));
  return cohort;
}

/// Fits some of the subjects, for `cross_validate`. The visits must outlive the result.
[[nodiscard]] inline FitToSubjects fit_to_subjects(const Visits& visits,
                                                   const PanelOptions& options) {
  return [&visits, options](std::span<const Index> subjects, const ParallelOptions& parallel) {
    PanelOptions own = options;
    own.threads = parallel.threads;
    own.progress = parallel.progress;
    const PanelFit fit = fit_panel(visits.subset(subjects), own);
    return FoldFit{prognostic_model(fit), fit.converged};
  };
}

/// A fold for each value of a column, such as a centre.
[[nodiscard]] inline Folds folds_by(const Visits& visits, std::string_view column) {
  std::vector<Index> subject_of_row;
  for (Index subject = 0; subject < visits.subjects(); ++subject)
    subject_of_row.insert(subject_of_row.end(), visits.rows(subject).size(), subject);
  return folds_by(visits.covariate(column), subject_of_row,
                  [&](Index row) { return visits.place(row); });
}

}  // namespace sojourn
