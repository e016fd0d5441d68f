#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Cells of time from 0 to `end`. Their edges are squares, so the early ones are narrow.
struct TimeGrid {
  double end;
  Index cells;

  [[nodiscard]] double edge(Index cell) const {
    const double share = static_cast<double>(cell) / static_cast<double>(cells);
    return end * share * share;
  }
  [[nodiscard]] double middle(Index cell) const { return (edge(cell) + edge(cell + 1)) / 2; }
  [[nodiscard]] Index cell_of(double t) const {
    return std::min(cells - 1, static_cast<Index>(std::sqrt(t / end) * static_cast<double>(cells)));
  }
};

/// A mass that is gained cell by cell, as a smooth function of time.
class Accrual {
 public:
  /// `gains` has an entry for each cell.
  Accrual(const TimeGrid& grid, std::vector<double> gains)
      : grid_(grid), gains_(std::move(gains)), totals_(gains_.size() + 1) {
    for (std::size_t cell = 0; cell < gains_.size(); ++cell)
      totals_[cell + 1] = totals_[cell] + gains_[cell];
  }

  [[nodiscard]] double by(double t) const {
    const Index cell = grid_.cell_of(t);
    const double start = grid_.edge(cell);
    const double slope = mean_rate(cell) + rate((start + t) / 2) - rate(grid_.middle(cell));
    return totals_[to_size(cell)] + (t - start) * slope;
  }

  /// Linear between the cells' middles.
  [[nodiscard]] double rate(double t) const {
    const Index near = grid_.cell_of(t);
    const Index cell =
        std::clamp<Index>(t < grid_.middle(near) ? near - 1 : near, 0, grid_.cells - 2);
    const double share = (t - grid_.middle(cell)) / (grid_.middle(cell + 1) - grid_.middle(cell));
    return std::max(0.0, std::lerp(mean_rate(cell), mean_rate(cell + 1), share));
  }

  /// The integral of `by` from 0 to the horizon.
  [[nodiscard]] double area(double horizon) const {
    double sum = 0.0;
    for (Index cell = 0; cell < grid_.cells && grid_.edge(cell) < horizon; ++cell) {
      const double until = std::min(grid_.edge(cell + 1), horizon);
      sum += (by(until) - totals_[to_size(cell)]) * (horizon - (grid_.edge(cell) + until) / 2);
    }
    return sum;
  }

  /// When a positive `total` is reached; `undefined` if that is beyond the grid.
  [[nodiscard]] double time_of(double total) const {
    const Index cell =
        std::lower_bound(totals_.begin(), totals_.end(), total) - totals_.begin() - 1;
    if (cell == grid_.cells) return undefined;
    return grid_.edge(cell) + (total - totals_[to_size(cell)]) / mean_rate(cell);
  }

 private:
  [[nodiscard]] double mean_rate(Index cell) const {
    return gains_[to_size(cell)] / (grid_.edge(cell + 1) - grid_.edge(cell));
  }

  TimeGrid grid_;
  std::vector<double> gains_;
  std::vector<double> totals_;  ///< At each edge.
};

}  // namespace sojourn::detail
