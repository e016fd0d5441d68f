#pragma once
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The place of the last of the rising `edges` that is below x, or 0 if none is. This bisection has
/// no branch to mispredict.
template <class Derived>
[[nodiscard]] Index last_below(const Eigen::DenseBase<Derived>& edges, double x) {
  Index place = 0;
  for (Index count = edges.size(); count > 1; count -= count / 2)
    place += edges[place + count / 2] < x ? count / 2 : 0;
  return place;
}

}  // namespace sojourn::detail
