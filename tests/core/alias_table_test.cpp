#include <vector>

#include <sojourn/core/alias_table.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("an alias table's cells add up to the weights, and zeros stay zero") {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    Array<> weights(1 + random.below(40));
    for (double& weight : weights)
      weight = random.below(3) == 0 ? 0 : std::exp(5 * random.normal());
    weights[random.below(weights.size())] = 1;
    const AliasTable table({weights.data(), to_size(weights.size())});

    Array<> chance = Array<>::Zero(weights.size());
    for (Index i = 0; i < table.size(); ++i) {
      const AliasTable::Cell cell = table.cells()[to_size(i)];
      chance[i] += cell.keep;
      chance[cell.alias] += 1 - cell.keep;
    }
    CHECK((chance / chance.sum() - weights / weights.sum()).abs().maxCoeff() < 1e-14);
    CHECK((weights == 0).select(chance, 0).sum() == 0);
  }
}

TEST_CASE("an alias table draws in proportion") {
  const AliasTable table(std::vector{1.0, 0.0, 3.0});
  Random random(3);
  std::vector<double> shares(3);
  for (int draw = 0; draw < 100'000; ++draw) shares[to_size(table(random))] += 1e-5;
  CHECK_THAT(shares[0], WithinAbs(0.25, 0.006));
  CHECK(shares[1] == 0);
  CHECK_THROWS_AS(AliasTable(std::vector{0.0, 0.0}), InputError);
  CHECK_THROWS_AS(AliasTable(std::vector{1.0, undefined}), InputError);
}
