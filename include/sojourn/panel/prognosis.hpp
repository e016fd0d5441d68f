#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/course.hpp>
#include <sojourn/panel/fit_result.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/prognosis/model.hpp>

namespace sojourn {
namespace detail {

/// R, with R R' the covariance. An unpenalised rate near 0 has a vast error in its logarithm, which
/// is cut short so that a draw does not overflow. Draws are symmetric, so a doubt d adds the mean
/// squared error of even odds, d d' / 2.
[[nodiscard]] inline Matrix<> panel_directions(const PanelModel& model) {
  constexpr double widest = 5.0, rounding = 1e-14;
  Matrix<> covariance = model.covariance;
  if (model.doubt.size() > 0) covariance += model.doubt * model.doubt.transpose() / 2;
  const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(covariance);
  const Array<> variances = eigen.eigenvalues();
  const Index count = (variances > rounding * variances.maxCoeff()).count();
  const Vector<> deviations = variances.tail(count).sqrt().min(widest);
  return eigen.eigenvectors().rightCols(count) * deviations.asDiagonal();
}

[[nodiscard]] inline Course panel_course(const PanelModel& model, const PatientRow& patient,
                                         const CourseQuestion& question) {
  const PanelCourse course(model, patient, question, question.times.back());
  PanelCourse::Curves curves =
      course.at(Array<>::Map(question.times.data(), std::ssize(question.times)));
  return {.risk = (curves.occupation * course.arrived()).cwiseMin(1.0),
          .occupation = course.by_state(curves.occupation).cwiseMin(1.0),
          .time_in_state = course.by_state(curves.time_spent),
          .moves = std::move(curves.moves)};
}

}  // namespace detail

/// The model as everything in prognosis/ takes it. A row's `entered` is on the clock of the visits,
/// and is by default the usual time of a first one. An age is that at the present.
[[nodiscard]] inline PrognosticModel prognostic_model(const PanelModel& model) {
  require_valid(model);
  const auto own = std::make_shared<const PanelModel>(model);
  const auto root = std::make_shared<const Matrix<>>(detail::panel_directions(model));
  PrognosticModel prognostic{
      .states = model.states,
      .regressors = model.regressors,
      .follow_up = std::vector(model.stays.size(), model.clock.follow_up),
      .directions = root->cols(),
      .uses_elapsed = model.phases() > model.states.size() || model.clock.columns() > 0,
      .uses_entered = model.clock.columns() > 0,
      .on_visit_clock = true};
  for (const PanelMove& move : model.moves) prognostic.moves.push_back({move.from, move.to});
  prognostic.solver = [own, root](Index /*from*/, const CourseQuestion& question) -> CourseSolver {
    return [own, root, question](std::span<const PatientRow> patients, const Vector<>& draw) {
      PanelModel drawn = *own;
      if (draw.size() > 0) drawn.coefficients += *root * draw;
      std::vector<Course> courses;
      courses.reserve(patients.size());
      for (const PatientRow& patient : patients)
        courses.push_back(detail::panel_course(drawn, patient, question));
      return courses;
    };
  };
  return prognostic;
}

[[nodiscard]] inline PrognosticModel prognostic_model(const PanelFit& fit) {
  return prognostic_model(fit.model);
}

}  // namespace sojourn
