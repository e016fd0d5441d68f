#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/stats/visits.hpp>

// The subjects of some visits, as a fitted panel model sees them.
namespace sojourn {

/// How to read other visits so that their words mean what they did in a model's.
[[nodiscard]] inline VisitOptions visit_options(const PanelModel& model) {
  VisitOptions options{
      .states = model.states.names(), .detect_exact = false, .reporting = Reporting::last_row};
  std::vector<std::string> absorbing;
  for (Index state = 0; const std::string& name : model.states) {
    const bool is_exact = model.stays[to_size(state)].exact;
    if (is_exact) options.exact.push_back(name);
    if (!model.is_absorbing(state++)) continue;
    absorbing.push_back(name);
    if (is_exact || detail::names_death(name)) options.final.push_back(name);
  }
  if (options.final.empty()) options.final = absorbing;
  return options;
}

namespace detail {

/// Codes rows of visits by a model's regressors. The columns must outlive it.
class VisitCoder {
 public:
  VisitCoder(const PanelModel& model, const std::vector<Covariate>& columns)
      : coding_{.states = model.states, .regressors = model.regressors},
        blank_(patient_row(coding_, model.states[0])),
        columns_(&columns) {}

  /// A value that is missing is left at its mean, and named in the row's problem.
  [[nodiscard]] PatientRow operator()(Index row) const {
    PatientRow patient = blank_;
    set_covariates(patient, coding_, *columns_, row);
    return patient;
  }

 private:
  PrognosticModel coding_;
  PatientRow blank_;
  const std::vector<Covariate>* columns_;
};

/// The covariates, with any age that was given only at the first visit brought up to each row.
[[nodiscard]] inline std::vector<Covariate> current_covariates(const PanelModel& model,
                                                               const Visits& visits) {
  std::vector<Covariate> columns = visits.covariates();
  if (model.clock.age == no_place || model.clock.age_is_current) return columns;
  const auto age = std::ranges::find(columns, model.regressors[to_size(model.clock.age)].covariate,
                                     &Covariate::name);
  for (Index subject = 0; age != columns.end() && subject < visits.subjects(); ++subject)
    for (std::size_t row = to_size(visits.first_row(subject));
         const VisitRow& visit : visits.rows(subject))
      age->values[row++] += (visit.time - visits.rows(subject)[0].time) * model.clock.age_per_time;
  return columns;
}

/// A subject's first row in a state, and how long they had then been in it.
struct FirstSighting {
  Index subject, row;
  double elapsed, entered;
};

/// A state that was found at a later visit is taken to have begun halfway from the one before.
[[nodiscard]] inline std::vector<FirstSighting> first_sightings(const PanelModel& model,
                                                                const Visits& visits,
                                                                std::string_view state) {
  const Index reading = visits.states().index(state);
  std::vector<FirstSighting> sightings;
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    const auto rows = visits.rows(subject);
    const auto seen = std::ranges::find(rows, reading, &VisitRow::reading);
    if (seen == rows.end()) continue;
    double entered = seen->time;
    if (seen == rows.begin() && model.first_seen == FirstSeen::since_zero) entered = 0;
    if (seen != rows.begin() && seen->dating == Dating::visit)
      entered = (seen[-1].time + seen->time) / 2;
    sightings.push_back({subject, visits.first_row(subject) + (seen - rows.begin()),
                         seen->time - entered, entered});
  }
  return sightings;
}

}  // namespace detail

/// The subjects as they were when first seen in `from`, each taken to have spent `options.elapsed`
/// in it.
[[nodiscard]] inline CohortPatients cohort_patients(const PanelModel& model, const Visits& visits,
                                                    std::string_view from,
                                                    const CohortPatientOptions& options = {}) {
  const std::vector<Covariate> columns = detail::current_covariates(model, visits);
  const detail::VisitCoder coder(model, columns);
  const Vector<> weights = visits.weights(options.weights);
  CohortPatients patients;
  for (const detail::FirstSighting& seen : detail::first_sightings(model, visits, from)) {
    PatientRow& row = patients.rows.emplace_back(coder(seen.row));
    row.id = visits.id(seen.subject);
    row.from = model.states.index(from);
    row.elapsed = options.elapsed;
    row.entered = seen.entered;
    row.weight = weights[seen.subject];
    patients.subjects.push_back(seen.subject);
  }
  return patients;
}

}  // namespace sojourn
