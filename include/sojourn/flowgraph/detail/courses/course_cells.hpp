#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/flowgraph/detail/courses/cell_flows.hpp>
#include <sojourn/flowgraph/detail/renewal/time_grid.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>
#include <sojourn/prognosis/model.hpp>

// The cells of time and of duration on which many patients' courses are solved.
namespace sojourn::detail {

struct CourseRules {
  /// A solution's error is under this share of its distance from the one before.
  static constexpr double error_share = 0.25;
  /// A rough solution is the first that is this near, for the reference patient.
  static constexpr double rough_gap = 5e-3;
  static constexpr double most_cells = 1100;
  static constexpr double most_work = 2e7;  ///< Pairs of cells, for all later moves.
  /// A hazard on the forward clock is constant in each of so many parts of a cell.
  static constexpr Index clock_parts = 4;
};

/// The widest cells up to a horizon. `flows_on(edges)` has a row for each cell.
template <std::invocable<const Array<>&> FlowsOn>
[[nodiscard]] std::vector<double> widest_edges(const FlowsOn& flows_on, double horizon) {
  Array<> edges = first_edges(horizon, horizon);
  edges.conservativeResize((edges < horizon).count() + 1);
  edges[edges.size() - 1] = horizon;
  for (int pass = 0; pass < TimeGridRules::most_passes; ++pass) {
    const Index before = edges.size();
    edges = split_cells(edges, flows_on(edges));
    if (edges.size() <= before + before / 8) break;
  }
  return joined_cells(edges);  // since they are halved twice or more
}

/// The cells of one solution.
struct CourseCells {
  CellGrid time{};
  std::vector<Array<>> durations{};  ///< The edges for each later state.
  Matrix<> ratios{};  ///< The outside hazard ratio in each cell on each move; empty if none is.
};

/// A change holds in the cells whose middles it covers.
[[nodiscard]] inline Matrix<> ratios_in_cells(std::span<const HazardChange> changes,
                                              const Array<>& edges, Index moves) {
  if (changes.empty()) return {};
  const Array<> middles = middles_of(edges);
  Matrix<> ratios = Matrix<>::Ones(middles.size(), moves);
  for (const HazardChange& change : changes)
    for (Index c = 0; c < middles.size(); ++c)
      if (middles[c] >= change.begins && middles[c] < change.ends)
        ratios(c, change.move) *= change.ratio;
  return ratios;
}

/// The times at which a change begins or ends, in rising order; and then the horizon.
[[nodiscard]] inline std::vector<double> times_of_jumps(std::span<const HazardChange> changes,
                                                        double horizon) {
  std::vector<double> times{horizon};
  for (const HazardChange& change : changes)
    for (const double t : {change.begins, change.ends})
      if (t > 0 && t < horizon) times.push_back(t);
  sort_distinct(times);
  return times;
}

/// Splits each cell into so many `parts`.
[[nodiscard]] inline CourseCells refined(CourseCells cells, Index parts) {
  if (cells.time.edges.size() > 0) cells.time.edges = subdivided(cells.time.edges, parts);
  for (Index& jump : cells.time.jumps) jump *= parts;
  for (Array<>& edges : cells.durations) edges = subdivided(edges, parts);
  return cells;
}

/// The edges for a hazard on the forward clock.
[[nodiscard]] inline Array<> clock_edges(const Array<>& edges) {
  constexpr Index parts = CourseRules::clock_parts;
  Array<> fine = Array<>::Constant((edges.size() - 1) * parts + 1, edges[edges.size() - 1]);
  for (Index k = 0; k + 1 < fine.size(); ++k)
    fine[k] =
        std::lerp(edges[k / parts], edges[k / parts + 1], static_cast<double>(k % parts) / parts);
  return fine;
}

}  // namespace sojourn::detail
