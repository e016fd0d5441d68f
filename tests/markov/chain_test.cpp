#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/evolve.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

TEST_CASE("rounded rows are rescaled up to 1e-6, and beyond that only on request") {
  const Chain close({"a", "b"}, Matrix<>{{0.333333, 0.666666}, {0.5, 0.5 + 2e-16}});
  CHECK_THAT(close("a", "a"), WithinRel(1.0 / 3, 1e-15));

  const Matrix<> far{{0.5, 0.5}, {0.333, 0.666}};
  CHECK_THROWS_WITH(Chain<>({"a", "b"}, far), mentions("row 'b' sums to 0.999"));
  CHECK_THAT(Chain<>({"a", "b"}, far, {.rescale = true})("b", "a"), WithinRel(1.0 / 3, 1e-15));
}

TEST_CASE("building a chain from its own matrix changes nothing") {
  Random random(1);
  const Chain<> chain = random_chain(40, 100, random);
  CHECK(Chain(chain.states(), chain.dense()).dense() == chain.dense());
}

TEST_CASE("a bad cell is named, in dense and sparse matrices") {
  for (const double bad : {undefined, infinity, -0.5}) {
    const Matrix<> matrix{{0.5, 0.5}, {bad, 1.5}};
    SparseRows<> sparse(2, 2);
    sparse.insert(0, 0) = 1;
    sparse.insert(1, 0) = bad;
    CHECK_THROWS_WITH(Chain<>({"a", "b"}, matrix, {.rescale = true}),
                      mentions("row 'b', column 'a'"));
    CHECK_THROWS_WITH(Chain<>({"a", "b"}, sparse), mentions("row 'b', column 'a'"));
  }
  CHECK_THROWS_WITH(Chain<>({"a", "b"}, Matrix<>{{0, 0}, {0, 1}}), mentions("'a' is all zeros"));
  CHECK_THROWS_WITH(Chain<>({"a"}, Matrix<>{{0, 1}, {0, 1}}), mentions("not 2 x 2"));
}

TEST_CASE("a number as a label is not an index") {
  const Chain chain({"10", "1", "2"}, Matrix<>{{0, 1, 0}, {0, 0, 1}, {0.25, 0.75, 0}});
  CHECK(chain("2", "10") == 0.25);
  CHECK(point_mass(chain, "1") == Vector<>::Unit(3, 1));
  CHECK_THROWS_WITH(point_mass(chain, "0"), mentions("there is no state '0'"));
}

TEST_CASE("classes and periods agree with the powers of the pattern") {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const Index n = 1 + random.below(9);
    const Chain<> chain = random_chain(n, 2, random);
    Matrix<> power = Matrix<>::Identity(n, n), reached = power;
    std::vector<Index> periods(to_size(n));
    for (Index k = 1; k <= 3 * n; ++k) {
      reached += power = power.lazyProduct(chain.dense()).eval();
      for (Index i = 0; i < n; ++i)
        if (power(i, i) > 0) periods[to_size(i)] = std::gcd(periods[to_size(i)], k);
    }
    for (const auto& group : chain.classes()) {
      const Index i = group.states[0];
      const Array<bool> ahead = reached.row(i).transpose().array() > 0;
      CHECK(group.states == detail::members(ahead && reached.col(i).array() > 0));
      CHECK(group.closed == (ahead.count() == std::ssize(group.states)));
      CHECK(group.period == periods[to_size(i)]);
    }
  }
}

TEST_CASE("evolution follows the two-state formula, step by step and in long jumps") {
  for (const double rate : {0.1, 1e-4, 1e-14}) {
    const Chain chain({"a", "b"}, Matrix<>{{1 - rate, rate}, {3 * rate, 1 - 3 * rate}});
    const auto steps = static_cast<Index>(0.7 / rate);
    const double truth = -std::expm1(static_cast<double>(steps) * std::log1p(-4 * rate)) / 4;
    check_close(evolve(chain, point_mass(chain, "a"), steps)[1], truth);
  }
}

TEST_CASE("a large sparse chain evolves") {
  const Chain<> chain = ladder(50'000, 0.5, 0.0);
  const Matrix<> table = evolution(chain, point_mass(chain, "0"), 4);
  CHECK(table(4, 2) == 6.0 / 16);
  check_close(evolve(chain, point_mass(chain, "0"), 100)[100], std::pow(0.5, 100));
  CHECK_THROWS_AS(chain.dense(), LimitError);
  CHECK_THROWS_AS(evolve(chain, point_mass(chain, "0"), 1'000'000'000), LimitError);
  CHECK_THROWS_WITH(evolve(chain, Vector<>::Ones(50'000), 1), mentions("sums to 50000"));
}
