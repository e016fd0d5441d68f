#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/reachable.hpp>
#include <sojourn/dbn/event.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn::dbn {

/// A two-slice network as a Markov chain on the joint states that can occur, which are named like
/// "Sex=male, Stage=II". They leave out sensors: nodes with no child and no earlier parent.
struct JointChain {
  Chain<> chain;
  Vector<> start;  ///< The distribution in slice 0.
  Nodes nodes;
  /// A row for each joint state, with the state of each node, or -1 for a sensor.
  Eigen::ArrayXXi node_states;

  /// The names of the joint states in which an event holds: targets for `first_passage`.
  [[nodiscard]] std::vector<std::string> states_where(const Event& event) const {
    const detail::Masks masks = detail::masks_of(nodes, event);
    for (const detail::Mask& mask : masks)
      require(!mask.on.previous && node_states(0, to_index(mask.on.node)) >= 0, "the ",
              mask.on.previous ? "previous '" : "sensor '", nodes.name(mask.on.node),
              "' is not part of the chain's state");
    std::vector<std::string> found;
    for (Index i = 0; i < chain.size(); ++i)
      if (std::ranges::all_of(masks, [&](const detail::Mask& mask) {
            return mask.allowed[to_size(node_states(i, to_index(mask.on.node)))] > 0;
          }))
        found.push_back(chain.states()[i]);
    return found;
  }
};

inline constexpr double most_transitions = 2e7;

[[nodiscard]] inline JointChain to_chain(const Network& network) {
  require(network.is_dynamic(), "the network is static, so it is not a chain");
  require(network.changes().empty(), "the network's tables change until slice ",
          network.last_change(), ", so it is not one chain");
  const auto reachable =
      detail::find_reachable(network, most_transitions, detail::Crossing::at_once);
  require<LimitError>(reachable.has_value(), "too many joint states can occur: a network's chain ",
                      "is limited to ", most_transitions, " transitions");
  const Nodes& nodes = network.nodes();
  const Index size = std::ssize(reachable->keys);
  std::vector<std::string> names;
  Eigen::ArrayXXi node_states = Eigen::ArrayXXi::Constant(size, to_index(nodes.size()), -1);
  const detail::Stage& later = reachable->stages.later.front();
  SparseRows<double> matrix(size, size);
  matrix.reserve(std::ssize(later.arcs));
  for (Index i = 0; i < size; ++i) {
    std::string& name = names.emplace_back();
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (!reachable->layout.holds(node)) continue;
      const auto state =
          static_cast<int>(reachable->layout.state(reachable->keys[to_size(i)], node));
      node_states(i, to_index(node)) = state;
      name += (name.empty() ? "" : ", ") + nodes.name(node) + "=" + nodes.states(node)[state];
    }
    matrix.startVec(i);
    for (const auto& arc : later.exits(to_size(i)))
      matrix.insertBack(i, to_index(arc.to)) = arc.chance;
  }
  matrix.finalize();
  Vector<> start = Vector<>::Zero(size);
  for (const auto& arc : reachable->stages.first.front().arcs) start[to_index(arc.to)] = arc.chance;
  return {Chain<double>(Labels(names), matrix), std::move(start), nodes, std::move(node_states)};
}

}  // namespace sojourn::dbn
