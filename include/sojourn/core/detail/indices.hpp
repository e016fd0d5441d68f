#pragma once
#include <concepts>
#include <numeric>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// 0, 1, .., count - 1.
[[nodiscard]] inline std::vector<Index> indices_below(Index count) {
  std::vector<Index> indices(to_size(count));
  std::ranges::iota(indices, Index{0});
  return indices;
}

/// The indices below `count` for which `keep` holds.
template <std::predicate<Index> Keep>
[[nodiscard]] std::vector<Index> indices_where(Index count, const Keep& keep) {
  std::vector<Index> indices;
  for (Index i = 0; i < count; ++i)
    if (keep(i)) indices.push_back(i);
  return indices;
}

}  // namespace sojourn::detail
