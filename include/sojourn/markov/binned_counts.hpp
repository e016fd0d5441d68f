#pragma once
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// Bin k counts the values from first + k width up to the next bin.
struct BinnedCounts {
  double first = 0;
  double width = 0;
  std::vector<Index> counts{};
};

}  // namespace sojourn
