#include <array>
#include <map>
#include <set>

#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("a xoshiro256++ step follows its definition") {
  std::array<std::uint64_t, 4> state{1, 2, 3, 4};
  CHECK(xoshiro_step(state) == (5ULL << 23) + 1);
  CHECK(state == std::array<std::uint64_t, 4>{7, 0, (2ULL << 17) ^ 2, 6ULL << 45});
}

TEST_CASE("streams repeat, and differ by seed and by number") {
  std::set<std::uint64_t> first_draws;
  for (std::uint64_t i = 0; i < 2500; ++i) first_draws.insert(Random(i / 50, i % 50)());
  CHECK(first_draws.size() == 2500);
  CHECK(Random(3, 4)() == Random(3, 4)());
}

TEST_CASE("draws have the right moments, and shuffles are uniform") {
  constexpr int draws = 120000;
  Random random(5);
  std::array<double, 3> means{};
  std::map<std::array<int, 3>, int> orders;
  for (int i = 0; i < draws; ++i) {
    means[0] += random.uniform() / draws;
    means[1] += random.exponential() / draws;
    means[2] += std::pow(random.normal(), 2) / draws;
    std::array items{0, 1, 2};
    random.shuffle(items);
    ++orders[items];
  }
  CHECK_THAT(means[0], WithinAbs(0.5, 0.004));
  CHECK_THAT(means[1], WithinAbs(1.0, 0.012));
  CHECK_THAT(means[2], WithinAbs(1.0, 0.017));
  REQUIRE(orders.size() == 6);
  for (const auto& order : orders) CHECK_THAT(order.second, WithinAbs(draws / 6.0, 520));
}
