#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/prognosis/model.hpp>

// The courses of many patients, who may be in different states.
namespace sojourn {

/// The places of the named states.
[[nodiscard]] inline std::vector<Index> target_states(const PrognosticModel& model,
                                                      const std::vector<std::string>& names) {
  require(!names.empty(), "a passage needs at least one target state");
  std::vector<Index> targets;
  targets.reserve(names.size());
  for (const std::string& name : names) targets.push_back(model.states.index(name));
  return targets;
}

/// Adds to a row's `problem` and `note` whatever its state and times give cause for.
inline void vet_patient(PatientRow& row, const PrognosticModel& model) {
  require(row.from >= 0 && row.from < model.states.size() &&
              row.x.size() == std::ssize(model.regressors),
          "the patient's row was made for another model");
  if (!(row.elapsed >= 0 && row.elapsed < infinity))
    add_remark(row.problem,
               text("the elapsed time must be finite and not negative, not ", row.elapsed));
  if ((row.entered < 0 && !model.on_visit_clock) || std::isinf(row.entered))
    add_remark(row.problem,
               text("the time of entry must be finite and not negative, not ", row.entered));
  if (!std::ranges::contains(model.moves, row.from, &Arc::from))
    add_remark(row.problem, text("no move leaves '", model.states[row.from], "'"));
  if (row.problem.empty() && model.vet) model.vet(row);
}

/// One question, put to a model for patients in any of some states.
class Forecast {
 public:
  Forecast() = default;
  /// It serves the states of those `patients` who have no problem.
  Forecast(const PrognosticModel& model, const CourseQuestion& question,
           std::span<const PatientRow> patients)
      : solvers_(to_size(model.states.size())) {
    check(model, question);
    for (const PatientRow& row : patients)
      if (row.problem.empty() && !solvers_.at(to_size(row.from)))
        solvers_[to_size(row.from)] = model.solver(row.from, question);
  }

  /// On the calling thread. A row with a problem gets an empty course.
  [[nodiscard]] std::vector<Course> operator()(std::span<const PatientRow> patients,
                                               const Vector<>& draw = {}) const {
    std::vector<Course> courses(patients.size());
    for (std::size_t state = 0; state < solvers_.size(); ++state) {
      if (!solvers_[state]) continue;
      const auto belongs = [&](const PatientRow& row) {
        return row.problem.empty() && to_size(row.from) == state;
      };
      if (std::ranges::all_of(patients, belongs)) return solvers_[state](patients, draw);
      std::vector<PatientRow> some;
      std::ranges::copy_if(patients, std::back_inserter(some), belongs);
      if (some.empty()) continue;
      std::vector<Course> found = solvers_[state](some, draw);
      for (std::size_t i = 0, next = 0; i < patients.size(); ++i)
        if (belongs(patients[i])) courses[i] = std::move(found[next++]);
    }
    return courses;
  }

 private:
  static void check(const PrognosticModel& model, const CourseQuestion& question) {
    require(!question.times.empty(), "a question needs at least one time");
    for (const double t : question.times) detail::require_time(t);
    require(std::ranges::is_sorted(question.times), "the times must be in rising order");
    for (const Index target : question.targets)
      require(target >= 0 && target < model.states.size(), "the model has no state ", target);
    for (const auto& [move, ratio, begins, ends] : question.changes) {
      require(move >= 0 && move < std::ssize(model.moves), "the model has no move ", move);
      require(ratio >= 0 && ratio < infinity,
              "a hazard ratio must be finite and not negative, not ", ratio);
      require(begins >= 0 && begins <= ends, "a hazard ratio cannot hold from ", begins, " to ",
              ends);
    }
  }

  std::vector<CourseSolver> solvers_;  ///< For each state.
};

/// Calls body(first, some) for batches of the patients, on several threads. The batches do not
/// depend on the number of those.
inline void for_batches(std::span<const PatientRow> patients,
                        const std::function<void(Index, std::span<const PatientRow>)>& body,
                        const ParallelOptions& options = {}, Index size = 128) {
  const Index count = std::ssize(patients);
  const auto batch = [&](Index b) {
    body(b * size, patients.subspan(to_size(b * size), to_size(std::min(size, count - b * size))));
  };
  parallel_for((count + size - 1) / size, batch, options);
}

/// One patient's course. A problem in the row is thrown.
[[nodiscard]] inline Course course_of(const PrognosticModel& model, PatientRow patient,
                                      const CourseQuestion& question, const Vector<>& draw = {}) {
  vet_patient(patient, model);
  require(patient.problem.empty(), patient.problem);
  const std::span one(&patient, 1);
  return std::move(Forecast(model, question, one)(one, draw)[0]);
}

/// The chance of having reached any of the `targets`: a row for each patient, and a column for each
/// of the rising times. It is `undefined` for a row with a problem.
[[nodiscard]] inline Matrix<> patient_risks(const PrognosticModel& model,
                                            std::span<const PatientRow> patients,
                                            const std::vector<std::string>& targets,
                                            const std::vector<double>& times,
                                            const ParallelOptions& options = {}) {
  const Forecast forecast(
      model, {.times = times, .targets = target_states(model, targets), .parts = CourseParts::risk},
      patients);
  Matrix<> risks = Matrix<>::Constant(std::ssize(patients), std::ssize(times), undefined);
  const auto batch = [&](Index row, std::span<const PatientRow> some) {
    for (const Course& course : forecast(some)) {
      if (course.risk.size() > 0) risks.row(row) = course.risk.transpose();
      ++row;
    }
  };
  for_batches(patients, batch, options);
  return risks;
}

}  // namespace sojourn
