#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/laws/detail/accrual.hpp>
#include <sojourn/prognosis/model.hpp>

// From the flows in cells of time to a course at any times.
namespace sojourn::detail {

/// Richardson's extrapolation from cells of half the width, on the finer cells. A column keeps the
/// total of (4 fine - coarse) / 3 even where a tail's share of it is negative, so that whoever
/// enters a state also leaves it, however long the horizon.
[[nodiscard]] inline Matrix<> extrapolated_flows(const Matrix<>& coarse, Matrix<> fine) {
  for (Index j = 0; j < fine.cols(); ++j) {
    double total = 0.0, kept = 0.0;
    for (Index c = 0; c < coarse.rows(); ++c) {
      auto pair = fine.col(j).segment<2>(2 * c);
      const double joined = pair.sum(), better = (4 * joined - coarse(c, j)) / 3;
      total += better;
      kept += std::max(better, 0.0);
      pair *= better > 0 ? better / joined : 0.0;
    }
    if (kept > 0) fine.col(j) *= std::max(total, 0.0) / kept;
  }
  return fine;
}

/// The edges of cells, at some of which a rate may jump.
struct CellGrid {
  Array<> edges{};
  std::vector<Index> jumps{};  ///< Places among the edges, which end with the last.
};

/// The count of one move so far, as a smooth function of time; see `Accrual`.
class MoveCount {
 public:
  /// The grid must outlive this.
  MoveCount(const CellGrid& grid, const Array<>& masses)
      : edges_(&grid.edges), masses_(masses), rises_(masses.size()) {
    for (Index first = 0; const Index end : grid.jumps) {
      rises_.segment(first, end - first) =
          Accrual(grid.edges.segment(first, end - first + 1), masses.segment(first, end - first))
              .rises();
      first = end;
    }
  }

  /// The count by each of the rising times.
  [[nodiscard]] Array<> by(std::span<const double> times) const {
    Array<> counts(std::ssize(times));
    double before = 0.0;
    for (Index i = 0, c = 0; const double t : times) {
      for (; ends_before(c, t); ++c) before += masses_[c];
      counts[i++] = before + masses_[c] * share(rises_[c], part(c, t));
    }
    return counts;
  }

  /// The integral of the count up to each.
  [[nodiscard]] Array<> areas(std::span<const double> times) const {
    Array<> result(std::ssize(times));
    double before = 0.0, area = 0.0;
    const auto within = [&](Index c, double s) {
      return width(c) * (before * s + masses_[c] * share_area(rises_[c], s));
    };
    for (Index i = 0, c = 0; const double t : times) {
      for (; ends_before(c, t); before += masses_[c++]) area += within(c, 1.0);
      result[i++] = area + within(c, part(c, t));
    }
    return result;
  }

 private:
  [[nodiscard]] double width(Index c) const { return (*edges_)[c + 1] - (*edges_)[c]; }
  [[nodiscard]] double part(Index c, double t) const { return (t - (*edges_)[c]) / width(c); }
  [[nodiscard]] bool ends_before(Index c, double t) const {
    return c + 1 < masses_.size() && (*edges_)[c + 1] < t;
  }

  /// The share of a cell's mass in its first part s, when the log of the rate rises by r across it.
  [[nodiscard]] static double share(double r, double s) {
    return r == 0 ? s : std::expm1(r * s) / std::expm1(r);
  }

  /// The integral of that from 0 to s.
  [[nodiscard]] static double share_area(double r, double s) {
    if (std::abs(r) < 1e-5) return s * s / 2 * (1 + r * (s / 3 - 0.5));
    return (std::expm1(r * s) / r - s) / std::expm1(r);
  }

  const Array<>* edges_;
  Array<> masses_, rises_;
};

/// The greatest gap between the counts of a solution and those that one on cells of twice the width
/// gives at its edges. It is a share of a count that is above 1.
[[nodiscard]] inline double gap_in_counts(const CellGrid& coarse_grid, const Matrix<>& coarse,
                                          const CellGrid& fine_grid, const Matrix<>& fine) {
  const std::span ends(fine_grid.edges.data() + 1, to_size(fine.rows()));
  double gap = 0.0;
  for (Index j = 0; j < fine.cols(); ++j) {
    if (fine.col(j).sum() == 0) continue;
    const Array<> counts = MoveCount(coarse_grid, coarse.col(j)).by(ends);
    double count = 0.0;
    for (Index c = 0; c < fine.rows(); ++c) {
      count += fine(c, j);
      gap = std::max(gap, std::abs(count - counts[c]) / std::max(count, 1.0));
    }
  }
  return gap;
}

/// A patient is in a state if its entries, the present stay included, outnumber its exits.
[[nodiscard]] inline Course course_from_flows(const CellGrid& grid, const Matrix<>& flows,
                                              std::span<const Arc> moves, Index from,
                                              const std::vector<bool>& is_target,
                                              const CourseQuestion& question) {
  const Index count = std::ssize(question.times), states = std::ssize(is_target);
  const bool occupies = question.parts != CourseParts::risk,
             is_whole = question.parts == CourseParts::everything;
  const Eigen::Map<const Vector<>> times(question.times.data(), count);
  Course course{.risk = Vector<>::Zero(count)};
  if (occupies) course.occupation.setZero(count, states).col(from).setOnes();
  if (is_whole) {
    course.time_in_state.setZero(count, states).col(from) = times;
    course.moves.setZero(count, flows.cols());
  }
  for (Index m = 0; m < flows.cols(); ++m) {
    const auto [left, entered] = moves[to_size(m)];
    if (!(occupies || is_target[to_size(entered)]) || flows.col(m).sum() == 0) continue;
    const MoveCount move(grid, flows.col(m));
    const Vector<> counts = move.by(question.times);
    if (is_target[to_size(entered)]) course.risk += counts;
    if (is_whole) course.moves.col(m) = counts;
    if (!occupies || left == entered) continue;
    course.occupation.col(entered) += counts;
    course.occupation.col(left) -= counts;
    if (!is_whole) continue;
    const Vector<> areas = move.areas(question.times);
    course.time_in_state.col(entered) += areas;
    course.time_in_state.col(left) -= areas;
  }
  course.risk = course.risk.cwiseMin(1.0);
  course.occupation = course.occupation.cwiseMax(0.0).cwiseMin(1.0);
  course.time_in_state = course.time_in_state.cwiseMax(0.0);
  return course;
}

}  // namespace sojourn::detail
