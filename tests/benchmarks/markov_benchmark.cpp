#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include <benchmark/benchmark.h>

#include <sojourn/io/sites.hpp>
#include <sojourn/markov.hpp>

namespace markov_bench {

using namespace sojourn;

Labels numbered(Index count) {
  Labels names;
  while (names.size() < count) names.add(text("s", names.size()));
  return names;
}

/// Uniform random weights, but for the last `absorbing` states. If OUTPUT is set, the matrix is
/// written there for the peers.
Chain<> dense_chain(Index n, Index absorbing = 0) {
  Random random(1);
  Matrix<> weights(n, n);
  for (double& weight : weights.reshaped()) weight = random.uniform();
  for (Index i = n - absorbing; i < n; ++i) weights.row(i) = Vector<>::Unit(n, i);
  Chain<> chain(numbered(n), weights, {.rescale = true});
  if (const char* path = std::getenv("OUTPUT")) {
    std::ofstream file(path);
    file.precision(17);
    for (const auto& name : chain.states()) file << ',' << name;
    const Matrix<> matrix = chain.dense();
    for (Index i = 0; i < n; ++i) {
      file << '\n' << chain.states()[i];
      for (const double chance : matrix.row(i)) file << ',' << chance;
    }
    file << '\n';
  }
  return chain;
}

SpreadProblem lung() {
  return spread_problem(read_sites(SOJOURN_SOURCE_DIR "/examples/data/lung_autopsy.csv",
                                   {.target = "lung_count", .generic = "generic_share_estimate"}),
                        "Lung");
}

void stationary(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0));
  Vector<> law;
  for ([[maybe_unused]] auto run : state) law = stationary_law(chain);
  state.counters["error"] = (evolve(chain, law, 1).array() / law.array() - 1).abs().maxCoeff();
}
BENCHMARK(stationary)->Arg(50)->Arg(500);

void all_pairs(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0));
  Matrix<> mean;
  for ([[maybe_unused]] auto run : state) mean = mean_first_passage(chain);
  // Kac's formula: a return time is 1 over the stationary chance.
  state.counters["error"] =
      (mean.diagonal().array() * stationary_law(chain).array() - 1).abs().maxCoeff();
}
BENCHMARK(all_pairs)->Arg(50)->Arg(500)->Arg(2000);

void absorbed(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0), 3);
  Matrix<> ends;
  for ([[maybe_unused]] auto run : state) ends = absorption(chain);
  const Matrix<> stepped = chain.dense().lazyProduct(ends);
  state.counters["error"] = (stepped - ends).cwiseAbs().maxCoeff() / ends.mean();
}
BENCHMARK(absorbed)->Arg(500);

/// Building a chain checks it and finds its classes and periods.
void classes(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0), 3);
  const Matrix<> matrix = chain.dense();
  for ([[maybe_unused]] auto run : state)
    state.counters["classes"] =
        static_cast<double>(Chain<>(chain.states(), matrix).classes().size());
}
BENCHMARK(classes)->Arg(500);

void evolved(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0), 3);
  const Vector<> start = point_mass(chain, "s0");
  for ([[maybe_unused]] auto run : state) benchmark::DoNotOptimize(evolution(chain, start, 1000));
}
BENCHMARK(evolved)->Arg(50)->Arg(500);

/// The least that 1,000 steps can take, since each reads the whole matrix.
void bare_reads(benchmark::State& state) {
  Matrix<> matrix = Matrix<>::Ones(state.range(0), state.range(0));
  for ([[maybe_unused]] auto run : state)
    for (int step = 0; step < 1000; ++step) {
      benchmark::DoNotOptimize(matrix.data());
      benchmark::DoNotOptimize(matrix.sum());
    }
}
BENCHMARK(bare_reads)->Arg(50)->Arg(500)->MinTime(0.1);

/// From paths of 100 steps. If SEQUENCES is set, they are written there for the peers.
void estimated(benchmark::State& state) {
  const Chain<> chain = dense_chain(20);
  Random random(2);
  Sequences seen{chain.states()};
  while (std::ssize(seen.paths) < state.range(0))
    seen.paths.push_back(simulate_path(chain, "s0", 100, random));
  if (const char* path = std::getenv("SEQUENCES")) {
    std::ofstream file(path);
    file << "id,step,state\n";
    for (std::size_t id = 0; id < seen.paths.size(); ++id)
      for (int step = 0; const Index visited : seen.paths[id])
        file << id << ',' << step++ << ',' << visited << '\n';
  }
  TransitionIntervals limits;
  for ([[maybe_unused]] auto run : state) {
    const ChainEstimate estimate = estimate_chain(seen);
    if (state.range(1) != 0) limits = confidence_intervals(estimate);
  }
  if (state.range(1) == 0) return;
  const Eigen::ArrayXXd truth = chain.dense();
  state.counters["covered"] =
      (limits.lower.array() <= truth && truth <= limits.upper.array()).cast<double>().mean();
}
BENCHMARK(estimated)->Args({1000, 0})->Args({1000, 1})->Args({10'000, 0});

void walkers(benchmark::State& state) {
  const Chain<> chain = dense_chain(state.range(0));
  const WalkOptions options{.walkers = 25'000'000 / chain.size(),
                            .threads = static_cast<int>(state.range(1))};
  SimulatedPassage walks;
  for ([[maybe_unused]] auto run : state) walks = simulate_first_passage(chain, "s0", options);
  const Vector<> gaps = walks.mean - mean_first_passage(chain).row(0).transpose();
  state.counters["steps"] = static_cast<double>(walks.steps);
  state.counters["errors"] = gaps.cwiseQuotient(walks.standard_error).cwiseAbs().maxCoeff();
}
BENCHMARK(walkers)->Args({50, 1})->Args({50, 2})->Args({500, 1})->UseRealTime();

void ensemble(benchmark::State& state) {
  const SpreadProblem problem = lung();
  const EnsembleOptions options{.training = {.primary = "Lung"},
                                .singular_values = state.range(1) != 0,
                                .threads = static_cast<int>(state.range(0))};
  for ([[maybe_unused]] auto run : state)
    state.counters["residual"] =
        train_ensemble(problem.start, problem.target, options).largest_residual;
}
BENCHMARK(ensemble)->Args({1, 0})->Args({1, 1})->Args({2, 1})->UseRealTime();

/// The paper's six steps as written, on Eigen, for 1,000 matrices and with no statistics.
void transcription(benchmark::State& state) {
  const SpreadProblem problem = lung();
  const Vector<>& v = problem.target;
  Vector<> r;
  for ([[maybe_unused]] auto run : state)
    for (std::uint64_t member = 0; member < 1000; ++member) {
      Matrix<> a = problem.start.dense();
      for (Random random(1, member);;) {
        r.noalias() = a.transpose() * v;
        r -= v;
        const double norm = r.norm();
        if (norm <= 1e-5) break;
        Index high = 0, low = 0;
        r.maxCoeff(&high);
        r.minCoeff(&low);
        const Index row = random.below(a.rows());
        const double delta = std::min(0.28 * norm, a(row, high));
        a(row, high) -= delta;
        a(row, low) += delta;
      }
      benchmark::DoNotOptimize(a.data());
    }
}
BENCHMARK(transcription);

/// A ring on which each state leads to three of its ten nearest.
void sparse_passage(benchmark::State& state) {
  const Index n = state.range(0);
  Random random(1);
  SparseRows<> weights(n, n);
  weights.reserve(Eigen::VectorXi::Constant(n, 3));
  for (Index i = 0; i < n; ++i)
    for (const Index jump : {Index{1}, 1 + random.below(5), n - 1 - random.below(5)})
      weights.coeffRef(i, (i + jump) % n) += 1;
  const Chain<> chain(numbered(n), weights, {.rescale = true});
  double time = 0;
  for ([[maybe_unused]] auto run : state) time = mean(first_passage(chain, "s0", "s0"));
  state.counters["error"] = std::abs(time * stationary_law(chain)[0] - 1);
}
BENCHMARK(sparse_passage)->Arg(100'000);

}  // namespace markov_bench
