#include <cstdlib>
#include <filesystem>

#include <benchmark/benchmark.h>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/plot/chart.hpp>

namespace {

using namespace sojourn;

/// The file that the environment variable INPUT names.
std::filesystem::path input_file() {
  const char* path = std::getenv("INPUT");
  return path != nullptr ? path : SOJOURN_SOURCE_DIR "/examples/data/colon.csv";
}

void read_numbers(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    const Csv csv = read_csv(input_file());
    Matrix<> values(csv.rows(), csv.columns());
    for (Index j = 0; j < csv.columns(); ++j)
      if (is_numeric(csv, j)) values.col(j) = numbers(csv, j, {.missing = true});
    benchmark::DoNotOptimize(values.data());
  }
}
BENCHMARK(read_numbers);

void read_cohort(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(read_histories(input_file()).subjects());
}
BENCHMARK(read_cohort);

void draw_curve(benchmark::State& state) {
  const plot::Values x = plot::spaced(0, 50, 1'000'000);
  plot::Chart chart;
  chart.add(plot::Line{.x = x, .y = plot::evaluate(x, [](double t) { return std::sin(t * t); })});
  for ([[maybe_unused]] const auto iteration : state)
    state.counters["bytes"] = static_cast<double>(svg(chart).size());
}
BENCHMARK(draw_curve);

}  // namespace
