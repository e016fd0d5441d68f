#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/json.hpp>
#include <sojourn/prognosis/cohort_curves.hpp>
#include <sojourn/prognosis/predictions.hpp>

// The `--json` output of `--predict`, `--contrast` and `--standardise`.
namespace sojourn::cli {

/// A row holds only what applies to it, since there may be very many.
inline Json predictions_json(const Predictions& predictions, std::span<const Index> lines) {
  const double latest = std::ranges::max(predictions.times);
  Json rows = Json::array();
  for (Index i = 0; const PatientRow& patient : predictions.patients) {
    const auto row_of = [i](const Matrix<>& chances) {
      return Json(Json::array_t(chances.row(i).begin(), chances.row(i).end()));
    };
    Json& row = rows.emplace_back();
    row["id"] = patient.id;
    row["cdf"] = row_of(predictions.risk.value);
    if (predictions.has_limits()) {
      row["lower"] = row_of(predictions.risk.lower);
      row["upper"] = row_of(predictions.risk.upper);
    }
    for (Index s = 0; const PatientChances& chances : predictions.occupation) {
      const std::string& state = predictions.states[s++];
      row["occupation"][state] = row_of(chances.value);
      if (!predictions.has_limits()) continue;
      row["limits"]["lower"]["occupation"][state] = row_of(chances.lower);
      row["limits"]["upper"]["occupation"][state] = row_of(chances.upper);
    }
    if (predictions.follow_up[i] < latest) row["extrapolated_after"] = predictions.follow_up[i];
    if (!patient.problem.empty()) row["problem"] = patient.problem;
    if (!patient.note.empty()) row["note"] = patient.note;
    if (!patient.problem.empty() || !patient.note.empty()) row["line"] = lines[to_size(i)];
    ++i;
  }
  return rows;
}

inline Json point_estimate_json(const PointEstimate& estimate) {
  return {{"value", estimate.value},
          {"lower", estimate.lower},
          {"upper", estimate.upper},
          {"standard_error", estimate.standard_error}};
}

/// Puts the values under `name`, and their limits under "lower" and "upper" after the `prefix`.
inline void put_estimates(Json& json, const std::string& name,
                          const std::vector<PointEstimate>& estimates,
                          const std::string& prefix = {}) {
  for (const PointEstimate& estimate : estimates) {
    json[name].push_back(estimate.value);
    json[prefix + "lower"].push_back(estimate.lower);
    json[prefix + "upper"].push_back(estimate.upper);
  }
}

/// The names of the restricted means end with the `suffix`.
inline Json cohort_curve_json(const StandardisedCohort& cohort, const CohortCurve& curve,
                              const std::string& risk, const std::string& suffix = {}) {
  Json json{{"restricted_mean" + suffix, point_estimate_json(curve.restricted_mean)},
            {"time_alive" + suffix, point_estimate_json(curve.time_alive)}};
  if (!cohort.covariate.empty()) json["level"] = curve.level;
  put_estimates(json, risk, curve.risk);
  for (Index state = 0; const PointEstimate& time : curve.time_in_state)
    json["restricted_time" + suffix][cohort.states[state++]] = point_estimate_json(time);
  return json;
}

/// The mean curve, or each level's.
inline Json standardised_json(const StandardisedCohort& cohort) {
  Json json{{"patients", cohort.patients}, {"horizon", cohort.horizon}};
  if (cohort.covariate.empty()) {
    json.update(cohort_curve_json(cohort, cohort.curves[0], "cdf"));
    return json;
  }
  json.update({{"covariate", cohort.covariate}, {"caveat", causal_caveat}});
  for (const CohortCurve& curve : cohort.curves)
    json["levels"].push_back(cohort_curve_json(cohort, curve, "cdf"));
  return json;
}

/// One object for each level but the reference.
inline Json level_contrasts_json(const StandardisedCohort& cohort) {
  Json all = Json::array();
  for (const LevelContrast& contrast : cohort.contrasts) {
    Json& json = all.emplace_back(
        cohort_curve_json(cohort, contrast.difference, "risk_difference", "_difference"));
    json["reference"] = cohort.curves[0].level;
    for (const PointEstimate& difference : contrast.difference.risk)
      json["standard_error"].push_back(difference.standard_error);
    put_estimates(json, "risk_ratio", contrast.risk_ratio, "ratio_");
  }
  return all;
}

}  // namespace sojourn::cli
