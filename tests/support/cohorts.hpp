#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include <sojourn/flowgraph.hpp>

// Cohorts with a known truth, and the yardstick for real ones.
namespace cohorts {

using namespace sojourn;

/// Illness and death with Weibull and lognormal stays, which no Erlang mixture matches exactly.
inline Flowgraph<> weibull_truth() {
  return Flowgraph<>({{"well", "ill", 0.5, Weibull(1.3, 2.5)},
                      {"well", "dead", 0.2, Weibull(1.5, 5)},
                      {"ill", "dead", 0.85, Lognormal(0.5, 0.9)}});
}

/// The same graph within the default family.
inline Flowgraph<> erlang_truth() {
  return Flowgraph<>(
      {{"well", "ill", 0.5, ErlangMixture({0.3, 0.4, 0.3}, {1, 3, 5}, {0.5, 2.0, 1.2})},
       {"well", "dead", 0.2, ErlangMixture({0.4, 0.3, 0.3}, {1, 3, 5}, {0.25, 1.0, 0.8})},
       {"ill", "dead", 0.85, ErlangMixture({0.4, 0.4, 0.2}, {1, 3, 5}, {0.4, 2.5, 1.5})}});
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
  std::sort(ends.begin(), ends.end());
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

/// The effects in `with_effects`: of `dose` on the log odds of illness against all else and on
/// its log time scale, of the arm "treated" on that of death after illness, and there of the entry.
struct Effects {
  double dose_odds = 0.7;
  double dose_time = -0.4;
  double treated_time = 0.5;
  double entry_time = 0.0;  ///< For each unit of log2(1 + entry).
};

/// A cohort drawn by hand, so that it owes nothing to the fitting code.
inline Histories with_effects(const Effects& effects, Index subjects, std::uint64_t seed) {
  std::deque<std::string> ids;
  std::vector<Record> records;
  std::vector<Covariate> covariates{{.name = "dose"},
                                    {.name = "arm", .levels = {"control", "treated"}}};
  Random random(seed);
  for (Index subject = 0; subject < subjects; ++subject) {
    const double dose = random.normal();
    const double treated = random.uniform() < 0.5 ? 1 : 0;
    const double end = 4 + 10 * random.uniform();
    const auto stay = [&](const char* from, const char* to, double entry, double exit) {
      records.push_back({ids.back(), from, exit < end ? to : "", entry, std::min(exit, end)});
      covariates[0].values.push_back(dose);
      covariates[1].values.push_back(treated);
    };
    ids.push_back(std::to_string(subject));
    const double ill_odds = 2 * std::exp(effects.dose_odds * dose);
    const double draw = random.uniform() * (ill_odds + 0.6 + 1);
    const double scale = draw < ill_odds ? std::exp(effects.dose_time * dose) : 1.5;
    const double exit = draw > ill_odds + 0.6 ? infinity : scale * sample(Gamma(3, 2), random);
    stay("well", draw < ill_odds ? "ill" : "death", 0, exit);
    if (draw >= ill_odds || exit >= end) continue;
    const double later =
        std::exp(effects.treated_time * treated + effects.entry_time * std::log2(1 + exit));
    stay("ill", "death", exit, exit + later * sample(Gamma(3, 2), random));
  }
  return Histories(records, covariates);
}

}  // namespace cohorts
