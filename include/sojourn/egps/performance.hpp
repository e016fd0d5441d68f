#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/prognosis/binary_scores.hpp>

namespace sojourn::egps {

/// The probability that a '+' row has a higher risk than a '-' row, a tie counting half. Rows
/// without a status or a risk are left out, and it is undefined unless both types remain.
[[nodiscard]] inline double auc(const Vector<>& risks, std::span<const Status> status) {
  require(risks.size() == std::ssize(status), risks.size(), " risks have ", status.size(),
          " statuses");
  return area_under_curve(risks, detail::ones_where(status, Status::positive),
                          detail::ones_where(status, Status::negative));
}

/// How states predict the rows of a table that have a status.
struct Performance {
  double auc = undefined;
  double accuracy = undefined;  ///< Of the combined rule.
  double brier = undefined;
  double coverage = undefined;       ///< The share of the rows known to be in d-states,
  double purity = undefined;         ///< and the share of those that have their state's type.
  double states = undefined;         ///< How many states hold training rows.
  double auc_of_states = undefined;  ///< Without the trend.
};

[[nodiscard]] inline Performance performance(const Configuration& configuration,
                                             const Samples& samples,
                                             const MembershipOptions& options = {}) {
  if (!same_columns(configuration.measures(), samples.measures()))
    return performance(configuration, matched_to(samples, configuration.measures()), options);
  const Vector<> risks = risk(configuration, samples, options);
  const Vector<> of_states =
      risk(configuration, samples, {.softness = options.softness, .trend = false});
  const std::vector<Status> types = one_class_rule(configuration, samples);
  double rows = 0.0;
  double right = 0.0;
  double covered = 0.0;
  double pure = 0.0;
  for (Index i = 0; i < samples.size(); ++i) {
    if (samples.status(i) == Status::unknown || std::isnan(risks[i])) continue;
    const bool positive = samples.status(i) == Status::positive;
    rows += 1;
    right += (risks[i] > 0.5) == positive ? 1 : 0;
    covered += types[to_size(i)] != Status::unknown ? 1 : 0;
    pure += types[to_size(i)] == samples.status(i) ? 1 : 0;
  }
  return {.auc = auc(risks, samples.status()),
          .accuracy = right / rows,
          .brier = brier_score(risks, detail::ones_where(samples.status(), Status::positive),
                               detail::ones_where(samples.status(), Status::negative)),
          .coverage = covered / rows,
          .purity = pure / covered,
          .states = static_cast<double>(std::ranges::count_if(
              configuration.states(), [](const State& s) { return s.training.rows() > 0; })),
          .auc_of_states = auc(of_states, samples.status())};
}

}  // namespace sojourn::egps
