#include <cmath>

#include <sojourn/core/alias_table.hpp>
#include <sojourn/markov/estimate.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

TEST_CASE("no step is counted from one sequence to the next") {
  Sequences sequences;
  sequences.add({"10", "2", "2", "10"});
  sequences.add({"2"});
  sequences.add({});
  sequences.add({"10", "2"});
  const ChainEstimate estimate = estimate_chain(sequences);
  CHECK(estimate.counts.toDense() == Matrix<>{{0, 2}, {1, 1}});
  CHECK(estimate.chain("2", "10") == 0.5);

  // With 2 of 2, the lower limit solves p^2 = 0.025.
  const TransitionIntervals limits = confidence_intervals(estimate);
  check_close(limits.lower(0, 1), std::sqrt(0.025));
  CHECK(limits.upper(0, 1) == 1);
  CHECK(limits.lower(0, 0) == 0);
}

TEST_CASE("a state never left is reported, and may be declared absorbing") {
  Sequences sequences;
  sequences.add({"well", "ill", "dead"});
  CHECK_THROWS_WITH(estimate_chain(sequences), mentions("no sequence has a step from 'dead'"));
  const ChainEstimate estimate = estimate_chain(sequences, {.absorbing = {"dead"}});
  CHECK(estimate.chain("dead", "dead") == 1);
  CHECK(confidence_intervals(estimate).lower(2, 2) == 1);
  CHECK_THROWS_WITH(estimate_chain(sequences, {.absorbing = {"dead", "ill"}}),
                    mentions("'ill' is declared absorbing"));
  CHECK_THROWS_WITH(estimate_chain(sequences, {.absorbing = {"Dead"}}),
                    mentions("no state 'Dead'"));
}

TEST_CASE("intervals cover the true chances") {
  const Matrix<> truth{{0.7, 0.28, 0.02}, {0.1, 0.5, 0.4}, {0.3, 0.3, 0.4}};
  std::vector<AliasTable> rows;
  rows.reserve(3);
  for (Index i = 0; i < 3; ++i)
    rows.emplace_back(std::vector{truth(i, 0), truth(i, 1), truth(i, 2)});
  Random random(7);
  Index covered = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Index> path{0};
    while (path.size() < 400) path.push_back(rows[to_size(path.back())](random));
    const auto limits = confidence_intervals(estimate_chain({numbered(3), {path}}));
    covered +=
        (limits.lower.array() <= truth.array() && truth.array() <= limits.upper.array()).count();
  }
  CHECK_THAT(static_cast<double>(covered) / 1800, WithinAbs(0.965, 0.025));
}
