#pragma once
#include <string>
#include <utility>
#include <vector>

#include <sojourn/stats/detail/coded_covariates.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/regressors.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::detail {

/// The regressors of some visits, with a row for each of theirs. A subject's last row counts as
/// lacking, since its values act on no interval.
[[nodiscard]] inline CodedCovariates code_covariates(const Visits& visits,
                                                     const std::vector<std::string>& names,
                                                     const CodingOptions& options) {
  StayTable starts{.source = visits.source(), .states = {"first"}};
  std::vector<Covariate> acting;
  acting.reserve(names.size());
  for (const std::string& name : names) acting.push_back(visits.covariate(name));
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    starts.add(std::to_string(subject), {.record = visits.first_row(subject)});
    for (Covariate& covariate : acting)
      covariate.values[to_size(visits.first_row(subject + 1) - 1)] = undefined;
  }
  return code_covariates(
      HistoriesMaker::make(std::move(starts), std::move(acting), LateEntry::refuse), names,
      options);
}

}  // namespace sojourn::detail
