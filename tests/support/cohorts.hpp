#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/flowgraph.hpp>

#include "support/hazard_cohorts.hpp"

// Cohorts with a known truth, and the yardstick for real ones.
namespace cohorts {

using namespace sojourn;

/// Illness and death with Weibull and lognormal stays, which no Erlang mixture matches exactly.
inline Flowgraph<> weibull_truth() {
  return Flowgraph<>({{"well", "ill", 0.5, Weibull(1.3, 2.5)},
                      {"well", "dead", 0.2, Weibull(1.5, 5)},
                      {"ill", "dead", 0.85, Lognormal(0.5, 0.9)}});
}

/// From "well", with censoring uniform on (0, 12).
inline Histories draw(const Flowgraph<>& truth, Index subjects, std::uint64_t seed) {
  return simulate_histories(truth, "well",
                            {.subjects = subjects,
                             .censoring = [](Random& random) { return 12 * random.uniform(); },
                             .seed = seed});
}

/// 100 even times up to the 95th percentile of follow-up (R's default quantile).
inline std::vector<double> judging_times(const Histories& cohort) {
  std::vector<double> ends(to_size(cohort.subjects()));
  for (Index subject = 0; subject < cohort.subjects(); ++subject)
    ends[to_size(subject)] = cohort.stays(subject).back().exit;
  std::ranges::sort(ends);
  const double place = 0.95 * static_cast<double>(ends.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double horizon = std::lerp(ends[below], ends[below + 1], place - std::floor(place));
  std::vector<double> times;
  for (int i = 1; i <= 100; ++i) times.push_back(horizon * i / 100);
  return times;
}

inline double largest_gap(const std::vector<double>& a, const std::vector<double>& b) {
  double gap = 0.0;
  for (std::size_t i = 0; i < a.size(); ++i) gap = std::max(gap, std::abs(a[i] - b[i]));
  return gap;
}

/// The risk as its method presents it: Rubio and others divide by the chance of ever arriving.
inline std::vector<double> presented_risk(const FlowgraphFit& fit,
                                          const PassageQuestion& question) {
  PassageSummary summary = summarise_passage(fit, question);
  if (fit.options.method == FlowgraphMethod::rubio)
    for (double& risk : summary.cdf) risk /= summary.reach;
  return summary.cdf;
}

/// The largest difference from Aalen-Johansen in the risk of "death", from the first state.
inline double gap_to_aalen_johansen(const Histories& cohort, const FlowgraphFit& fit) {
  const PassageQuestion question{cohort.states()[0], {"death"}, judging_times(cohort)};
  const StepCurve empirical = empirical_passage(cohort, question.from, question.to);
  std::vector<double> observed = question.times;
  for (double& value : observed) value = empirical.at(value);
  return largest_gap(presented_risk(fit, question), observed);
}

}  // namespace cohorts
