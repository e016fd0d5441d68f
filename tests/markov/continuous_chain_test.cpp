#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/continuous_chain.hpp>
#include <sojourn/markov/continuous_analysis.hpp>
#include <sojourn/markov/continuous_simulation.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace continuous_chain_test {
using namespace sojourn;

ContinuousChain<> two_way(double a, double b) {
  return {{"well", "ill"}, Matrix<>{{-a, a}, {b, -b}}};
}

ContinuousChain<> relapsing() {
  return {{"well", "ill", "dead", "cured"},
          Matrix<>{{0, 0.5, 0.1, 0.2}, {1, 0, 0.6, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}}};
}

TEST_CASE("a two-state continuous chain has its closed forms, however stiff") {
  for (const auto& [a, b, t] : {std::array{0.3, 0.7, 2.0},
                                {1e-9, 1e6, 1e3},
                                {1e8, 3e8, 1e-8},
                                {2e-7, 1e-7, 1e7},
                                {0.3, 0.7, 1e-30}}) {
    const ContinuousChain<> chain = two_way(a, b);
    const double share = a / (a + b), ill = -share * std::expm1(-(a + b) * t);
    const Vector<> start = point_mass(chain, "well");
    CHECK_THAT(transition_matrix(chain, t)(0, 1), WithinRel(ill, 1e-12));
    CHECK_THAT(transition_matrix(chain, t)(1, 0), WithinRel(ill * b / a, 1e-12));
    CHECK_THAT(evolve(chain, start, t)[1], WithinRel(ill, 1e-12));
    CHECK_THAT(evolve(chain, start, infinity)[1], WithinRel(share, 1e-13));
    CHECK_THAT(stationary_law(chain)[1], WithinRel(share, 1e-13));
    CHECK_THAT(time_in_states(chain, start, t)[0], WithinRel(t - share * t + ill / (a + b), 1e-12));
    const PassageMoments<> pairs = first_passage_moments(chain);
    CHECK_THAT(pairs.mean(0, 1), WithinRel(1 / a, 1e-13));
    CHECK_THAT(pairs.sd(0, 1), WithinRel(1 / a, 1e-12));
    CHECK_THAT(pairs.mean(0, 0), WithinRel(1 / a + 1 / b, 1e-13));
    CHECK_THAT(pairs.sd(1, 1), WithinRel(std::hypot(1 / a, 1 / b), 1e-12));
    CHECK_THAT(mean(first_passage(chain, "ill", "ill")), WithinRel(1 / a + 1 / b, 1e-12));
  }
}

TEST_CASE("a slow exit from a quick continuous loop keeps its digits") {
  const ContinuousChain chain({"a", "b", "dead"}, Matrix<>{{0, 1e9, 0}, {1e9, 0, 2e-9}, {0, 0, 0}});
  const Vector<> start = point_mass(chain, "a");
  CHECK_THAT(evolve(chain, start, 1e9)[2], WithinRel(1 - std::exp(-1.0), 1e-12));
  CHECK_THAT(cdf(first_passage(chain, "a", "dead"), 1e9), WithinRel(1 - std::exp(-1.0), 1e-11));
  CHECK_THAT(time_in_states(chain, start)[1], WithinRel(5e8, 1e-13));
  CHECK_THAT(time_in_states(chain, start, 1e9)[1], WithinRel(5e8 * (1 - std::exp(-1.0)), 1e-12));
  CHECK(time_in_states(chain, start)[2] == infinity);
}

TEST_CASE("a continuous passage that may never end agrees with P(t), and with walkers") {
  const ContinuousChain<> chain = relapsing();
  const AnyLaw<> death = first_passage(chain, "well", "dead");
  const double chance = (0.1 + 0.5 * 0.6 / 1.6) / (0.8 - 0.5 / 1.6);
  CHECK_THAT(reach(death), WithinRel(chance, 1e-14));
  CHECK_THAT(absorption(chain)(0, 0), WithinRel(chance, 1e-14));
  CHECK_THAT(cdf(death, 3.0), WithinRel(transition_matrix(chain, 3)(0, 2), 1e-12));
  const PassageTimes<> times = passage_times(chain, {"dead"});
  CHECK_THAT(mean(given_arrival(death)), WithinRel(times.mean[0], 1e-12));
  CHECK_THAT(std::sqrt(variance(given_arrival(death))), WithinRel(times.sd[0], 1e-12));
  CHECK_THAT(reach(first_passage(chain, "well", "well")), WithinRel(0.5 / 0.8 / 1.6, 1e-14));
  CHECK(reach(first_passage(chain, "dead", "dead")) == 0);
  CHECK(reach(first_passage(chain, "dead", "well")) == 0);
  CHECK(cdf(first_passage(chain, Vector<>{{0.75, 0, 0.25, 0}}, {"dead"}), 0.0) > 0.2499);
  CHECK(cdf(first_passage(chain, point_mass(chain, "dead"), {"dead"}), 0.0) == 1);

  const SimulatedPassage walks = simulate_first_passage(chain, "well", {.threads = 1});
  CHECK_THAT(walks.mean[2], WithinAbs(times.mean[0], 4 * walks.standard_error[2]));
  CHECK_THAT(static_cast<double>(walks.arrived[2]), WithinAbs(1e4 * chance, 200));
  CHECK_THAT(static_cast<double>(walks.arrived[0]), WithinAbs(1e4 * 0.5 / 0.8 / 1.6, 200));
  CHECK(simulate_first_passage(chain, "well", {.threads = 3}).mean == walks.mean);
  CHECK(simulate_first_passage(chain, "well", {.max_steps = 1}).cut_short[2] > 0);

  Random random(3);
  const TimedPath path = simulate_path(two_way(2, 2), "well", 1000, random);
  CHECK_THAT(static_cast<double>(path.times.size()), WithinAbs(2000, 180));
  CHECK(path.times.back() <= 1000);
  CHECK(to_flowgraph(chain).branches()[0].probability == 0.5 / 0.8);
}

TEST_CASE("a long sparse continuous chain is Poisson's process") {
  constexpr Index n = 3000;
  Labels states;
  std::vector<Eigen::Triplet<double>> cells;
  for (int i = 0; i < n; ++i) {
    states.add(std::to_string(i));
    if (i > 0) cells.emplace_back(i - 1, i, 1.5);
  }
  SparseRows<> rates(n, n);
  rates.setFromTriplets(cells.begin(), cells.end());
  const ContinuousChain chain(states, rates);
  const Vector<> start = point_mass(chain, "0");
  CHECK_THAT(evolve(chain, start, 40)[70],
             WithinRel(std::exp(70 * std::log(60.0) - 60 - std::lgamma(71.0)), 1e-11));
  CHECK_THAT(time_in_states(chain, start)[2000], WithinRel(1 / 1.5, 1e-12));
  CHECK_THROWS_AS(transition_matrix(chain, 1), LimitError);
}

TEST_CASE("matrices of rates are checked, and told from those of probabilities") {
  const auto read = [](const std::string& rows, bool rescale = false) {
    return read_continuous_chain(Csv("a,b\n" + rows, "q.csv"), {.rescale = rescale});
  };
  CHECK(read("-0.333333,0.3333333\n0,0\n")("a", "a") == -0.3333333);
  CHECK(read("-1,2\n0,0\n", true).leaving()[0] == 2);
  CHECK_THROWS_WITH(read("-1,2\n0,0\n"), mentions("q.csv, line 2: row 'a' sums to 1, not 0"));
  CHECK_THROWS_WITH(read("-1,2\n1,-2\n"), mentions("transpose"));
  CHECK_THROWS_WITH(read("0.5,0.5\n0,1\n"), mentions("probabilities"));
  CHECK_THROWS_WITH(read("0,-1\n0,0\n"), mentions("column 'b' holds -1, which is not a rate"));
  CHECK_THROWS_WITH(read_chain(Csv("a,b\n-1,1\n0,0\n", "q.csv"), {.rescale = true}),
                    mentions("--rates"));
  CHECK_THROWS_WITH(read_chain(Csv("a,b\n0,3\n0,0\n", "q.csv")), mentions("--rates"));
}

TEST_CASE("a continuous chain's model file reads back exactly") {
  const ContinuousChain<> saved =
      read_continuous_chain(in_repository("tests/data/models/continuous_chain_v1.json"));
  CHECK(saved.dense() == relapsing().dense());
  const ContinuousChain<> chain = two_way(0.1 / 3, 1e-70);
  CHECK(read_continuous_chain(ModelFile(model_text(chain), "m", continuous_chain_format)).dense() ==
        chain.dense());
}

}  // namespace continuous_chain_test
