#pragma once
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/renewal/competing_flows.hpp>
#include <sojourn/flowgraph/detail/renewal/time_grid.hpp>
#include <sojourn/hazards/detail/patient_hazard.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// The moves that leave a state, which follow each other.
[[nodiscard]] inline std::span<const MoveHazard> moves_from(std::span<const MoveHazard> moves,
                                                            Index state) {
  const auto found = std::ranges::equal_range(moves, state, {}, &MoveHazard::from);
  return {found.begin(), found.end()};
}

/// How one patient's stay in one state ends, among competing moves.
class StayFlows {
 public:
  /// Over cells of the duration, for a stay that has lasted until the first edge.
  StayFlows(std::span<const MoveHazard> moves, const Vector<>& x, const Array<>& edges)
      : cells_(edges.size() - 1) {
    hazards_.reserve(moves.size());
    for (const MoveHazard& move : moves) hazards_.emplace_back(move, x, edges);
  }

  /// The chance of leaving in each cell by each move, if the stay began at `entry`.
  [[nodiscard]] Matrix<> operator()(double entry) const {
    Matrix<> integrals(cells_, std::ssize(hazards_));
    for (Index j = 0; const PatientHazard& hazard : hazards_)
      integrals.col(j++) = hazard.increments(entry);
    return competing_flows(std::move(integrals));
  }

  /// The sum of the hazards' integrals over all cells.
  [[nodiscard]] double cumulative_hazard(double entry) const {
    double sum = 0.0;
    for (const PatientHazard& hazard : hazards_) sum += hazard.increments(entry).sum();
    return sum;
  }

 private:
  Index cells_;
  std::vector<PatientHazard> hazards_;
};

/// Cells of the duration that suit the stays which begin at any of the `entries`.
[[nodiscard]] inline Array<> duration_edges(std::span<const MoveHazard> moves, const Vector<>& x,
                                            std::span<const double> entries, double negligible) {
  const Index count = std::ssize(moves);
  const auto flows_on = [&](const Array<>& edges) {
    const StayFlows stay(moves, x, edges);
    Matrix<> flows(edges.size() - 1, count * std::ssize(entries));
    for (Index k = 0; const double entry : entries)
      flows.middleCols(count * k++, count) = stay(entry);
    return flows;
  };
  return adapted_edges(flows_on, Vector<>::Ones(count * std::ssize(entries)), moves[0].unit, 0.0,
                       negligible);
}

/// The cumulative incidence F_j(u) of each move, linear in each cell, and its integral G_j(u).
class IncidenceTable {
 public:
  IncidenceTable() = default;
  IncidenceTable(const Array<>& edges, const Matrix<>& flows)
      : edges_(&edges), moves_(flows.cols()), entries_(3 * moves_, edges.size()) {
    for (Index j = 0; j < moves_; ++j) {
      double so_far = 0.0, area = 0.0;
      const auto store = [&](Index edge, double half_density) {
        entries_(j, edge) = area;
        entries_(moves_ + j, edge) = so_far;
        entries_(2 * moves_ + j, edge) = half_density;
      };
      for (Index c = 0; c < flows.rows(); ++c) {
        const double width = edges[c + 1] - edges[c], flow = flows(c, j);
        store(c, flow / (2 * width));
        area += width * (so_far + flow / 2);
        so_far += flow;
      }
      store(flows.rows(), 0.0);
    }
  }

  [[nodiscard]] Index moves() const { return moves_; }
  [[nodiscard]] Index size() const { return moves_ * entries_.cols(); }

  /// The cell of a duration, which is searched for from one `near` it. One past the last means
  /// beyond it.
  [[nodiscard]] Index cell_of(double duration, Index near) const {
    while (near + 1 < edges_->size() && (*edges_)[near + 1] <= duration) ++near;
    while (near > 0 && (*edges_)[near] > duration) --near;
    return near;
  }
  [[nodiscard]] bool is_beyond(Index cell) const { return cell + 1 == edges_->size(); }

  /// F and G of every move, as expressions. `Moves` is their number, or `Eigen::Dynamic`.
  template <int Moves>
  [[nodiscard]] auto incidences(Index cell, double duration) const {
    return part<Moves>(1, cell) + 2 * (duration - (*edges_)[cell]) * part<Moves>(2, cell);
  }
  template <int Moves>
  [[nodiscard]] auto integrals(Index cell, double duration) const {
    const double into = duration - (*edges_)[cell];
    return part<Moves>(0, cell) + into * (part<Moves>(1, cell) + into * part<Moves>(2, cell));
  }

 private:
  template <int Moves>
  [[nodiscard]] Eigen::Map<const Eigen::Array<double, Moves, 1>> part(Index k, Index edge) const {
    return {&entries_(k * moves_, edge), moves_};
  }

  const Array<>* edges_ = nullptr;
  Index moves_ = 0;
  Matrix<> entries_;  ///< At each edge: every G, every F, and half of every density that follows.
};

}  // namespace sojourn::detail
