#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/regressors.hpp>

// What is asked of a fitted model. For one patient and one draw of its parameters, it gives the
// occupation of each state and the flow along each move over time. Predictions, contrasts,
// validation and rewards all follow from that.
namespace sojourn {

/// One patient, as a model sees them. `patient_row` makes one from names and values.
struct PatientRow {
  std::string id{};
  Index from = 0;        ///< The present state, among the model's.
  double elapsed = 0.0;  ///< The time already spent in it.
  /// When it was entered. By default the answer is the mean over the cohort's entries.
  double entered = undefined;
  Vector<> x{};           ///< The standardised regressors.
  double weight = 1.0;    ///< In a mean over patients.
  std::string problem{};  ///< Why the row cannot be answered; empty if it can.
  std::string note{};     ///< What to bear in mind about its answer.
};

/// An outside hazard ratio on one move, for a stretch of time that counts from the present.
struct HazardChange {
  Index move = 0;  ///< Among the model's.
  double ratio = 1.0;
  double begins = 0.0;
  double ends = infinity;
};

/// How much of a `Course` is wanted. Each includes those before it.
enum class CourseParts { risk, occupation, everything };

struct CourseQuestion {
  std::vector<double> times{};  ///< From the present: finite, and in rising order.
  /// A patient is followed no further after moving into one of these states, and stays there. One
  /// who starts in a target has not arrived until they enter one anew.
  std::vector<Index> targets{};
  CourseParts parts = CourseParts::everything;
  std::vector<HazardChange> changes{};
  /// The numerical error that is allowed in a probability. It is a wish: work has a limit.
  double tolerance = 2e-4;
  /// Only the answer's change with the draw matters, to a few percent. The solver may then be
  /// coarse, but must be a smooth function of the draw.
  bool rough = false;
};

/// One patient's future. Each member has a row for each time.
struct Course {
  Vector<> risk{};           ///< The chance of having moved into a target.
  Matrix<> occupation{};     ///< The chance of being in each state.
  Matrix<> time_in_state{};  ///< The integral of that, from the present.
  Matrix<> moves{};          ///< The mean number of each move so far.
  double error = 0.0;        ///< An estimate of the numerical error in a probability.
};

/// The course of each patient, none of whom has a `problem`. The parameters are their estimates
/// plus R draw, where R R' is their covariance; an empty draw stands for zeros. It may be called
/// from several threads, and a patient's answer does not depend on the others.
using CourseSolver =
    std::function<std::vector<Course>(std::span<const PatientRow> patients, const Vector<>& draw)>;

/// Any fitted model, as `prognostic_model` gives it. It owns all that it needs.
struct PrognosticModel {
  Labels states{};
  std::vector<Arc> moves{};
  std::vector<Regressor> regressors{};
  /// For each state, the longest time that anyone was followed from entering it. It is infinite in
  /// a model that was not fitted.
  std::vector<double> follow_up{};
  /// The length of a draw. It is 0 if the parameters have no covariance.
  Index directions = 0;
  bool uses_elapsed = true;   ///< Whether an answer may depend on `PatientRow::elapsed`,
  bool uses_entered = false;  ///< and on `PatientRow::entered`.
  /// Whether `entered` is on a clock with any origin, as the times of visits are, and covariates
  /// are those of the present. Otherwise both go by the start of the patient's history.
  bool on_visit_clock = false;

  /// Does the work that all patients in the state `from` share.
  std::function<CourseSolver(Index from, const CourseQuestion&)> solver{};
  /// If given, it adds the problems and notes that only the model can see in a row.
  std::function<void(PatientRow&)> vet{};
};

/// Appends a remark to a row's `problem` or `note`.
inline void add_remark(std::string& remarks, const std::string& remark) {
  remarks += remarks.empty() ? remark : "; " + remark;
}

namespace detail {

inline void require_time(double time) {
  require(time >= 0 && time < infinity, "a time must be finite and not negative, not ", time);
}

}  // namespace detail

}  // namespace sojourn
