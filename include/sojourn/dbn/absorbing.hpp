#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/dbn/event.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// The network in which some states are never left: `is("Dead", "yes") && is("Stage", "IV")`. A
/// node that lacks its own previous state as a parent gains it.
[[nodiscard]] inline Network with_absorbing(const Network& network, const Event& states) {
  if (states.conditions.empty()) return network;
  require(network.is_dynamic(), "the network is static, so no state can be absorbing");
  const Nodes& nodes = network.nodes();
  Tables tables = network.tables();
  for (const auto& [on, absorbs] : detail::masks_of(nodes, states)) {
    Table& table = tables.later[on.node];
    const std::size_t width = nodes.state_count(on.node);
    if (!detail::own_previous_state(nodes, on.node, table, 0)) {
      table.parents.insert(table.parents.begin(), {.node = on.node, .previous = true});
      const std::vector<double> rows = table.probabilities;
      table.probabilities.resize(detail::table_size(nodes, on.node, table.parents));
      for (std::size_t i = 0; i < table.probabilities.size(); ++i)
        table.probabilities[i] = rows[i % rows.size()];
    }
    for (std::size_t row = 0; row < table.probabilities.size() / width; ++row) {
      const std::size_t was = detail::own_previous_state(nodes, on.node, table, row).value_or(0);
      if (absorbs[was] == 0) continue;
      std::fill_n(&table.probabilities[row * width], width, 0.0);
      table.probabilities[row * width + was] = 1;
    }
  }
  return {nodes, std::move(tables)};
}

}  // namespace sojourn::dbn
