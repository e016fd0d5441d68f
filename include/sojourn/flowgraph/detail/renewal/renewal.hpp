#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/sparse_elimination.hpp>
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

/// The flow along each move over time, by the renewal equations, for hazards that may depend on
/// when their state was entered. With N_j(t) the mean number of moves j by t, E_s the sum of those
/// into the state s, and F_j(u | e) the cumulative incidence of j in a stay that began at e,
///     N_j(t) = (the present stay's part) + the integral of F_j(t - e | e) dE_s(e).
///
/// The entries in a cell (a, b] are taken as spread evenly over it. Their share that has moved by t
/// is then (G(t - a) - G(t - b)) / (b - a), where G is the integral of F. That keeps the mean of
/// stays far shorter than a cell, and the error falls as the square of the cells' width.
class Renewal {
 public:
  /// The model must outlive this.
  Renewal(const HazardModel& model, Outlook outlook)
      : model_(&model),
        outlook_(std::move(outlook)),
        place_of_(to_size(model.states.size()), -1),
        durations_(list_later_states()),
        plan_(std::ssize(later_), arcs_) {
    Vector<> ends(std::ssize(model.moves));
    double follow_up = 0.0;
    for (Index m = 0; const MoveHazard& move : model.moves) {
      ends[m++] = place_of_[to_size(move.to)] < 0 ? 1.0 : 0.0;
      if (is_used(move)) follow_up = std::max(follow_up, move.unit);
    }
    const auto flows_on = [&](const Array<>& edges) {
      return flows(model.moves, edges, durations_);
    };
    edges_ = adapted_edges(flows_on, ends, follow_up, outlook_.horizon, negligible);
  }
  Renewal(const Renewal&) = delete;
  Renewal& operator=(const Renewal&) = delete;

  [[nodiscard]] const Outlook& outlook() const { return outlook_; }
  [[nodiscard]] Array<> edges(Index parts) const { return subdivided(edges_, parts); }

  /// Whether the patient can make this move before the question ends.
  [[nodiscard]] bool is_used(const MoveHazard& move) const {
    return move.from == outlook_.from || place_of_[to_size(move.from)] >= 0;
  }

  /// The pairs of cells that a solution visits, for all moves and starts.
  [[nodiscard]] double work(Index parts) const {
    const auto cells = static_cast<double>(edges_.size() * parts);
    const auto moves = std::ranges::count_if(
        model_->moves, [&](const MoveHazard& move) { return place_of_[to_size(move.from)] >= 0; });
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
  static constexpr double negligible = 1e-11;

  /// A state that the patient may enter and then leave.
  struct Later {
    Index first_move = 0, moves = 0;
    bool depends_on_entry = false;
  };

  /// Returns each one's cells of duration.
  [[nodiscard]] std::vector<Array<>> list_later_states() {
    const std::span<const MoveHazard> all = model_->moves;
    const auto onward = [&](Index state, const auto& visit) {
      for (const MoveHazard& move : moves_from(all, state))
        if (!outlook_.is_target[to_size(move.to)] && !moves_from(all, move.to).empty())
          visit(move.to);
    };
    std::vector<Index> seeds;
    onward(outlook_.from, [&](Index state) { seeds.push_back(state); });
    const std::vector<bool> is_later = reachable(model_->states.size(), seeds, onward);

    std::vector<Array<>> durations;
    for (Index state = 0; state < model_->states.size(); ++state) {
      if (!is_later[to_size(state)]) continue;
      const auto moves = moves_from(all, state);
      const bool depends =
          std::ranges::any_of(moves, [&](const auto& m) { return model_->depends_on_entry(m); });
      place_of_[to_size(state)] = std::ssize(later_);
      later_.push_back({moves.data() - all.data(), std::ssize(moves), depends});
      const std::vector<double>& seen = model_->records[to_size(state)].entries;
      const std::vector entries =
          depends ? std::vector{0.0, seen[seen.size() / 2], seen.back()} : std::vector{0.0};
      durations.push_back(duration_edges(moves, outlook_.x, entries, negligible));
    }
    for (const MoveHazard& move : all)
      if (const Arc arc{place_of_[to_size(move.from)], place_of_[to_size(move.to)]};
          arc.from >= 0 && arc.to >= 0)
        arcs_.push_back(arc);
    return durations;
  }

  /// Each time of entry counts by its chance of having led to a stay as long as the present one.
  [[nodiscard]] Matrix<> flows(std::span<const MoveHazard> moves, const Array<>& edges,
                               const std::vector<Array<>>& durations) const {
    const auto first_moves = moves_from(moves, outlook_.from);
    const StayFlows present(first_moves, outlook_.x, edges + outlook_.elapsed);
    std::vector<StayFlows> stays;
    stays.reserve(later_.size());
    for (std::size_t s = 0; const Later& state : later_)
      stays.emplace_back(moves.subspan(to_size(state.first_move), to_size(state.moves)), outlook_.x,
                         durations[s++]);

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
      if (!later_.empty())
        add_later_stays(flows, edges, entry + outlook_.elapsed, stays, durations);
      sum += chances[k++] / chances.sum() * flows;
    }
    return sum;
  }

  void add_later_stays(Matrix<>& flows, const Array<>& edges, double now,
                       const std::vector<StayFlows>& stays,
                       const std::vector<Array<>>& durations) const {
    std::vector<IncidenceTable> tables(later_.size());
    SparseElimination<double> rounds(plan_);
    std::vector<double> entrants(later_.size()), weights, leaks(later_.size());
    bool has_tables = false;
    for (Index cell = 0; cell < flows.rows(); ++cell) {
      std::ranges::fill(entrants, 0.0);
      for (Index m = 0; const MoveHazard& move : model_->moves) {
        if (const Index s = place_of_[to_size(move.to)]; s >= 0)
          entrants[to_size(s)] += flows(cell, m);
        ++m;
      }
      if (std::ranges::max(entrants) < negligible * negligible) continue;
      const double width = edges[cell + 1] - edges[cell];
      for (std::size_t s = 0; s < later_.size(); ++s)
        if (!has_tables || later_[s].depends_on_entry)
          tables[s] = {durations[s], stays[s](now + edges[cell] + width / 2)};
      has_tables = true;

      // Some who enter a state move on within the cell, and so on: e <- e (I - W)^-1.
      if (!arcs_.empty()) {
        within_cell(tables, width, weights, leaks);
        rounds.factor(weights, leaks);
        rounds.solve_left(entrants);
      }
      for (std::size_t s = 0; s < later_.size(); ++s)
        if (entrants[s] > 0) send_on(entrants[s], tables[s], later_[s], cell, edges, flows);
    }
  }

  /// W for each arc, and 1 less its sum for each state.
  void within_cell(const std::vector<IncidenceTable>& tables, double width,
                   std::vector<double>& weights, std::vector<double>& leaks) const {
    weights.clear();
    for (std::size_t s = 0; s < later_.size(); ++s) {
      const Index at = tables[s].advance(0, width);
      double leak = 1.0;
      for (Index j = 0; j < later_[s].moves; ++j) {
        if (place_of_[to_size(model_->moves[to_size(later_[s].first_move + j)].to)] < 0) continue;
        weights.push_back(tables[s].integral(j, at, width) / width);
        leak -= weights.back();
      }
      leaks[s] = std::max(leak, 1e-15);
    }
  }

  /// Adds the moves of the `mass` that entered a state during a cell.
  static void send_on(double mass, const IncidenceTable& table, const Later& state, Index cell,
                      const Array<>& edges, Matrix<>& flows) {
    constexpr double cancels = 1e4;  // so many widths later, G's difference is as good as F
    const double width = edges[cell + 1] - edges[cell], inverse = 1 / width;
    for (Index j = 0; j < state.moves; ++j) {
      double moved = 0.0;
      Index early = 0, late = 0;
      for (Index k = cell; k < flows.rows() && !table.is_beyond(late); ++k) {
        const double longest = edges[k + 1] - edges[cell],
                     shortest = edges[k + 1] - edges[cell + 1];
        early = table.advance(early, longest);
        late = table.advance(late, shortest);
        const double share =
            shortest > cancels * width
                ? table.incidence(j, late, shortest + width / 2)
                : (table.integral(j, early, longest) - table.integral(j, late, shortest)) * inverse;
        flows(k, state.first_move + j) += mass * std::max(share - moved, 0.0);
        moved = std::max(share, moved);
      }
    }
  }

  const HazardModel* model_;
  Outlook outlook_;
  std::vector<Index> place_of_;  ///< Of each state among the later ones, or -1.
  std::vector<Later> later_;
  std::vector<Arc> arcs_;           ///< The moves between later states, in order.
  std::vector<Array<>> durations_;  ///< The edges of each later state's cells.
  EliminationPlan plan_;
  Array<> edges_;
};

}  // namespace sojourn::detail
