#include <cmath>

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/evolve.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_times.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

TEST_CASE("stationary laws balance, on dense and sparse chains of many sizes") {
  Random random(3);
  for (const Index n : {1, 2, 7, 9, 16, 33, 64, 150, 300})
    for (const Index exits : {Index{3}, 4 * n}) {
      const Chain<> chain = random_chain(n, exits, random);
      for (const Vector<>& law : stationary_laws(chain)) {
        check_close(law.sum(), 1);
        const Vector<> next = evolve(chain, law, 1);
        CHECK(((next - law).array().abs() <= 1e-13 * law.array()).all());
      }
    }
}

TEST_CASE("all pairs agree with one target at a time, on reducible chains too") {
  Random random(4);
  for (int trial = 0; trial < 60; ++trial) {
    const Index n = trial < 56 ? 1 + random.below(14) : 30 + random.below(50);
    const Chain<> chain = random_chain(n, trial % 2 == 0 ? 2 : 3 * n, random);
    const PassageMoments<> pairs = first_passage_moments(chain);
    CHECK(mean_first_passage(chain) == pairs.mean);
    for (Index j = 0; j < n; ++j) {
      const PassageTimes<> times = passage_times(chain, {chain.states()[j]});
      const Index i = random.below(n);
      if (i == j) continue;
      check_close(pairs.mean(i, j), times.certain[i] ? times.mean[i] : infinity);
      check_close(pairs.sd(i, j), times.certain[i] ? times.sd[i] : infinity, 1e-11);
    }
    // Kac: the mean return time is 1 over the stationary chance, and infinite if that is 0.
    Vector<> total = Vector<>::Zero(n);
    for (const Vector<>& law : stationary_laws(chain)) total += law;
    for (Index j = 0; j < n; ++j) check_close(pairs.mean(j, j), 1 / total[j]);
  }
}

TEST_CASE("expected visits and the long run of a reducible chain") {
  const Chain chain({"well", "ill", "cured", "dead"},
                    Matrix<>{{0.5, 0.25, 0.25, 0}, {0.5, 0, 0, 0.5}, {0, 0, 1, 0}, {0, 0, 0, 1}});
  const Matrix<> truth{{8.0 / 3, 2.0 / 3, infinity, infinity},
                       {4.0 / 3, 4.0 / 3, infinity, infinity},
                       {0, 0, infinity, 0},
                       {0, 0, 0, infinity}};
  const Matrix<> visits = expected_visits(chain);
  for (Index k = 0; k < truth.size(); ++k) check_close(visits(k), truth(k));
  CHECK(
      long_run_law(chain, point_mass(chain, "well")).isApprox(Vector<>{{0, 0, 2.0 / 3, 1.0 / 3}}));
  CHECK_THROWS_WITH(stationary_law(chain), mentions("2 closed classes"));
}

TEST_CASE("a nearly deterministic passage keeps its small deviation") {
  const double stay = 0x1p-40;
  const Chain<> chain = ladder(30, 1 - stay, 0.0);
  const double truth = std::sqrt(29 * stay) / (1 - stay);
  check_close(passage_times(chain, {"29"}).sd[0], truth);
  check_close(first_passage_moments(chain).sd(0, 29), truth);
}

TEST_CASE("times past the range of double are infinite, and spoil no other") {
  const Chain<> chain = ladder(100, 5e-6, 0.5);
  const PassageMoments<> pairs = first_passage_moments(chain);
  CHECK(pairs.mean(0, 99) == infinity);
  CHECK_FALSE(pairs.sd.hasNaN());
  check_close(pairs.mean(0, 1), 2e5);
  check_close(pairs.mean(99, 98), 2);
  check_close(passage_times(chain, {"99"}).reach[0], 1);
  check_close(stationary_law(chain)[50], 0.99999e-250);
}

TEST_CASE("two wells share the stationary law across a barrier of 1e-400") {
  Matrix<> matrix = ladder(41, 5e-21, 0.5).dense();
  matrix.bottomRows(20) = matrix.topRows(20).reverse().eval();
  matrix.row(20).segment(19, 3) << 0.5, 0, 0.5;
  const Vector<> law = stationary_law(Chain(numbered(41), matrix));
  check_close(law[0], 0.5);
  check_close(law[40], 0.5);
}

TEST_CASE("a sparse chain of 100,000 states is solved exactly") {
  const Index n = 100'000;
  const Chain<> chain = ladder(n, 0.5, 0.5);
  check_close(stationary_law(chain)[17], 1e-5, 1e-10);
  check_close(passage_times(chain, {"99999"}).mean[0], static_cast<double>(n * (n - 1)), 1e-10);
  CHECK_THROWS_AS(mean_first_passage(chain), LimitError);
}

TEST_CASE("states whose chance of arriving underflows spoil no other") {
  SparseRows<> matrix = ladder(2000, 0.001, 0.0).matrix();
  for (Index i = 1; i + 1 < 2000; ++i)
    matrix.coeffRef(i, 0) = std::exchange(matrix.coeffRef(i, i), 0);
  matrix.coeffRef(0, 1) = 0;
  const PassageTimes<> times =
      passage_times(Chain<>(numbered(2000), matrix, {.rescale = true}), {"1999"});
  check_close(times.reach[1989], 1e-30);
  check_close(times.mean[1989], 10);
  CHECK(times.reach[1] == 0);
}

TEST_CASE("sparse elimination gives way to dense where it would fill in") {
  std::vector<Arc> arcs(900);
  for (Index k = 0; k < 900; ++k) arcs[to_size(k)] = {k / 30, k % 30};
  CHECK(EliminationPlan::within(9000, 30, arcs).has_value());
  CHECK_FALSE(EliminationPlan::within(7000, 30, arcs).has_value());
}

TEST_CASE("the series for chains that mix quickly agrees with elimination") {
  Random random(12);
  const Index n = 200;
  for (const double leak : {0.3, 1e-3, 1e-14}) {
    std::vector<Arc> arcs;
    for (Index k = 4; k < 4 * n; ++k) arcs.push_back({k / 4, 1 + random.below(n - 1)});
    const std::vector<double> weights(arcs.size(), (1 - leak) / 4);
    std::vector<double> leaks(to_size(n), leak);
    leaks[0] = 1;  // a state apart from the rest

    const Vector<> b = Vector<>::LinSpaced(n, 1, 2), exits = Vector<>::Map(leaks.data(), n);
    SparseRows<> q(n, n);
    for (const Arc& arc : arcs) q.coeffRef(arc.from, arc.to) += weights[0];
    Vector<> exact = b;
    const EliminationPlan plan(n, arcs);
    SparseElimination<double> elimination(plan);
    elimination.factor(weights, leaks);
    elimination.solve({exact.data(), to_size(n)});
    CHECK_FALSE(detail::sum_series(q, exits, b, 1e4).has_value());
    const Vector<> series = detail::sum_series(q, exits, b, 1e7).value();
    CHECK((series.array() / exact.array() - 1).abs().maxCoeff() < 1e-12);
  }
}
