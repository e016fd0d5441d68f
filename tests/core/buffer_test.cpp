#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/buffer.hpp>
#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("a buffer does what a vector does, through random changes") {
  Random random(1);
  detail::Buffer<std::string> buffer{"first"};
  std::vector<std::string> vector{"first"};
  for (int step = 0; step < 2000; ++step) {
    const Index change = random.below(10);
    const std::size_t count = to_size(random.below(60));
    if (change == 0) {
      buffer.resize(count);
      vector.resize(count);
    } else if (change == 1) {
      const auto is_short = [&](const std::string& item) { return item.size() < count; };
      erase_if(buffer, is_short);
      erase_if(vector, is_short);
    } else if (change == 2) {
      detail::Buffer<std::string> copy = buffer;
      buffer.clear();
      buffer = std::move(copy);
    } else if (change == 3 && !vector.empty()) {
      buffer.push_back(buffer.front());
      vector.push_back(vector.front());
    } else {
      buffer.push_back(std::string(count, 'x'));
      vector.emplace_back(count, 'x');
    }
    REQUIRE(std::equal(buffer.begin(), buffer.end(), vector.begin(), vector.end()));
  }
}
