#pragma once
#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/prognosis/model.hpp>

// Independent fits with the same states, as one model in which each patient says which to use. A
// row's x is the number of that fit, and then each fit's own x in turn. So is a draw, less the
// number.
namespace sojourn::detail {

/// Answers the patients who ask for the k-th of the `parts`.
inline void answer_by_part(std::vector<Course>& courses, std::span<const PatientRow> patients,
                           const Vector<>& draw, const std::vector<PrognosticModel>& parts,
                           std::size_t k, const CourseSolver& solver) {
  Index first_value = 1, first_direction = 0;
  for (std::size_t earlier = 0; earlier < k; ++earlier) {
    first_value += std::ssize(parts[earlier].regressors);
    first_direction += parts[earlier].directions;
  }
  std::vector<PatientRow> own;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < patients.size(); ++i) {
    if (patients[i].x[0] != static_cast<double>(k)) continue;
    own.emplace_back(patients[i]).x =
        patients[i].x.segment(first_value, std::ssize(parts[k].regressors));
    places.push_back(i);
  }
  if (own.empty()) return;
  std::vector<Course> found = solver(
      own, draw.size() > 0 ? Vector<>(draw.segment(first_direction, parts[k].directions)) : draw);
  for (std::size_t i = 0; i < places.size(); ++i) courses[places[i]] = std::move(found[i]);
}

/// Its moves are those of any part, and are not the columns of `Course::moves`.
[[nodiscard]] inline PrognosticModel joined_models(std::vector<PrognosticModel> models) {
  const auto parts = std::make_shared<const std::vector<PrognosticModel>>(std::move(models));
  PrognosticModel joined{.states = parts->front().states,
                         .regressors = {Regressor()},
                         .follow_up = parts->front().follow_up};
  for (const PrognosticModel& part : *parts) {
    joined.moves.append_range(part.moves);
    joined.regressors.append_range(part.regressors);
    joined.directions += part.directions;
    joined.uses_entered |= part.uses_entered;
    for (std::size_t s = 0; s < part.follow_up.size(); ++s)
      joined.follow_up[s] = std::min(joined.follow_up[s], part.follow_up[s]);
  }
  joined.solver = [parts](Index from, const CourseQuestion& question) -> CourseSolver {
    std::vector<CourseSolver> solvers;
    solvers.reserve(parts->size());
    for (const PrognosticModel& part : *parts) solvers.push_back(part.solver(from, question));
    return [parts, solvers](std::span<const PatientRow> patients, const Vector<>& draw) {
      std::vector<Course> courses(patients.size());
      for (std::size_t k = 0; k < solvers.size(); ++k)
        answer_by_part(courses, patients, draw, *parts, k, solvers[k]);
      return courses;
    };
  };
  return joined;
}

/// Adds one part's coding of a patient to their row in the joined model, which begins as x = 0.
inline void join_row(PatientRow& joined, const PatientRow& own) {
  joined.x.conservativeResize(joined.x.size() + own.x.size());
  joined.x.tail(own.x.size()) = own.x;
  if (joined.problem.empty()) joined.problem = own.problem;
}

}  // namespace sojourn::detail
