#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/periods.hpp>
#include <sojourn/dbn/evidence.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// What `unroll` calls a node of one slice: "Stage_3".
[[nodiscard]] inline std::string unrolled_name(std::string_view node, Index slice) {
  return std::string(node) + '_' + std::to_string(slice);
}

namespace detail {

struct Unrolled {
  Network network;
  std::vector<std::vector<std::size_t>> places;  ///< Among its nodes, by slice and then by node.
};

/// What a slice costs towards `most_entries`, once it is unrolled.
[[nodiscard]] inline std::size_t unrolled_width(const Network& network) {
  std::size_t entries = 0;
  for (const Table& table : network.tables().later) entries += table.period_size();
  return std::max(entries, network.nodes().size() * (most_entries / most_nodes));
}

/// For the nodes marked `once`, that of slice 0 stands for every slice.
[[nodiscard]] inline Unrolled unroll_nodes(const Network& network, Index steps,
                                           const std::vector<bool>& once) {
  check_horizon(network, steps, unrolled_width(network));
  const Nodes& nodes = network.nodes();
  Labels names;
  std::vector<Labels> states;
  std::vector<Bins> bins;
  Tables tables;
  std::vector places(to_size(steps) + 1, std::vector<std::size_t>(nodes.size()));
  for (std::size_t t = 0; t < places.size(); ++t) {
    for (std::size_t node = 0; node < nodes.size(); ++node)
      places[t][node] = t > 0 && once[node]
                            ? places[0][node]
                            : to_size(names.add(unrolled_name(nodes.name(node), to_index(t))));
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (t > 0 && once[node]) continue;
      states.push_back(nodes.states(node));
      Table& table = tables.first.emplace_back(
          table_in(network.table(slice_at(to_index(t)), node), to_index(t)));
      table.formula.reset();
      bins.push_back(nodes.bins(node));
      for (Parent& parent : table.parents)
        parent = {.node = places[parent.previous ? t - 1 : t][parent.node]};
    }
  }
  return {{Nodes(std::move(names), std::move(states), std::move(bins)), std::move(tables)},
          std::move(places)};
}

}  // namespace detail

/// The static network of slices 0 to `steps`. Its nodes are in order of slice.
[[nodiscard]] inline Network unroll(const Network& network, Index steps) {
  const std::vector<bool> once(network.nodes().size(), false);
  return detail::unroll_nodes(network, steps, once).network;
}

}  // namespace sojourn::dbn
