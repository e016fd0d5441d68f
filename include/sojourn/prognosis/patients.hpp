#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/model.hpp>
#include <sojourn/stats/covariate.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/passage_outcomes.hpp>
#include <sojourn/stats/regressors.hpp>

// Patients as a model sees them. What is wrong with one is written in its row, and never thrown.
namespace sojourn {

/// A number, which is `undefined` if missing, or the name of a level.
using CovariateValue = Patient::mapped_type;

namespace detail {

/// A value a little beyond the cohort's is answered, with a note. One far beyond is more likely a
/// code or another unit, and the model knows nothing of it.
[[nodiscard]] inline double checked_number(PatientRow& row, const Regressor& regressor,
                                           const CovariateValue& value) {
  const double* number = std::get_if<double>(&value);
  if (number == nullptr) {
    add_remark(row.problem, text("'", regressor.covariate, "' is '", std::get<std::string>(value),
                                 "', which is not a number"));
    return regressor.mean;
  }
  const LearnedRange& range = regressor.range;
  if (range.excludes(*number) || std::isinf(*number)) {
    const bool is_far = range.is_far_outside(*number) || std::isinf(*number);
    add_remark(is_far ? row.problem : row.note,
               text("'", regressor.covariate, "' is ", *number, is_far ? ", far" : ",",
                    " outside the cohort's range of ", range.least, " to ", range.greatest));
  }
  return std::isinf(*number) ? regressor.mean : *number;
}

/// The place of a level, or -1.
[[nodiscard]] inline Index checked_level(PatientRow& row, const Regressor& regressor,
                                         const CovariateValue& value) {
  const double* number = std::get_if<double>(&value);
  const std::string word =
      number != nullptr ? number_as_level(*number) : std::get<std::string>(value);
  const auto level = regressor.levels.find(word);
  if (!level)
    add_remark(row.problem, text("'", regressor.covariate, "' is '", word,
                                 "', but the cohort has only ", regressor.levels.listed()));
  return level.value_or(-1);
}

inline void multiply_factors(Vector<>& x, const std::vector<Regressor>& regressors) {
  const auto value_of = [&](Index k) { return regressors[to_size(k)].in_own_units(x[k]); };
  for (Index k = 0; const Regressor& regressor : regressors) {
    if (const auto& factors = regressor.factors)
      x[k] = (product_of(regressors, *factors, value_of) - regressor.mean) / regressor.scale;
    ++k;
  }
}

}  // namespace detail

/// The first of a covariate's regressors, which has its levels or its range.
[[nodiscard]] inline const Regressor& regressor_of(const PrognosticModel& model,
                                                   std::string_view covariate) {
  for (const Regressor& regressor : model.regressors)
    if (!regressor.factors && regressor.covariate == covariate) return regressor;
  const Labels known = covariates_of(model.regressors);
  refuse("the fit has no covariate '", covariate, "'",
         known.size() > 0 ? "; it has " + known.listed() : "");
}

/// Gives a patient another value of one of the model's covariates.
inline void set_covariate(PatientRow& row, const PrognosticModel& model, std::string_view covariate,
                          const CovariateValue& value) {
  const Regressor& first = regressor_of(model, covariate);
  const auto set = [&](const Regressor& regressor, double number) {
    row.x[&regressor - model.regressors.data()] = (number - regressor.mean) / regressor.scale;
  };
  if (const double* number = std::get_if<double>(&value); number != nullptr && std::isnan(*number))
    return add_remark(row.problem, text("'", covariate, "' is missing"));
  if (first.is_numeric()) {
    set(first, detail::checked_number(row, first, value));
  } else {
    const Index level = detail::checked_level(row, first, value);
    for (const Regressor& regressor : model.regressors)
      if (!regressor.factors && regressor.covariate == covariate)
        set(regressor, regressor.level == level ? 1.0 : 0.0);
  }
  detail::multiply_factors(row.x, model.regressors);
}

/// A patient who has just entered `from`. A covariate that is left out takes the cohort's mean.
[[nodiscard]] inline PatientRow patient_row(const PrognosticModel& model, std::string_view from,
                                            const Patient& patient = {}) {
  PatientRow row{.from = model.states.index(from),
                 .x = Vector<>::Zero(std::ssize(model.regressors))};
  detail::multiply_factors(row.x, model.regressors);
  for (const auto& [covariate, value] : patient) set_covariate(row, model, covariate, value);
  return row;
}

/// Gives a patient all of the model's covariates, from one record of a cohort. They are matched by
/// name, and so are their levels.
inline void set_covariates(PatientRow& row, const PrognosticModel& model,
                           std::span<const Covariate> columns, Index record) {
  for (const std::string& name : covariates_of(model.regressors)) {
    const auto column = std::ranges::find(columns, name, &Covariate::name);
    require(column != columns.end(), "the cohort lacks the model's covariate '", name, "'");
    const double value = column->values[to_size(record)];
    if (column->levels.size() == 0 || std::isnan(value))
      set_covariate(row, model, name, value);
    else
      set_covariate(row, model, name, column->levels[static_cast<Index>(value)]);
  }
}

struct CohortPatientOptions {
  double elapsed = 0.0;   ///< Only those who stayed longer count, and from then on.
  std::string weights{};  ///< The covariate that holds each record's sampling weight.
};

struct CohortPatients {
  std::vector<PatientRow> rows{};
  std::vector<Index> subjects{};  ///< Of each row.
};

/// The subjects of a cohort as they were at their first stay in `from`.
[[nodiscard]] inline CohortPatients cohort_patients(const PrognosticModel& model,
                                                    const Histories& histories,
                                                    std::string_view from,
                                                    const CohortPatientOptions& options = {}) {
  const Index state = histories.states().index(from);
  const Covariate* weights =
      options.weights.empty() ? nullptr : &histories.covariate(options.weights);
  PatientRow blank = patient_row(model, from);
  blank.elapsed = options.elapsed;
  CohortPatients patients;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const auto stays = histories.stays(subject);
    const auto stay = std::ranges::find(stays, state, &Stay::from);
    if (stay == stays.end() || (options.elapsed > 0 && stay->duration <= options.elapsed)) continue;
    const Index record = detail::record_in_force(histories, *stay, stay->began() + options.elapsed);
    PatientRow& row = patients.rows.emplace_back(blank);
    row.id = histories.id(subject);
    row.entered = stay->began();
    if (weights != nullptr) row.weight = weights->values[to_size(record)];
    set_covariates(row, model, histories.covariates(), record);
    patients.subjects.push_back(subject);
  }
  return patients;
}

}  // namespace sojourn
