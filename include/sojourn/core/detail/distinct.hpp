#pragma once
#include <algorithm>
#include <concepts>
#include <vector>

namespace sojourn::detail {

/// Keeps one of each run of equal neighbours.
template <std::equality_comparable Value>
void drop_repeats(std::vector<Value>& values) {
  values.erase(std::ranges::unique(values).begin(), values.end());
}

/// Leaves each value once, in rising order.
template <std::totally_ordered Value>
void sort_distinct(std::vector<Value>& values) {
  std::ranges::sort(values);
  drop_repeats(values);
}

}  // namespace sojourn::detail
