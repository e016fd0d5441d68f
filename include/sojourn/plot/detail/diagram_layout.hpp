#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include <sojourn/plot/detail/canvas.hpp>

// The geometry of diagrams.
namespace sojourn::plot::detail {

using Links = std::vector<std::pair<std::size_t, std::size_t>>;
using Ranks = std::vector<std::vector<std::size_t>>;

/// Nodes in ranks, by the longest path to them once the links that close cycles are left out.
[[nodiscard]] inline Ranks rank_nodes(std::size_t count, const Links& links) {
  Ranks next(count);
  std::vector<bool> entered(count), seen(count);
  for (const auto& [from, to] : links) {
    next[from].push_back(to);
    if (from != to) entered[to] = true;
  }
  std::vector<std::size_t> finished, finish_time(count);
  const auto visit = [&](this const auto& self, std::size_t node) -> void {
    if (seen[node]) return;
    seen[node] = true;
    for (const std::size_t to : next[node]) self(to);
    finish_time[node] = finished.size();
    finished.push_back(node);
  };
  for (const bool sources : {true, false})
    for (std::size_t node = 0; node < count; ++node)
      if (entered[node] != sources) visit(node);

  std::vector<std::size_t> rank(count);
  std::ranges::reverse(finished);
  for (const std::size_t node : finished)
    for (const std::size_t to : next[node])
      if (finish_time[to] < finish_time[node]) rank[to] = std::max(rank[to], rank[node] + 1);
  for (const std::size_t node : finished) {  // a source stands just before its nearest successor
    if (entered[node]) continue;
    std::size_t nearest = count;
    for (const std::size_t to : next[node])
      if (to != node) nearest = std::min(nearest, rank[to]);
    if (nearest < count) rank[node] = nearest - 1;
  }
  Ranks ranks;
  for (std::size_t node = 0; node < count; ++node) {
    ranks.resize(std::max(ranks.size(), rank[node] + 1));
    ranks[rank[node]].push_back(node);
  }
  return ranks;
}

/// Each node's (rank, place within it). Sorting by the mean place of neighbours undoes crossings.
[[nodiscard]] inline std::vector<Point> layered_grid(std::size_t count, const Links& links) {
  Ranks ranks = rank_nodes(count, links), neighbours(count);
  for (const auto& [from, to] : links) {
    neighbours[from].push_back(to);
    neighbours[to].push_back(from);
  }
  std::vector<Point> grid(count);
  std::vector<double> pull(count);
  for (int sweep = 0; sweep < 8; ++sweep)
    for (double x = 0; auto& rank : ranks) {
      for (const std::size_t node : rank) {
        double sum = 0.01 * grid[node].y;
        for (const std::size_t other : neighbours[node]) sum += grid[other].y;
        pull[node] = sum / (static_cast<double>(neighbours[node].size()) + 0.01);
      }
      std::ranges::stable_sort(rank, {}, [&](std::size_t node) { return pull[node]; });
      double y = (1 - static_cast<double>(rank.size())) / 2;
      for (const std::size_t node : rank) grid[node] = {x, y++};
      ++x;
    }

  // A lone node steps aside for a link that passes it, as in the illness-death triangle.
  std::vector<Point> raised = grid;
  for (const auto& [from, to] : links) {
    const Point a = grid[from], b = grid[to];
    for (auto r = static_cast<std::size_t>(a.x) + 1; static_cast<double>(r) < b.x; ++r) {
      const Point node = grid[ranks[r][0]];
      const double passes_at = std::lerp(a.y, b.y, (node.x - a.x) / (b.x - a.x));
      if (ranks[r].size() == 1 && std::abs(passes_at) < 0.3) raised[ranks[r][0]].y = -1;
    }
  }
  return raised;
}

/// Points clockwise on the unit circle, from just left of its top.
[[nodiscard]] inline std::vector<Point> circle_of(std::size_t count) {
  std::vector<Point> points;
  for (std::size_t i = 0; i < count; ++i) {
    const double angle =
        2 * std::numbers::pi * (static_cast<double>(i) - 0.5) / static_cast<double>(count);
    points.push_back({std::sin(angle), -std::cos(angle)});
  }
  return points;
}

/// A cubic Bezier curve.
struct Curve {
  std::array<Point, 4> control;

  [[nodiscard]] Point at(double t) const { return blossom(t, t, t); }
  [[nodiscard]] Curve part(double a, double b) const {
    return {{blossom(a, a, a), blossom(a, a, b), blossom(a, b, b), blossom(b, b, b)}};
  }
  /// De Casteljau's steps, each with a parameter of its own.
  [[nodiscard]] Point blossom(double a, double b, double c) const {
    const auto mix = [](Point p, Point q, double t) { return p + t * (q - p); };
    const Point middle = mix(control[1], control[2], a);
    return mix(mix(mix(control[0], control[1], a), middle, b),
               mix(middle, mix(control[2], control[3], a), b), c);
  }
};

}  // namespace sojourn::plot::detail
