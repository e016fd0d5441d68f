#pragma once
#include <numeric>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// 0, 1, .., count - 1.
[[nodiscard]] inline std::vector<Index> indices_below(Index count) {
  std::vector<Index> indices(to_size(count));
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

}  // namespace sojourn::detail
