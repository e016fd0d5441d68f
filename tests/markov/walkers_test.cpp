#include <cmath>

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/markov/passage_times.hpp>
#include <sojourn/markov/walkers.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

TEST_CASE("walkers agree with exact passages, on reducible chains too") {
  Random random(8);
  for (int trial = 0; trial < 24; ++trial) {
    const Index n = trial == 0 ? 90 : 2 + random.below(10);
    const Chain<> chain = random_chain(n, trial % 3 == 0 ? 5 * n : 3, random);
    const SimulatedPassage walks = simulate_first_passage(chain, "0", {.walkers = 3000});
    CHECK(walks.cut_short.sum() == 0);
    for (Index j = 1; j < n; ++j) {
      const PassageTimes<> exact = passage_times(chain, {chain.states()[j]});
      const auto arrived = static_cast<double>(walks.arrived[j]);
      CHECK_THAT(arrived, WithinAbs(3000 * exact.reach[0],
                                    5 * std::sqrt(3000 * exact.reach[0] * exact.never[0])));
      if (arrived == 0) CHECK(std::isnan(walks.mean[j]));
      if (arrived < 1000) continue;
      CHECK_THAT(walks.mean[j], WithinAbs(exact.mean[0], 5 * walks.standard_error[j] + 1e-12));
      CHECK_THAT(walks.sd[j], WithinAbs(exact.sd[0], 0.25 * exact.sd[0] + 1e-12));
    }
  }
}

TEST_CASE("walkers round a cycle count their steps exactly, and time the return") {
  const Chain cycle({"a", "b", "c"}, Matrix<>{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  const SimulatedPassage walks = simulate_first_passage(cycle, "b", {.walkers = 1001});
  CHECK(walks.mean == Vector<>{{2, 3, 1}});
  CHECK(walks.sd.isZero());
  CHECK(walks.steps == 3003);
  CHECK(simulate_first_passage(cycle, "b", {.walkers = 7, .targets = {"a"}}).steps == 14);
}

TEST_CASE("first visits are timed exactly on walks of many epochs") {
  const Index n = 40'000;
  const Chain<> line = ladder(n, 1.0, 0.0);
  const SimulatedPassage walks = simulate_first_passage(line, "0", {.walkers = 19});
  CHECK(walks.mean.tail(n - 1) == Vector<>::LinSpaced(n - 1, 1, n - 1));
  CHECK(walks.steps == 19 * (n - 1));
  const SimulatedPassage cut = simulate_first_passage(
      line, "0", {.walkers = 19, .targets = {"16384", "32769", "32770"}, .max_steps = 32'769});
  CHECK(cut.mean[16'384] == 16'384);
  CHECK(cut.mean[32'769] == 32'769);
  CHECK(cut.cut_short[32'770] == 19);
}

TEST_CASE("both layouts of the step table draw in proportion, and never a zero") {
  Random random(11);
  for (const Index n : {Index{3}, Index{50}, Index{300}}) {
    const Chain<> chain = random_chain(n, 3, random);
    const detail::StepTable table(chain, detail::indices_below(n));
    // An even sweep of the 32 bits, and then the draws at both of their ends.
    const std::size_t draws = 1 << 16;
    std::vector<std::uint32_t> path(2 * draws, 1);
    for (std::uint32_t k = 0; k < draws; ++k) path[draws + k] = k * 0x9e37'79b9;
    for (std::uint32_t k = 0; k < 128; ++k) path[draws + k] = k - 64;
    table.walk(path, draws);
    Array<> shares = Array<>::Zero(n);
    for (std::size_t k = 0; k < draws; ++k) {
      if (path[draws + k] >= n) FAIL("there is no state " << path[draws + k]);
      shares[path[draws + k]] += 1.0 / draws;
    }
    const Array<> chances = chain.dense().row(1);
    CHECK((shares - chances).abs().maxCoeff() < 0.004);
    CHECK((chances == 0).select(shares, 0).sum() == 0);
  }
}

TEST_CASE("an unreachable target takes no steps") {
  const SimulatedPassage walks = simulate_first_passage(
      ladder(5, 0.5, 0.0), "2", {.targets = {"0"}, .max_steps = 1'000'000'000'000});
  CHECK(walks.steps == 0);
  CHECK(walks.arrived[0] == 0);
  CHECK(walks.cut_short[0] == 0);
}

TEST_CASE("walks cut short are counted and left out of the mean") {
  const SimulatedPassage walks =
      simulate_first_passage(ladder(2, 0.5, 0.0), "0", {.walkers = 20'000, .max_steps = 2});
  CHECK(walks.arrived[1] + walks.cut_short[1] == 20'000);
  CHECK_THAT(static_cast<double>(walks.cut_short[1]), WithinAbs(5000, 300));
  CHECK_THAT(walks.mean[1], WithinAbs(4.0 / 3, 0.02));
  CHECK(walks.cut_short[0] == 0);  // there is no way back
  CHECK_THAT(*cut_short_warning(walks), mentions("cut short"));
}

TEST_CASE("walkers cross a large sparse chain") {
  const SimulatedPassage walks =
      simulate_first_passage(ladder(20'000, 0.5, 0.0), "0", {.walkers = 40, .targets = {"19999"}});
  CHECK_THAT(walks.mean[19'999], WithinAbs(39'998, 5 * 200 / std::sqrt(40)));
}

TEST_CASE("a simulated path gives its chain back") {
  Random random(9);
  const Chain<> chain = random_chain(5, 30, random);
  const Sequences path{chain.states(), {simulate_path(chain, "2", 200'000, random)}};
  CHECK(path.paths[0][0] == 2);
  CHECK((estimate_chain(path).chain.dense() - chain.dense()).cwiseAbs().maxCoeff() < 0.015);
}

TEST_CASE("so do many short paths") {
  Random random(12);
  const Chain<> chain = random_chain(5, 30, random);
  Sequences paths{chain.states()};
  for (int k = 0; k < 20'000; ++k) paths.paths.push_back(simulate_path(chain, "2", 10, random));
  CHECK(paths.paths[0].size() == 11);
  CHECK((estimate_chain(paths).chain.dense() - chain.dense()).cwiseAbs().maxCoeff() < 0.015);
}

TEST_CASE("walkers are the same on any number of threads, and can be cancelled", "[threads]") {
  Random random(10);
  const Chain<> chain = random_chain(20, 60, random);
  const auto one = simulate_first_passage(chain, "0", {.seed = 5, .threads = 1});
  const auto two = simulate_first_passage(chain, "0", {.seed = 5, .threads = 2});
  CHECK(one.mean == two.mean);
  CHECK(one.sd == two.sd);
  CHECK(one.mean != simulate_first_passage(chain, "0", {.seed = 6}).mean);
  const WalkOptions endless{.walkers = 1'000'000'000'000,
                            .threads = 2,
                            .progress = [](double share) { return share < 1e-8; }};
  CHECK_THROWS_AS(simulate_first_passage(chain, "0", endless), Cancelled);
}
