#pragma once
#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/prognosis/cohort_curves.hpp>
#include <sojourn/prognosis/detail/cohort_means.hpp>
#include <sojourn/prognosis/detail/overlap.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/covariate.hpp>

// A cohort's curve is the mean of its patients' curves, and not the curve of its mean patient. A
// contrast is that curve with everyone given one level, against that with everyone given another.
namespace sojourn {

struct ContrastOptions {
  /// The values to compare, the reference first. By default, `levels_to_compare`.
  std::vector<CovariateValue> levels{};
  double horizon = undefined;  ///< Of the restricted means; by default the latest time.
  double confidence = 0.95;
  bool curve = false;  ///< Also answer at times that are fine enough to draw.
  int threads = 0;
  Progress progress{};
};

[[nodiscard]] inline std::string level_name(const CovariateValue& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? detail::number_as_level(*number) : std::get<std::string>(value);
}

/// A covariate's levels, with the fit's reference first; or if it holds numbers, the few values
/// that the patients have, in rising order.
[[nodiscard]] inline std::vector<CovariateValue> levels_to_compare(
    const PrognosticModel& model, const std::vector<PatientRow>& patients,
    const std::string& covariate) {
  constexpr std::size_t most_values = 6;
  const Regressor& first = regressor_of(model, covariate);
  if (!first.is_numeric()) {
    std::vector<std::string> names = first.levels.names();
    std::ranges::stable_partition(names, [&](const std::string& name) {
      return std::ranges::none_of(model.regressors, [&](const Regressor& r) {
        return !r.factors && r.covariate == covariate && r.levels[r.level] == name;
      });
    });
    return {names.begin(), names.end()};
  }
  std::set<double> values;
  const double digits = std::pow(10.0, 9 - std::floor(std::log10(first.scale)));  // x has rounding
  for (const PatientRow& row : patients) {
    if (!row.problem.empty()) continue;
    const double value = first.mean + first.scale * row.x[&first - model.regressors.data()];
    values.insert(std::clamp(std::round(value * digits) / digits + 0.0, first.range.least,
                             first.range.greatest));
    require(values.size() <= most_values, "'", covariate, "' takes many values, so name those to ",
            "compare, as in ", covariate, "=", first.range.least, ",", first.range.greatest);
  }
  // Everyone may start alike, as before a treatment that begins during follow-up.
  if (values.size() == 1) values = {first.range.least, first.range.greatest};
  return {values.begin(), values.end()};
}

namespace detail {

/// The patients who count in a mean. Those with a problem are named in a warning.
[[nodiscard]] inline std::vector<PatientRow> patients_in_mean(const PrognosticModel& model,
                                                              std::vector<PatientRow> patients,
                                                              std::vector<std::string>& warnings) {
  for (PatientRow& row : patients) {
    require(row.weight >= 0 && row.weight < infinity, "patient '", row.id, "' has a weight of ",
            row.weight, "; it must be finite and not negative");
    vet_patient(row, model);
  }
  const auto is_faulty = [](const PatientRow& row) { return !row.problem.empty(); };
  if (const auto first = std::ranges::find_if(patients, is_faulty); first != patients.end()) {
    const Index count = std::ranges::count_if(patients, is_faulty);
    require<NoEstimate>(count < std::ssize(patients), "no patient can be answered; for '",
                        first->id, "', ", first->problem);
    warnings.push_back(text(count, " of the ", patients.size(), " patients are left out of the ",
                            "cohort's curve; for '", first->id, "', ", first->problem));
  }
  std::erase_if(patients, [&](const PatientRow& row) { return is_faulty(row) || row.weight == 0; });
  require<NoEstimate>(!patients.empty(), "the cohort's curve needs at least one patient");
  return patients;
}

/// Turns a cohort's means into estimates with limits.
struct CohortEstimates {
  const CohortMeans* means;
  const ValueLayout* layout;
  double margin;  ///< In standard errors; `undefined` if there are no limits.

  [[nodiscard]] PointEstimate of_level(Index s, Index value) const {
    constexpr double step = 1e-4;
    const LimitScale scale = layout->scale(value);
    const double mean = means->mean(s, value), error = std::sqrt(means->variance(s, value));
    if (std::isnan(margin)) return {mean};
    const double centre = scale.to(mean);
    const double slope = (scale.from(centre + step) - scale.from(centre - step)) / (2 * step);
    if (!std::isfinite(centre) || !(slope > 0)) return {mean, mean, mean, error};
    return {mean, scale.from(centre - margin * error / slope),
            scale.from(centre + margin * error / slope), error};
  }

  [[nodiscard]] PointEstimate difference(Index s, Index value) const {
    const double most = layout->scale(value).most,
                 error = std::sqrt(means->variance(s, value, 1, 1));
    const double mean = means->mean(s, value) - means->mean(0, value);
    if (std::isnan(margin)) return {mean};
    return {mean, std::max(mean - margin * error, -most), std::min(mean + margin * error, most),
            error};
  }

  [[nodiscard]] PointEstimate ratio(Index s, Index value) const {
    const double above = means->mean(s, value), below = means->mean(0, value), mean = above / below;
    if (std::isnan(margin) || !(above > 0 && below > 0)) return {mean};
    const double error = std::sqrt(means->variance(s, value, 1 / above, 1 / below));
    return {mean, mean * std::exp(-margin * error), mean * std::exp(margin * error), error};
  }

  /// The layout's first so many times were `asked`, and the rest are drawn.
  [[nodiscard]] CohortCurve curve(PointEstimate (CohortEstimates::*estimate)(Index, Index) const,
                                  Index s, Index asked, const std::string& level) const {
    CohortCurve found{.level = level,
                      .restricted_mean = (this->*estimate)(s, layout->restricted_mean()),
                      .time_alive = (this->*estimate)(s, layout->time_alive())};
    for (Index i = 0; i < layout->count(); ++i)
      (i < asked ? found.risk : found.drawn).push_back((this->*estimate)(s, i));
    for (Index state = 0; state < layout->states; ++state)
      found.time_in_state.push_back((this->*estimate)(s, layout->time_in(state)));
    return found;
  }
};

/// Fills in a result that holds only its question and warnings. Each level has its scenario.
inline void standardise_over(StandardisedCohort& result, const PrognosticModel& model,
                             std::vector<PatientRow> patients, const Labels& levels,
                             std::vector<Scenario> scenarios, const ContrastOptions& options) {
  constexpr double notable_error = 1e-3;
  require(!result.times.empty(), "a question needs at least one time");
  if (!model.uses_entered)
    for (PatientRow& row : patients) row.entered = undefined;  // so that more of them are alike
  const double latest = std::ranges::max(result.times), margin = normal_margin(options.confidence);
  result.states = model.states;
  result.confidence = options.confidence;
  result.patients = std::ssize(patients);
  result.horizon = std::isnan(options.horizon) ? latest : options.horizon;
  result.follow_up = 0.0;
  for (const PatientRow& row : patients)
    result.follow_up = std::max(result.follow_up, model.follow_up[to_size(row.from)] - row.elapsed);
  if (options.curve) result.drawn_times = times_to_draw(std::max(latest, result.horizon));

  ValueLayout layout{target_states(model, result.to), result.times, model.states.size(), false,
                     result.horizon};
  layout.times.append_range(result.drawn_times);
  const CohortMeans means(model, layout, std::move(patients), std::move(scenarios),
                          {options.threads, options.progress});
  if (means.error() > notable_error)
    result.warnings.push_back(text("the numerical error of the cohort's curve may reach ",
                                   std::ceil(1000 * means.error()) / 1000));
  result.has_other_ends =
      means.mean(0, layout.time_alive()) < means.mean(0, layout.restricted_mean());

  const CohortEstimates estimates{&means, &layout, model.directions > 0 ? margin : undefined};
  const Index asked = std::ssize(result.times);
  for (Index s = 0; s < levels.size(); ++s) {
    result.curves.push_back(estimates.curve(&CohortEstimates::of_level, s, asked, levels[s]));
    if (s == 0) continue;
    LevelContrast& contrast = result.contrasts.emplace_back();
    contrast.difference = estimates.curve(&CohortEstimates::difference, s, asked, levels[s]);
    for (Index i = 0; i < asked; ++i) contrast.risk_ratio.push_back(estimates.ratio(s, i));
  }
}

}  // namespace detail

/// The weighted mean of the patients' curves, as the one entry of `curves`. Its limits allow for
/// the parameters' errors, by the delta method, and for the sampling of the patients.
[[nodiscard]] inline StandardisedCohort standardise_cohort(const PrognosticModel& model,
                                                           std::vector<PatientRow> patients,
                                                           const std::vector<std::string>& to,
                                                           const std::vector<double>& times,
                                                           const ContrastOptions& options = {}) {
  require(options.levels.empty(), "only a contrast takes levels");
  StandardisedCohort result{.to = to, .times = times};
  patients = detail::patients_in_mean(model, std::move(patients), result.warnings);
  detail::standardise_over(result, model, std::move(patients), {""}, {[](PatientRow&) {}}, options);
  return result;
}

/// The same with every patient given each level of a covariate in turn, and each level against the
/// first. See `causal_caveat`.
[[nodiscard]] inline StandardisedCohort contrast_levels(const PrognosticModel& model,
                                                        std::vector<PatientRow> patients,
                                                        const std::string& covariate,
                                                        const std::vector<std::string>& to,
                                                        const std::vector<double>& times,
                                                        const ContrastOptions& options = {}) {
  static_cast<void>(regressor_of(model, covariate));
  StandardisedCohort result{.covariate = covariate, .to = to, .times = times};
  patients = detail::patients_in_mean(model, std::move(patients), result.warnings);
  const std::vector<CovariateValue> values =
      options.levels.empty() ? levels_to_compare(model, patients, covariate) : options.levels;
  require(values.size() >= 2, "a contrast needs two or more values of '", covariate, "'");

  Labels levels;
  std::vector<detail::Scenario> scenarios;
  for (const CovariateValue& value : values) {
    require(!levels.find(level_name(value)), "the level '", level_name(value), "' is given twice");
    levels.add(level_name(value));
    scenarios.emplace_back([&](PatientRow& row) { set_covariate(row, model, covariate, value); });
    PatientRow trial{.x = patients[0].x};
    scenarios.back()(trial);
    require(trial.problem.empty(), "the contrast cannot be made: ", trial.problem);
    if (!trial.note.empty()) result.warnings.push_back("in the contrast, " + trial.note);
    if (const double share = detail::share_without_like(model, patients, covariate, trial);
        share > detail::notable_share_without_like)
      result.warnings.push_back(text(
          std::lround(100 * share), "% of the patients are unlike almost all who have '", covariate,
          "' = ", level_name(value), ", so the contrast rests on the model's form for them"));
  }
  detail::standardise_over(result, model, std::move(patients), levels, std::move(scenarios),
                           options);
  return result;
}

}  // namespace sojourn
