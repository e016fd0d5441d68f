#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/last_below.hpp>
#include <sojourn/hazards/detail/move_data.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// Appends points after `from` and up to `to`: at least `least`, in equal ratios up to exp(widest).
inline void append_in_ratios(std::vector<double>& points, double from, double to, double least,
                             double widest) {
  const double span = std::log(to / from);
  const auto count = static_cast<int>(std::max(least, std::ceil(span / widest - 1e-6)));
  for (int k = 1; k < count; ++k) points.push_back(from * std::exp(span * k / count));
  points.push_back(to);
}

/// Narrow cells of time, in which a smooth hazard is as good as its mean. Each episode is placed
/// among them once, so that a fit needs only sums over cells.
class TimeCells {
 public:
  /// The times of all episodes: the cell (a, b] of each, and how far through it the time lies.
  struct Places {
    Eigen::ArrayXi cell;
    Array<> share;
  };

  TimeCells(const MoveHazard& move, const MoveData& data) {
    const Array<> start = data.column([&](const Episode& e) { return e.start / move.unit; });
    const Array<> stop = data.column([&](const Episode& e) { return e.stop / move.unit; });
    lay_edges(move.smooth, start.minCoeff(), stop.maxCoeff(), data.exposure->step / move.unit,
              data.exposure->shift / move.unit);
    lay_nodes(move.smooth);
    stops = place(stop);
    if ((start > edges[0]).any()) starts = place(start);
    lay_bands(move, data.is_event());
  }

  [[nodiscard]] Index size() const { return edges.size() - 1; }
  [[nodiscard]] bool has_late_starts() const { return starts.cell.size() > 0; }

  Array<> edges;
  Places starts, stops;
  Matrix<> basis;                                           ///< The baseline's, at each node.
  Eigen::SparseMatrix<double, Eigen::RowMajor> quadrature;  ///< From nodes to integrals over cells.
  Eigen::ArrayXi band_of;                                   ///< Each cell's.
  Matrix<> drift;                                           ///< The mean basis of d in each band.

 private:
  static constexpr double cells_between_knots = 4;
  static constexpr double widest_cell = 0.35, widest_gauss_cell = 0.2;  // in log t

  /// Between these the hazard is smooth, and changes on about the scale of their distance.
  [[nodiscard]] static std::vector<double> landmarks(const SmoothBaseline& baseline) {
    std::vector<double> times{baseline.earliest, baseline.latest};
    if (baseline.log_factor == 0) return times;
    Vector<> logs = baseline.spline.knots();
    if (logs.size() == 0) logs = Vector<>::Constant(1, baseline.log_centre);
    for (const double log_time : logs) times.push_back(std::exp(log_time + 1e-9));  // after its tie
    for (double step = 1 / baseline.log_factor; step < 2 * widest_cell; step *= 4)
      times.insert(times.end(), {std::exp(logs[0] - step), std::exp(logs[logs.size() - 1] + step)});
    return times;
  }

  /// On a lattice, nothing is known within a step, so no cell is narrower.
  void lay_edges(const SmoothBaseline& baseline, double origin, double end, double step,
                 double shift) {
    const Array<> marks = sorted(landmarks(baseline));
    std::vector<double> inner{marks[0]};
    for (Index k = 1; k < marks.size(); ++k)
      append_in_ratios(inner, marks[k - 1], marks[k], cells_between_knots, widest_cell);
    std::vector<double> kept{origin};
    for (double edge : inner) {
      if (step > 0) edge = shift + step * std::round((edge - shift) / step);
      const double margin = std::max(step / 4, 1e-7 * edge);
      if (edge > kept.back() + margin && edge < end - margin) kept.push_back(edge);
    }
    kept.push_back(end);
    edges = sorted(kept);
  }

  void lay_nodes(const SmoothBaseline& baseline) {
    std::vector<double> fine{edges[0]};
    std::vector<Index> cell_of;
    for (Index c = 0; c < size(); ++c) {
      if (edges[c] < baseline.earliest) fine.push_back(std::min(baseline.earliest, edges[c + 1]));
      if (fine.back() < edges[c + 1])
        append_in_ratios(fine, fine.back(), edges[c + 1], 2, widest_gauss_cell);
      cell_of.resize(fine.size() - 1, c);
    }
    const GaussRule rule(sorted(fine));
    basis = baseline.basis(rule.times);
    std::vector<Eigen::Triplet<double>> entries;
    entries.reserve(to_size(rule.times.size()));
    for (Index node = 0; node < rule.times.size(); ++node)
      entries.emplace_back(cell_of[to_size(node) % cell_of.size()], node, rule.weights[node]);
    quadrature.resize(size(), rule.times.size());
    quadrature.setFromTriplets(entries.begin(), entries.end());
  }

  [[nodiscard]] Places place(const Array<>& times) const {
    Places places{Eigen::ArrayXi(times.size()), Array<>(times.size())};
    for (Index i = 0; i < times.size(); ++i) {
      const Index c = last_below(edges.head(size()), times[i]);
      places.cell[i] = static_cast<int>(c);
      places.share[i] = (times[i] - edges[c]) / (edges[c + 1] - edges[c]);
    }
    return places;
  }

  /// Bands are even in the arcsine of the share of events so far, and so narrower at both ends,
  /// where extreme patients have theirs. Their cells are weighed by their events.
  void lay_bands(const MoveHazard& move, const Array<>& is_event) {
    band_of.setZero(size());
    drift.setZero(1, move.drift.size());
    if (move.drift.size() == 0) return;
    Array<> events = Array<>::Constant(size(), 1e-9);
    for (Index i = 0; i < is_event.size(); ++i) events[stops.cell[i]] += is_event[i];
    const double total = events.sum();
    const auto bands = static_cast<double>(HazardRules::bands(std::llround(total)));
    double before = 0.0, last = 0.0;
    for (Index c = 0; c < size(); before += events[c++]) {
      const double angle = std::acos(std::max(1 - (2 * before + events[c]) / total, -1.0));
      const double place = std::min(std::floor(bands * angle / std::numbers::pi), bands - 1);
      if (c > 0) band_of[c] = band_of[c - 1] + (place > last ? 1 : 0);
      last = place;
    }
    Matrix<> shares = Matrix<>::Zero(band_of[size() - 1] + 1, size());
    for (Index c = 0; c < size(); ++c) shares(band_of[c], c) = events[c];
    drift = shares.rowwise().sum().cwiseInverse().asDiagonal() * shares *
            move.drift.at(middles_of(edges).log());
  }
};

}  // namespace sojourn::detail
