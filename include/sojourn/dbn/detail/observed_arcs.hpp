#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/dbn/engine.hpp>
#include <sojourn/dbn/evidence.hpp>

// In a static network, the children of an observed node need only the rows for its observed state.
// Dropping the others removes the arcs out of it, and with them the loops that make inference hard.
namespace sojourn::dbn::detail {

/// A network that gives the same answers as this one for this evidence, and for no other.
[[nodiscard]] inline Network without_observed_arcs(const Network& network,
                                                   const Evidence& evidence) {
  check_evidence(network, evidence);
  if (network.is_dynamic()) return network;
  const Nodes& nodes = network.nodes();
  Tables tables;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const Table& whole = network.table(Slice::first, node);
    Table& table = tables.first.emplace_back();
    std::vector<std::size_t> rows{0}, longer;
    for (const Parent& parent : whole.parents) {
      const std::size_t count = nodes.state_count(parent.node);
      const auto seen = evidence.state(0, parent.node);
      if (!seen) table.parents.push_back(parent);
      longer.clear();
      for (const std::size_t row : rows)
        for (std::size_t state = 0; state < count; ++state)
          if (seen.value_or(state) == state) longer.push_back(row * count + state);
      rows.swap(longer);
    }
    const std::size_t width = nodes.state_count(node);
    table.probabilities.resize(rows.size() * width);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::copy_n(&whole.probabilities[rows[i] * width], width, &table.probabilities[i * width]);
  }
  return {nodes, std::move(tables)};
}

/// The engine itself; or one for this evidence alone, where compiling that is quick beside a query.
[[nodiscard]] inline Engine engine_for(const Engine& engine, const Evidence& evidence) {
  constexpr double entries_to_compile_a_node = 3000;
  const auto* const route = std::get_if<FactoredRoute>(&plan_of(engine));
  if (engine.network().is_dynamic() || route == nullptr || evidence.states(0).empty() ||
      route->entries() < entries_to_compile_a_node * static_cast<double>(engine.nodes().size()))
    return engine;
  try {
    return Engine(without_observed_arcs(engine.network(), evidence),
                  {.route = Route::factored, .memory_limit = engine.memory_limit()});
  } catch (const TooLarge&) {  // a greedy order can be worse on a smaller graph
    return engine;
  }
}

}  // namespace sojourn::dbn::detail
