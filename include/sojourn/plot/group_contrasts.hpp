#pragma once
#include <algorithm>
#include <cmath>
#include <string>

#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/plot/prognosis_report.hpp>

// The contrasts between groups that were fitted apart.
namespace sojourn::plot {

/// It begins with a space, or is empty where no exits compete.
[[nodiscard]] inline std::string gray_sentence(const GroupComparison& comparison) {
  if (!comparison.gray || std::isnan(comparison.gray->statistic)) return "";
  return text(" That compares the hazards. As other ends compete, Gray's test compares the risks: ",
              "chi-square ", number(comparison.gray->statistic, 3),
              ", p = ", number(comparison.gray->p, 2), ".");
}

/// What is contrasted, and what that does not show. It is empty if there are no contrasts.
[[nodiscard]] inline std::string group_contrast_sentence(const GroupComparison& comparison) {
  if (!comparison.contrasts) return "";
  const StandardisedCohort& cohort = *comparison.contrasts;
  const bool is_beyond =
      std::max(cohort.horizon, std::ranges::max(cohort.times)) > cohort.follow_up;
  return text("Each group against ", cohort.covariate, " = ", cohort.curves[0].level,
              comparison.groups[0].analysis.fit.has_covariates()
                  ? text(". Here each group's fit is averaged over the same ", cohort.patients,
                         " patients, which adjusts for the covariates; the tests above do not.")
                  : ", with no adjustment for covariates.",
              " Limits are at ", percent(cohort.confidence, 0), ".",
              is_beyond ? " A star marks a time beyond some group's follow-up. " : " ",
              causal_caveat);
}

/// The comparison must have been made with `curve`.
inline void add_group_contrasts(Report& report, const GroupComparison& comparison) {
  if (!comparison.contrasts) return;
  const StandardisedCohort& cohort = *comparison.contrasts;
  report.subheading("Contrasts")
      .paragraph(group_contrast_sentence(comparison))
      .figure(svg(risk_difference_chart(cohort)), "Each group's risk, less the reference's.",
              "group_contrasts")
      .table(standardised_risk_table(cohort), "Differences and ratios of risk.")
      .table(standardised_mean_table(cohort), "Differences of restricted means.");
}

}  // namespace sojourn::plot
