#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/detail/ranking.hpp>
#include <sojourn/egps/membership.hpp>

namespace sojourn::egps {

/// The probability that a '+' row has a higher risk than a '-' row, a tie counting half. Rows
/// without a status or a risk are left out, and it is undefined unless both types remain.
[[nodiscard]] inline double auc(const Vector<>& risks, std::span<const Status> status) {
  require(risks.size() == std::ssize(status), risks.size(), " risks have ", status.size(),
          " statuses");
  detail::Ranking ranked;
  for (const Status type : {Status::negative, Status::positive})  // their order among equal risks
    for (std::size_t i = 0; i < status.size(); ++i)
      if (status[i] == type && !std::isnan(risks[to_index(i)]))
        ranked.push_back({risks[to_index(i)], i});
  detail::rank(ranked);

  double negatives = 0.0;
  double tied = 0.0;
  double wins = 0.0;
  for (double previous = undefined; const auto& [value, row] : ranked) {
    if (std::exchange(previous, value) != value) tied = 0.0;
    if (status[row] == Status::positive) {
      wins += negatives - tied / 2;
    } else {
      ++negatives;
      ++tied;
    }
  }
  const double pairs = negatives * (static_cast<double>(ranked.size()) - negatives);
  return pairs > 0 ? wins / pairs : undefined;
}

/// How states predict the usable rows of a table.
struct Performance {
  double auc = undefined;
  double accuracy = undefined;  ///< Of the combined rule.
  double brier = undefined;
  double coverage = undefined;       ///< The share of the rows that fall in d-states,
  double purity = undefined;         ///< and the share of those that have their state's type.
  double states = undefined;         ///< How many states hold training rows.
  double auc_of_states = undefined;  ///< Without the trend.
};

[[nodiscard]] inline Performance performance(const Configuration& configuration,
                                             const Samples& samples,
                                             const MembershipOptions& options = {}) {
  if (!same_columns(configuration.measures(), samples.measures()))
    return performance(configuration, matched_to(samples, configuration.measures()), options);
  Vector<> risks = risk(configuration, samples, options);
  Vector<> of_states = risk(configuration, samples, {.softness = options.softness, .trend = false});
  const std::vector<Status> types = one_class_rule(configuration, samples);
  double rows = 0.0;
  double right = 0.0;
  double squares = 0.0;
  double covered = 0.0;
  double pure = 0.0;
  for (Index i = 0; i < samples.size(); ++i) {
    if (!samples.is_usable(i)) {
      risks[i] = of_states[i] = undefined;
      continue;
    }
    const bool positive = samples.status(i) == Status::positive;
    rows += 1;
    right += (risks[i] > 0.5) == positive ? 1 : 0;
    squares += std::pow(risks[i] - (positive ? 1 : 0), 2);
    covered += types[to_size(i)] != Status::unknown ? 1 : 0;
    pure += types[to_size(i)] == samples.status(i) ? 1 : 0;
  }
  return {.auc = auc(risks, samples.status()),
          .accuracy = right / rows,
          .brier = squares / rows,
          .coverage = covered / rows,
          .purity = pure / covered,
          .states = static_cast<double>(std::ranges::count_if(
              configuration.states(), [](const State& s) { return s.training.rows() > 0; })),
          .auc_of_states = auc(of_states, samples.status())};
}

}  // namespace sojourn::egps
