#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/block_matrix.hpp>
#include <sojourn/dbn/detail/reachable.hpp>

namespace sojourn::dbn::detail {

/// A few nodes, and the settings of them that occur. Weighing or adding up joint states costs a
/// pass for each group, and not for each node.
struct NodeGroup {
  struct Member {
    std::size_t node;
    /// In each setting: the node's state; or for a sensor, the row of its table.
    std::vector<std::uint32_t> values;
  };

  std::vector<Member> members{};
  std::vector<std::uint32_t> settings{};  ///< That of each joint state.
  std::size_t size = 1;
  /// Setting by setting, the states of the members other than sensors, among all nodes' states.
  std::vector<std::uint32_t> places{};
};

/// The route that carries the joint states that can occur, and takes a slice as one sparse matrix.
struct SparseRoute {
  SparseRoute(const Network& network, const Reachable& reachable)
      : layout(reachable.layout), keys(reachable.keys) {
    for (const Slice slice : both_slices) {
      if (network.tables()[slice].empty()) continue;
      transitions[slice] = BlockRows(reachable, slice);
      if (slice == Slice::later) later_columns = BlockColumns(transitions.later);
      const auto same_sensors = [&](std::size_t node) {
        return layout.holds(node) ||
               network.table(Slice::first, node).parents == network.table(slice, node).parents;
      };
      const auto order = branching_order(network, network.is_dynamic() ? Slice::later : slice);
      if (slice == Slice::later && std::all_of(order.begin(), order.end(), same_sensors))
        groups.later = groups.first;
      else
        find_groups(network, slice, order);
    }
  }

  /// The joint states, and empty ones to fill the last block.
  [[nodiscard]] std::size_t size() const {
    return (keys.size() + BlockRows::width - 1) / BlockRows::width * BlockRows::width;
  }

  KeyLayout layout;
  std::vector<Key> keys;
  BySlice<BlockRows> transitions;
  BlockColumns later_columns;
  BySlice<std::vector<NodeGroup>> groups;

 private:
  void find_groups(const Network& network, Slice slice, const std::vector<std::size_t>& order) {
    for (const std::size_t node : order) add_to_groups(network, slice, node);
    for (NodeGroup& group : groups[slice])
      for (std::size_t setting = 0; setting < group.size; ++setting)
        for (const auto& [node, values] : group.members)
          if (layout.holds(node))
            group.places.push_back(static_cast<std::uint32_t>(network.nodes().offset(node)) +
                                   values[setting]);
  }

  /// A node joins the last group unless that would give it too many settings.
  void add_to_groups(const Network& network, Slice slice, std::size_t node) {
    const Table& table = network.table(slice, node);
    std::vector<std::uint32_t> values;
    values.reserve(keys.size());
    for (const Key key : keys)
      values.push_back(static_cast<std::uint32_t>(
          layout.holds(node) ? layout.state(key, node)
                             : layout.row(network.nodes(), table, 0, key)));
    auto& list = groups[slice];
    const double most = std::max(8.0, 2 * std::sqrt(static_cast<double>(keys.size())));
    if (!list.empty() && join(list.back(), node, values, most)) return;
    join(list.emplace_back(NodeGroup{.settings = std::vector<std::uint32_t>(keys.size())}), node,
         values, infinity);
  }

  static bool join(NodeGroup& group, std::size_t node, const std::vector<std::uint32_t>& values,
                   double most) {
    KeyNumbers pairs;
    std::vector<std::uint32_t> settings(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      settings[i] = static_cast<std::uint32_t>(pairs(Key{group.settings[i]} << 32 | values[i]));
      if (settings[i] >= most) return false;
    }
    for (NodeGroup::Member& member : group.members) {
      const auto old = std::exchange(member.values, {});
      for (const Key pair : pairs.keys) member.values.push_back(old[pair >> 32]);
    }
    group.members.push_back({node, {}});
    for (const Key pair : pairs.keys)
      group.members.back().values.push_back(static_cast<std::uint32_t>(pair));
    group.settings = std::move(settings);
    group.size = pairs.keys.size();
    return true;
  }
};

}  // namespace sojourn::dbn::detail
