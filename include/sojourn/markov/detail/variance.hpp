#pragma once
#include <concepts>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The SD of a passage time K, from E K^2 - (E K)^2. Where that would lose more than two digits it
/// takes the entry of `by_steps()`: by the law of total variance, Var K is also the total along the
/// walk of (1 + next mean - mean)^2, in which nothing cancels.
template <RealNumber Work, std::invocable BySteps>
[[nodiscard]] RowMatrix<Work> passage_deviations(const RowMatrix<Work>& mean,
                                                 const RowMatrix<Work>& second,
                                                 const BySteps& by_steps) {
  RowMatrix<Work> variance = second - mean.cwiseProduct(mean);
  const auto cancels = Work(100) * variance.array() < second.array();
  if (cancels.any()) variance = cancels.select(by_steps(), variance);
  return variance.cwiseSqrt();
}

}  // namespace sojourn::detail
