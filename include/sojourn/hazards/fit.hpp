#pragma once
#include <string>
#include <vector>

#include <sojourn/hazards/detail/cohort_fit.hpp>
#include <sojourn/hazards/fit_result.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

/// The cause-specific hazard of each move that was seen. By default it is smooth in the duration;
/// and as far as the marginal likelihood supports them, it depends on the time of entry, and
/// effects bend or drift.
[[nodiscard]] inline HazardFit fit_hazards(const Histories& histories,
                                           const HazardOptions& options = {}) {
  return detail::CohortFitter(histories, options).fit();
}

/// Every move in the smooth family and then in each parametric one, for a table of AIC.
/// A move with under five events is only fitted as exponential.
[[nodiscard]] inline std::vector<BranchSummary> compare_families(const Histories& histories,
                                                                 HazardOptions options = {}) {
  options.families.clear();
  options.family = smooth_family;
  std::vector<BranchSummary> rows = fit_hazards(histories, options).moves;
  for (const LawFamily& family : law_families()) {
    options.family = family.name();
    for (const BranchSummary& move : fit_hazards(histories, options).moves)
      if (move.family == family.name()) rows.push_back(move);
  }
  return rows;
}

}  // namespace sojourn
