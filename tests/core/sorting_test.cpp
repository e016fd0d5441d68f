#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("sorting by a double agrees with std::stable_sort on awkward keys") {
  using detail::Ranked;
  Random random(3);
  const std::vector<double> special{0.0, -0.0, infinity, -infinity, 5e-324, 1.0, 1 + 3e-16, -1e300};
  for (const std::size_t count : {0U, 1U, 25U, 300U, 20'000U}) {
    std::vector<Ranked> items;
    for (std::size_t i = 0; i < count; ++i) {
      const double kinds[] = {special[to_size(random.below(8))], random.normal(),
                              std::exp(100 * random.normal()), 1 + 1e-13 * random.uniform()};
      items.push_back({kinds[random.below(4)], i});
    }
    const auto sorted = detail::sorted_by<&Ranked::value>(items);
    std::ranges::stable_sort(items, {}, &Ranked::value);
    CHECK(std::ranges::equal(sorted, items, {}, &Ranked::place, &Ranked::place));
  }
}
