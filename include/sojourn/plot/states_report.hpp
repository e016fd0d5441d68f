#pragma once
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <sojourn/plot/report.hpp>
#include <sojourn/plot/states_figures.hpp>
#include <sojourn/plot/states_tables.hpp>

// Sections of a report on E-GPS states.
namespace sojourn::plot {

/// Which rows the learner could use.
[[nodiscard]] inline std::string rows_sentence(const egps::Omissions& omitted, Index rows) {
  std::string sentence = text(rows - omitted.rows(), " of ", rows, " rows are learned from");
  if (omitted.incomplete > 0)
    sentence += text(", of which ", omitted.incomplete, " lack a measure");
  if (omitted.with_strays > 0)
    sentence += text("; ", omitted.with_strays, " have a stray value, which is taken as missing");
  if (omitted.without_status > 0) sentence += text("; ", omitted.without_status, " have no status");
  if (omitted.without_measures > 0)
    sentence += text("; ", omitted.without_measures, " have no measure");
  for (std::size_t k = 0; k < std::min<std::size_t>(omitted.missing.size(), 5); ++k)
    sentence += text(k == 0 ? ". Missing values: " : ", ", omitted.missing[k].second, " in ",
                     printable(omitted.missing[k].first));
  sentence += omitted.missing.size() > 5 ? ", and more." : ".";
  if (omitted.incomplete + omitted.with_strays == 0) return sentence;
  return sentence + " The training counts place a row by a guess at what it lacks.";
}

/// How the states were certified, and what is left of the domain.
[[nodiscard]] inline std::string certification_sentence(const egps::LearnedStates& learned) {
  constexpr std::array remainders{
      "The c-state is noncuttable with these measures.",
      "The c-state is still cuttable: the search stopped at its limit of states.",
      "The c-state is rare."};
  std::string sentence = "The states were not tested, and may be due to chance. ";
  if (learned.certification == egps::Certification::permutation)
    sentence = "Each p compares a state's score with the best found after shuffling the status. ";
  if (learned.certification == egps::Certification::split)
    sentence = "Half of the subjects chose the states; p is from one row of each of the others. ";
  if (learned.configuration.d_states() == 0) sentence.clear();
  return sentence + remainders[static_cast<std::size_t>(learned.remainder)];
}

/// The states, their rules and how they lie.
inline void add_states(Report& report, const egps::Configuration& configuration,
                       const egps::Samples& samples) {
  report.table(states_table(configuration),
               "D-states are dedicated to type + or -, and C is the confusing remainder. The "
               "training rows chose the states, so they overstate their purity.");
  if (configuration.d_states() == 0)
    report.paragraph("No d-state was found.");
  else
    report.table(rules_table(configuration),
                 "A sample is in a d-state if it meets all its conditions, and otherwise in C.");
  if (!configuration.trend().empty()) report.paragraph(trend_sentence(configuration));
  if (!configuration.blanks().empty()) report.paragraph(blanks_sentence(configuration));
  if (const std::string floors = logarithm_sentence(configuration); !floors.empty())
    report.paragraph(floors);
  if (configuration.measures().size() == 2)
    report.figure(svg(configuration_chart(configuration, samples)),
                  "The d-states. What they leave is the c-state.");
}

inline void add_learned_states(Report& report, const egps::LearnedStates& learned,
                               const egps::Samples& samples) {
  report.paragraph(rows_sentence(learned.omitted, samples.size()) + " " +
                   certification_sentence(learned));
  add_states(report, learned.configuration, samples);
  const Labels names = learned.configuration.names();
  std::string pairs;
  for (const auto& [a, b] : adjoining(learned.configuration))
    pairs += (pairs.empty() ? "" : "; ") + names[a] + " and " + names[b];
  if (!pairs.empty()) report.paragraph("States that adjoin: " + pairs + ".");
}

/// The rows that an analysis was made on.
enum class AnalysedRows { out_of_fold, held_out, given };

[[nodiscard]] inline std::string basis_sentence(AnalysedRows rows) {
  if (rows == AnalysedRows::held_out)
    return "These analyses use only the half of the subjects that the learner did not see.";
  if (rows == AnalysedRows::given)
    return "These analyses are valid only if the states were learned from other subjects.";
  return "The counts of prognosis and survival are those of the printed rules. Their estimates are "
         "corrected by cross-validation, and the limits allow for that. Elsewhere each row has the "
         "state given by a learner that did not see it. The folds depend on one another, so the "
         "p-values describe, and certify nothing.";
}

struct AnalysisStyle {
  AnalysedRows rows = AnalysedRows::out_of_fold;
  std::string time_label = "time";
  std::string figure_prefix{};  ///< If given, the main figures are kept under names that start so.
};

namespace detail {

[[nodiscard]] inline std::string figure_name(const AnalysisStyle& style, const std::string& name) {
  return style.figure_prefix.empty() ? "" : style.figure_prefix + "_" + name;
}

}  // namespace detail

inline void add_survival(Report& report, const egps::Configuration& configuration,
                         const egps::SurvivalAnalysis& survival, const AnalysisStyle& style) {
  report.subheading("Survival");
  if (survival.without_record > 0)
    report.paragraph(text(survival.without_record, " rows have no record of follow-up."));
  const TestResult& test = survival.log_rank;
  report.figure(svg(survival_chart(configuration, survival, style.time_label)),
                text("Kaplan-Meier curves with 95% limits, from each subject's first sample to an "
                     "event of any kind. Log-rank statistic ",
                     fixed(test.statistic, 1), " on ", test.df, " df, p ",
                     test.p < 1e-4 ? "" : "= ", detail::p_cell(test.p), "."),
                detail::figure_name(style, "survival"));
  report.table(survival_table(configuration, survival),
               "Time to an event (" + style.time_label +
                   "), by state. Hazard ratios are from Cox regression on the states.");
}

inline void add_staging(Report& report, const egps::Configuration& configuration,
                        const egps::Staging& staging, const AnalysisStyle& style) {
  report.subheading("Stages");
  report.paragraph(text(
      "Stages are the states, ordered by their share of type +. Between visits "
      "there were ",
      staging.moves_up, " moves up and ", staging.moves_down, " moves down. ",
      staging.skipped_visits,
      " visits lack a measure that decides their state, and count as steps to an unknown stage."));
  if (staging.stages.empty()) return;
  report.figure(svg(stage_diagram(configuration, staging)),
                "Chances of transfer for one visit, not for a unit of time; those under 0.5% are "
                "not drawn.",
                detail::figure_name(style, "stages"));
  report.table(transfer_table(staging),
               "The steps seen from one visit to the next, or to the exit, and their estimated "
               "probabilities.");
}

/// Every part of an analysis for which there were data.
inline void add_analysis(Report& report, const egps::Configuration& configuration,
                         const egps::Analysis& analysis, const egps::Outcomes& outcomes,
                         const AnalysisStyle& style = {}) {
  report.subheading("Prognosis").note(basis_sentence(style.rows));
  report.figure(svg(purity_chart(configuration, analysis.prognosis)),
                "The share of type + in each state, among the rows that chose it and as estimated "
                "for others.",
                detail::figure_name(style, "purity"));
  report.table(
      prognosis_table(configuration, analysis.prognosis),
      "Status by state. Each subject counts once, unless a status can change between visits; "
      "the limits and tests then allow for a subject's visits being alike. The binomial and "
      "goodness-of-fit tests are against the larger of a half and the type's overall share; the "
      "others compare inside with outside.");
  if (analysis.survival) add_survival(report, configuration, *analysis.survival, style);

  if (!analysis.subtypes.empty()) {
    report.subheading("Subtypes");
    report.table(subtype_table(configuration, analysis.subtypes, outcomes.subtypes),
                 "Enrichment, adjusted by Benjamini and Hochberg's method, and each subtype's "
                 "link to the status within its state.");
    const Panels panels =
        subtype_panels(configuration, analysis.subtypes, outcomes.subtypes, style.time_label);
    if (!panels.charts.empty())
      report.figure(svg(panels),
                    "Kaplan-Meier curves by subtype, within each state. Subtypes with under 5 rows "
                    "there are not drawn.");
  }

  std::vector<egps::Contrast> contrasts = analysis.between_states;
  contrasts.append_range(analysis.within_states);
  if (!contrasts.empty())
    report.subheading("Differentiation")
        .table(contrast_table(configuration, contrasts),
               "Groups compared in the geno-measures (or all, if none is geno): the difference in "
               "the mean of the one that differs most, and the p-values of five tests, adjusted by "
               "Holm's method. The last three are this library's versions of Xu's. * The faces use "
               "these measures, so the states differ in them by construction.");
  if (!analysis.regressions.empty())
    report.table(role_regression_table(configuration, analysis.regressions),
                 "Regressions within each state on the geno- and enviro-measures, each role "
                 "tested as a block. Wald's test is withheld (NA) under separation.");
  if (analysis.staging) add_staging(report, configuration, *analysis.staging, style);
}

}  // namespace sojourn::plot
