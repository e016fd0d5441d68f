#pragma once
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/flowgraph/detail/renewal/stay_flows.hpp>

namespace sojourn::detail {

/// The renewal equations for the stays that follow a patient's present one. With N_j(t) the mean
/// number of moves j by t, E_s the sum of those into the state s, and F_j(u | e) the cumulative
/// incidence of j in a stay that began at e,
///     N_j(t) = (the present stay's part) + the integral of F_j(t - e | e) dE_s(e).
///
/// The entries in a cell (a, b] are taken as spread evenly over it. Their share that has moved by t
/// is then (G(t - a) - G(t - b)) / (b - a), where G is the integral of F. That keeps the mean of
/// stays far shorter than a cell, and the error falls as the square of the cells' width.
class LaterStays {
 public:
  /// A chance that may be left out.
  static constexpr double negligible = 1e-11;

  /// The incidences of the stays in states()[s] that begin during a `cell`, by the hazards that are
  /// in force from the cell `first` until their next jump.
  using TableOf = std::function<IncidenceTable(std::size_t s, Index cell, Index first)>;

  /// How the hazards of one later state change with the time.
  struct Timing {
    bool varies = false;         ///< With the cell in which a stay begins.
    std::vector<Index> jumps{};  ///< The cells at whose start they jump, for all stays at once.
  };

  /// `is_target` has an entry for each state. Nobody is followed beyond a target.
  LaterStays(std::vector<Arc> moves, Index from, const std::vector<bool>& is_target)
      : moves_(std::move(moves)),
        exits_(is_target.size()),
        place_of_(is_target.size(), -1),
        arcs_(list_states(from, is_target)),
        plan_(std::ssize(states_), arcs_) {}

  /// Those that the patient may enter and then leave.
  [[nodiscard]] const std::vector<Index>& states() const { return states_; }
  [[nodiscard]] bool has(Index state) const { return place_of_[to_size(state)] >= 0; }
  /// The moves that leave any state of the model.
  [[nodiscard]] const std::vector<Index>& exits(Index state) const {
    return exits_[to_size(state)];
  }

  /// Adds their moves to the present stay's `flows`, which have a row for each cell and a column
  /// for each move. A state's table is asked for only once, unless its hazards change.
  void add_flows(Matrix<>& flows, const Array<>& edges, const TableOf& table_of,
                 const std::vector<Timing>& timings) const {
    if (states_.empty()) return;
    std::vector<IncidenceTable> tables(states_.size());
    SparseElimination<double> rounds(plan_);
    std::vector<double> entrants(states_.size()), weights, leaks(states_.size());
    bool has_tables = false;
    for (Index cell = 0; cell < flows.rows(); ++cell) {
      std::ranges::fill(entrants, 0.0);
      for (Index m = 0; const Arc& move : moves_) {
        if (has(move.to)) entrants[to_size(place_of_[to_size(move.to)])] += flows(cell, m);
        ++m;
      }
      if (std::ranges::max(entrants) < negligible * negligible) continue;
      for (std::size_t s = 0; s < states_.size(); ++s)
        if (!has_tables || timings[s].varies || !timings[s].jumps.empty())
          tables[s] = table_of(s, cell, cell);
      has_tables = true;

      // Some who enter a state move on within the cell, and so on: e <- e (I - W)^-1.
      if (!arcs_.empty()) {
        within_cell(tables, edges[cell + 1] - edges[cell], weights, leaks);
        rounds.factor(weights, leaks);
        rounds.solve_left(entrants);
      }
      for (std::size_t s = 0; s < states_.size(); ++s) {
        const std::vector<Index>& jumps = timings[s].jumps;
        Entrants stayers{entrants[s], cell, cell};
        for (auto jump = std::ranges::upper_bound(jumps, cell); stayers.mass > 0; ++jump) {
          if (stayers.reached > cell) tables[s] = table_of(s, cell, stayers.reached);
          const bool is_last = jump == jumps.end();
          send_on(stayers, is_last ? flows.rows() : *jump, tables[s], exits(states_[s]), edges,
                  flows);
          if (is_last) break;
        }
      }
    }
  }

 private:
  /// Those who entered a state during a `cell`, and are still there at the edge `reached`.
  struct Entrants {
    double mass;
    Index cell, reached;
  };

  /// Returns the moves between them.
  [[nodiscard]] std::vector<Arc> list_states(Index from, const std::vector<bool>& is_target) {
    for (Index m = 0; const Arc& move : moves_) exits_[to_size(move.from)].push_back(m++);
    const auto onward = [&](Index state, const auto& visit) {
      for (const Index m : exits(state))
        if (const Index to = moves_[to_size(m)].to; !is_target[to_size(to)] && !exits(to).empty())
          visit(to);
    };
    std::vector<Index> seeds;
    onward(from, [&](Index state) { seeds.push_back(state); });
    for (Index state = 0; const bool is_later : reachable(std::ssize(exits_), seeds, onward)) {
      if (is_later) {
        place_of_[to_size(state)] = std::ssize(states_);
        states_.push_back(state);
      }
      ++state;
    }
    std::vector<Arc> arcs;
    for (const Index state : states_)
      for (const Index m : exits(state))
        if (const Index to = moves_[to_size(m)].to; has(to))
          arcs.push_back({place_of_[to_size(state)], place_of_[to_size(to)]});
    return arcs;
  }

  /// W for each arc, and 1 less its sum for each state.
  void within_cell(const std::vector<IncidenceTable>& tables, double width,
                   std::vector<double>& weights, std::vector<double>& leaks) const {
    weights.clear();
    for (std::size_t s = 0; s < states_.size(); ++s) {
      const Index at = tables[s].advance(0, width);
      double leak = 1.0;
      for (Index j = 0; const Index m : exits(states_[s])) {
        if (has(moves_[to_size(m)].to))
          leak -= weights.emplace_back(tables[s].integral(j, at, width) / width);
        ++j;
      }
      leaks[s] = std::max(leak, 1e-15);
    }
  }

  /// Adds the entrants' moves until the edge `end`, given that they have stayed so far.
  static void send_on(Entrants& entrants, Index end, const IncidenceTable& table,
                      const std::vector<Index>& exits, const Array<>& edges, Matrix<>& flows) {
    constexpr double cancels = 1e4;  // so many widths later, G's difference is as good as F
    const double begins = edges[entrants.cell], ends = edges[entrants.cell + 1];
    const double width = ends - begins, inverse = 1 / width;
    Index early = 0, late = 0;
    const auto moved_by = [&](Index edge, Index j) {
      const double longest = edges[edge] - begins, shortest = edges[edge] - ends;
      early = table.advance(early, longest);
      late = table.advance(late, shortest);
      return shortest > cancels * width
                 ? table.incidence(j, late, shortest + width / 2)
                 : (table.integral(j, early, longest) - table.integral(j, late, shortest)) *
                       inverse;
    };
    const bool resumes = entrants.reached > entrants.cell;
    double stayed = 1.0, stays = 1.0;
    for (Index j = 0; resumes && j < std::ssize(exits); ++j)
      stayed -= moved_by(entrants.reached, j);
    const double mass = entrants.mass / std::max(stayed, 1e-14);
    for (Index j = 0; j < std::ssize(exits); ++j) {
      early = late = 0;
      double moved = resumes ? moved_by(entrants.reached, j) : 0.0;
      for (Index k = entrants.reached; k < end && !table.is_beyond(late); ++k) {
        const double share = std::max(moved_by(k + 1, j), moved);
        flows(k, exits[to_size(j)]) += mass * (share - moved);
        moved = share;
      }
      stays -= moved;
    }
    entrants.mass = mass * stays;
    entrants.reached = end;
  }

  std::vector<Arc> moves_;
  std::vector<std::vector<Index>> exits_;
  std::vector<Index> place_of_;  ///< Of each state among the later ones, or -1.
  std::vector<Index> states_;
  std::vector<Arc> arcs_;  ///< The moves between later states, in order.
  EliminationPlan plan_;
};

}  // namespace sojourn::detail
