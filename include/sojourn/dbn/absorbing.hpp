#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/periods.hpp>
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
    if (!detail::own_previous_state(nodes, on.node, table, 0))
      detail::add_own_past(nodes, on.node, table);
    std::vector<std::size_t> kept;
    for (std::size_t state = 0; state < absorbs.size(); ++state)
      if (absorbs[state] > 0 ||
          (table.formula && std::ranges::contains(table.formula->absorbing, state)))
        kept.push_back(state);
    detail::make_absorbing(nodes, on.node, kept, table);
    if (table.formula) table.formula->absorbing = kept;
  }
  return network.with_tables(std::move(tables));
}

}  // namespace sojourn::dbn
