#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/flowgraph/detail/renewal/later_stays.hpp>
#include <sojourn/flowgraph/detail/renewal/stay_flows.hpp>
#include <sojourn/flowgraph/detail/renewal/time_grid.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// One patient's present, and where the question stops following them.
struct Outlook {
  Index from = 0;
  double elapsed = 0.0;
  std::vector<double> entries{};  ///< When `from` was entered: any of these, with equal chances.
  Vector<> x{};                   ///< The standardised regressors.
  std::vector<bool> is_target{};
  double horizon = 0.0;  ///< The grid reaches at least this far.
};

/// A row for each cell, and a column for each move.
struct RenewalFlows {
  Matrix<> masses;
  double
      work;  ///< As `LaterStays` counts it. Cells of half the width take up to four times as much.
};

/// One patient's flow along each move over all time, by the renewal equations, for hazards that may
/// depend on when their state was entered.
class Renewal {
 public:
  /// The model must outlive this.
  Renewal(const HazardModel& model, Outlook outlook)
      : model_(&model),
        outlook_(std::move(outlook)),
        later_(arcs_of(model), outlook_.from, outlook_.is_target) {
    for (const Index state : later_.states()) add_durations(state);
    Vector<> ends(std::ssize(model.moves));
    double follow_up = 0.0;
    for (Index m = 0; const MoveHazard& move : model.moves) {
      ends[m++] = later_.has(move.to) ? 0.0 : 1.0;
      if (is_used(move)) follow_up = std::max(follow_up, move.unit);
    }
    double work = 0.0;
    const auto flows_on = [&](const Array<>& edges) {
      RenewalFlows found = flows(model.moves, edges, durations_);
      work = found.work;
      return std::move(found.masses);
    };
    edges_ = adapted_edges(flows_on, ends, follow_up, outlook_.horizon, LaterStays::negligible);
    if (work > dear * static_cast<double>(outlook_.entries.size())) join_cells();
  }
  Renewal(const Renewal&) = delete;
  Renewal& operator=(const Renewal&) = delete;

  [[nodiscard]] const Outlook& outlook() const { return outlook_; }
  [[nodiscard]] Array<> edges(Index parts) const { return subdivided(edges_, parts); }

  /// Whether the patient can make this move before the question ends.
  [[nodiscard]] bool is_used(const MoveHazard& move) const {
    return move.from == outlook_.from || later_.has(move.from);
  }

  /// With each cell split into `parts`. The `moves` are the model's, or the same with other
  /// coefficients.
  [[nodiscard]] RenewalFlows flows(std::span<const MoveHazard> moves, Index parts) const {
    if (parts == 1) return flows(moves, edges_, durations_);
    std::vector<Array<>> durations;
    durations.reserve(durations_.size());
    for (const Array<>& edges : durations_)
      durations.push_back(subdivided(edges, std::min(parts, most_duration_parts_)));
    return flows(moves, edges(parts), durations);
  }

 private:
  static constexpr double dear = 1e6;  // the work for one time of entry

  void join_cells() {
    edges_ = array_of(joined_cells(edges_));
    for (Array<>& edges : durations_) edges = array_of(joined_cells(edges));
    most_duration_parts_ *= TimeGridRules::joined;
  }

  [[nodiscard]] static std::vector<Arc> arcs_of(const HazardModel& model) {
    std::vector<Arc> arcs;
    arcs.reserve(model.moves.size());
    for (const MoveHazard& move : model.moves) arcs.push_back({move.from, move.to});
    return arcs;
  }

  void add_durations(Index state) {
    const auto moves = moves_from(model_->moves, state);
    const bool depends =
        std::ranges::any_of(moves, [&](const auto& m) { return model_->depends_on_entry(m); });
    timings_.push_back({.varies = depends});
    const std::vector<double>& seen = model_->records[to_size(state)].entries;
    const std::vector entries =
        depends ? std::vector{0.0, seen[seen.size() / 2], seen.back()} : std::vector{0.0};
    durations_.push_back(duration_edges(moves, outlook_.x, entries, LaterStays::negligible));
  }

  /// Each time of entry counts by its chance of having led to a stay as long as the present one.
  [[nodiscard]] RenewalFlows flows(std::span<const MoveHazard> moves, const Array<>& edges,
                                   const std::vector<Array<>>& durations) const {
    const auto first_moves = moves_from(moves, outlook_.from);
    const StayFlows present(first_moves, outlook_.x, edges + outlook_.elapsed);
    std::vector<StayFlows> stays;
    stays.reserve(durations.size());
    constexpr double steps_for_a_hazard = 8;  // in one cell
    RenewalFlows sum{Matrix<>(), 0.0};
    for (const Index state : later_.states()) {
      const auto leaving = moves_from(moves, state);
      const Array<>& cells = durations[stays.size()];
      stays.emplace_back(leaving, outlook_.x, cells);
      sum.work += steps_for_a_hazard * static_cast<double>(cells.size() * std::ssize(leaving));
    }

    Array<> chances = Array<>::Ones(std::ssize(outlook_.entries));
    if (chances.size() > 1 && outlook_.elapsed > 0) {
      const StayFlows past(first_moves, outlook_.x,
                           outlook_.elapsed * Array<>::LinSpaced(33, 0, 1).cube());
      for (Index k = 0; const double entry : outlook_.entries)
        chances[k++] = past.cumulative_hazard(entry);
      chances = (chances.minCoeff() - chances).exp();
    }
    for (Index k = 0; const double entry : outlook_.entries) {
      Matrix<> flows = Matrix<>::Zero(edges.size() - 1, std::ssize(moves));
      flows.middleCols(first_moves.data() - moves.data(), std::ssize(first_moves)) =
          chances[k] / chances.sum() * present(entry);
      const auto table_of = [&](std::size_t s, Index cell, Index /*first*/) {
        const double middle = (edges[cell] + edges[cell + 1]) / 2;
        return IncidenceTable(durations[s], stays[s](entry + outlook_.elapsed + middle));
      };
      sum.work += later_.add_flows(flows, edges, table_of, timings_);
      if (k++ > 0) flows += sum.masses;
      sum.masses = std::move(flows);
    }
    return sum;
  }

  const HazardModel* model_;
  Outlook outlook_;
  LaterStays later_;
  std::vector<LaterStays::Timing> timings_;  ///< For each later state.
  std::vector<Array<>> durations_;           ///< The edges of each one's cells.
  /// A stay's own cells suit it, so they need no more parts however many stays follow.
  Index most_duration_parts_ = 8;
  Array<> edges_;
};

}  // namespace sojourn::detail
