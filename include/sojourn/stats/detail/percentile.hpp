#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Order statistic (n + 1) share, or `undefined` if over a tenth of the values are.
[[nodiscard]] inline double percentile(std::vector<double>& values, double share) {
  const std::size_t given = values.size();
  const auto end =
      std::partition(values.begin(), values.end(), [](double x) { return !std::isnan(x); });
  const auto count = static_cast<double>(end - values.begin());
  if (count == 0 || count < 0.9 * static_cast<double>(given)) return undefined;
  const double rank =
      share < 0.5 ? std::floor((count + 1) * share + 1e-9) : std::ceil((count + 1) * share - 1e-9);
  const auto chosen = values.begin() + static_cast<Index>(std::clamp(rank, 1.0, count)) - 1;
  std::nth_element(values.begin(), chosen, end);
  return *chosen;
}

}  // namespace sojourn::detail
