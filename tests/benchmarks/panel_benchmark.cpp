#include <cstdlib>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/io/visits.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>

#include "support/panel_cohorts.hpp"

namespace panel_benchmark {

using namespace sojourn;

/// What msm gives: the fit, its rates and its hazard ratios, each with errors.
void time_panel_fit(benchmark::State& state, const Visits& visits, const PanelOptions& options) {
  for ([[maybe_unused]] const auto turn : state) {
    const PanelFit fit = fit_panel(visits, options);
    benchmark::DoNotOptimize(move_rates(fit.model));
    benchmark::DoNotOptimize(hazard_ratios(fit.model));
    state.counters["log_likelihood"] = fit.log_likelihood;
    state.counters["converged"] = fit.converged ? 1 : 0;
  }
}

/// The environment variable CAV names the file that peers/panel_cav.R writes.
void panel_cav(benchmark::State& state, const std::vector<std::string>& covariates) {
  const char* path = std::getenv("CAV");
  if (path == nullptr) return state.SkipWithError("CAV is not set");
  time_panel_fit(
      state, read_visits(path, {.states = {.exact = {"4"}}}),
      {.moves =
           {{"1", "2"}, {"1", "4"}, {"2", "1"}, {"2", "3"}, {"2", "4"}, {"3", "2"}, {"3", "4"}},
       .stays = StayLaw::exponential,
       .unpenalised = true,
       .covariates = covariates,
       .threads = 1});
}
BENCHMARK_CAPTURE(panel_cav, plain, {});
BENCHMARK_CAPTURE(panel_cav, covariates, {"entry_age", "donor_age", "rejections"});

void panel_100000_subjects(benchmark::State& state) {
  time_panel_fit(state, panel_cohorts::five(100'000, 1).visits(),
                 panel_cohorts::five_options(StayLaw::exponential));
}
BENCHMARK(panel_100000_subjects);

}  // namespace panel_benchmark
