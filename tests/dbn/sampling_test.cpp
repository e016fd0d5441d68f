#include <cmath>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

TEST_CASE("trajectories follow the network") {
  Random random(8);
  const Network network = random_network(random, 5);
  const Nodes& nodes = network.nodes();
  const Marginals exact = predict(Engine(network), 3);
  Matrix<> shares = Matrix<>::Zero(exact.table.rows(), 4);
  for (const Evidence& trajectory : sample_trajectories(network, 10'000, 3))
    for (Index t = 0; t <= 3; ++t)
      for (std::size_t node = 0; node < nodes.size(); ++node)
        shares(to_index(nodes.offset(node) + *trajectory.state(t, node)), t) += 1e-4;
  CHECK(largest_gap(shares, exact.table) < 4 * 0.005);
}

TEST_CASE("particles agree with exact inference within their errors") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 5);
    const Engine engine(network);
    const Evidence evidence =
        random_evidence(network, sample_trajectory(network, 8, random), random);
    const ParticleOptions options{.steps = 10, .particles = 20'000, .seed = seed};
    const SampledMarginals filtered = particle_filter(network, evidence, options);
    const SampledMarginals smoothed = particle_smooth(network, evidence, options);
    const auto error = [](const SampledMarginals& m) {
      return 0.5 / std::sqrt(m.effective_size.minCoeff());
    };
    CHECK(largest_gap(filtered.table, filter(engine, evidence, {.steps = 10}).table) <
          6 * error(filtered));
    CHECK(largest_gap(smoothed.table, smooth(engine, evidence, {.steps = 10}).table) <
          6 * error(smoothed));
    CHECK_THAT(filtered.log_evidence, WithinAbs(log_evidence(engine, evidence), 0.2));
    CHECK(smoothed.log_evidence == filtered.log_evidence);
  }
}

TEST_CASE("resampling keeps particles alive over a long sequence") {
  const Network network = coupled_chains(1, 4);
  Random random(2);
  Evidence seen = sample_trajectory(network, 1000, random);
  for (Index t = 0; t <= 1000; ++t) seen.forget(t, 0);
  const SampledMarginals sampled = particle_filter(network, seen, {.particles = 1000});
  CHECK(sampled.effective_size.minCoeff() > 100);
  CHECK_THAT(sampled.log_evidence, WithinRel(log_evidence(Engine(network), seen), 0.005));
}

TEST_CASE("particles that all fail say where") {
  const Network network = NetworkBuilder().constant("A", {"x", "y"}, {0.5, 0.5}).build();
  CHECK_THROWS_WITH(particle_filter(network, Evidence(network, {{1, "A", "x"}, {4, "A", "y"}})),
                    mentions("evidence at slice 4"));
}

TEST_CASE("a network too large to be exact is sampled alike on any number of threads",
          "[threads]") {
  const Network network = coupled_chains(40, 2);
  const Evidence evidence(network, {{1, "Obs3", "s0"}, {2, "Hidden7", "s1"}, {3, "Hidden8", "s1"}});
  const auto run = [&](int threads) {
    return particle_smooth(network, evidence, {.particles = 3000, .threads = threads});
  };
  const SampledMarginals one = run(1);
  CHECK(one.table == run(2).table);
  CHECK(one("Hidden7", "s1")[2] == 1);
}
