#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/courses/course_equations.hpp>
#include <sojourn/flowgraph/detail/courses/stay_models.hpp>
#include <sojourn/flowgraph/fit_passage.hpp>
#include <sojourn/prognosis/model.hpp>

// Graphs and fits, as the models that `prognosis/` asks its questions of.
namespace sojourn {
namespace detail {

[[nodiscard]] inline CourseSolver renewal_solver(const std::shared_ptr<const StayModel>& stays,
                                                 Index from, const CourseQuestion& question) {
  return [equations = std::make_shared<const CourseEquations>(stays, from, question)](
             std::span<const PatientRow> patients, const Vector<>& draw) {
    return (*equations)(patients, draw);
  };
}

/// Whether a graph's own inversions answer the question, which they do to many more digits.
[[nodiscard]] inline bool is_invertible(const Flowgraph<>& graph, const CourseQuestion& question) {
  const auto is_left = [&](Index state) {
    return !network_of(graph)[to_size(state)].exits.empty();
  };
  return question.changes.empty() &&
         (question.parts == CourseParts::risk || (question.parts == CourseParts::occupation &&
                                                  std::ranges::none_of(question.targets, is_left)));
}

[[nodiscard]] inline Course inverted_course(const Flowgraph<>& graph, const PatientRow& row,
                                            const CourseQuestion& question) {
  const std::string& from = graph.states()[row.from];
  Course course{.risk = Vector<>::Zero(std::ssize(question.times))};
  std::vector<std::string> targets;
  targets.reserve(question.targets.size());
  for (const Index target : question.targets) targets.push_back(graph.states()[target]);
  if (!targets.empty())
    for (Index i = 0; const LawValues<>& values : values_over(
                          first_passage(graph, from, targets, {row.elapsed}), question.times)) {
      course.risk[i++] = values.cdf;
      course.error = std::max(course.error, values.cdf_error);
    }
  if (question.parts == CourseParts::occupation)
    course.occupation = state_occupation(graph, from, question.times, {row.elapsed}).probabilities;
  return course;
}

/// What a row asks beyond the stays that the fit saw.
inline void vet_against_cohort(PatientRow& row, const FlowgraphFit& fit) {
  const std::string& from = fit.graph.states()[row.from];
  const auto state = std::ranges::find(fit.states, from, &StateSummary::name);
  if (state == fit.states.end()) return;
  if (row.elapsed > state->follow_up)
    add_remark(row.note, text("the elapsed time is ", row.elapsed, ", but the longest stay in '",
                              from, "' was ", state->follow_up));
  if (row.elapsed < state->first_watched) {
    try {
      static_cast<void>(watched_graph(fit, from, {row.elapsed}));
    } catch (const NoEstimate& error) {
      add_remark(row.problem, error.what());
    }
  }
  if (!fit.hazards) return;
  for (const MoveHazard& move : moves_from(fit.hazards->moves, row.from))
    if (move.has_entry_term() &&
        (row.entered < move.entry.least || row.entered > move.entry.greatest))
      return add_remark(row.note,
                        text("the time of entry is ", row.entered,
                             ", but the cohort "
                             "entered '",
                             from, "' only from ", move.entry.least, " to ", move.entry.greatest));
}

}  // namespace detail

/// Its moves are the graph's branches, in their order.
[[nodiscard]] inline PrognosticModel prognostic_model(const Flowgraph<>& graph) {
  const auto own = std::make_shared<const Flowgraph<>>(graph);
  const auto stays = std::make_shared<const detail::StayModel>(detail::stay_model(own));
  const auto solver = [own, stays](Index from, const CourseQuestion& question) -> CourseSolver {
    if (!detail::is_invertible(*own, question))
      return detail::renewal_solver(stays, from, question);
    return [own, question](std::span<const PatientRow> patients, const Vector<>& /*draw*/) {
      std::vector<Course> courses;
      for (const PatientRow& row : patients) {
        const auto first = std::ranges::find(patients, row.elapsed, &PatientRow::elapsed);
        courses.push_back(&*first == &row ? detail::inverted_course(*own, row, question)
                                          : courses[to_size(first - patients.begin())]);
      }
      return courses;
    };
  };
  const auto vet = [own](PatientRow& row) {
    if (row.elapsed == 0) return;
    const auto& junction = detail::network_of(*own)[to_size(row.from)];
    double survival = junction.never;
    for (const auto& exit : junction.exits)
      survival += exit.probability * exit.law.at(row.elapsed).pending;
    if (!(survival > 1e-250))
      add_remark(row.problem,
                 text("no stay in '", own->states()[row.from], "' lasts for ", row.elapsed));
  };
  return {.states = graph.states(),
          .moves = stays->moves,
          .follow_up = std::vector(to_size(graph.states().size()), infinity),
          .solver = solver,
          .vet = vet};
}

/// Its moves are the fit's branches, in their order. Erlang mixtures have no covariance, and so no
/// `directions`.
[[nodiscard]] inline PrognosticModel prognostic_model(const FlowgraphFit& fit) {
  const auto own = std::make_shared<const FlowgraphFit>(fit);
  PrognosticModel model;
  if (own->hazards) {
    const std::shared_ptr<const HazardModel> hazards(own, &*own->hazards);
    const auto uncertainty = std::make_shared<const detail::Uncertainty>(
        *hazards, [](const MoveHazard&) { return true; });
    const auto stays =
        std::make_shared<const detail::StayModel>(detail::stay_model(hazards, uncertainty));
    model = {.states = hazards->states,
             .moves = stays->moves,
             .regressors = hazards->regressors,
             .directions = uncertainty->size(),
             .uses_entered = stays->uses_entered,
             .solver = [stays](Index from, const CourseQuestion& question) {
               return detail::renewal_solver(stays, from, question);
             }};
  } else {
    model = prognostic_model(fit.graph);
  }
  model.follow_up.assign(to_size(model.states.size()), 0.0);
  for (const StateSummary& state : fit.states)
    model.follow_up[to_size(model.states.index(state.name))] =
        std::fmax(state.followed_for, state.follow_up);
  model.vet = [own, of_graph = model.vet](PatientRow& row) {
    if (of_graph) of_graph(row);
    detail::vet_against_cohort(row, *own);
  };
  return model;
}

}  // namespace sojourn
