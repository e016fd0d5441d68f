#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/plot/text.hpp>
#include <sojourn/prognosis/cohort_curves.hpp>
#include <sojourn/prognosis/predictions.hpp>

// Patients' predictions and a cohort's contrasts, as tables, figures and sections of a report.
namespace sojourn::plot {
namespace detail {

/// "0.400 (0.310 to 0.495)", with three decimals, or more if the `size` is small.
[[nodiscard]] inline std::string estimate_text(const PointEstimate& estimate, double size = 1.0) {
  const double digits = size > 0 ? std::floor(std::log10(size)) : 0.0;
  const auto decimals =
      static_cast<int>(std::clamp(digits > 0 ? 3 - digits : std::max(3.0, 1 - digits), 0.0, 12.0));
  if (std::isnan(estimate.lower)) return fixed(estimate.value, decimals);
  return text(fixed(estimate.value, decimals), " (", fixed(estimate.lower, decimals), " to ",
              fixed(estimate.upper, decimals), ")");
}

inline void add_estimates(Chart& chart, const std::vector<double>& times,
                          const std::vector<PointEstimate>& estimates, std::string label,
                          Colour colour) {
  Line line{.x = times, .label = std::move(label), .colour = colour};
  Band band{.x = times, .opacity = 0.14};
  for (const PointEstimate& estimate : estimates) {
    line.y.push_back(estimate.value);
    band.lower.push_back(estimate.lower);
    band.upper.push_back(estimate.upper);
  }
  chart.add(std::move(line)).add(std::move(band));
}

[[nodiscard]] inline Chart cohort_axes(const StandardisedCohort& cohort, std::string label) {
  require(!cohort.drawn_times.empty(), "a figure needs a result that was made with `curve`");
  const double end = cohort.drawn_times.back();
  Chart chart{.title = cohort.covariate.empty() ? "" : "By " + cohort.covariate,
              .x = {.label = "Time", .min = 0, .max = end > 0 ? end : undefined},
              .y = {.label = std::move(label)}};
  if (cohort.follow_up < end)
    chart.add(Shade{.from = cohort.follow_up, .label = "Beyond follow-up"});
  return chart;
}

}  // namespace detail

inline constexpr Index listed_patients = 20;

/// The first so many patients' risks, or with a `state` their chances of being in it. With many
/// times, limits have rows of their own.
[[nodiscard]] inline Table prediction_table(const Predictions& predictions,
                                            Index most = listed_patients, Index state = -1) {
  constexpr std::size_t most_times_beside_limits = 3;
  const PatientChances& chances =
      state < 0 ? predictions.risk : predictions.occupation.at(to_size(state));
  const bool are_beside =
      predictions.has_limits() && predictions.times.size() <= most_times_beside_limits;
  Table table{.header = {"patient", "state", "elapsed"}};
  for (const double t : predictions.times)
    table.header.push_back((state < 0 ? "by " : "at ") + number(t));
  const auto add = [&](std::vector<Cell> row, const Matrix<>& values, Index i) {
    for (Index k = 0; const double t : predictions.times) {
      const PointEstimate estimate =
          are_beside ? PointEstimate{values(i, k), chances.lower(i, k), chances.upper(i, k)}
                     : PointEstimate{values(i, k)};
      row.emplace_back(detail::estimate_text(estimate) + (t > predictions.follow_up[i] ? "*" : ""));
      ++k;
    }
    table.add(std::move(row));
  };
  for (Index i = 0; i < std::min(most, std::ssize(predictions.patients)); ++i) {
    const PatientRow& patient = predictions.patients[to_size(i)];
    const bool is_answered = patient.problem.empty();
    add(is_answered
            ? std::vector<Cell>{patient.id, predictions.states[patient.from], patient.elapsed}
            : std::vector<Cell>{patient.id, "", ""},
        chances.value, i);
    if (const std::string& remark = is_answered ? patient.note : patient.problem;
        state < 0 && !remark.empty()) {
      table.rows.back().emplace_back(remark);
      table.header.resize(table.rows.back().size());
    }
    if (!is_answered || are_beside || !predictions.has_limits()) continue;
    add({"", "lower limit", ""}, chances.lower, i);
    add({"", "upper limit", ""}, chances.upper, i);
  }
  return table;
}

/// What the table of the first so many patients needs beside it.
[[nodiscard]] inline std::string prediction_caption(const Predictions& predictions,
                                                    Index most = listed_patients) {
  const Index count = std::ssize(predictions.patients);
  const bool is_beyond = (predictions.follow_up.head(std::min(most, count)).array() <
                          std::ranges::max(predictions.times))
                             .any();
  return text(count > most ? text("The first ", most, " of ", count, " patients: each one's")
                           : "Each patient's",
              " risk of ", any_of(predictions.to), ", by the time from now.",
              predictions.has_limits()
                  ? text(" Limits are at ", percent(predictions.confidence, 0), ".")
                  : "",
              is_beyond ? " A star marks a time beyond follow-up." : "");
}

/// How the patients' risks at the latest time are spread.
[[nodiscard]] inline Chart risk_spread_chart(const Predictions& predictions) {
  const auto latest = std::ranges::max_element(predictions.times);
  Histogram risks = histogram(predictions.risk.value.col(latest - predictions.times.begin()), 25);
  risks.colour = Colour::blue;
  Chart chart{.x = {.label = text("Risk of ", any_of(predictions.to), " by ", number(*latest))},
              .y = {.label = "Patients", .min = 0, .whole = true}};
  return chart.add(std::move(risks));
}

/// A curve for each patient, from predictions at times that are fine enough to draw.
[[nodiscard]] inline Chart patient_curves_chart(const Predictions& curves) {
  const double end = std::ranges::max(curves.times);
  Chart chart{.x = {.label = "Time from now", .min = 0, .max = end > 0 ? end : undefined},
              .y = {.label = "Probability of " + any_of(curves.to), .min = 0}};
  if (const double first = curves.follow_up.size() > 0 ? curves.follow_up.minCoeff() : end;
      first < end)
    chart.add(Shade{.from = first,
                    .label = first < curves.follow_up.maxCoeff() ? "Beyond follow-up for some"
                                                                 : "Beyond follow-up"});
  for (Index i = 0; const PatientRow& patient : curves.patients) {
    chart.add(
        Line{.x = curves.times, .y = curves.risk.value.row(i), .label = "Patient " + patient.id});
    if (curves.has_limits())
      chart.add(Band{.x = curves.times,
                     .lower = curves.risk.lower.row(i),
                     .upper = curves.risk.upper.row(i),
                     .opacity = 0.12});
    ++i;
  }
  return chart;
}

/// `curves` are the predictions' `typical_curves`.
inline void add_patient_predictions(Report& report, const Predictions& predictions,
                                    const Predictions& curves) {
  constexpr Index most_rows = 50;
  constexpr std::size_t fewest_in_histogram = 20;
  const std::size_t answered = patients_by_risk(predictions).size();
  const std::string whose =
      curves.patients.size() < answered
          ? text("The risks of ", curves.patients.size(), " patients, from the low end of the ",
                 answered, " who were answered to the high end.")
          : "Each patient's risk.";
  report.heading("Patients");
  if (answered >= fewest_in_histogram)
    report.figure(
        svg(Panels{.charts = {patient_curves_chart(curves), risk_spread_chart(predictions)},
                   .height = 240}),
        whose + " On the right, how all their risks are spread.", "patients");
  else if (answered > 0)
    report.figure(svg(patient_curves_chart(curves)), whose, "patients");
  report.table(prediction_table(predictions, most_rows),
               prediction_caption(predictions, most_rows));
  for (Index state = 0; state < std::ssize(predictions.occupation); ++state)
    report.table(prediction_table(predictions, most_rows, state),
                 text("The chance of being in ", predictions.states[state], "."));
}

/// Each level's risk at each time, with its difference from the reference's and its ratio to it.
[[nodiscard]] inline Table standardised_risk_table(const StandardisedCohort& cohort) {
  Table table{.header = {"time", cohort.covariate, "risk"}};
  if (!cohort.contrasts.empty()) table.header.insert(table.header.end(), {"difference", "ratio"});
  for (std::size_t i = 0; i < cohort.times.size(); ++i) {
    const std::string time =
        number(cohort.times[i]) + (cohort.times[i] > cohort.follow_up ? "*" : "");
    const double size = cohort.curves[0].risk[i].value;
    for (std::size_t s = 0; s < cohort.curves.size(); ++s) {
      table.add({s == 0 ? time : "", cohort.curves[s].level,
                 detail::estimate_text(cohort.curves[s].risk[i], size)});
      if (s == 0) continue;
      const LevelContrast& contrast = cohort.contrasts[s - 1];
      table.rows.back().insert(table.rows.back().end(),
                               {detail::estimate_text(contrast.difference.risk[i], size),
                                detail::estimate_text(contrast.risk_ratio[i])});
    }
  }
  return table;
}

/// Each level's restricted means, with their differences from the reference's.
[[nodiscard]] inline Table standardised_mean_table(const StandardisedCohort& cohort) {
  Table table{.header = {text("mean time up to ", number(cohort.horizon),
                              cohort.horizon > cohort.follow_up ? "*" : ""),
                         cohort.covariate, "value"}};
  if (!cohort.contrasts.empty()) table.header.emplace_back("difference");
  const auto add = [&](const std::string& label, const auto& pick) {
    for (std::size_t s = 0; s < cohort.curves.size(); ++s) {
      table.add({s == 0 ? label : "", cohort.curves[s].level,
                 detail::estimate_text(pick(cohort.curves[s]), cohort.horizon)});
      if (s > 0)
        table.rows.back().emplace_back(
            detail::estimate_text(pick(cohort.contrasts[s - 1].difference), cohort.horizon));
    }
  };
  const std::string before = "before " + any_of(cohort.to);
  if (cohort.has_other_ends)
    add(before + " or any other end", [](const CohortCurve& curve) { return curve.time_alive; });
  add(before + (cohort.has_other_ends ? ", with that after other ends" : ""),
      [](const CohortCurve& curve) { return curve.restricted_mean; });
  for (std::size_t state = 0; state < cohort.curves[0].time_in_state.size(); ++state)
    add("in " + cohort.states[to_index(state)],
        [&](const CohortCurve& curve) { return curve.time_in_state[state]; });
  return table;
}

/// Whose curves they are, how their limits were found, and what a contrast does not show.
[[nodiscard]] inline std::string standardised_sentence(const StandardisedCohort& cohort) {
  std::string sentence = text("The risk of ", any_of(cohort.to), " is the mean of the curves of ",
                              cohort.patients, " patients");
  if (!cohort.contrasts.empty())
    sentence += text(", with all given each level of ", cohort.covariate,
                     " in turn; the reference is ", cohort.curves[0].level);
  sentence += ".";
  if (!std::isnan(cohort.curves[0].restricted_mean.lower))
    sentence += text(" Limits are at ", percent(cohort.confidence, 0),
                     ", by the delta method, and allow for the sampling of the patients.");
  if (std::max(cohort.horizon, std::ranges::max(cohort.times)) > cohort.follow_up)
    sentence += " A star marks a time beyond follow-up.";
  return cohort.contrasts.empty() ? sentence : text(sentence, " ", causal_caveat);
}

/// This and the next need a result that was made with `curve`.
[[nodiscard]] inline Chart standardised_chart(const StandardisedCohort& cohort) {
  Chart chart = detail::cohort_axes(cohort, "Probability of " + any_of(cohort.to));
  chart.y.min = 0;
  for (int s = 0; const CohortCurve& curve : cohort.curves)
    detail::add_estimates(chart, cohort.drawn_times, curve.drawn, curve.level, colour(s++));
  return chart;
}

[[nodiscard]] inline Chart risk_difference_chart(const StandardisedCohort& cohort) {
  Chart chart = detail::cohort_axes(cohort, "Difference in risk");
  for (int s = 1; const LevelContrast& contrast : cohort.contrasts)
    detail::add_estimates(chart, cohort.drawn_times, contrast.difference.drawn,
                          text(contrast.difference.level, " vs ", cohort.curves[0].level),
                          colour(s++));
  return chart.add(Rule{.y = 0});
}

inline void add_standardised(Report& report, const StandardisedCohort& cohort) {
  report
      .heading(cohort.contrasts.empty() ? "The cohort's curve" : "Contrasts of " + cohort.covariate)
      .paragraph(standardised_sentence(cohort));
  for (const std::string& warning : cohort.warnings) report.warning("Note: " + warning + ".");
  if (cohort.contrasts.empty())
    report.figure(svg(standardised_chart(cohort)), "The mean of the patients' risks.", "cohort");
  else
    report.figure(svg(Panels{.charts = {standardised_chart(cohort), risk_difference_chart(cohort)},
                             .height = 240}),
                  "The cohort's risk with everyone given each level, and its difference from that "
                  "with everyone given the reference.",
                  "contrasts");
  report.table(standardised_risk_table(cohort), "Standardised risks.")
      .table(standardised_mean_table(cohort), "Standardised restricted means.");
}

}  // namespace sojourn::plot
