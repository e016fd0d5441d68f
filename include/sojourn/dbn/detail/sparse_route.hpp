#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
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
  /// If the joint states of each setting are neighbours: where each run begins, and the last ends.
  std::vector<std::uint32_t> runs{};
  /// Setting by setting, the states of the members other than sensors, among all nodes' states.
  std::vector<std::uint32_t> places{};
};

/// A stage as a matrix.
struct SparseStage {
  explicit SparseStage(const Stage& stage)
      : rows(stage), columns(rows), nodes(stage.nodes), sources(stage.sources) {}

  BlockRows rows;
  BlockColumns columns;
  NodeList nodes;
  std::vector<KeyPair> sources;
};

/// Those of one slice. Epochs share a stage while its tables stay the same.
using SparseStages = std::vector<std::shared_ptr<const SparseStage>>;

/// The route that carries the joint states that can occur, and takes a slice as a product of a few
/// sparse matrices.
struct SparseRoute {
  SparseRoute(const Network& network, Reachable reachable)
      : layout(std::move(reachable.layout)), keys(std::move(reachable.keys)) {
    stages.resize(epoch_starts(network).size());
    stages.front().push_back(std::make_shared<const SparseStage>(reachable.stages.first.front()));
    for (std::size_t k = 0; k < reachable.stages.later.size(); ++k)
      add_later_stage(network, reachable.stages.later, k);

    const NodeList order = branching_order(network, network.typical_slice());
    find_groups(network, Slice::first, order);
    if (!network.is_dynamic()) return;
    const auto groups_alike = [&](std::size_t node) {
      return layout.holds(node) ||
             network.table(Slice::first, node).parents == network.table(Slice::later, node).parents;
    };
    if (std::ranges::all_of(order, groups_alike))
      groups.later = groups.first;
    else
      find_groups(network, Slice::later, order);
  }

  /// The joint states, and empty ones to fill the last block.
  [[nodiscard]] std::size_t size() const {
    return (keys.size() + BlockRows::width - 1) / BlockRows::width * BlockRows::width;
  }

  /// The nodes that are drawn by one end of stage k.
  [[nodiscard]] Key end_of(std::size_t epoch, std::size_t k, std::size_t end) const {
    return k + 1 < stages[epoch].size() ? stages[epoch][k + 1]->sources[end].now : keys[end];
  }

  KeyLayout layout;
  std::vector<Key> keys;
  std::vector<SparseStages> stages;  ///< For each epoch.
  BySlice<std::vector<NodeGroup>> groups;

 private:
  /// An entry of a table that changes, and its least value, for each arc of a stage.
  struct ChangingFactor {
    const Table& table;
    std::vector<double> least;
    std::vector<std::size_t> entries{};
  };

  [[nodiscard]] std::vector<ChangingFactor> changing_factors(const Network& network,
                                                             const std::vector<Stage>& all,
                                                             std::size_t k) const {
    std::vector<ChangingFactor> factors;
    for (const std::size_t node : all[k].nodes) {
      const Table& table = network.table(Slice::later, node);
      if (table.changes.empty()) continue;
      factors.push_back({table, least_chances(table)});
      for (std::size_t from = 0; from < all[k].sources.size(); ++from)
        for (const Arc& arc : all[k].exits(from)) {
          const Key to = k + 1 < all.size() ? all[k + 1].sources[arc.to].now : keys[arc.to];
          factors.back().entries.push_back(
              layout.entry(network.nodes(), table, node, all[k].sources[from].before, to));
        }
    }
    return factors;
  }

  /// The search found the arcs' chances at the tables' least entries. Each epoch puts in its own.
  void add_later_stage(const Network& network, std::vector<Stage>& all, std::size_t k) {
    const std::vector<ChangingFactor> factors = changing_factors(network, all, k);
    const std::vector<Index> starts = epoch_starts(network);
    std::vector<Arc>& arcs = all[k].arcs;
    const std::vector<Arc> found = factors.empty() ? std::vector<Arc>() : arcs;
    std::shared_ptr<const SparseStage> stage;
    for (std::size_t epoch = 1; epoch < starts.size(); ++epoch) {
      const Index t = starts[epoch];
      const auto changes_now = [&](const ChangingFactor& factor) {
        return std::ranges::binary_search(factor.table.changes, t);
      };
      if (epoch == 1 || std::ranges::any_of(factors, changes_now)) {
        std::ranges::copy(found, arcs.begin());
        for (const auto& [table, least, entries] : factors) {
          const double* const now = &table.probabilities[table.start(t)];
          for (std::size_t i = 0; i < arcs.size(); ++i)
            arcs[i].chance *= now[entries[i]] / least[entries[i]];
        }
        stage = std::make_shared<const SparseStage>(all[k]);
      }
      stages[epoch].push_back(stage);
    }
  }

  void find_groups(const Network& network, Slice slice, const NodeList& order) {
    for (const std::size_t node : order) add_to_groups(network, slice, node);
    for (NodeGroup& group : groups[slice]) {
      if (std::ranges::is_sorted(group.settings)) {
        group.runs.resize(group.size + 1);
        for (std::uint32_t i = 0; i < keys.size(); ++i) group.runs[group.settings[i] + 1] = i + 1;
      }
      for (std::size_t setting = 0; setting < group.size; ++setting)
        for (const auto& [node, values] : group.members)
          if (layout.holds(node))
            group.places.push_back(static_cast<std::uint32_t>(network.nodes().offset(node)) +
                                   values[setting]);
    }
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
    PairNumbers numbers;
    std::vector<std::uint32_t> settings(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      settings[i] = numbers({group.settings[i], values[i]});
      if (settings[i] >= most) return false;
    }
    if (numbers.pairs.size() > group.size)  // otherwise the settings keep their numbers
      for (NodeGroup::Member& member : group.members) {
        const auto old = std::exchange(member.values, {});
        for (const KeyPair pair : numbers.pairs) member.values.push_back(old[pair.before]);
      }
    group.members.push_back({node, {}});
    for (const KeyPair pair : numbers.pairs)
      group.members.back().values.push_back(static_cast<std::uint32_t>(pair.now));
    group.settings = std::move(settings);
    group.size = numbers.pairs.size();
    return true;
  }
};

}  // namespace sojourn::dbn::detail
