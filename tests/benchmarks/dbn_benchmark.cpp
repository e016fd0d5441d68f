#include <cmath>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/dbn/learning.hpp>
#include <sojourn/dbn/particles.hpp>
#include <sojourn/dbn/time_to_event.hpp>
#include <sojourn/dbn/unroll.hpp>
#include <sojourn/io/network.hpp>

#include "dbn/made_networks.hpp"
#include "leukaemia/calibration.hpp"

namespace dbn_bench {

using namespace sojourn;
using namespace sojourn::dbn;

Network load(const std::string& name) {
  if (name == "coupled14") return coupled_chains(14, 2);
  if (name == "coupled3x12") return coupled_chains(3, 12);
  if (name == "hmm100") return coupled_chains(1, 100);
  return read_network(SOJOURN_SOURCE_DIR "/tests/data/networks/" + name + ".bifxml");
}

Evidence patient(const Network& network) {
  return Evidence(network, {{0, "Sex", "male"}, {0, "Age", "over65"}, {0, "Stage", "rai_0"}});
}

/// A trajectory, without the nodes that `hidden(name)` picks.
template <class Hidden>
Evidence partly_seen(const Network& network, Index steps, Random& random, const Hidden& hidden) {
  Evidence seen = sample_trajectory(network, steps, random);
  for (Index t = 0; t <= steps; ++t)
    for (std::size_t node = 0; node < network.nodes().size(); ++node)
      if (hidden(network.nodes().name(node))) seen.forget(t, node);
  return seen;
}

Evidence sensors(const Network& network, Index steps) {
  Random random(1);
  return partly_seen(network, steps, random,
                     [](const std::string& name) { return !name.starts_with("Obs"); });
}

template <class Work>
void repeat(benchmark::State& state, const Work& work) {
  for ([[maybe_unused]] auto turn : state) {
    auto result = work();
    benchmark::DoNotOptimize(result);
  }
}

void cll_from_scratch(benchmark::State& state) {
  const Network network = load("cll");
  const auto work = [&] { return filter(Engine(network), patient(network), {.steps = 50}); };
  repeat(state, work);
  state.counters["alive"] = work()("Survival", "yes")[50];
}

void cll_patient(benchmark::State& state) {
  const Engine engine(load("cll"));
  repeat(state,
         [&] { return filter(engine, patient(engine.network()), {.steps = state.range()}); });
}

void cll_population(benchmark::State& state) {
  const Engine engine(load("cll"));
  repeat(state, [&] { return predict(engine, 50); });
}

void cll_smoothing(benchmark::State& state) {
  const Engine engine(load("cll"));
  const Evidence alive = patient(engine.network()).observe(20, "Survival", "yes");
  repeat(state, [&] { return smooth(engine, alive, {.steps = 50}); });
}

void cll_cohort(benchmark::State& state) {
  const Engine engine(load("cll"));
  const Labels known{"Sex", "Age", "Prognosis", "Stage", "Infections", "OtherCancers"};
  Random random(1);
  std::vector<Evidence> cohort;
  while (std::ssize(cohort) < state.range())
    cohort.push_back(partly_seen(engine.network(), 0, random,
                                 [&](const std::string& name) { return !known.find(name); }));
  repeat(state, [&] { return forecast(engine, leukaemia::alive(), cohort, 50); });
}

void cll_lifetime(benchmark::State& state) {
  const Engine engine(load("cll"));
  repeat(state, [&] {
    return median(time_to_event(engine, is("Survival", "no"), patient(engine.network())));
  });
}

void cll_calibration(benchmark::State& state) {
  for ([[maybe_unused]] auto turn : state)
    state.counters["miss"] = leukaemia::calibration().misses.cwiseAbs().maxCoeff();
}

void cll_particles(benchmark::State& state) {
  const Network network = load("cll");
  repeat(state, [&] {
    return particle_filter(network, patient(network),
                           {.steps = 50, .particles = state.range(), .threads = 1});
  });
}

/// Compilation is included, as it is in the peer's time.
void smoothing(benchmark::State& state, const char* name) {
  const Network network = load(name);
  const Evidence seen = sensors(network, state.range());
  repeat(state, [&] { return smooth(Engine(network), seen); });
}

void long_filter(benchmark::State& state) {
  const Engine engine(load("cll"));
  double alive = 0;
  repeat(state, [&] {
    return filter_each(engine, patient(engine.network()),
                       [&](Index, const Marginals& now) { alive += now("Survival", "yes")[0]; },
                       {.steps = state.range()});
  });
}

/// Three iterations on sequences of 21 slices, a fifth of whose values are missing.
void em(benchmark::State& state, const char* name) {
  const Network network = load(name);
  Random random(1);
  std::vector<Evidence> sequences;
  while (std::ssize(sequences) < state.range())
    sequences.push_back(partly_seen(network, 20, random,
                                    [&](const std::string&) { return random.uniform() < 0.2; }));
  repeat(state, [&] {
    return learn(network, sequences,
                 {.prior = 0.01,
                  .tolerance = 0,
                  .max_iterations = 3,
                  .threads = 1,
                  .restarts = 0,
                  .no_other_absorbing = true});
  });
}

void likeliest(benchmark::State& state, const char* name) {
  const Network network = load(name);
  const Evidence seen = sensors(network, state.range());
  repeat(state, [&] { return likeliest_path(Engine(network), seen); });
}

/// Slices 0 to `range` as one static network, whose sensors are all in their first state.
void static_posterior(benchmark::State& state, const char* name) {
  const Network network = unroll(load(name), state.range());
  Evidence seen(network);
  for (std::size_t node = 0; node < network.nodes().size(); ++node)
    if (network.nodes().name(node).starts_with("Obs")) seen.observe(0, node, 0);
  repeat(state, [&] { return posterior(network, seen); });
}

void reading(benchmark::State& state, const std::string& format) {
  repeat(state,
         [&] { return read_network(SOJOURN_SOURCE_DIR "/tests/data/networks/cll." + format); });
}

BENCHMARK(cll_from_scratch);
BENCHMARK(cll_patient)->Arg(50)->Arg(500);
BENCHMARK(cll_population);
BENCHMARK(cll_smoothing);
BENCHMARK(cll_cohort)->Arg(100)->Arg(10'000);
BENCHMARK(cll_lifetime);
BENCHMARK(cll_calibration);
BENCHMARK(cll_particles)->Arg(10'000);
BENCHMARK(long_filter)->Arg(5'000)->Arg(50'000);
BENCHMARK_CAPTURE(smoothing, hmm, "hmm")->Arg(50)->Arg(500)->Arg(100'000);
BENCHMARK_CAPTURE(smoothing, coupled10, "coupled10")->Arg(50)->Arg(500);
BENCHMARK_CAPTURE(smoothing, sparse25, "sparse25")->Arg(50)->Arg(500);
BENCHMARK_CAPTURE(smoothing, coupled14, "coupled14")->Arg(50);
BENCHMARK_CAPTURE(smoothing, coupled3x12, "coupled3x12")->Arg(50);
BENCHMARK_CAPTURE(smoothing, hmm100, "hmm100")->Arg(50);
BENCHMARK_CAPTURE(likeliest, hmm, "hmm")->Arg(50);
BENCHMARK_CAPTURE(static_posterior, hmm, "hmm")->Arg(100);
BENCHMARK_CAPTURE(static_posterior, coupled10, "coupled10")->Arg(5);
BENCHMARK_CAPTURE(reading, bif, "bif");
BENCHMARK_CAPTURE(reading, bifxml, "bifxml");
BENCHMARK_CAPTURE(reading, xdsl, "xdsl");
BENCHMARK_CAPTURE(em, cll, "cll")->Arg(10)->Arg(100);
BENCHMARK_CAPTURE(em, coupled10, "coupled10")->Arg(10);
BENCHMARK_CAPTURE(em, hmm, "hmm")->Arg(10);

}  // namespace dbn_bench
