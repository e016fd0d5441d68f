#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/detail/training.hpp>

namespace sojourn::egps::detail {

/// Slices each cell at one measure's thresholds, keeping the slices that are not rare.
[[nodiscard]] inline Drafts sliced(const Training& training, const Drafts& cells,
                                   const GridLines& lines) {
  constexpr std::size_t most_thresholds = 100;
  require<LimitError>(lines.thresholds.size() <= most_thresholds, "the grid has ",
                      lines.thresholds.size(), " thresholds on '", lines.measure,
                      "'; the limit is ", most_thresholds);
  const std::vector<Measure>& measures = training.design().samples().measures();
  const Index j = labels(measures).index(lines.measure, "measure");
  const Vector<> axis = Vector<>::Unit(std::ssize(measures), j);
  for (const double threshold : lines.thresholds)
    require(std::isfinite(threshold), "a threshold on '", lines.measure, "' is ", threshold);
  std::vector<double> thresholds = lines.thresholds;
  std::ranges::sort(thresholds);

  Drafts slices;
  const auto keep = [&](Draft slice) {
    if (slice.among(training.all()).size() >= training.goal(slice.type).least_rows())
      slices.push_back(std::move(slice));
  };
  for (const Draft& cell : cells) {
    Draft above = cell;
    for (const double threshold : thresholds) {
      const Side below =
          training.exact_side({.normal = axis, .offset = measures[to_size(j)].on_scale(threshold)},
                              training.projections(axis));
      keep(above.with(below));
      above = cell.with(other_side(training, below));
    }
    keep(std::move(above));
  }
  return slices;
}

/// The cells of the user's grid that are d-states.
[[nodiscard]] inline Drafts starting_cells(const Training& training) {
  Drafts cells(1);
  for (const GridLines& lines : training.options().grid) cells = sliced(training, cells, lines);
  Drafts dedicated;
  for (Draft& cell : cells) {
    for (const Status type : {Status::positive, Status::negative}) {
      cell.type = type;
      if (training.is_dedicated(cell)) dedicated.push_back(cell);
    }
  }
  require<LimitError>(std::ssize(dedicated) <= Configuration::most_states, "the grid has ",
                      dedicated.size(), " d-states; the limit is ", Configuration::most_states);
  return dedicated;
}

}  // namespace sojourn::egps::detail
