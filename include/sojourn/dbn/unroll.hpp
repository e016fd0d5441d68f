#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/evidence.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// What `unroll` calls a node of one slice: "Stage_3".
[[nodiscard]] inline std::string unrolled_name(std::string_view node, Index slice) {
  return std::string(node) + '_' + std::to_string(slice);
}

/// The static network of slices 0 to `steps`. Its nodes are in order of slice.
[[nodiscard]] inline Network unroll(const Network& network, Index steps) {
  const Nodes& nodes = network.nodes();
  std::size_t entries = 0;
  for (const Table& table : network.tables().later) entries += table.probabilities.size();
  detail::check_horizon(network, steps,
                        std::max(entries, nodes.size() * (most_entries / most_nodes)));

  Labels names;
  std::vector<Labels> states;
  Tables tables;
  for (Index t = 0; t <= steps; ++t)
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      names.add(unrolled_name(nodes.name(node), t));
      states.push_back(nodes.states(node));
      Table& table = tables.first.emplace_back(network.table(slice_at(t), node));
      for (Parent& parent : table.parents)
        parent = {.node = to_size(parent.previous ? t - 1 : t) * nodes.size() + parent.node};
    }
  return {Nodes(std::move(names), std::move(states)), std::move(tables)};
}

}  // namespace sojourn::dbn
