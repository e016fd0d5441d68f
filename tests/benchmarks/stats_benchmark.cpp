#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/core/random.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>
#include <sojourn/laws/fit_parametric.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/log_rank.hpp>
#include <sojourn/stats/logistic.hpp>
#include <sojourn/stats/multiplicity.hpp>
#include <sojourn/stats/turnbull.hpp>

namespace stats_bench {
namespace {

using namespace sojourn;

/// The design of peers/stats_time.R: eight normal covariates, of which two act, and five groups.
struct Cohort {
  Matrix<> covariates;
  Vector<> status;
  std::vector<Index> groups{};
  Sample sample{};

  explicit Cohort(Index rows) : covariates(rows, 8), status(rows) {
    Random random(1);
    for (double& value : covariates.reshaped()) value = random.normal();
    std::vector<Observation> waits(to_size(rows));
    for (Index i = 0; i < rows; ++i) {
      const double time =
          random.exponential() / std::exp(0.5 * covariates(i, 0) - 0.3 * covariates(i, 1));
      const double end = 3 * random.uniform();
      waits[to_size(i)] = {.time = std::min(time, end), .event = time < end};
      status[i] = time < end ? 1 : 0;
      groups.push_back(i % 5);
    }
    sample = Sample(std::move(waits));
  }
};

void cox(benchmark::State& state) {
  const Cohort cohort(state.range());
  while (state.KeepRunning()) benchmark::DoNotOptimize(fit_cox(cohort.sample, cohort.covariates));
}

void logistic(benchmark::State& state) {
  const Cohort cohort(state.range());
  while (state.KeepRunning())
    benchmark::DoNotOptimize(fit_logistic(cohort.status, cohort.covariates));
}

void log_rank(benchmark::State& state) {
  const Cohort cohort(state.range());
  while (state.KeepRunning()) benchmark::DoNotOptimize(log_rank_test(cohort.sample, cohort.groups));
}

void product_limit(benchmark::State& state) {
  const Sample sample = Cohort(state.range()).sample;
  while (state.KeepRunning()) benchmark::DoNotOptimize(kaplan_meier(sample));
}

/// The occupation of all three states of an illness-death model.
void occupation(benchmark::State& state) {
  Random random(1);
  std::vector<std::string> ids(to_size(state.range()));
  std::vector<Record> records;
  for (int number = 0; std::string& id : ids) {
    id = std::to_string(++number);
    const double left = random.exponential();
    const double died = left + random.exponential();
    const double end = 3 * random.uniform();
    const bool ill = random.uniform() < 0.6;
    records.push_back({id, "well", left > end ? "" : ill ? "ill" : "dead", 0, std::min(left, end)});
    if (ill && left < end)
      records.push_back({id, "ill", died > end ? "" : "dead", left, std::min(died, end)});
  }
  const Histories histories(records);
  while (state.KeepRunning())
    for (const std::string& name : histories.states())
      benchmark::DoNotOptimize(aalen_johansen(histories, name));
}

/// Exponential waits, seen at visits that are a uniform time apart, up to time 3.
void visits(benchmark::State& state) {
  Random random(1);
  std::vector<Observation> waits(to_size(state.range()), {.upper = 0});
  for (Observation& wait : waits) {
    for (const double time = random.exponential(); wait.upper < std::min(time, 3.0);)
      wait.time = std::exchange(wait.upper, wait.upper + random.uniform());
    if (wait.upper > 3) wait.upper = infinity;
  }
  const Sample sample(std::move(waits));
  while (state.KeepRunning()) state.counters["converged"] = turnbull(sample).converged ? 1 : 0;
}

void fisher(benchmark::State& state) {
  const Index n = state.range();
  while (state.KeepRunning()) benchmark::DoNotOptimize(fisher_test({n, n + n / 50, n, n - 9}));
}

void adjust(benchmark::State& state) {
  Random random(1);
  std::vector<double> p_values(to_size(state.range()));
  for (double& p : p_values) p = random.uniform();
  while (state.KeepRunning())
    benchmark::DoNotOptimize(adjust_p_values(p_values, Adjustment::benjamini_hochberg));
}

/// Fits the file of tests/data/samples that the environment variable SAMPLE names.
template <std::invocable<const Sample&> Fit>
void time_fit(benchmark::State& state, const Fit& fit) {
  const char* name = std::getenv("SAMPLE");
  const Sample sample = read_sample(std::string(SOJOURN_SOURCE_DIR "/tests/data/samples/") +
                                    (name != nullptr ? name : "rotterdam_recurrence.csv"));
  while (state.KeepRunning()) state.counters["log_likelihood"] = fit(sample).log_likelihood;
}

void coxian(benchmark::State& state) {
  time_fit(state, [&](const Sample& sample) {
    return fit_coxian(sample, {.phases = static_cast<int>(state.range())});
  });
}

void erlang_shapes(benchmark::State& state) {
  time_fit(state, [&](const Sample& sample) {
    return fit_erlang_shapes(sample, {.phases = static_cast<int>(state.range())});
  });
}

void weibull(benchmark::State& state) { time_fit(state, fit_weibull); }

BENCHMARK(cox)->Arg(1000)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(logistic)->Arg(1000)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(log_rank)->Arg(1000)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(product_limit)->Arg(1000)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(occupation)->Arg(1000)->Arg(100'000)->MinTime(0.1);
BENCHMARK(visits)->Arg(300)->Arg(30'000)->MinTime(0.1);
BENCHMARK(fisher)->Arg(100)->MinTime(0.1);
BENCHMARK(adjust)->Arg(1'000'000)->MinTime(0.1);
BENCHMARK(coxian)->Arg(5)->Arg(10)->MinTime(0.1);
BENCHMARK(erlang_shapes)->Arg(5)->Arg(10)->MinTime(0.1);
BENCHMARK(weibull)->MinTime(0.1);

}  // namespace
}  // namespace stats_bench
