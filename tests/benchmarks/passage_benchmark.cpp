#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/simulate.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/flowgraphs.hpp"

using namespace sojourn;

namespace {

/// Rates that differ by a factor of 10,000, as fits to real cohorts give.
Flowgraph<> stiff_mixtures() {
  return made_up::illness_death(ErlangMixture({0.5, 0.3, 0.2}, {1, 3, 5}, {0.1, 2, 9}),
                                ErlangMixture({0.1, 0.6, 0.3}, {1, 3, 5}, {200, 0.02, 1}),
                                ErlangMixture({0.4, 0.4, 0.2}, {1, 3, 5}, {0.7, 3, 1.5}));
}

Flowgraph<> smooth_laws() {
  return made_up::illness_death(Weibull(1.3, 2.5), Weibull(1.5, 5), Lognormal(0.5, 0.9));
}

AnyLaw<> some_mixture(Random& random) { return made_up::mixture(random); }
AnyLaw<> some_gamma(Random& random) {
  return Gamma(made_up::between(random, 0.5, 5), made_up::between(random, 0.5, 5));
}
AnyLaw<> some_smooth_law(Random& random) {
  const double spread = made_up::between(random, 0.4, 1.2);
  if (random.uniform() < 0.5) return Weibull(1 / spread, made_up::between(random, 0.5, 2));
  return Lognormal(random.normal() / 2, spread);
}

double worst(const std::vector<double>& errors) { return *std::ranges::max_element(errors); }

void three_states(benchmark::State& state, const Flowgraph<>& graph, int points, bool euler) {
  const auto times = made_up::grid(10, points);
  PassageCurve<> curve;
  for ([[maybe_unused]] auto _ : state) {
    const auto passage = first_passage(graph, "well", "dead");
    curve = passage_curve(euler ? by_euler(passage) : passage, times);
  }
  state.counters["error"] = worst(curve.cdf_error);
}

/// What a bootstrap asks of each replicate.
void summaries(benchmark::State& state) {
  const auto graph = stiff_mixtures();
  for ([[maybe_unused]] auto _ : state) {
    const auto passage = first_passage(graph, "well", "dead");
    const auto arrived = given_arrival(passage);
    benchmark::DoNotOptimize(mean(arrived) + median(arrived) + restricted_mean(passage, 10));
  }
}

void many_states(benchmark::State& state, int states, const made_up::LawMaker& law) {
  Random random(1);
  const auto graph = made_up::ladder(states, law, random);
  const std::string last = std::to_string(states - 1);
  const auto times = made_up::grid(3 * mean(first_passage(graph, "0", last)));
  PassageCurve<> curve;
  for ([[maybe_unused]] auto _ : state)
    curve = passage_curve(first_passage(graph, "0", last), times);
  state.counters["error"] = worst(curve.cdf_error);
}

/// 512 values of the passage's transform, each of which is one elimination.
void eliminations(benchmark::State& state) {
  Random random(1);
  const auto graph = made_up::ladder(static_cast<int>(state.range()), some_mixture, random);
  const auto passage = first_passage(graph, "0", std::to_string(state.range() - 1));
  const double step = 1 / mean(passage);
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(passage.laplace_along({6 * step, step, 512}));
}

void occupation(benchmark::State& state) {
  Random random(1);
  const auto graph = made_up::ladder(200, some_mixture, random);
  const auto times = made_up::grid(3 * mean(first_passage(graph, "0", "199")));
  StateOccupation<> result;
  for ([[maybe_unused]] auto _ : state) result = state_occupation(graph, "0", times);
  state.counters["error"] = result.errors.maxCoeff();
}

/// The Coxian law of `peers/phase_type_time.R`: rates from 100 down to 0.01.
void coxian_curve(benchmark::State& state, Index order) {
  Matrix<> generator = Matrix<>::Zero(order, order);
  for (Index i = 0; i < order; ++i) {
    generator(i, i) =
        -std::pow(10, 2 - 4 * static_cast<double>(i) / static_cast<double>(order - 1));
    if (i + 1 < order) generator(i, i + 1) = -0.9 * generator(i, i);
  }
  const auto times = made_up::grid(100);
  PassageCurve<> curve;
  for ([[maybe_unused]] auto _ : state)
    curve = passage_curve(PhaseType<>(Vector<>::Unit(order, 0), generator), times);
  state.counters["last"] = curve.cdf.back();
}

void simulation(benchmark::State& state) {
  const auto graph = smooth_laws();
  const auto uniform = [](Random& random) { return 12 * random.uniform(); };
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(simulate_histories(graph, "well", {1'000'000, uniform}));
}

}  // namespace

BENCHMARK_CAPTURE(three_states, mixtures, stiff_mixtures(), 100, false);
BENCHMARK_CAPTURE(three_states, mixtures_by_euler, stiff_mixtures(), 100, true);
BENCHMARK_CAPTURE(three_states, mixtures_5_times, stiff_mixtures(), 5, false);
BENCHMARK_CAPTURE(three_states, smooth, smooth_laws(), 100, false);
BENCHMARK(summaries);
BENCHMARK_CAPTURE(many_states, mixtures_200, 200, some_mixture);
BENCHMARK_CAPTURE(many_states, gamma_200, 200, some_gamma);
BENCHMARK_CAPTURE(many_states, smooth_200, 200, some_smooth_law);
BENCHMARK_CAPTURE(many_states, mixtures_2000, 2000, some_mixture);
BENCHMARK(eliminations)->Arg(200)->Arg(2000)->MinTime(0.1);
BENCHMARK(occupation);
BENCHMARK_CAPTURE(coxian_curve, 10, 10);
BENCHMARK_CAPTURE(coxian_curve, 100, 100);
BENCHMARK(simulation);
