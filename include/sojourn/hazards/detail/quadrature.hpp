#pragma once
#include <numbers>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

[[nodiscard]] inline Array<> widths_of(const Array<>& edges) {
  return edges.tail(edges.size() - 1) - edges.head(edges.size() - 1);
}

[[nodiscard]] inline Array<> middles_of(const Array<>& edges) {
  return (edges.tail(edges.size() - 1) + edges.head(edges.size() - 1)) / 2;
}

/// Gauss's rule with two points in each cell: first every cell's earlier point, then its later.
struct GaussRule {
  explicit GaussRule(const Array<>& edges) : times(2 * (edges.size() - 1)), weights(times.size()) {
    const Array<> half = widths_of(edges) / 2, middle = middles_of(edges);
    times << middle - half / std::numbers::sqrt3, middle + half / std::numbers::sqrt3;
    weights << half, half;
  }

  /// The integral over each cell, from the values at `times`.
  [[nodiscard]] Array<> integrate(const Array<>& values) const {
    const Index cells = times.size() / 2;
    return weights.head(cells) * (values.head(cells) + values.tail(cells));
  }

  Array<> times;
  Array<> weights;
};

}  // namespace sojourn::detail
