#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/interval_grid.hpp>
#include <sojourn/stats/detail/sums.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn::detail {

/// The search for Turnbull's curve, as the cumulative hazard H[k] before each cell k. The
/// log-likelihood is concave in H: each survivor of a cell loses the rise of H over it, and each
/// event adds log(1 - exp(-rise)) over the cells that may hold it.
class TurnbullSearch {
 public:
  explicit TurnbullSearch(const IntervalGrid& grid) : grid_(grid), hazard_(grid.cells.size() + 1) {
    for (std::size_t k = 0; k < grid.cells.size(); ++k)
      hazard_[k + 1] = hazard_[k] + 1 / static_cast<double>(grid.cells.size() - k);
  }

  /// EM: shares each interval among its cells as the curve falls, and takes Kaplan and Meier's
  /// curve of the result. Gives the most that the curve moved.
  double share_intervals(KaplanMeier& curve) {
    // Of w / (1 - exp(-rise)) at an interval's start, w have their event within it.
    std::vector<double> joining(hazard_.size());
    for (const auto& interval : grid_.intervals) {
      const double outlast =
          interval.weight * odds(hazard_[interval.end] - hazard_[interval.first]);
      joining[interval.first] += interval.weight + outlast;
      joining[interval.end] -= outlast;
    }
    double exposed = 0.0, waiting = 0.0, before = 0.0, survival = 1.0, moved = 0.0;
    for (std::size_t k = 0; const IntervalGrid::Cell& cell : grid_.cells) {
      exposed = cell.open > 0 ? std::max(exposed + joining[k], 0.0) : 0.0;
      waiting = cell.open > 0 ? waiting + cell.opening : 0.0;
      const double rise = hazard_[k + 1] - before;
      before = hazard_[k + 1];
      const double shared = rise > 0 ? std::min(waiting, -exposed * std::expm1(-rise)) : 0.0;
      exposed -= shared;
      waiting -= shared;
      const double events = cell.exact + shared;
      const double spared = cell.survivors + waiting;
      const bool is_last = cell.survivors == 0 && (cell.open > 0 || events > 0);
      const double event_odds = is_last ? infinity : events > 0 ? events / spared : 0.0;
      hazard_[k + 1] = hazard_[k] + (event_odds > 0 ? std::min(std::log1p(event_odds), sure) : 0.0);
      survival /= 1 + event_odds;
      curve.events[k] = events;
      curve.at_risk[k] = events + spared;
      moved = std::max(moved, std::abs(curve.estimates[k].survival - survival));
      curve.estimates[k++].survival = survival;
    }
    return moved;
  }

  /// The iterative convex minorant step: Newton's with the Hessian's diagonal, kept in order, and
  /// halved until the likelihood does not fall. It empties the cells that EM would take ages over.
  void convex_minorant_step() {
    std::vector<double> target = in_order(newton_terms());
    const double before = log_likelihood(hazard_);
    for (int halving = 0; halving < 12; ++halving) {
      if (log_likelihood(target) >= before) {
        hazard_ = std::move(target);
        return;
      }
      for (std::size_t k = 0; k < target.size(); ++k) target[k] = (target[k] + hazard_[k]) / 2;
    }
  }

  /// The scaled projected gradient: the most that Newton's step in one cell's rise, kept at 0 or
  /// more, would move the `curve`. With o the odds of outlasting an event's cells, the gradient in
  /// a rise is the sum of w o over the events that it may hold, less its survivors, and the
  /// information is the sum of w o (1 + o).
  [[nodiscard]] double move_to_come(const KaplanMeier& curve) const {
    std::vector<double> gradient_changes(hazard_.size()), information_changes(hazard_.size());
    for_each_event([&](std::size_t first, std::size_t end, double weight) {
      const double outlast = odds(hazard_[end] - hazard_[first]);
      gradient_changes[first] += weight * outlast;
      gradient_changes[end] -= weight * outlast;
      information_changes[first] += weight * outlast * (1 + outlast);
      information_changes[end] -= weight * outlast * (1 + outlast);
    });
    CompensatedSum gradient, information;
    double most = 0.0;
    for (std::size_t k = 0; k < grid_.cells.size() && curve.estimates[k].survival > 0; ++k) {
      gradient += gradient_changes[k];
      information += information_changes[k];
      if (grid_.cells[k].open == 0) continue;  // EM is exact where no interval lies
      const double step = (static_cast<double>(gradient) - grid_.cells[k].survivors) /
                          std::max(static_cast<double>(information), 0.0);
      const double move =
          curve.estimates[k].survival * std::abs(std::max(step, hazard_[k] - hazard_[k + 1]));
      if (std::isnan(move)) return infinity;
      most = std::max(most, move);
    }
    return most;
  }

 private:
  static constexpr double sure = 50;  ///< A rise that, to rounding, nobody outlasts.

  /// A run of cells that share one H, which Newton's step would make weighted_target / curvature.
  struct Pool {
    double weighted_target = 0.0;
    double curvature = 0.0;
    std::size_t end = 0;
  };

  /// Of outlasting a rise of H.
  [[nodiscard]] static double odds(double rise) { return 1 / std::expm1(rise); }

  template <std::invocable<std::size_t, std::size_t, double> Visit>
  void for_each_event(const Visit& visit) const {
    for (const auto& interval : grid_.intervals)
      visit(interval.first, interval.end, interval.weight);
    for (std::size_t k = 0; k < grid_.cells.size(); ++k)
      if (grid_.cells[k].exact > 0) visit(k, k + 1, grid_.cells[k].exact);
  }

  [[nodiscard]] double log_likelihood(const std::vector<double>& hazard) const {
    SumOfLogs events;
    for_each_event([&](std::size_t first, std::size_t end, double weight) {
      events.add(weight, -std::expm1(hazard[first] - hazard[end]));
    });
    double lost = 0.0;
    for (std::size_t k = 0; k < grid_.cells.size(); ++k)
      lost += grid_.cells[k].survivors * (hazard[k + 1] - hazard[k]);
    return events.total() - lost;
  }

  [[nodiscard]] std::vector<Pool> newton_terms() const {
    std::vector<Pool> terms(hazard_.size());
    double events = 0.0;
    for_each_event([&](std::size_t first, std::size_t end, double weight) {
      const double outlast = odds(hazard_[end] - hazard_[first]);
      terms[first].weighted_target -= weight * outlast;
      terms[end].weighted_target += weight * outlast;
      terms[first].curvature += weight * outlast * (1 + outlast);
      terms[end].curvature += weight * outlast * (1 + outlast);
      events += weight;
    });
    for (std::size_t k = 1; k < terms.size(); ++k) {
      const double later = k < grid_.cells.size() ? grid_.cells[k].survivors : 0.0;
      terms[k].curvature += 1e-6 * events / static_cast<double>(terms.size());  // never 0
      terms[k].weighted_target +=
          later - grid_.cells[k - 1].survivors + terms[k].curvature * hazard_[k];
      terms[k].end = k + 1;
    }
    return terms;
  }

  /// The nearest H that rises from 0, by pooling neighbours that are out of order.
  [[nodiscard]] static std::vector<double> in_order(std::vector<Pool> pools) {
    std::size_t count = 0;
    for (std::size_t k = 1; k < pools.size(); ++k) {
      Pool pool = pools[k];
      for (; count > 0; --count) {
        const Pool& last = pools[count - 1];
        if (last.weighted_target * pool.curvature < pool.weighted_target * last.curvature) break;
        pool = {pool.weighted_target + last.weighted_target, pool.curvature + last.curvature,
                pool.end};
      }
      pools[count++] = pool;
    }
    std::vector<double> hazard(pools.size());
    for (std::size_t p = 0, k = 1; p < count; ++p)
      for (const double level = pools[p].weighted_target / pools[p].curvature; k < pools[p].end;
           ++k)
        hazard[k] = std::max(level, hazard[k - 1]);
    return hazard;
  }

  const IntervalGrid& grid_;
  std::vector<double> hazard_;
};

}  // namespace sojourn::detail
