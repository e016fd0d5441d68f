#pragma once
#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

#include <sojourn/dbn/evidence.hpp>

#include "dbn/made_networks.hpp"

/// The state of each node in each slice.
using Assignment = std::vector<std::vector<std::size_t>>;

/// Visits every assignment of slices 0 to `steps` with its probability times the evidence's
/// likelihood, straight from the definition of a network.
inline void enumerate(const sojourn::dbn::Network& network, const sojourn::dbn::Evidence& evidence,
                      sojourn::Index steps,
                      const std::function<void(const Assignment&, double)>& visit) {
  using namespace sojourn;
  const dbn::Nodes& nodes = network.nodes();
  Assignment states(to_size(steps) + 1, std::vector<std::size_t>(nodes.size()));
  const std::function<void(std::size_t, double)> branch = [&](std::size_t depth, double weight) {
    const std::size_t t = depth / nodes.size();
    if (t == states.size()) return visit(states, weight);
    const dbn::Slice slice = dbn::slice_at(to_index(t));
    const std::size_t node = network.order(slice)[depth % nodes.size()];
    const std::vector<Index>& changes = network.table(slice, node).changes;
    std::size_t row =
        to_size(std::ranges::count_if(changes, [&](Index c) { return to_size(c) <= t; }));
    for (const dbn::Parent& parent : network.table(slice, node).parents)
      row = row * nodes.state_count(parent.node) + states[parent.previous ? t - 1 : t][parent.node];
    const auto soft = evidence.likelihoods().find({to_index(t), node});
    for (std::size_t k = 0; k < nodes.state_count(node); ++k) {
      double factor = network.table(slice, node).probabilities[row * nodes.state_count(node) + k];
      if (soft != evidence.likelihoods().end()) factor *= soft->second[k];
      states[t][node] = k;
      if (factor > 0 && evidence.state(to_index(t), node).value_or(k) == k)
        branch(depth + 1, weight * factor);
    }
  };
  branch(0, std::exp(evidence.log_scale()));
}

/// A small network with zeros, single states, sensors, and slices whose arcs run opposite ways.
inline sojourn::dbn::Network random_network(sojourn::Random& random, sojourn::Index count,
                                            sojourn::Index most_states = 3, double density = 0.35) {
  using namespace sojourn;
  dbn::NetworkBuilder builder;
  const double zeros = random.below(3) == 0 ? 0 : 0.4;
  const bool reversed = random.below(4) == 0;
  for (Index i = 0; i < count; ++i) {
    const Index states = random.below(10) == 0 ? 1 : 2 + random.below(most_states - 1);
    std::vector<dbn::NodeName> first, later;
    for (Index j = 0; j < count; ++j) {
      if (j < i && random.uniform() < density) first.emplace_back(text("N", j));
      if ((reversed ? j > i : j < i) && random.uniform() < density)
        later.emplace_back(text("N", j));
      if (random.uniform() < (i == j ? 0.6 : density / 2))
        later.push_back(dbn::previous(text("N", j)));
    }
    random.shuffle(later);
    builder.node(text("N", i), numbered_states(states), random_table(first, states, random, zeros),
                 random_table(later, states, random, zeros));
  }
  return builder.build();
}

/// The network with other rows, and other zeros, from some of the slices 2 to 4 on.
inline sojourn::dbn::Network with_random_changes(const sojourn::dbn::Network& network,
                                                 sojourn::Random& random) {
  using namespace sojourn;
  dbn::Tables tables = network.tables();
  for (std::size_t node = 0; node < tables.later.size(); ++node) {
    dbn::Table& table = tables.later[node];
    const std::size_t size = table.probabilities.size(), width = network.nodes().state_count(node);
    for (Index slice = 2; slice <= 4; ++slice) {
      if (random.uniform() < 0.6) continue;
      table.changes.push_back(slice);
      for (std::size_t i = 0; i < size; ++i)
        table.probabilities.push_back(
            i % width == i / width % width || random.uniform() < 0.7 ? random.exponential() : 0);
    }
  }
  return {network.nodes(), tables, {.rescale = true}};
}

/// Part of a trajectory, so that it is possible, and some soft evidence.
inline sojourn::dbn::Evidence random_evidence(const sojourn::dbn::Network& network,
                                              const sojourn::dbn::Evidence& trajectory,
                                              sojourn::Random& random) {
  sojourn::dbn::Evidence evidence(network);
  for (sojourn::Index t = 0; t <= trajectory.last_slice(); ++t)
    for (std::size_t node = 0; node < network.nodes().size(); ++node) {
      if (random.uniform() < 0.25) evidence.observe(t, node, *trajectory.state(t, node));
      std::vector<double> likelihood(network.nodes().state_count(node));
      for (double& value : likelihood) value = 3 * random.uniform();
      if (random.uniform() < 0.15) evidence.weigh(t, network.nodes().name(node), likelihood);
    }
  return evidence;
}

/// The largest difference, which is NaN if any is.
template <class A, class B>
double largest_gap(const A& a, const B& b) {
  return (a - b).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
}
