#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// A mass that is gained cell by cell, as a smooth function of time. Each cell has exactly its own
/// mass, at a rate whose log is linear, with the slope that the neighbouring cells suggest.
class Accrual {
 public:
  Accrual(Array<> edges, Array<> masses)
      : edges_(std::move(edges)),
        masses_(std::move(masses)),
        rises_(Array<>::Zero(masses_.size())),
        before_(Array<>::Zero(edges_.size())),
        after_(before_) {
    std::partial_sum(masses_.begin(), masses_.end(), before_.begin() + 1);
    for (Index c = cells() - 1; c >= 0; --c) after_[c] = after_[c + 1] + masses_[c];
    find_rises();
  }

  [[nodiscard]] Index cells() const { return masses_.size(); }
  [[nodiscard]] const Array<>& edges() const { return edges_; }
  [[nodiscard]] const Array<>& masses() const { return masses_; }
  /// By how much the log of the rate rises across each cell.
  [[nodiscard]] const Array<>& rises() const { return rises_; }
  [[nodiscard]] double width(Index c) const { return edges_[c + 1] - edges_[c]; }
  [[nodiscard]] double total() const { return before_[cells()]; }

  [[nodiscard]] double by(double t) const {
    const auto [c, s] = place(t);
    return before_[c] + masses_[c] * share(rises_[c], s);
  }

  [[nodiscard]] double after(double t) const {
    const auto [c, s] = place(t);
    return after_[c + 1] + masses_[c] * share(-rises_[c], 1 - s);
  }

  [[nodiscard]] double rate(double t) const {
    const auto [c, s] = place(t);
    return t > edges_[cells()] ? 0.0 : first_rate(c) * std::exp(rises_[c] * s);
  }

  /// The rate as a cell begins.
  [[nodiscard]] double first_rate(Index c) const {
    return masses_[c] / width(c) * (rises_[c] == 0 ? 1.0 : rises_[c] / std::expm1(rises_[c]));
  }

  /// The integral of t d(by) from 0 to `end`.
  [[nodiscard]] double moment_by(double end) const {
    const auto [last, s] = place(end);
    double sum = masses_[last] * share(rises_[last], s) *
                 (edges_[last] + s * width(last) * centre(s * rises_[last]));
    for (Index c = 0; c < last; ++c) sum += masses_[c] * (edges_[c] + width(c) * centre(rises_[c]));
    return sum;
  }

  /// The integral of `by` from 0 to the horizon.
  [[nodiscard]] double area(double horizon) const {
    return horizon * by(horizon) - moment_by(horizon);
  }

  /// When a positive mass has been gained; infinite if it never is.
  [[nodiscard]] double time_of(double mass) const {
    const Index c = std::ranges::lower_bound(before_, mass) - before_.begin() - 1;
    if (c == cells()) return infinity;
    const double part = std::min((mass - before_[c]) / masses_[c], 1.0), rise = rises_[c];
    return edges_[c] + width(c) * (rise == 0 ? part : std::log1p(part * std::expm1(rise)) / rise);
  }

 private:
  /// The cell of t, and how far through it t lies.
  [[nodiscard]] std::pair<Index, double> place(double t) const {
    const Index c = std::upper_bound(edges_.begin() + 1, edges_.end() - 1, t) - edges_.begin() - 1;
    return {c, std::min((t - edges_[c]) / width(c), 1.0)};
  }

  /// The share of a cell's mass that is in its first part s.
  [[nodiscard]] static double share(double rise, double s) {
    return rise == 0 ? s : std::expm1(rise * s) / std::expm1(rise);
  }

  /// How far through a cell its mass lies, on average.
  [[nodiscard]] static double centre(double rise) {
    return std::abs(rise) < 1e-3 ? 0.5 + rise / 12 : -1 / std::expm1(-rise) - 1 / rise;
  }

  /// The slope of the parabola through three cells' logs, but no more than twice the gentler of
  /// the two sides where they agree in sign, so that a step does not spill into a smooth cell.
  void find_rises() {
    constexpr double steepest = 30, gentle = 0.5;
    const Array<> widths = edges_.tail(cells()) - edges_.head(cells());
    const Array<> logs = bounded_log(masses_ / widths);
    for (Index c = 0; c < cells() && cells() > 1; ++c) {
      const Index left = std::max<Index>(c - 1, 0), right = std::min(c, cells() - 2);
      const auto gap = [&](Index k) { return (widths[k] + widths[k + 1]) / 2; };
      const auto rise = [&](Index k) { return (logs[k + 1] - logs[k]) / gap(k) * widths[c]; };
      const double most = gentle + 2 * std::min(std::abs(rise(left)), std::abs(rise(right)));
      const double both =
          (gap(right) * rise(left) + gap(left) * rise(right)) / (gap(left) + gap(right));
      rises_[c] = std::clamp(std::clamp(both, -most, most), -steepest, steepest);
    }
  }

  Array<> edges_, masses_, rises_;
  Array<> before_, after_;  ///< The mass on either side of each edge.
};

}  // namespace sojourn::detail
