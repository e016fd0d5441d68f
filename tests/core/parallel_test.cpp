#include <vector>

#include <sojourn/core/parallel.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("parallel_for visits each index once, and its progress rises to 1", "[threads]") {
  std::vector<int> visits(1000);
  std::vector<double> shares;
  const auto record = [&](double share) {
    shares.push_back(share);
    return true;
  };
  parallel_for(1000, [&](Index i) { ++visits[to_size(i)]; }, {.threads = 3, .progress = record});
  CHECK(visits == std::vector<int>(1000, 1));
  CHECK(std::ranges::is_sorted(shares));
  CHECK(shares.back() == 1.0);
}

TEST_CASE("parallel_for rethrows the first failure, and can be cancelled", "[threads]") {
  const int threads = GENERATE(1, 4);
  const auto failing = [](Index i) { require(i < 37, "index ", i); };
  CHECK_THROWS_WITH(parallel_for(100, failing, {.threads = threads}), "index 37");
  const auto cancel = [](double) { return false; };
  CHECK_THROWS_AS(parallel_for(100, [](Index) {}, {.threads = threads, .progress = cancel}),
                  Cancelled);
  CHECK_THROWS_WITH(parallel_for(1, [](Index) {}, {.threads = -1}), mentions("threads"));
}
