#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/egps/analysis.hpp>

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

void validate_long(benchmark::State& state) {
  Random random(1);
  const Samples samples = simulated::wedges().draw(state.range(0), random);
  const std::vector<Index> folds = stratified_folds(samples, 5, 1);
  for ([[maybe_unused]] const auto iteration : state)
    state.counters["auc"] =
        cross_validate(samples, folds, {.certify = Certification::none, .threads = 1}).mean.auc;
}
BENCHMARK(validate_long)->Arg(10'000);

/// States learned from 20,000 rows, and new rows with follow-up, a subtype and roles.
struct NewRows {
  explicit NewRows(Index rows)
      : samples(draw(rows)), states(learn_states(draw(20'000)).configuration) {
    for (const Status type : samples.status()) {
      const double wait = -std::log(random.uniform()) / (type == Status::positive ? 2 : 1);
      outcomes.follow_up.push_back({.time = std::min(wait, 1.0), .exit = wait < 1 ? 0 : -1});
      outcomes.subtype.push_back(random.below(3));
    }
  }

  Samples draw(Index rows) {
    const Samples plain = simulated::wedges().draw(rows, random);
    std::vector<Measure> measures = plain.measures();
    measures[0].role = measures[1].role = measures[5].role = Role::geno;
    measures[6].role = Role::enviro;
    return {measures, plain.values(), plain.status()};
  }

  Random random{2};
  Samples samples;
  Configuration states;
  Outcomes outcomes{.exits = {"death"}, .subtypes = {"a", "b", "c"}};
};

void assign_rows(benchmark::State& state) {
  const NewRows rows(state.range(0));
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(assign(rows.states, rows.samples.values()));
}
BENCHMARK(assign_rows)->Arg(1'000'000)->Iterations(10);

void predict_rows(benchmark::State& state) {
  const NewRows rows(state.range(0));
  Vector<> risks;
  for ([[maybe_unused]] const auto iteration : state)
    risks = risk(rows.states, rows.samples.values());
  state.counters["auc"] = auc(risks, rows.samples.status());
}
BENCHMARK(predict_rows)->Arg(1'000'000)->Iterations(5);

/// A floor for `predict_rows`, which does this and also weighs every state.
void predict_by_trend_alone(benchmark::State& state) {
  const NewRows rows(state.range(0));
  const Trend& trend = rows.states.trend();
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(
        Array<>((trend.intercept + (rows.samples.values() * trend.slopes).array()).logistic()));
}
BENCHMARK(predict_by_trend_alone)->Arg(1'000'000)->Iterations(5);

void analyse_rows(benchmark::State& state) {
  const NewRows rows(state.range(0));
  const std::vector<Index> states = assign(rows.states, rows.samples.values());
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(
        analyse(rows.states, states, rows.samples, rows.outcomes, {.threads = 1}));
}
BENCHMARK(analyse_rows)->Arg(2000)->Arg(100'000);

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
