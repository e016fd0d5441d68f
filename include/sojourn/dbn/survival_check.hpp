#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/detail/to_digits.hpp>
#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/outcome_risks.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn::dbn {

/// The wait from each row's visit to the end of follow-up, with the outcome's exits.
[[nodiscard]] inline std::vector<Observation> waits_after_visits(const DataTable& table) {
  if (!table.outcome) refuse("the table has no outcome");
  std::vector<Observation> waits;
  for (std::size_t row = 0; row < table.subject.size(); ++row) {
    const std::size_t subject = to_size(table.subject[row]);
    const Index exit = table.outcome->exit.at(subject);
    waits.push_back({.time = table.outcome->end.at(subject) - table.time.at(row),
                     .event = exit != Outcome::censored,
                     .exit = std::max<Index>(exit, 0)});
  }
  return waits;
}

/// The same from each subject's first visit.
[[nodiscard]] inline Sample waits_from_start(const DataTable& table) {
  std::vector<Observation> longest;
  for (std::size_t row = 0; const Observation& wait : waits_after_visits(table)) {
    const std::size_t subject = to_size(table.subject[row++]);
    longest.resize(std::max(longest.size(), subject + 1));
    if (wait.time >= longest[subject].time) longest[subject] = wait;
  }
  return Sample(std::move(longest));
}

/// The course of the whole population in a network, beside estimates that use no model.
struct PopulationSurvival {
  Labels exits{};
  std::vector<double> times{};
  Matrix<> risks{};                     ///< As `outcome_risks` gives them.
  KaplanMeier observed{};               ///< Of lasting with no exit.
  std::vector<StepCurve> incidences{};  ///< Aalen-Johansen's, for each exit.

  /// Undefined beyond follow-up.
  [[nodiscard]] SurvivalEstimate observed_at(double time) const {
    if (time <= observed.times.back()) return observed.at(time);
    return {undefined, undefined, undefined, undefined};
  }

  /// The times at which the network's survival is outside Kaplan-Meier's limits.
  [[nodiscard]] std::vector<double> misfits() const {
    std::vector<double> found;
    for (Index i = 0; const double time : times) {
      const SurvivalEstimate seen = observed_at(time);
      const double fitted = risks(i++, 0);
      if (seen.survival < 1 && (fitted < seen.lower || fitted > seen.upper)) found.push_back(time);
    }
    return found;
  }
};

/// Up to three whole numbers of slices, spread over the time in which most exits came.
[[nodiscard]] inline std::vector<double> usual_times(const Network& network,
                                                     const DataTable& table) {
  std::vector<double> exits, times;
  for (const Observation& wait : waits_from_start(table))
    if (wait.event) exits.push_back(wait.time);
  if (exits.empty()) throw NoEstimate("no subject reaches the outcome");
  std::ranges::sort(exits);
  const double length = network.slice_length().value_or(1), last = exits[exits.size() * 9 / 10];
  for (const double share : {0.2, 0.5, 1.0})
    times.push_back(
        sojourn::detail::to_digits(length * std::max(1.0, std::floor(share * last / length)), 12));
  sojourn::detail::drop_repeats(times);
  return times;
}

/// `network` was learned from `table`, or has the same outcome.
[[nodiscard]] inline PopulationSurvival check_survival(const Network& network,
                                                       const DataTable& table,
                                                       const std::vector<double>& times,
                                                       double confidence = 0.95,
                                                       const RiskOptions& options = {}) {
  if (!table.outcome) refuse("the table has no outcome");
  const Labels& states = network.nodes().states(detail::checked_outcome(network));
  require(std::ranges::equal(table.outcome->exits, std::span(states.names()).subspan(1)),
          "the network and the table have different exits");
  const Sample waits = waits_from_start(table);
  PopulationSurvival check{.exits = table.outcome->exits,
                           .times = times,
                           .risks = outcome_risks(network, Evidence(network), times, options),
                           .observed = kaplan_meier(waits, {confidence})};
  for (Index exit = 0; exit < check.exits.size(); ++exit)
    check.incidences.push_back(cumulative_incidence(waits, exit));
  return check;
}

}  // namespace sojourn::dbn
