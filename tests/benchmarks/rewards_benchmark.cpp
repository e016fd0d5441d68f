#include <cmath>

#include <benchmark/benchmark.h>

#include <sojourn/flowgraph/rewards.hpp>

#include "support/reward_models.hpp"

namespace {

void reference_reward_draws(benchmark::State& state, double horizon) {
  using namespace sojourn;
  const RewardOptions options{.discount = std::expm1(0.03),
                              .horizon = horizon,
                              .changes = reference_uncertain_scales(),
                              .draws = 1000,
                              .threads = 1};
  for ([[maybe_unused]] auto turn : state) {
    const Valuation found = value_rewards(reward_model(reference_reward_hazards(), "well"),
                                          reference_utilities(), options);
    state.counters["value"] = found["qaly"].value;
    state.counters["sd"] = found["qaly"].summary.sd;
  }
}
BENCHMARK_CAPTURE(reference_reward_draws, thirty_years, 30.0);
BENCHMARK_CAPTURE(reference_reward_draws, lifetime, sojourn::infinity);

}  // namespace
