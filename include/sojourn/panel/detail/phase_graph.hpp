#pragma once
#include <algorithm>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn::detail {

/// The fewest moves from each state to each, or infinity. With `unseen`, only by the moves that can
/// happen between visits.
[[nodiscard]] inline Matrix<> moves_between_states(const PanelModel& model, bool unseen) {
  const Index states = model.states.size();
  Matrix<> distance = Matrix<>::Constant(states, states, infinity);
  distance.diagonal().setZero();
  for (const PanelMove& move : model.moves)
    if (!unseen || !model.stays[to_size(move.to)].exact) distance(move.from, move.to) = 1;
  for (Index via = 0; via < states; ++via)
    for (Index to = 0; to < states; ++to)
      for (Index from = 0; from < states; ++from)
        distance(from, to) = std::min(distance(from, to), distance(from, via) + distance(via, to));
  return distance;
}

/// The entries of Q off its diagonal.
struct PhaseGraph {
  struct Rate {
    Index from, to;  ///< Phases.
    Index move;      ///< `no_place` for ageing.
    Index place;     ///< Of its logarithm, among the coefficients.
    bool is_unseen;  ///< It can act between visits.
  };

  /// The unseen rates at each phase, which are links[first[i]] up to links[first[i + 1]].
  struct Links {
    struct Link {
      Index phase, rate;  ///< The other end, and the place in `rates`.
    };
    std::vector<Link> links{};
    std::vector<Index> first{0};
  };

  explicit PhaseGraph(const PanelModel& model) : state_of(model.state_of_phases()) {
    for (Index first = 0; const PanelState& stay : model.stays) {
      for (Index k = 0; k + 1 < stay.phases; ++k)
        rates.push_back({first + k, first + k + 1, no_place, stay.ageing + k, true});
      first += stay.phases;
    }
    for (Index m = 0; const PanelMove& move : model.moves) {
      for (Index k = 0; k < model.phases_in(move.from); ++k)
        rates.push_back({model.first_phase(move.from) + k, model.first_phase(move.to), m,
                         move.rates + k, !model.stays[to_size(move.to)].exact});
      ++m;
    }
    for (Index phase = 0; phase < phases(); ++phase) {
      for (Index r = 0; const Rate& rate : rates) {
        if (rate.is_unseen && rate.to == phase) entering.links.push_back({rate.from, r});
        if (rate.is_unseen && rate.from == phase) leaving.links.push_back({rate.to, r});
        ++r;
      }
      entering.first.push_back(std::ssize(entering.links));
      leaving.first.push_back(std::ssize(leaving.links));
    }
    const Matrix<> distances = moves_between_states(model, true);
    for (const double distance : distances.reshaped())
      if (distance < infinity) depth = std::max(depth, static_cast<Index>(distance));
  }

  [[nodiscard]] Index phases() const { return std::ssize(state_of); }

  std::vector<Index> state_of;
  std::vector<Rate> rates{};
  Links entering{}, leaving{};
  Index depth = 0;  ///< The most moves that two successive visits can imply.
};

}  // namespace sojourn::detail
