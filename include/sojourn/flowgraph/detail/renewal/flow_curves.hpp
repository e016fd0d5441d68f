#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include <sojourn/flowgraph/detail/renewal/renewal.hpp>
#include <sojourn/laws/detail/accrual.hpp>

namespace sojourn::detail {

/// The flow along each of a model's moves, as smooth functions of time.
struct FlowCurves {
  const HazardModel* model;
  const Outlook* outlook;
  Array<> edges;
  Matrix<> flows;  ///< A row for each cell.

  /// The sum of the flows along the chosen moves.
  template <std::predicate<const MoveHazard&> Chosen>
  [[nodiscard]] Accrual along(const Chosen& is_chosen) const {
    Array<> masses = Array<>::Zero(flows.rows());
    for (Index m = 0; const MoveHazard& move : model->moves) {
      if (is_chosen(move)) masses += flows.col(m).array();
      ++m;
    }
    return {edges, std::move(masses)};
  }

  [[nodiscard]] Accrual arrivals() const {
    return along([&](const MoveHazard& move) { return outlook->is_target[to_size(move.to)]; });
  }

  /// Into the states other than targets that nobody leaves.
  [[nodiscard]] Accrual other_ends() const {
    return along([&](const MoveHazard& move) {
      return !outlook->is_target[to_size(move.to)] && moves_from(model->moves, move.to).empty();
    });
  }
};

/// A patient is in a state if its entries, the present stay included, outnumber its exits.
class StateCurves {
 public:
  StateCurves(const FlowCurves& curves, Index state)
      : present_(state == curves.outlook->from ? 1.0 : 0.0),
        entries_(curves.along([&](const MoveHazard& m) { return m.to == state; })),
        net_entries_(
            curves.along([&](const MoveHazard& m) { return m.to == state && m.from != state; })),
        exits_(
            curves.along([&](const MoveHazard& m) { return m.from == state && m.to != state; })) {}

  [[nodiscard]] double occupation(double t) const {
    return std::clamp(present_ + net_entries_.by(t) - exits_.by(t), 0.0, 1.0);
  }
  [[nodiscard]] double visits(double horizon) const { return present_ + entries_.by(horizon); }
  [[nodiscard]] double time(double horizon) const {
    constexpr double nobody = 1e-7;
    const double stayed = exits_.moment_by(horizon) - net_entries_.moment_by(horizon);
    if (horizon < infinity) return std::clamp(stayed + horizon * occupation(horizon), 0.0, horizon);
    return occupation(horizon) > nobody ? infinity : stayed;
  }

 private:
  double present_;
  Accrual entries_, net_entries_, exits_;
};

/// A solution of the renewal equations, and a coarser one by which to judge its error.
struct RenewalSolution {
  FlowCurves fine, coarse;
};

/// Richardson's extrapolation from cells of half the width: (4 fine - coarse) / 3. Far in a tail,
/// where that would be negative, the finer value stands.
[[nodiscard]] inline Matrix<> extrapolated(const Matrix<>& coarse, const Matrix<>& fine) {
  using Eigen::indexing::all;
  const Matrix<> joined =
      fine(Eigen::seqN(0, coarse.rows(), 2), all) + fine(Eigen::seqN(1, coarse.rows(), 2), all);
  const Matrix<> better = (4 * joined - coarse) / 3;
  return (better.array() > 0).select(better, joined);
}

/// The same on the finer cells, which keep their shares of each pair.
[[nodiscard]] inline Matrix<> corrected(const Matrix<>& coarse, Matrix<> fine) {
  const Matrix<> better = extrapolated(coarse, fine);
  for (Index j = 0; j < fine.cols(); ++j)
    for (Index c = 0; c < coarse.rows(); ++c)
      if (auto pair = fine.col(j).segment<2>(2 * c); pair.sum() > 0)
        pair *= better(c, j) / pair.sum();
  return fine;
}

/// Halves the cells until two extrapolations agree, or the work would be too much.
[[nodiscard]] inline RenewalSolution solve(const HazardModel& model, const Renewal& renewal) {
  constexpr double tolerance = 2e-4;  // of the coarser one; the finer is some ten times closer
  constexpr double most_work = 1e8;
  constexpr Index most_cells = 8000;
  const auto curves = [&](Index parts, Matrix<> flows) {
    return FlowCurves{&model, &renewal.outlook(), renewal.edges(parts), std::move(flows)};
  };
  auto [last, last_work] = renewal.flows(model.moves, 2);
  FlowCurves coarse = curves(2, corrected(renewal.flows(model.moves, 1).masses, last));
  for (Index parts = 4;; parts *= 2) {
    auto [next, work] = renewal.flows(model.moves, parts);
    FlowCurves fine = curves(parts, corrected(last, next));
    // The change in each move's count so far, as a share of it once that is above 1.
    double change = 0.0;
    for (Index j = 0; j < next.cols(); ++j) {
      double count = 0.0, difference = 0.0;
      for (Index c = 0; c < coarse.flows.rows(); ++c) {
        count += coarse.flows(c, j);
        difference += fine.flows.col(j).segment<2>(2 * c).sum() - coarse.flows(c, j);
        change = std::max(change, std::abs(difference) / std::max(count, 1.0));
      }
    }
    if (change < tolerance || 2 * next.rows() > most_cells || work * work > most_work * last_work)
      return {std::move(fine), std::move(coarse)};
    coarse = std::move(fine);
    last = std::move(next);
    last_work = work;
  }
}

}  // namespace sojourn::detail
