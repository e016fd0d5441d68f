// How close fitted flowgraphs come to real cohorts and to known truths,
// and whether their intervals cover.
#include <array>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "support/cohorts.hpp"

namespace flowgraph_study {

using namespace sojourn;

void real_gaps() {
  std::puts("Gap to Aalen-Johansen: rubio, default, with an entry effect");
  for (const std::string name : {"bladder", "colon", "mgus2", "rotterdam"}) {
    const Histories cohort = read_histories(SOJOURN_SOURCE_DIR "/examples/data/" + name + ".csv");
    const auto gap = [&](const FlowgraphOptions& options) {
      return cohorts::gap_to_aalen_johansen(cohort, fit_flowgraph(cohort, options));
    };
    std::printf("  %-10s %.4f %.4f %.4f\n", name.c_str(), gap({.method = FlowgraphMethod::rubio}),
                gap({}), gap({.entry_effect = true}));
  }
}

void simulated_gaps() {
  constexpr int count = 200;
  const Flowgraph<> truth = cohorts::weibull_truth();
  std::array<double, 2> gaps{};
  for (std::uint64_t seed = 1; seed <= count; ++seed) {
    const Histories cohort = cohorts::draw(truth, 1000, seed);
    const PassageQuestion question{"well", {"dead"}, cohorts::judging_times(cohort)};
    const auto risk = summarise_passage(truth, question).cdf;
    for (std::size_t i = 0;
         const auto method : {FlowgraphMethod::rubio, FlowgraphMethod::likelihood})
      gaps[i++] +=
          cohorts::largest_gap(
              cohorts::presented_risk(fit_flowgraph(cohort, {.method = method}), question), risk) /
          count;
  }
  std::printf("Mean gap to the truth over %d cohorts: rubio %.4f, default %.4f\n", count, gaps[0],
              gaps[1]);
}

void coverage(const char* name, const Flowgraph<>& truth, int count) {
  const std::vector<double> times{0.5, 1, 2, 4, 6, 9};
  const auto risks = [&](const Flowgraph<>& graph) {
    return passage_curve(first_passage(graph, "well", "dead"), times).cdf;
  };
  const std::vector<double> risk = risks(truth);
  std::vector<double> covered(times.size());
  Index failed = 0;
  for (std::uint64_t seed = 1; seed <= static_cast<std::uint64_t>(count); ++seed) {
    const Histories cohort = cohorts::draw(truth, 1000, 1000 + seed);
    const auto limits = bootstrap(cohort, fit_flowgraph(cohort),
                                  [&](const FlowgraphFit& fit) { return risks(fit.graph); },
                                  {.replicates = 199, .seed = seed});
    for (std::size_t i = 0; i < times.size(); ++i)
      covered[i] += limits.lower[i] <= risk[i] && risk[i] <= limits.upper[i] ? 100.0 / count : 0.0;
    failed += limits.failed;
  }
  std::printf("Coverage of 95%% intervals over %d cohorts, %s (%td replicates failed):\n", count,
              name, failed);
  for (std::size_t i = 0; i < times.size(); ++i)
    std::printf("  t = %-4g %.1f%%\n", times[i], covered[i]);
}

void effects(int count) {
  const cohorts::Effects truth;
  struct Tally {
    const char* regressor;
    const char* from;
    const char* to;
    Effect::Kind kind;
    double truth;
    double sum = 0, covered = 0, seen = 0;
  };
  std::vector<Tally> tallies{
      {"dose", "well", "death", Effect::Kind::odds, -truth.dose_odds},
      {"dose", "well", "ill", Effect::Kind::time, truth.dose_time},
      {"arm: treated vs control", "ill", "death", Effect::Kind::time, truth.treated_time},
      {"dose", "ill", "death", Effect::Kind::time, 0.0}};
  for (std::uint64_t seed = 1; seed <= static_cast<std::uint64_t>(count); ++seed) {
    for (const Effect& effect :
         fit_flowgraph(cohorts::with_effects(truth, 1000, seed), {.covariates = {"dose", "arm"}})
             .effects) {
      for (Tally& tally : tallies) {
        if (effect.regressor != tally.regressor || effect.from != tally.from ||
            effect.to != tally.to || effect.kind != tally.kind)
          continue;
        ++tally.seen;
        tally.sum += effect.estimate;
        tally.covered +=
            std::abs(effect.estimate - tally.truth) < 1.96 * effect.standard_error ? 100 : 0;
      }
    }
  }
  std::printf("Effects over %d cohorts: truth, mean estimate, coverage\n", count);
  for (const Tally& t : tallies)
    std::printf("  %s on the %s of %s to %s: %.2f, %.3f, %.1f%%\n", t.regressor,
                t.kind == Effect::Kind::odds ? "odds" : "time", t.from, t.to, t.truth,
                t.sum / t.seen, t.covered / t.seen);
}

}  // namespace flowgraph_study

/// The one argument, if given, is the number of cohorts for coverage.
int main(int argc, char** argv) {
  using namespace flowgraph_study;
  try {
    const int count = argc > 1 ? std::stoi(argv[1]) : 1000;
    real_gaps();
    simulated_gaps();
    effects(count);
    coverage("truth in the family", cohorts::erlang_truth(), count);
    coverage("Weibull and lognormal truth", cohorts::weibull_truth(), count);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
