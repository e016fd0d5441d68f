#include <optional>

#include <benchmark/benchmark.h>

#include <sojourn/egps/cross_validation.hpp>

#include "support/biomarker_tables.hpp"
#include "support/simulated_biomarkers.hpp"

namespace egps_bench {

using namespace sojourn;
using namespace sojourn::egps;

void search_long(benchmark::State& state) {
  Random random(1);
  const simulated::Planted design = simulated::wedges();
  const Samples samples = design.draw(state.range(0), random);
  std::optional<Configuration> found;
  for ([[maybe_unused]] const auto iteration : state)
    found = learn_states(samples, {.certify = Certification::none}).configuration;
  state.counters["jaccard"] = design.overlap(*found, simulated::normal_values(200'000, 10, random));
}
BENCHMARK(search_long)->Arg(100'000)->Arg(1'000'000);

void certify_gbsg(benchmark::State& state) {
  const Samples samples = biomarker_table("gbsg").samples;
  for ([[maybe_unused]] const auto iteration : state)
    state.counters["p"] = learn_states(samples, {.threads = 1}).configuration[0].p_value;
}
BENCHMARK(certify_gbsg);

/// Rows by measures, with 99 permutations.
void certify_simulated(benchmark::State& state) {
  Random random(1);
  const simulated::Wide design(state.range(1), true, true, random);
  const Samples samples = design.draw(state.range(0), random);
  std::optional<Configuration> found;
  for ([[maybe_unused]] const auto iteration : state)
    found = learn_states(samples, {.threads = 1}).configuration;
  state.counters["auc"] = performance(*found, design.draw(200, random)).auc;
}
BENCHMARK(certify_simulated)->Args({5000, 20})->Args({200, 2000})->Args({300, 20'000});

}  // namespace egps_bench
