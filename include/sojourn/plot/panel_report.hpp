#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/plot/panel_figures.hpp>
#include <sojourn/plot/panel_tables.hpp>
#include <sojourn/plot/passage_report.hpp>
#include <sojourn/plot/report.hpp>

// The sections of a report on states that were seen at visits.
namespace sojourn::plot {

/// The pairs of records. `proposal` is for moves that the user did not name.
inline void add_pairs(Report& report, const Visits& visits,
                      const ProposedMoves* proposal = nullptr) {
  report.heading("The visits")
      .table(pair_table(visits), "How often each record was followed by each, at the next row.");
  if (proposal != nullptr) report.paragraph(proposal_sentence(*proposal));
}

/// The graph with its rates, the stays, the misreadings and the hazard ratios.
inline void add_panel_fit(Report& report, const PanelFit& fit, const Patient& patient = {},
                          double confidence = 0.95) {
  constexpr Index most_ratio_charts = 12;
  const PanelModel& model = fit.model;
  const bool has_phases = model.phases() > model.states.size();
  const std::vector<MoveRate> rates = move_rates(model, patient, confidence);
  const std::string limits = text(" Limits are at ", percent(confidence, 0), ".");
  report.heading("The model")
      .paragraph(fit_sentence(fit) + " Times are in the unit of the data." +
                 patient_sentence(model.regressors, patient))
      .figure(svg(rate_diagram(model.states, rates)),
              text("The moves for each unit of time in a state",
                   model.clock.is_constant() ? "." : ", at the start of follow-up.",
                   fit.unidentified.empty() ? "" : " The data hardly identify a dashed one."),
              "rates")
      .table(rate_table(rates),
             text(has_phases ? "Each rate is a mean over the stay, within follow-up. " : "",
                  "The moves implied include those made between visits.", limits))
      .table(mean_stay_table(mean_stays(model, patient, confidence)), "The length of one stay.");
  if (!model.misreadings.empty())
    report.table(misread_table(misread_shares(model, confidence)), "Misreadings at a visit.");

  report.heading("Are the stays exponential?")
      .paragraph(!fit.markov.verdict.empty() ? fit.markov.verdict
                 : has_phases                ? "Some states were given two phases."
                                             : "They were assumed to be, and that was not tested.");
  if (has_phases)
    report.figure(svg(leaving_chart(model, patient)),
                  "The rate of leaving each state, until 95% have left. It is flat for an "
                  "exponential stay.",
                  "stays");

  const std::vector<Effect> effects = hazard_ratios(model, confidence);
  if (effects.empty()) return;
  report.heading("Effects").table(effect_table(effects), effect_caption(effects) + limits);
  Labels regressors;
  for (const Effect& effect : effects) regressors.add(effect.regressor);
  Panels panels{.columns = regressors.size() == 1 ? 1 : 2,
                .height = 30 + 16 * static_cast<double>(model.moves.size())};
  if (regressors.size() == 1) panels.width = 620;
  for (Index k = 0; k < std::min(regressors.size(), most_ratio_charts); ++k)
    panels.charts.push_back(ratio_chart(effects, regressors[k]));
  report.figure(svg(panels), "Hazard ratios, drawn no further than 100 times either way." + limits,
                "effects");
}

/// Observed against expected prevalence, and survival over Kaplan-Meier.
inline void add_prevalence(Report& report, const Prevalence& prevalence) {
  report.heading("The model against the visits")
      .paragraph(text("The visits of ", prevalence.subjects,
                      " subjects are each compared with what the model expects at that very time, "
                      "of one who has met no dated event."));
  if (prevalence.periods.size() > 1) {
    Panels panels{.columns = prevalence.shown.size() == 3 ? 3 : 2, .height = 160};
    for (const Index state : prevalence.shown)
      panels.charts.push_back(prevalence_chart(prevalence, state, panels.charts.empty()));
    report.figure(svg(panels),
                  "Prevalence at visits. The model's line knows each subject's earlier records, "
                  "and 95% of the points should lie in its band. The dashed line knows only the "
                  "first, and strays if the sick are seen more often.",
                  "prevalence");
  }
  if (!prevalence.periods.empty()) report.table(prevalence_table(prevalence), prevalence_caption);
  if (prevalence.survival)
    report.figure(svg(survival_chart(*prevalence.survival)),
                  "Survival, over the estimate that uses no model. The model's is for the subjects "
                  "at risk at each time, given their first record and their covariates.",
                  "survival");
}

/// The risk, the hazard and the time in each state. The analysis must have been made with `curve`.
inline void add_analysis(Report& report, const PanelAnalysis& analysis) {
  const PassageAnswer& curve = analysis.curve.value();
  const std::string target = any_of(curve.question.to);
  const std::string limits =
      text(" Limits are pointwise, at ", percent(analysis.confidence, 0), ".");
  Chart risk = passage_axes(curve.question, "Probability of " + target);
  add_answer(risk, curve, &PassageSummary::cdf, {.colour = Colour::blue});
  mark_follow_up(risk, analysis.follow_up);
  report.heading("Risk of " + target)
      .figure(svg(risk), text("The chance of having reached ", target, ", seen or not.", limits),
              "passage")
      .table(risk_table(analysis), "Risk is the chance of having arrived by each time." + limits)
      .table(summary_table(analysis.answer, analysis.extrapolated),
             "Extrapolated values rest on times beyond follow-up.");
  detail::add_hazard(report, curve, analysis.follow_up);
  detail::add_occupation(report, curve, analysis.follow_up);
}

inline void add_groups(Report& report, const std::vector<PanelGroup>& groups,
                       const std::string& column) {
  report.heading("By " + column)
      .figure(svg(groups_chart(groups)), "A fit to each group.")
      .table(group_table(groups), "A star marks a time beyond that group's follow-up.");
}

inline void add_life_expectancy(Report& report, const PanelModel& model,
                                const std::vector<LifeExpectancy>& rows) {
  report.heading("Life expectancy");
  if (!std::isnan(rows.at(0).age) && rows.front().age != rows.back().age)
    report.figure(svg(life_expectancy_chart(
                      rows, model.clock.age == no_place
                                ? "Time"
                                : model.regressors[to_size(model.clock.age)].covariate)),
                  "The mean time before a state that cannot be left, as age advances.",
                  "life_expectancy");
  report.table(life_expectancy_table(rows),
               "The last column is the share of the time that lies further ahead than anyone was "
               "followed.");
}

inline void add_decoding(Report& report, const DecodedVisits& decoded, const Labels& states) {
  report.heading("Subject " + decoded.id)
      .figure(svg(decoding_chart(decoded, states)), "The chance of each true state at each visit.")
      .table(decoding_table(decoded, states), decoding_sentence(decoded));
}

}  // namespace sojourn::plot
