#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/io/histories.hpp>

#include "support/cohorts.hpp"

namespace cohort_bench {

using namespace sojourn;

Histories real(const std::string& name) {
  return read_histories(SOJOURN_SOURCE_DIR "/examples/data/" + name + ".csv");
}

/// The whole search, and a curve of 100 points with its summaries; by default, with limits too.
void fit_and_curve(benchmark::State& state, const char* name, FlowgraphMethod method) {
  const Histories cohort = real(name);
  const PassageQuestion question{"disease_free", {"death"}, cohorts::judging_times(cohort)};
  const FlowgraphOptions options{.method = method, .threads = 1};
  for ([[maybe_unused]] const auto run : state)
    benchmark::DoNotOptimize(answer_passage(fit_flowgraph(cohort, options), question));
  const FlowgraphFit fit = fit_flowgraph(cohort, options);
  state.counters["gap"] = cohorts::gap_to_aalen_johansen(cohort, fit);
  if (method == FlowgraphMethod::rubio)
    for (const BranchSummary& branch : fit.branches)
      state.counters["squares"].value += branch.sum_of_squares;
}

/// The same with 1,000 replicates of the curve and every summary.
void resample_colon(benchmark::State& state) {
  const Histories cohort = real("colon");
  const PassageQuestion question{"disease_free", {"death"}, cohorts::judging_times(cohort)};
  const AnalysisOptions options{.fit = {.threads = 1},
                                .bootstrap = {.replicates = 1000, .threads = 1}};
  for ([[maybe_unused]] const auto run : state)
    state.counters["failed"] =
        static_cast<double>(analyse_passage(cohort, question, options).failed);
}

void covariates_on_rotterdam(benchmark::State& state) {
  const Histories cohort = real("rotterdam");
  for ([[maybe_unused]] const auto run : state)
    benchmark::DoNotOptimize(fit_flowgraph(
        cohort, {.covariates = {"size", "age", "meno", "grade", "nodes", "hormon", "chemo"},
                 .threads = 1}));
}

BENCHMARK_CAPTURE(fit_and_curve, colon, "colon", FlowgraphMethod::likelihood);
BENCHMARK_CAPTURE(fit_and_curve, rotterdam, "rotterdam", FlowgraphMethod::likelihood);
BENCHMARK_CAPTURE(fit_and_curve, colon_rubio, "colon", FlowgraphMethod::rubio);
BENCHMARK_CAPTURE(fit_and_curve, rotterdam_rubio, "rotterdam", FlowgraphMethod::rubio);
BENCHMARK(resample_colon);
BENCHMARK(covariates_on_rotterdam);

}  // namespace cohort_bench
