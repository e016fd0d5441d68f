#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/flowgraph_figures.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/prognosis/validation.hpp>

// The tables and figures of a validation.
namespace sojourn::plot {
namespace detail {

/// "0.400 (0.310 to 0.495)"
[[nodiscard]] inline std::string scored_text(const Scored& score, int decimals = 3) {
  if (std::isnan(score.lower)) return fixed(score.value, decimals);
  return text(fixed(score.value, decimals), " (", fixed(score.lower, decimals), " to ",
              fixed(score.upper, decimals), ")");
}

/// The grid, if there is one, and otherwise the times asked.
[[nodiscard]] inline std::vector<RiskScores> scores_to_draw(const Validation& validation) {
  std::vector<RiskScores> scores = validation.curve.empty() ? validation.scores : validation.curve;
  std::ranges::sort(scores, {}, &RiskScores::time);
  return scores;
}

inline void add_score(Chart& chart, const std::vector<RiskScores>& scores,
                      Scored RiskScores::* score, Line line, bool with_limits) {
  Band band;
  for (const RiskScores& at : scores) {
    line.x.push_back(at.time);
    line.y.push_back((at.*score).value);
    band.lower.push_back((at.*score).lower);
    band.upper.push_back((at.*score).upper);
  }
  band.x = line.x;
  chart.add(std::move(line));
  if (with_limits) chart.add(std::move(band));
}

/// The times asked that have a calibration, less those with under half the groups of another.
[[nodiscard]] inline std::vector<RiskScores> calibrated_times(const Validation& validation) {
  std::vector<RiskScores> times = validation.scores;
  std::erase_if(times,
                [](const RiskScores& at) { return at.calibration.empty() || at.cases == 0; });
  std::size_t most = 0;
  for (const RiskScores& at : times) most = std::max(most, at.calibration.size());
  std::erase_if(times, [&](const RiskScores& at) { return 2 * at.calibration.size() < most; });
  std::ranges::sort(times, {}, &RiskScores::time);
  return times;
}

}  // namespace detail

/// Who was scored, and how.
[[nodiscard]] inline std::string validation_sentence(const Validation& validation) {
  return text("Validation of the risk of ", any_of(validation.to),
              validation.folds > 0 ? text(", out of ", validation.folds, " folds: ")
                                   : ", on another cohort: ",
              validation.subjects.size(), " subjects",
              validation.sampling_weights ? ", with their sampling weights" : "",
              ". Scores are weighted for censoring, and their limits are at ",
              percent(validation.confidence, 0), ".");
}

[[nodiscard]] inline Table score_table(const Validation& validation) {
  Table table{.header = {"time", "events", "Brier score", "no covariates", "skill", "AUC",
                         "predicted", "observed"}};
  for (const RiskScores& at : validation.scores)
    table.add({at.time, at.cases, detail::scored_text(at.brier), fixed(at.null_brier.value, 3),
               detail::scored_text(at.skill, 2), detail::scored_text(at.auc, 2),
               fixed(at.predicted, 3), fixed(at.observed.value, 3)});
  return table;
}

[[nodiscard]] inline Table calibration_table(const RiskScores& scores) {
  Table table{
      .header = {"risk by " + number(scores.time), "subjects", "predicted", "Aalen-Johansen"}};
  for (const RiskGroup& group : scores.calibration)
    table.add({fixed(group.least, 3) + " to " + fixed(group.greatest, 3), group.subjects,
               fixed(group.predicted, 3), detail::scored_text(group.observed)});
  return table;
}

/// That of the last time asked at which many are followed. It has no rows if there is none.
[[nodiscard]] inline Table calibration_table(const Validation& validation) {
  const std::vector<RiskScores> times = detail::calibrated_times(validation);
  return times.empty() ? Table() : calibration_table(times.back());
}

/// The Brier score and the AUC over time. They are smoother if the validation has its `curve`.
[[nodiscard]] inline Panels score_panels(const Validation& validation,
                                         const std::string& time_label = "Time") {
  const std::vector<RiskScores> scores = detail::scores_to_draw(validation);
  const Axis time{.label = time_label + " from the prediction", .min = 0};
  Chart brier{
      .title = "Error: lower is better", .x = time, .y = {.label = "Brier score", .min = 0}};
  detail::add_score(brier, scores, &RiskScores::brier, {.label = "Model", .colour = Colour::blue},
                    true);
  detail::add_score(brier, scores, &RiskScores::null_brier,
                    {.label = "No covariates", .colour = Colour::black, .dash = Dash::dashed},
                    false);
  const bool falls_low =
      std::ranges::any_of(scores, [](const RiskScores& at) { return at.auc.lower < 0.4; });
  Chart auc{.title = "Discrimination: higher is better",
            .x = time,
            .y = {.label = "AUC", .min = falls_low ? 0.0 : 0.4, .max = 1}};
  detail::add_score(auc, scores, &RiskScores::auc, {.label = "Model", .colour = Colour::blue},
                    true);
  auc.add(Rule{.y = 0.5, .label = "Chance", .colour = Colour::black});
  return {.charts = {std::move(brier), std::move(auc)}, .height = 240};
}

/// Each risk group's observed risk against its predicted one.
[[nodiscard]] inline Chart calibration_chart(const RiskScores& scores,
                                             const std::string& time_label = "Time") {
  Points points{.colour = Colour::blue, .marker = Marker::circle, .size = 3.5};
  ErrorBars bars{.colour = Colour::blue};
  double greatest = 1e-6;
  for (const RiskGroup& group : scores.calibration) {
    points.x.push_back(group.predicted);
    points.y.push_back(group.observed.value);
    bars.lower.push_back(group.observed.lower);
    bars.upper.push_back(group.observed.upper);
    greatest = std::fmax(std::fmax(greatest, group.predicted), group.observed.upper);
  }
  bars.x = points.x;
  const double end = std::min(1.0, 1.08 * greatest);
  Chart chart{.title = time_label + ": " + number(scores.time),
              .x = {.label = "Predicted risk", .min = 0, .max = end},
              .y = {.label = "Observed risk", .min = 0, .max = end},
              .width = 380};
  chart.add(Line{.x = {0, end}, .y = {0, end}, .colour = Colour::grey, .dash = Dash::dashed});
  return chart.add(std::move(bars)).add(std::move(points));
}

/// The same at up to three of the times asked. There are no charts if none is within follow-up.
[[nodiscard]] inline Panels calibration_panels(const Validation& validation,
                                               const std::string& time_label = "Time") {
  Panels panels{.columns = 3, .height = 220};
  const std::vector<RiskScores> times = detail::calibrated_times(validation);
  const std::size_t count = std::min(times.size(), to_size(panels.columns));
  for (std::size_t k = 1; k <= count; ++k)
    panels.charts.push_back(calibration_chart(times[k * times.size() / count - 1], time_label));
  return panels;
}

inline void add_validation(Report& report, const Validation& validation,
                           const std::string& time_label = "Time") {
  report.heading("Validation").paragraph(validation_sentence(validation));
  for (const std::string& warning : validation.warnings) report.warning("Note: " + warning + ".");
  report
      .figure(svg(score_panels(validation, time_label)),
              "The Brier score is the mean squared error of the risks. The AUC is the chance that "
              "a subject who had the event by then was given a higher risk than one who had not.",
              "scores")
      .table(score_table(validation),
             "Skill is the share of the Brier score with no covariates that the model removes. The "
             "last two columns are the mean predicted risk and Aalen-Johansen's estimate.");
  Panels calibration = calibration_panels(validation, time_label);
  if (calibration.charts.empty()) return;
  report
      .figure(
          svg(std::move(calibration)),
          "Calibration. Subjects are grouped by their predicted risk, and each group's observed "
          "risk is Aalen-Johansen's. The groups of a true model lie along the diagonal.",
          "calibration")
      .table(calibration_table(validation), "The groups at the last of those times.");
}

}  // namespace sojourn::plot
