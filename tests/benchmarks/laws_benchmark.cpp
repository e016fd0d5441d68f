// Fits to large samples, and draws from a phase-type law. peers/laws_time.R has the same inputs.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/laws.hpp>

namespace laws_bench {
namespace {

using namespace sojourn;

/// Weibull times from an evenly spread sequence, which R repeats exactly: either censored, or each
/// known only to lie in an interval of its own.
Sample spread_waits(Index count, bool in_intervals) {
  std::vector<Observation> waits;
  for (Index i = 1; i <= count; ++i) {
    const auto spread = [&](double step) { return std::fmod(static_cast<double>(i) * step, 1.0); };
    const double time = 3 * std::pow(-std::log(spread(std::numbers::phi)), 1 / 1.5);
    const double u = spread(std::numbers::sqrt2);
    waits.push_back(in_intervals ? Observation{.time = time * u, .upper = time + 1 - u}
                                 : Observation{std::min(time, 8 * u), time < 8 * u});
  }
  return Sample(std::move(waits));
}

template <std::invocable<const Sample&> Fit>
void time_fit(benchmark::State& state, bool in_intervals, const Fit& fit) {
  const Sample sample = spread_waits(state.range(), in_intervals);
  while (state.KeepRunning()) state.counters["log_likelihood"] = fit(sample).log_likelihood;
}

void gamma_law(benchmark::State& state) { time_fit(state, false, fit_gamma); }

void weibull_intervals(benchmark::State& state) { time_fit(state, true, fit_weibull); }

void default_mixture(benchmark::State& state) {
  time_fit(state, false, [](const Sample& sample) { return fit_erlang_mixture(sample); });
}

void default_coxian(benchmark::State& state) {
  time_fit(state, false, [](const Sample& sample) { return fit_coxian(sample); });
}

/// Each phase leads to the next at rate 2, back to the first at rate 0.1, and out at rate 0.1.
void draws(benchmark::State& state) {
  const Index order = state.range();
  Matrix<> generator = Matrix<>::Zero(order, order);
  for (Index i = 0; i < order; ++i) {
    generator(i, i) = -2.2;
    generator(i, 0) += 0.1;
    if (i + 1 < order) generator(i, i + 1) = 2;
  }
  const PhaseType<> law(Vector<>::Unit(order, 0), generator);
  Random random(1);
  while (state.KeepRunning()) benchmark::DoNotOptimize(sample(law, random));
}

BENCHMARK(gamma_law)->Arg(2000)->MinTime(0.1);
BENCHMARK(weibull_intervals)->Arg(100'000)->MinTime(0.1);
BENCHMARK(default_mixture)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(default_coxian)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(draws)->Arg(10)->MinTime(0.1);

}  // namespace
}  // namespace laws_bench
