#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/changing_chain.hpp>
#include <sojourn/markov/rewards.hpp>

#include "support/catch.hpp"

namespace chain_rewards_test {
using namespace sojourn;

Chain<> mortal(double dying) { return {{"ill", "dead"}, Matrix<>{{1 - dying, dying}, {0, 1}}}; }

std::vector<Reward> time_and_death() {
  return {{.name = "time", .from = "ill", .value = 1.0},
          {.name = "death", .from = "ill", .to = "dead", .value = 1.0}};
}

TEST_CASE("a chain's rewards are geometric series, with or without the half-cycle correction") {
  for (const double rate : {0.0, 0.035})
    for (const double horizon : {0.0, 1.0, 12.0, infinity}) {
      const double v = 1 / (1 + rate), z = 0.8 * v, sum = (1 - std::pow(z, horizon)) / (1 - z);
      const RewardOptions options{.discount = rate, .horizon = horizon};
      const Valuation plain =
          value_rewards(reward_model(mortal(0.2), "ill"), time_and_death(), options);
      CHECK_THAT(plain["time"].value, WithinAbs(sum, 1e-13));
      CHECK_THAT(plain["death"].value, WithinAbs(0.2 * v * sum, 1e-13));
      const Valuation half = value_rewards(reward_model(mortal(0.2), "ill", {.half_cycle = true}),
                                           time_and_death(), options);
      CHECK_THAT(half["time"].value, WithinAbs(sum * (1 + z) / 2, 1e-13));
      CHECK_THAT(half["death"].value, WithinAbs(0.2 * sum * (1 + v) / 2, 1e-13));
    }
  CHECK_THROWS_WITH(
      value_rewards(reward_model(mortal(0.2), "ill"), time_and_death(), {.horizon = 2.5}),
      mentions("whole steps"));
}

TEST_CASE(
    "a chain's lifetime rewards keep their digits when the discount is tiny and nobody dies") {
  const Chain flip({"a", "b"}, Matrix<>{{0, 1}, {1, 0}});
  const std::vector<Reward> rewards{{.name = "b", .from = "b", .value = 1.0}};
  CHECK_THAT(value_rewards(reward_model(flip, "a"), rewards, {.discount = 1e-13})["b"].value,
             WithinRel(5e12, 1e-12));
  CHECK(value_rewards(reward_model(flip, "a"), rewards)["b"].value == infinity);
}

TEST_CASE("a hazard ratio raises a chain's chance of staying to its power") {
  const std::vector<ModelChange> ratio{{.from = "ill", .to = "dead", .value = 0.5, .until = 2}};
  const double staying = std::sqrt(0.64);
  CHECK_THAT(
      value_rewards(reward_model(mortal(0.36), "ill"), time_and_death(), {.changes = ratio})["time"]
          .value,
      WithinRel(1 + staying + staying * staying / 0.36, 1e-13));
  const std::vector<ModelChange> chance{
      {.from = "ill", .to = "dead", .parameter = "probability", .value = 0.1}};
  CHECK_THAT(value_rewards(reward_model(mortal(0.36), "ill"), time_and_death(),
                           {.changes = chance})["time"]
                 .value,
             WithinRel(10.0, 1e-13));
}

TEST_CASE(
    "a chain that ages is the chain with a life table, and its file reads by step or by age") {
  const Mortality table{.table = LifeTable({{60, -std::log(0.95)}, {70, -std::log(0.5)}}),
                        .age = 67};
  const ChangingChain ageing({{0, mortal(1 - 0.8 * 0.95)}, {3, mortal(1 - 0.8 * 0.5)}});
  const double z = 0.76 / 1.03, sum = 1 + z + z * z + z * z * z / (1 - 0.4 / 1.03);
  const Valuation changing =
      value_rewards(reward_model(ageing, "ill"), time_and_death(), {.discount = 0.03});
  const Valuation tabled = value_rewards(reward_model(mortal(0.2), "ill"), time_and_death(),
                                         {.discount = 0.03, .mortality = table});
  CHECK_THAT(changing["time"].value, WithinRel(sum, 1e-13));
  CHECK_THAT(tabled["time"].value, WithinRel(sum, 1e-13));
  CHECK_THAT(tabled["death"].value, WithinRel(changing["death"].value, 1e-13));
  CHECK_THAT(evolution(ageing, point_mass(ageing, "ill"), 4)(4, 0),
             WithinRel(0.76 * 0.76 * 0.76 * 0.4, 1e-13));

  const auto read = [](const std::string& rows, double age = undefined) {
    return read_changing_chain(Csv(rows, "c.csv"), {.age = age});
  };
  const ChangingChain by_age =
      read("age,from,to,probability\n70,ill,dead,0.6\n50,ill,dead,0.1\n60,ill,dead,0.24\n", 67);
  CHECK_THAT(
      value_rewards(reward_model(by_age, "ill"), time_and_death(), {.discount = 0.03})["time"]
          .value,
      WithinRel(sum, 1e-13));
  const ChangingChain kept =
      read("step,from,to,probability\n0,a,b,0.25\n0,a,c,0.25\n0,a,a,0.5\n4,a,c,0.5\n");
  CHECK(kept.at(3)("a", "a") == 0.5);
  CHECK(kept.at(9)("a", "a") == 0.25);
  CHECK_THROWS_WITH(read("step,from,to,probability\n0,a,b,0.6\n2,a,c,0.6\n"),
                    mentions("line 3: row 'a' sums to 1.2"));
  CHECK_THROWS_WITH(read("step,from,to,probability\n1,a,b,0.6\n"), mentions("step 0"));
  CHECK_THROWS_WITH(read("age,from,to,probability\n1,a,b,0.6\n"), mentions("the cohort's age"));
}

TEST_CASE("an estimated chain's rewards have the limits of its counts") {
  Sequences visits;
  for (int i = 0; i < 100; ++i) visits.add({"ill", "ill", "ill", "ill", "dead"});
  const ChainEstimate estimate = estimate_chain(visits, {.absorbing = {"dead"}});
  const Valuation found =
      value_rewards(reward_model(estimate, "ill", {.follow_up = 4}), time_and_death());
  CHECK_THAT(found["time"].value, WithinRel(4.0, 1e-13));
  CHECK_THAT(std::log(found["time"].upper / 4), WithinRel(1.959964 * std::sqrt(0.75 / 100), 1e-3));
  CHECK_THAT(found["time"].beyond_follow_up, WithinRel(4 * std::pow(0.75, 4), 1e-13));
}

}  // namespace chain_rewards_test
