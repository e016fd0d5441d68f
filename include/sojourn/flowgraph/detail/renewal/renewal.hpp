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
    const auto flows_on = [&](const Array<>& edges) {
      return flows(model.moves, edges, durations_);
    };
    edges_ = adapted_edges(flows_on, ends, follow_up, outlook_.horizon, LaterStays::negligible);
  }
  Renewal(const Renewal&) = delete;
  Renewal& operator=(const Renewal&) = delete;

  [[nodiscard]] const Outlook& outlook() const { return outlook_; }
  [[nodiscard]] Array<> edges(Index parts) const { return subdivided(edges_, parts); }

  /// Whether the patient can make this move before the question ends.
  [[nodiscard]] bool is_used(const MoveHazard& move) const {
    return move.from == outlook_.from || later_.has(move.from);
  }

  /// The pairs of cells that a solution visits, for all moves and starts.
  [[nodiscard]] double work(Index parts) const {
    const auto cells = static_cast<double>(edges_.size() * parts);
    const auto moves = std::ranges::count_if(
        model_->moves, [&](const MoveHazard& move) { return later_.has(move.from); });
    return cells * cells * static_cast<double>(moves * std::ssize(outlook_.entries));
  }

  /// A row for each cell, when each is split into `parts`, and a column for each of the `moves`:
  /// the model's, or the same with other coefficients.
  [[nodiscard]] Matrix<> flows(std::span<const MoveHazard> moves, Index parts) const {
    if (parts == 1) return flows(moves, edges_, durations_);
    std::vector<Array<>> durations;
    durations.reserve(durations_.size());
    for (const Array<>& edges : durations_) durations.push_back(subdivided(edges, parts));
    return flows(moves, edges(parts), durations);
  }

 private:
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
  [[nodiscard]] Matrix<> flows(std::span<const MoveHazard> moves, const Array<>& edges,
                               const std::vector<Array<>>& durations) const {
    const auto first_moves = moves_from(moves, outlook_.from);
    const StayFlows present(first_moves, outlook_.x, edges + outlook_.elapsed);
    std::vector<StayFlows> stays;
    stays.reserve(durations.size());
    for (std::size_t s = 0; const Index state : later_.states())
      stays.emplace_back(moves_from(moves, state), outlook_.x, durations[s++]);

    Array<> chances = Array<>::Ones(std::ssize(outlook_.entries));
    if (chances.size() > 1 && outlook_.elapsed > 0) {
      const StayFlows past(first_moves, outlook_.x,
                           outlook_.elapsed * Array<>::LinSpaced(33, 0, 1).cube());
      for (Index k = 0; const double entry : outlook_.entries)
        chances[k++] = past.cumulative_hazard(entry);
      chances = (chances.minCoeff() - chances).exp();
    }
    Matrix<> sum = Matrix<>::Zero(edges.size() - 1, std::ssize(moves));
    for (Index k = 0; const double entry : outlook_.entries) {
      Matrix<> flows = Matrix<>::Zero(sum.rows(), sum.cols());
      flows.middleCols(first_moves.data() - moves.data(), std::ssize(first_moves)) = present(entry);
      const auto table_of = [&](std::size_t s, Index cell, Index /*first*/) {
        const double middle = (edges[cell] + edges[cell + 1]) / 2;
        return IncidenceTable(durations[s], stays[s](entry + outlook_.elapsed + middle));
      };
      later_.add_flows(flows, edges, table_of, timings_);
      sum += chances[k++] / chances.sum() * flows;
    }
    return sum;
  }

  const HazardModel* model_;
  Outlook outlook_;
  LaterStays later_;
  std::vector<LaterStays::Timing> timings_;  ///< For each later state.
  std::vector<Array<>> durations_;           ///< The edges of each one's cells.
  Array<> edges_;
};

}  // namespace sojourn::detail
