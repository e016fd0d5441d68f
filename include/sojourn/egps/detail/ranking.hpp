#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>

namespace sojourn::egps::detail {

using sojourn::detail::Ranked;
using Ranking = std::vector<Ranked>;

/// From least to greatest, with ties as they stand.
inline void rank(Ranking& items) {
  items = sojourn::detail::sorted_by<&Ranked::value>(std::move(items));
}

[[nodiscard]] inline std::vector<Index> places(const Ranking& items) {
  std::vector<Index> order(items.size());
  for (std::size_t k = 0; k < items.size(); ++k) order[k] = to_index(items[k].place);
  return order;
}

/// The places of the entries from least to greatest, with ties as they stand.
[[nodiscard]] inline std::vector<Index> ascending(const VectorView& x) {
  Ranking items(to_size(x.size()));
  for (std::size_t k = 0; k < items.size(); ++k) items[k] = {x[to_index(k)], k};
  rank(items);
  return places(items);
}

/// The places of the `count` entries of greatest size, the greatest first.
[[nodiscard]] inline std::vector<Index> largest_entries(const VectorView& x, Index count) {
  Ranking best;
  double floor = -1.0;
  const auto trim = [&] {
    rank(best);
    if (std::ssize(best) <= count) return;
    floor = -best[to_size(count)].value;
    best.resize(to_size(count));
  };
  for (Index j = 0; j < x.size(); ++j) {
    if (std::abs(x[j]) > floor) best.push_back({-std::abs(x[j]), to_size(j)});
    if (std::ssize(best) > 2 * count) trim();
  }
  trim();
  return places(best);
}

}  // namespace sojourn::egps::detail
