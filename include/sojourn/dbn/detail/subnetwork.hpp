#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/dbn/detail/stages.hpp>
#include <sojourn/dbn/evidence.hpp>

// The parts of a network that a question needs.
namespace sojourn::dbn::detail {

/// The nodes with a finding in some slice from `first` on.
[[nodiscard]] inline NodeList nodes_with_findings(const Evidence& evidence, Index first = 0) {
  std::vector<bool> found(evidence.nodes().size());
  for (Index t = first; t <= evidence.last_slice(); ++t)
    for (std::size_t node = 0; node < found.size(); ++node)
      if (evidence.state(t, node)) found[node] = true;
  for (const auto& soft : evidence.likelihoods())
    if (soft.first.first >= first) found[soft.first.second] = true;
  NodeList list;
  for (std::size_t node = 0; node < found.size(); ++node)
    if (found[node]) list.push_back(node);
  return list;
}

/// From each parent to its child, in the tables of some kinds of slice.
[[nodiscard]] inline std::vector<sojourn::Arc> arcs_of(const Network& network,
                                                       std::initializer_list<Slice> slices = {
                                                           Slice::first, Slice::later}) {
  std::vector<sojourn::Arc> arcs;
  for (const Slice slice : slices)
    for (std::size_t node = 0; node < network.tables()[slice].size(); ++node)
      for (const Parent& parent : network.table(slice, node).parents)
        arcs.push_back({.from = to_index(parent.node), .to = to_index(node)});
  return arcs;
}

/// In order: the nodes asked about, those with findings, and their ancestors. The tables of all the
/// others sum to 1, and so drop out of the answer.
[[nodiscard]] inline NodeList needed_nodes(const Network& network, const Evidence& evidence,
                                           const NodeList& asked) {
  std::vector<Index> seeds;
  for (const std::size_t node : asked) seeds.push_back(to_index(node));
  for (const std::size_t node : nodes_with_findings(evidence)) seeds.push_back(to_index(node));
  const auto marked = sojourn::detail::reachable(to_index(network.nodes().size()), arcs_of(network),
                                                 seeds, sojourn::detail::Direction::backward);
  NodeList needed;
  for (std::size_t node = 0; node < network.nodes().size(); ++node)
    if (marked[node]) needed.push_back(node);
  return needed;
}

/// A network with the same answers about the nodes `asked`, in which those that matter only in
/// slice 0 have no parents after it, and so need not be carried from slice to slice.
[[nodiscard]] inline Network without_idle_futures(const Network& network, const Evidence& evidence,
                                                  const NodeList& asked) {
  if (!network.is_dynamic()) return network;
  const Nodes& nodes = network.nodes();
  std::vector<Index> seeds;
  for (const std::size_t node : asked) seeds.push_back(to_index(node));
  for (const std::size_t node : nodes_with_findings(evidence, 1)) seeds.push_back(to_index(node));
  const auto matters =
      sojourn::detail::reachable(to_index(nodes.size()), arcs_of(network, {Slice::later}), seeds,
                                 sojourn::detail::Direction::backward);
  if (std::ranges::count(matters, true) == std::ssize(matters)) return network;
  Tables tables = network.tables();
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (matters[node]) continue;
    tables.later[node] = {.probabilities = std::vector<double>(nodes.state_count(node))};
    tables.later[node].probabilities.front() = 1;
  }
  return network.with_tables(std::move(tables));
}

/// Splits `nodes`, which hold their own parents, into parts with no arc between them: union-find. A
/// static network stays whole, since elimination keeps its parts apart anyway.
[[nodiscard]] inline std::vector<NodeList> independent_parts(const Network& network,
                                                             const NodeList& nodes) {
  if (!network.is_dynamic()) return {nodes};
  NodeList leaders(network.nodes().size());
  std::ranges::iota(leaders, 0UZ);
  const auto leader = [&](std::size_t node) {
    while (leaders[node] != node) node = leaders[node] = leaders[leaders[node]];
    return node;
  };
  for (const auto& [from, to] : arcs_of(network)) {
    if (!std::ranges::binary_search(nodes, to_size(to))) continue;
    const std::size_t joined = leader(to_size(from));
    leaders[leader(to_size(to))] = joined;
  }
  std::map<std::size_t, NodeList> by_leader;
  for (const std::size_t node : nodes) by_leader[leader(node)].push_back(node);
  std::vector<NodeList> parts;
  parts.reserve(by_leader.size());
  for (auto& part : by_leader) parts.push_back(std::move(part.second));
  return parts;
}

[[nodiscard]] inline Nodes some_nodes(const Nodes& nodes, const NodeList& kept) {
  Labels names;
  std::vector<Labels> states;
  std::vector<Bins> bins;
  for (const std::size_t node : kept) {
    names.add(nodes.name(node));
    states.push_back(nodes.states(node));
    bins.push_back(nodes.bins(node));
  }
  return {std::move(names), std::move(states), std::move(bins)};
}

/// The network on the `kept` nodes, which are in order and hold their own parents.
[[nodiscard]] inline Network subnetwork(const Network& network, const NodeList& kept) {
  if (kept.size() == network.nodes().size()) return network;
  Tables tables;
  for (const Slice slice : both_slices) {
    if (network.tables()[slice].empty()) continue;
    for (const std::size_t node : kept)
      for (Parent& parent : tables[slice].emplace_back(network.table(slice, node)).parents)
        parent.node = to_size(std::ranges::lower_bound(kept, parent.node) - kept.begin());
  }
  return {some_nodes(network.nodes(), kept), std::move(tables)};
}

/// The findings on those nodes, as evidence on the subnetwork's `nodes`. It leaves out `log_scale`.
[[nodiscard]] inline Evidence findings_on(const Evidence& evidence, const NodeList& kept,
                                          const Nodes& nodes) {
  Evidence findings(nodes);
  for (Index t = 0; t <= evidence.last_slice(); ++t)
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (const auto state = evidence.state(t, kept[i])) findings.observe(t, i, *state);
      const auto soft = evidence.likelihoods().find({t, kept[i]});
      if (soft != evidence.likelihoods().end()) findings.weigh(t, nodes.name(i), soft->second);
    }
  return findings;
}

/// A network and the evidence on it.
struct Case {
  Network network;
  Evidence evidence;
};

[[nodiscard]] inline Case part_of(const Network& network, const Evidence& evidence,
                                  const NodeList& kept) {
  Network part = subnetwork(network, kept);
  Evidence findings = findings_on(evidence, kept, part.nodes());
  return {std::move(part), std::move(findings)};
}

/// Starts each parentless node that is seen in slice 0 in its state, so that a sparse route lists
/// only the joint states that this patient can reach. Returns the log of the chance of those
/// findings, which the new tables leave out.
[[nodiscard]] inline double start_at_findings(Network& network, const Evidence& evidence) {
  if (!network.is_dynamic() || evidence.states(0).empty()) return 0;
  Tables tables = network.tables();
  double log_chance = 0;
  for (std::size_t node = 0; Table& table : tables.first) {
    const auto state = evidence.state(0, node++);
    if (!state || !table.parents.empty() || table.probabilities[*state] == 0) continue;
    log_chance += std::log(table.probabilities[*state]);
    table = {.probabilities = std::vector<double>(table.probabilities.size())};
    table.probabilities[*state] = 1;
  }
  if (log_chance < 0) network = network.with_tables(std::move(tables));
  return log_chance;
}

/// Calls `work` on each part's case. If evidence is impossible, the error names the first slice in
/// which it is for any part.
template <std::invocable<const Case&> Work>
void for_each_part(const Network& network, const Evidence& evidence,
                   const std::vector<NodeList>& parts, const Work& work) {
  Index impossible = most_slices;
  for (const NodeList& part : parts) {
    try {
      work(part_of(network, evidence, part));
    } catch (const ImpossibleEvidence& error) {
      impossible = std::min(impossible, error.slice());
    }
  }
  if (impossible < most_slices) refuse_impossible(evidence, impossible);
}

}  // namespace sojourn::dbn::detail
