#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

// Cells of time from 0 until nothing is left to happen, which are narrow where much does.
namespace sojourn::detail {

struct TimeGridRules {
  /// A first grid runs in equal ratios over these multiples of follow-up; then in larger ones.
  static constexpr double earliest = 1e-3, near = 20, latest = 1e9;
  static constexpr double near_ratio = 1.7, far_ratio = 4;
  /// A cell is split until no move has more than this of its flow in it, on the arcsine scale,
  /// which also resolves a flow's two tails.
  static constexpr double share = 0.06;
  /// A hazard may be infinite at 0, so the first cell is split until it holds next to nothing.
  static constexpr double first_share = 1e-4;
  static constexpr double most_cells = 150;  ///< About; with many moves, each is resolved less.
  static constexpr int most_passes = 6;
  /// Where a solution is dear, it starts from cells that join so many of these.
  static constexpr Index joined = 3;
};

/// Each cell as `parts` equal ones.
[[nodiscard]] inline Array<> subdivided(const Array<>& edges, Index parts) {
  Array<> fine((edges.size() - 1) * parts + 1);
  for (Index c = 0; c + 1 < edges.size(); ++c) {
    // Equal ratios keep neighbouring cells alike in width.
    const Array<> shares = Array<>::LinSpaced(parts + 1, 0, 1);
    if (c == 0 || parts == 1)
      fine.segment(c * parts, parts + 1) = edges[c] + (edges[c + 1] - edges[c]) * shares;
    else
      fine.segment(c * parts, parts + 1) =
          edges[c] * (std::log(edges[c + 1] / edges[c]) * shares).exp();
  }
  fine(Eigen::seqN(0, edges.size(), parts)) = edges;
  return fine;
}

/// The first cell stays as it is.
[[nodiscard]] inline std::vector<double> joined_cells(const Array<>& edges) {
  constexpr Index joined = TimeGridRules::joined;
  std::vector<double> kept{0.0};
  for (Index c = 1; c + joined / 2 + 1 < edges.size(); c += joined) kept.push_back(edges[c]);
  kept.push_back(edges[edges.size() - 1]);
  return kept;
}

[[nodiscard]] inline Array<> array_of(const std::vector<double>& values) {
  return Eigen::Map<const Array<>>(values.data(), std::ssize(values));
}

[[nodiscard]] inline Array<> first_edges(double follow_up, double horizon) {
  using Rules = TimeGridRules;
  require<LimitError>(horizon < 1e30 * follow_up, "a time of ", horizon,
                      " is too far beyond follow-up");
  std::vector<double> edges{0.0, Rules::earliest * follow_up};
  while (edges.back() < std::max(Rules::latest * follow_up, horizon))
    edges.push_back(edges.back() * (edges.back() < Rules::near * follow_up ? Rules::near_ratio
                                                                           : Rules::far_ratio));
  return array_of(edges);
}

/// A cell blurs a passage through many states if it holds several of the moves that nearly everyone
/// makes. This is the number of parts that each needs on that account.
[[nodiscard]] inline Array<> parts_against_blur(const Matrix<>& flows) {
  const Array<> totals = flows.colwise().sum();
  const Array<> moves = flows * (totals > 1).select(totals.inverse(), totals).matrix();
  return moves / std::max(1.0, moves.sum() / TimeGridRules::most_cells);
}

/// Splits the cells that hold much of any column of `flows`.
[[nodiscard]] inline Array<> split_cells(const Array<>& edges, const Matrix<>& flows) {
  using Rules = TimeGridRules;
  Array<> shares = Array<>::Zero(flows.rows());
  double first_share = 0.0;
  for (Index j = 0; j < flows.cols(); ++j) {
    const double total = flows.col(j).sum();
    if (!(total > 1e-12)) continue;
    first_share = std::max(first_share, flows(0, j) / total);
    double sum = 0.0, angle = 0.0;
    for (Index c = 0; c < flows.rows(); ++c) {
      const double next = std::asin(std::sqrt(std::min((sum += flows(c, j)) / total, 1.0)));
      shares[c] = std::max(shares[c], (next - angle) * 2 / std::numbers::pi);
      angle = next;
    }
  }
  const double most = std::max(Rules::share, 2 * shares.sum() / Rules::most_cells);
  const Array<> needed = (shares / most).max(parts_against_blur(flows));
  std::vector<double> split{0.0};
  const double excess = std::log(first_share / Rules::first_share) / std::log(Rules::far_ratio);
  for (int k = first_share > Rules::first_share ? static_cast<int>(2 * excess) + 1 : 0; k >= 0; --k)
    split.push_back(edges[1] * std::pow(Rules::far_ratio, -k / 2.0));
  for (Index c = 1; c < flows.rows(); ++c) {
    const auto parts = static_cast<int>(needed[c]) + 1;
    for (int k = 1; k < parts; ++k)
      split.push_back(edges[c] * std::pow(edges[c + 1] / edges[c], static_cast<double>(k) / parts));
    split.push_back(edges[c + 1]);
  }
  return array_of(split);
}

/// `flows_on(edges)` has a row for each cell, and a column for each move. The grid ends when the
/// flows that `end` a history have less than `negligible` to come, but not before the horizon.
template <std::invocable<const Array<>&> FlowsOn>
[[nodiscard]] Array<> adapted_edges(const FlowsOn& flows_on, const Vector<>& ends, double follow_up,
                                    double horizon, double negligible) {
  Array<> edges = first_edges(follow_up, horizon);
  for (int pass = 0; pass < TimeGridRules::most_passes; ++pass) {
    const Matrix<> flows = flows_on(edges);
    const Vector<> ending = flows * ends;
    Index cells = flows.rows();
    for (double cut = 0.0; cells > 2 && edges[cells - 1] >= horizon; --cells) {
      cut += ending[cells - 1];
      if (cut > negligible) break;
    }
    const Array<> split = split_cells(edges.head(cells + 1), flows.topRows(cells));
    const bool settled = split.size() <= cells + 1 + cells / 8;
    edges = split;
    if (settled) break;
  }
  return edges;
}

}  // namespace sojourn::detail
