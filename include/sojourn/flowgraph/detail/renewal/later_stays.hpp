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
        from_(from),
        exits_(is_target.size()),
        place_of_(is_target.size(), -1),
        arcs_(list_states(is_target)),
        plan_(std::ssize(states_), arcs_) {}

  /// Those that the patient may enter and then leave.
  [[nodiscard]] const std::vector<Index>& states() const { return states_; }
  [[nodiscard]] bool has(Index state) const { return place_of_[to_size(state)] >= 0; }
  /// The moves that leave any state of the model.
  [[nodiscard]] const std::vector<Index>& exits(Index state) const {
    return exits_[to_size(state)];
  }

  /// Adds their moves to the present stay's `flows`, which have a row for each cell and a column
  /// for each move. A state's table is asked for only once, unless its hazards change. Returns the
  /// work done, in steps of a few nanoseconds.
  double add_flows(Matrix<>& flows, const Array<>& edges, const TableOf& table_of,
                   const std::vector<Timing>& timings) const {
    if (states_.empty()) return 0.0;
    Sweep sweep(*this, edges, table_of, timings);
    for (Index cell = 0; cell < flows.rows(); ++cell) sweep.cross(cell, flows);
    flows(Eigen::indexing::all, later_moves_) += sweep.sent.transpose();
    return sweep.work;
  }

 private:
  /// One solution, which sends on the entrants of each cell in turn.
  class Sweep {
   public:
    Sweep(const LaterStays& stays, const Array<>& edges, const TableOf& table_of,
          const std::vector<Timing>& timings)
        : sent(Matrix<>::Zero(std::ssize(stays.later_moves_), edges.size() - 1)),
          stays_(&stays),
          edges_(&edges),
          table_of_(&table_of),
          timings_(&timings),
          tables_(stays.states_.size()),
          width_cells_(tables_.size()),
          rounds_(stays.plan_),
          entrants_(tables_.size()),
          leaks_(tables_.size()) {}

    void cross(Index cell, const Matrix<>& present_flows) {
      constexpr double nobody = negligible * negligible, steps_for_a_state = 8;
      std::ranges::fill(entrants_, 0.0);
      for (const Index m : stays_->exits(stays_->from_)) enter(m, present_flows(cell, m));
      for (Index row = 0; const Index m : stays_->later_moves_) enter(m, sent(row++, cell));
      if (std::ranges::max(entrants_) < nobody) return;

      for (std::size_t s = 0; s < tables_.size(); ++s) {
        const Timing& timing = (*timings_)[s];
        if (tables_[s].size() == 0 || timing.varies || !timing.jumps.empty()) renew(s, cell, cell);
        width_cells_[s] = tables_[s].cell_of(width(cell), width_cells_[s]);
      }
      if (!stays_->arcs_.empty()) pass_within(cell);
      for (std::size_t s = 0; s < tables_.size(); ++s)
        if (entrants_[s] >= nobody) follow({s, entrants_[s], cell, cell});
      work += steps_for_a_state * static_cast<double>(tables_.size());
    }

    Matrix<> sent;  ///< A row for each of the later moves, and a column for each cell.
    double work = 0.0;

   private:
    /// Those who entered states()[s] during a `cell`, and are still there at the edge `reached`.
    struct Entrants {
      std::size_t s;
      double mass;
      Index cell, reached;
    };

    [[nodiscard]] double width(Index cell) const { return (*edges_)[cell + 1] - (*edges_)[cell]; }

    void enter(Index move, double mass) {
      if (const Index s = stays_->place_after(move); s >= 0) entrants_[to_size(s)] += mass;
    }

    void renew(std::size_t s, Index cell, Index first) {
      constexpr double steps_for_an_entry = 3;
      tables_[s] = (*table_of_)(s, cell, first);
      work += steps_for_an_entry * static_cast<double>(tables_[s].size());
    }

    /// Some who enter a state move on within the cell, and so on: e <- e (I - W)^-1.
    void pass_within(Index cell) {
      weights_.clear();
      for (std::size_t s = 0; s < tables_.size(); ++s) {
        const auto integrals = tables_[s].integrals<Eigen::Dynamic>(width_cells_[s], width(cell));
        double leak = 1.0;
        for (Index j = 0; const Index m : stays_->exits(stays_->states_[s])) {
          if (stays_->place_after(m) >= 0)
            leak -= weights_.emplace_back(integrals[j] / width(cell));
          ++j;
        }
        leaks_[s] = std::max(leak, 1e-15);
      }
      rounds_.factor(weights_, leaks_);
      rounds_.solve_left(entrants_);
    }

    /// From each jump of the hazards to the next.
    void follow(Entrants stayers) {
      const std::vector<Index>& jumps = (*timings_)[stayers.s].jumps;
      const Index moves = tables_[stayers.s].moves();
      for (auto jump = std::ranges::upper_bound(jumps, stayers.cell); stayers.mass > 0; ++jump) {
        if (stayers.reached > stayers.cell) renew(stayers.s, stayers.cell, stayers.reached);
        const Index end = jump == jumps.end() ? sent.cols() : *jump;
        if (moves == 1)
          send_on<1>(stayers, end);
        else if (moves == 2)
          send_on<2>(stayers, end);
        else
          send_on<Eigen::Dynamic>(stayers, end);
        if (jump == jumps.end()) return;
      }
    }

    /// Adds the entrants' moves until the edge `end`, given that they have stayed so far.
    template <int Moves>
    void send_on(Entrants& entrants, Index end) {
      using Shares = Eigen::Array<double, Moves, 1>;
      constexpr double cancels = 1e4;  // so many widths later, G's difference is as good as F
      constexpr double moves_in_a_step = 4;
      const IncidenceTable& table = tables_[entrants.s];
      const Array<>& edges = *edges_;
      const double begins = edges[entrants.cell], ends = edges[entrants.cell + 1];
      const double span = ends - begins, inverse = 1 / span;
      const Index first_row = stays_->first_rows_[entrants.s];
      const Index first = std::max(entrants.reached, entrants.cell + 1);
      Shares moved = Shares::Zero(table.moves()), share = moved;
      double mass = entrants.mass;
      Index early = width_cells_[entrants.s], late = 0, edge = first;
      for (; edge <= end && !table.is_beyond(late); ++edge) {
        const double longest = edges[edge] - begins, shortest = edges[edge] - ends;
        // The shortest stay is about as long as the longest was an edge ago.
        late = shortest > 0 ? table.cell_of(shortest, early) : 0;
        early = table.cell_of(longest, early);
        if (shortest > cancels * span)
          share = moved.max(table.incidences<Moves>(late, shortest + span / 2));
        else
          share = moved.max(inverse * (table.integrals<Moves>(early, longest) -
                                       table.integrals<Moves>(late, shortest)));
        if (edge == entrants.reached)
          mass /= std::max(1 - share.sum(), 1e-14);
        else
          Eigen::Map<Shares>(&sent(first_row, edge - 1), table.moves()) += mass * (share - moved);
        moved.swap(share);
      }
      work += static_cast<double>(edge - first) *
              (1 + static_cast<double>(table.moves()) / moves_in_a_step);
      entrants.mass = mass * (1 - moved.sum());
      entrants.reached = end;
    }

    const LaterStays* stays_;
    const Array<>* edges_;
    const TableOf* table_of_;
    const std::vector<Timing>* timings_;
    std::vector<IncidenceTable> tables_;
    std::vector<Index>
        width_cells_;  ///< Where each table holds a stay as long as the cell is wide.
    SparseElimination<double> rounds_;
    std::vector<double> entrants_;
    std::vector<double> weights_, leaks_;  ///< W for each arc, and 1 less its sum for each state.
  };

  /// Of the state that a move leads to, among the later ones; or -1.
  [[nodiscard]] Index place_after(Index move) const {
    return place_of_[to_size(moves_[to_size(move)].to)];
  }

  /// Returns the moves between them.
  [[nodiscard]] std::vector<Arc> list_states(const std::vector<bool>& is_target) {
    for (Index m = 0; const Arc& move : moves_) exits_[to_size(move.from)].push_back(m++);
    const auto onward = [&](Index state, const auto& visit) {
      for (const Index m : exits(state))
        if (const Index to = moves_[to_size(m)].to; !is_target[to_size(to)] && !exits(to).empty())
          visit(to);
    };
    std::vector<Index> seeds;
    onward(from_, [&](Index state) { seeds.push_back(state); });
    for (Index state = 0; const bool is_later : reachable(std::ssize(exits_), seeds, onward)) {
      if (is_later) {
        place_of_[to_size(state)] = std::ssize(states_);
        states_.push_back(state);
      }
      ++state;
    }
    std::vector<Arc> arcs;
    for (const Index state : states_) {
      first_rows_.push_back(std::ssize(later_moves_));
      for (const Index m : exits(state)) {
        later_moves_.push_back(m);
        if (place_after(m) >= 0) arcs.push_back({place_of_[to_size(state)], place_after(m)});
      }
    }
    return arcs;
  }

  std::vector<Arc> moves_;
  Index from_;
  std::vector<std::vector<Index>> exits_;
  std::vector<Index> place_of_;  ///< Of each state among the later ones, or -1.
  std::vector<Index> states_;
  std::vector<Index> later_moves_;  ///< Those that leave the later states, state by state.
  std::vector<Index> first_rows_;   ///< Where each state's begin among them.
  std::vector<Arc> arcs_;           ///< The moves between later states, in order.
  EliminationPlan plan_;
};

}  // namespace sojourn::detail
