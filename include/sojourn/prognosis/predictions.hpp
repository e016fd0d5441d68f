#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/detail/reported_values.hpp>
#include <sojourn/stats/confidence.hpp>

// Risks and occupation for many patients, each from their own state and elapsed time.
namespace sojourn {

struct PredictionOptions {
  bool occupation = false;  ///< Also the chance of being in each state, past the targets too.
  bool limits = false;      ///< By the delta method, which takes a solution for each parameter.
  double confidence = 0.95;
  int threads = 0;
  Progress progress{};
};

/// Chances with a row for each patient, and a column for each time. They are `undefined` in the row
/// of a patient with a problem.
struct PatientChances {
  Matrix<> value{};
  Matrix<> lower{}, upper{};  ///< Empty unless limits were asked for.
};

struct Predictions {
  Labels states{};
  std::vector<std::string> to{};
  std::vector<double> times{};
  std::vector<PatientRow> patients{};        ///< In the order given, with all problems and notes.
  PatientChances risk{};                     ///< Of having reached a target.
  std::vector<PatientChances> occupation{};  ///< For each state, if it was asked for.
  Vector<> follow_up{};  ///< For each patient, the time beyond which an answer is extrapolated.
  double confidence = undefined;  ///< Of the limits, if there are any.

  [[nodiscard]] bool has_limits() const { return !std::isnan(confidence); }
};

namespace detail {

/// The standard errors of the patients' values, each on its own scale.
[[nodiscard]] inline Matrix<> scaled_errors(const ReportedValues& rough, const ValueLayout& layout,
                                            std::span<const PatientRow> patients,
                                            const DeltaDraws& draws) {
  const auto scaled = [&](const Vector<>& draw) {
    Matrix<> values = rough(patients, draw).leftCols(layout.size());
    for (Index k = 0; k < values.cols(); ++k)
      for (double& value : values.col(k)) value = layout.scale(k).to(value);
    return values;
  };
  const Matrix<> centre = scaled({});
  Matrix<> squares = Matrix<>::Zero(centre.rows(), centre.cols());
  for (Index k = 0; k < draws.size(); ++k) squares += (scaled(draws[k]) - centre).cwiseAbs2();
  return squares.cwiseSqrt() / DeltaDraws::step;
}

/// A value at the end of its range is certain.
[[nodiscard]] inline Matrix<> limits_at(Matrix<> values, const Matrix<>& margins,
                                        const ValueLayout& layout) {
  for (Index k = 0; k < margins.cols(); ++k)
    for (Index i = 0; i < margins.rows(); ++i)
      if (const double limit = layout.scale(k).to(values(i, k)) + margins(i, k);
          std::isfinite(limit))
        values(i, k) = layout.scale(k).from(limit);
  return values;
}

/// Puts the values of some patients into one part of each of the predictions' chances.
inline void store_chances(Predictions& predictions, Matrix<> PatientChances::* part, Index first,
                          const Matrix<>& values) {
  const Index count = std::ssize(predictions.times);
  (predictions.risk.*part).middleRows(first, values.rows()) = values.leftCols(count);
  for (Index block = 1; PatientChances& state : predictions.occupation)
    (state.*part).middleRows(first, values.rows()) = values.middleCols(count * block++, count);
}

[[nodiscard]] inline Predictions blank_predictions(const PrognosticModel& model,
                                                   std::vector<PatientRow> patients,
                                                   const ValueLayout& layout, bool has_limits) {
  constexpr Index most_values = 200'000'000;
  const Index count = std::ssize(patients), limited = has_limits ? count : 0;
  require<LimitError>(count + 2 * limited <= most_values / std::max<Index>(layout.size(), 1), count,
                      " patients with ", layout.size(), " values each are too many for one run");
  Vector<> follow_up(count);
  for (Index i = 0; PatientRow& row : patients) {
    vet_patient(row, model);
    if (row.problem.empty() && std::ranges::contains(layout.targets, row.from))
      add_remark(row.note, text("the patient is in '", model.states[row.from],
                                "' already, so the risk is that of entering a target anew"));
    follow_up[i++] = row.problem.empty()
                         ? std::max(model.follow_up[to_size(row.from)] - row.elapsed, 0.0)
                         : undefined;
  }
  const Matrix<> limits(limited, layout.count());
  PatientChances blank{Matrix<>(count, layout.count()), limits, limits};
  std::vector<PatientChances> occupation(to_size(layout.has_occupation ? layout.states : 0), blank);
  return {.states = model.states,
          .times = layout.times,
          .patients = std::move(patients),
          .risk = std::move(blank),
          .occupation = std::move(occupation),
          .follow_up = std::move(follow_up)};
}

}  // namespace detail

/// Each patient's chance of having reached any of the states `to` by each of the `times`, which
/// count from their present. A row that cannot be answered says why, and the others are answered.
[[nodiscard]] inline Predictions predict_patients(const PrognosticModel& model,
                                                  std::vector<PatientRow> patients,
                                                  const std::vector<std::string>& to,
                                                  const std::vector<double>& times,
                                                  const PredictionOptions& options = {}) {
  constexpr double notable_error = 1e-3;
  constexpr Index batch_size = 256, batch_size_with_limits = 32;
  require(!options.limits || model.directions > 0,
          "the model has no covariance, so its patients have no limits");
  const double margin = detail::normal_margin(options.confidence);
  const detail::ValueLayout layout{target_states(model, to), times, model.states.size(),
                                   options.occupation};
  Predictions result =
      detail::blank_predictions(model, std::move(patients), layout, options.limits);
  result.to = to;
  const detail::ReportedValues accurate(model, layout, result.patients);
  std::optional<detail::ReportedValues> rough;
  if (options.limits) {
    rough.emplace(model, layout, result.patients, true);
    result.confidence = options.confidence;
  }

  const auto batch = [&](Index first, std::span<const PatientRow> some) {
    const Matrix<> values = accurate(some);
    detail::store_chances(result, &PatientChances::value, first, values);
    for (Index i = 0; i < values.rows(); ++i)
      if (const double error = values(i, layout.size()); error > notable_error)
        add_remark(result.patients[to_size(first + i)].note,
                   text("the numerical error may reach ", std::ceil(1000 * error) / 1000));
    if (!rough) return;
    const Matrix<> margins =
        margin * detail::scaled_errors(*rough, layout, some, {model.directions});
    detail::store_chances(result, &PatientChances::lower, first,
                          detail::limits_at(values, -margins, layout));
    detail::store_chances(result, &PatientChances::upper, first,
                          detail::limits_at(values, margins, layout));
  };
  for_batches(result.patients, batch, {options.threads, options.progress},
              options.limits ? batch_size_with_limits : batch_size);
  return result;
}

/// The rows of the patients who were answered, by their risk at the latest time.
[[nodiscard]] inline std::vector<Index> patients_by_risk(const Predictions& predictions) {
  const Index latest = std::ranges::max_element(predictions.times) - predictions.times.begin();
  const auto risk = [&](Index row) { return predictions.risk.value(row, latest); };
  std::vector<Index> rows = detail::indices_below(std::ssize(predictions.patients));
  std::erase_if(rows, [&](Index row) { return std::isnan(risk(row)); });
  std::ranges::stable_sort(rows, {}, risk);
  return rows;
}

/// The risks of up to five of the patients, at times that are fine enough to draw. They stand at
/// the 5th, 25th, 50th, 75th and 95th centiles of risk.
[[nodiscard]] inline Predictions typical_curves(const PrognosticModel& model,
                                                const Predictions& predictions) {
  constexpr std::array centiles{0.05, 0.25, 0.5, 0.75, 0.95};
  const std::vector<Index> rows = patients_by_risk(predictions);
  std::vector<PatientRow> chosen;
  for (std::size_t k = 0; k < std::min(rows.size(), centiles.size()); ++k) {
    const auto place = static_cast<std::size_t>(centiles.at(k) * static_cast<double>(rows.size()));
    chosen.push_back(
        predictions.patients[to_size(rows[rows.size() > centiles.size() ? place : k])]);
  }
  PredictionOptions options{.limits = predictions.has_limits()};
  if (options.limits) options.confidence = predictions.confidence;
  return predict_patients(model, std::move(chosen), predictions.to,
                          detail::times_to_draw(std::ranges::max(predictions.times)), options);
}

}  // namespace sojourn
