#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/learn_options.hpp>
#include <sojourn/dbn/question.hpp>

namespace sojourn::dbn::detail {

/// What some sequences do with one state of one node.
struct StateUse {
  bool seen = false;
  bool entered = false;    ///< It is seen after another state,
  Index repeats = 0;       ///< or so often after itself.
  bool outlived = false;   ///< Some other node is seen to change after it.
  bool after_gap = false;  ///< It is seen just after a slice with no finding on the node.
  /// The first sequence in which another state comes after it, and the slice of that.
  std::optional<std::pair<std::size_t, Index>> left{};
};

/// For the states of one node after another.
[[nodiscard]] inline std::vector<StateUse> state_uses(const Nodes& nodes,
                                                      std::span<const Evidence> sequences) {
  std::vector<StateUse> uses(nodes.total_states());
  std::vector<std::pair<std::size_t, Index>> endings;  // each node's last state, and its start
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    endings.clear();
    Index last_change = -1;  // the last finding that a different one follows
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      for (Index t = 0, before = -1; t <= sequences[i].last_slice(); ++t) {
        const auto state = sequences[i].state(t, node);
        if (!state) continue;
        const std::pair now(nodes.offset(node) + *state, t);
        StateUse& use = uses[now.first];
        use.seen = true;
        use.after_gap |= before + 1 < t;
        if (before < 0) {
          endings.push_back(now);
        } else if (endings.back().first == now.first) {
          ++use.repeats;
        } else {
          use.entered = true;
          auto& left = uses[std::exchange(endings.back(), now).first].left;
          left = left.value_or(std::pair(i, t));
          last_change = std::max(last_change, before);
        }
        before = t;
      }
    }
    for (const auto& [state, since] : endings) uses[state].outlived |= last_change >= since;
  }
  return uses;
}

/// Whether the zeros of a network let a state be left within so many steps, or it is too large to
/// say.
[[nodiscard]] inline bool can_be_left(const Network& network, std::size_t node, std::size_t state,
                                      Index steps) {
  const Nodes& nodes = network.nodes();
  const Table& table = network.table(Slice::later, node);
  const std::size_t width = nodes.state_count(node);
  bool has_exit = false;
  for (std::size_t row = 0; row < table.probabilities.size() / width; ++row)
    has_exit |= own_previous_state(nodes, node, table, row).value_or(state) == state &&
                table.probabilities[row * width + state] < 1;
  if (!has_exit) return false;
  try {  // the zeros of other tables may still close the exit
    const std::string& name = nodes.name(node);
    const Answer next = filter(network, Evidence(nodes),
                               {.steps = steps,
                                .nodes = {name},
                                .given = was(name, nodes.states(node)[to_index(state)]),
                                .engine = {.memory_limit = 64e6}});
    return (next.table.row(to_index(state)).array() < 1).any();
  } catch (const TooLarge&) {
    return true;
  }
}

/// The states that the sequences never leave.
struct NeverLeft {
  Event undeclared{};  ///< Those that the starting network does let them leave.
  Event ends{};        ///< Those that, once entered, end all change: death, for one.
};

inline void add_state(Event& event, const Nodes& nodes, std::size_t node, std::size_t state) {
  if (event.conditions.empty() || event.conditions.back().node.name != nodes.name(node))
    event.conditions.push_back({nodes.name(node), {}});
  event.conditions.back().states.push_back(nodes.states(node)[to_index(state)]);
}

inline void check_declared(const Nodes& nodes, const std::vector<StateUse>& uses,
                           const Event& absorbing) {
  for (const auto& [on, absorbs] : masks_of(nodes, absorbing))
    for (std::size_t state = 0; state < absorbs.size(); ++state)
      if (const auto left = uses[nodes.offset(on.node) + state].left; left && absorbs[state] > 0)
        throw ImpossibleEvidence(
            left->second,
            text("sequence ", left->first + 1, ": '", nodes.name(on.node), "' has left '",
                 nodes.states(on.node)[to_index(state)], "' by slice ", left->second,
                 ", but that state is declared absorbing"),
            left->first);
}

/// Whether learning alone will keep a state that no sequence leaves from being left. One that is
/// entered, as death is, needs its own row of the table, and enough stays to outweigh the prior.
[[nodiscard]] inline bool is_seen_to_last(const Network& start, std::size_t node,
                                          const StateUse& use) {
  constexpr Index enough_stays = 30;
  if (!use.entered) return use.repeats > 0;
  return use.repeats >= enough_stays &&
         own_previous_state(start.nodes(), node, start.table(Slice::later, node), 0).has_value();
}

/// Asks about any other state that no sequence leaves, and that `start` could leave.
[[nodiscard]] inline NeverLeft never_left(const Network& start, const std::vector<StateUse>& uses,
                                          Index longest, const LearnOptions& options) {
  if (!start.is_dynamic()) return {};
  const Nodes& nodes = start.nodes();
  check_declared(nodes, uses, options.absorbing);
  const Index steps = std::clamp<Index>(longest + 1, 2, 100);
  NeverLeft found;
  Event unknown;
  const auto classify = [&](std::size_t node, std::size_t state, bool is_trusted) {
    const StateUse& use = uses[nodes.offset(node) + state];
    const bool may_end = use.entered && !use.outlived;
    if (!use.seen || use.left || (is_trusted && !may_end)) return;
    if (can_be_left(start, node, state, steps)) {
      if (is_trusted) return;
      add_state(is_seen_to_last(start, node, use) ? found.undeclared : unknown, nodes, node, state);
    }
    if (may_end) add_state(found.ends, nodes, node, state);
  };
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const bool is_trusted = options.no_other_absorbing || options.prior_weight > 0 ||
                            std::ranges::contains(options.fixed, nodes.name(node));
    for (std::size_t state = 0; state < nodes.state_count(node); ++state)
      classify(node, state, is_trusted);
  }
  if (!unknown.conditions.empty())
    throw NoEstimate(text("no sequence leaves ", describe(unknown),
                          "; declare such a state absorbing if it is (--absorbing), or say that no "
                          "other is (--no-other-absorbing)"));
  return found;
}

}  // namespace sojourn::dbn::detail
