#include <cmath>
#include <string>

#include <sojourn/io/life_table.hpp>
#include <sojourn/io/rewards.hpp>

#include "support/catch.hpp"

namespace reward_files_test {
using namespace sojourn;

TEST_CASE("an uncertain value is read in any of its forms, and a doubtful one is refused") {
  CHECK(parse_uncertain("0.25").is_fixed());
  CHECK_THAT(parse_uncertain("Beta(80, 20)").centre(), WithinRel(0.8, 1e-15));
  CHECK(parse_uncertain("gamma(rate = 2, shape = 8)").centre() == 4);
  CHECK(parse_uncertain("gamma(shape=8 scale=2)").centre() == 16);
  CHECK(parse_uncertain("gamma(mean=1,5; sd=0,2)").centre() == 1.5);
  CHECK(parse_uncertain("log-normal(mu=0 sigma=1)").centre() == 1);
  Random one(1), other(1);
  CHECK_THAT(parse_uncertain("lognormal(median=1 lower=0.5 upper=2)").draw(one),
             WithinRel(Uncertain::lognormal(1, std::log(2) / 1.959964).draw(other), 1e-6));
  CHECK_THROWS_WITH(parse_uncertain("gamma(2 3)"),
                    mentions("gamma(mean=... sd=...) or gamma(shape=... scale=...)"));
  CHECK_THROWS_WITH(parse_uncertain("beta(0.8 0.05)"), mentions("beta(mean=... sd=...)"));
  CHECK_THROWS_WITH(parse_uncertain("normal(mean=1,000 sd=5)"), mentions("thousands"));
  CHECK_THROWS_WITH(parse_uncertain("normal(mean=1 sd=5 df=3)"), mentions("is not normal("));
  CHECK_THROWS_WITH(parse_uncertain("poisson(3)"), mentions("nor a normal"));
}

TEST_CASE("files of rewards and of changes are read by name") {
  const auto rewards = read_rewards(
      Csv("Strategy;To;From;cost;until\n;NA;well;12,5;\ndrug;ill;well;normal(3 1);2\n", "r.csv"));
  REQUIRE(rewards.size() == 2);
  CHECK(
      (rewards[0].to.empty() && rewards[0].value.centre() == 12.5 && rewards[0].until == infinity));
  CHECK((rewards[1].strategy == "drug" && !rewards[1].value.is_fixed() && rewards[1].until == 2));
  CHECK_THROWS_WITH(read_rewards(Csv("from,to,cost\nwell,,gamma(1)\n", "r.csv")),
                    mentions("line 2, column 'cost'"));
  CHECK_THROWS_WITH(read_rewards(Csv("from,to,cost\n,,5\n", "r.csv")), mentions("column 'from'"));
  CHECK_THROWS_WITH(read_rewards(Csv("from,to,cost,cost\na,,5,6\n", "r.csv")),
                    mentions("two columns"));

  const auto changes =
      read_changes(Csv("from,to,Hazard ratio,Scale,until\na,b,0.7,,5\nb,c,,4,\n", "c.csv"));
  REQUIRE(changes.size() == 2);
  CHECK((changes[0].parameter == ModelChange::hazard_ratio && changes[0].until == 5));
  CHECK(changes[1].parameter == "scale");
  CHECK_THROWS_WITH(read_changes(Csv("strategy,from,to,hr\ndrug,a,b,2\ndrug.,b,c,2\n", "c.csv")),
                    mentions("line 3") && mentions("spell them alike"));
}

TEST_CASE("a life table is read as hazards or as yearly chances, and other units are refused") {
  const auto read = [](const std::string& rows) { return read_life_table(Csv(rows, "l.csv")); };
  CHECK_THAT(read("age,sex,qx,lx\n80,f,0.5,9\n81+,f,1,4\n80,m,0.6,9\n").hazards("f").at(80),
             WithinRel(std::log(2), 1e-15));
  CHECK(read("age,mx\n0,0.004\n1-4,0.0002\n85+,0.15\n").hazards().at(85) == 0.15);
  CHECK_THROWS_WITH(read("age,qx\n60,0.05\n65,0.08\n"), mentions("line 2, column 'qx'"));
  CHECK_THROWS_WITH(read("age,hazard\n60,0.00003\n95,0.0008\n"), mentions("per day"));
  CHECK_THROWS_WITH(read("age,hazard\n60,950\n"), mentions("line 2"));
  CHECK_THROWS_WITH(read("age,hazard\n60,0.01\n60,0.02\n"), mentions("twice"));
  CHECK_THROWS_WITH(read("age,sex,hazard\n60,f,0.01\n60,m,0.02\n").hazards(),
                    mentions("say which"));
}

}  // namespace reward_files_test
