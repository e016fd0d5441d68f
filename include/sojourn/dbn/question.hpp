#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/unrolled_case.hpp>
#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/time_to_event.hpp>

// One question of a network, with no `Engine`. Only the nodes that it needs are compiled, each
// independent part on its own, and a short horizon is unrolled where a slice is too large to carry.
namespace sojourn::dbn {

struct Question {
  std::optional<Index> steps{};  ///< The last slice to report; by default the last with evidence.
  std::vector<std::string> nodes{};  ///< Those to report; by default all.
  Event given{};                     ///< As in `QueryOptions`.
  Progress progress{};
  EngineOptions engine{};
};

/// The marginals of the nodes that were asked about, and of no others.
struct Answer : Marginals {
  /// That of the largest part of the network; none if the part was unrolled.
  std::optional<Route> route{};
};

namespace detail {

[[nodiscard]] inline NodeList node_indices(const Nodes& nodes,
                                           const std::vector<std::string>& names) {
  NodeList indices;
  for (const auto& name : names.empty() ? nodes.names() : Labels(names))
    indices.push_back(nodes.index(name));
  return indices;
}

/// The marginals of a part, of which only those of the nodes `asked` need be filled in.
[[nodiscard]] inline Answer answer_part(const Case& part, const NodeList& asked,
                                        const QueryOptions& query, const EngineOptions& options,
                                        bool hindsight) {
  const Index steps = query.steps.value_or(0);
  const auto answer = [&](Way way, const EngineOptions& within) -> Answer {
    if (way != Way::stepped)
      return {UnrolledCase(part, steps, within, way == Way::in_pieces)
                  .marginals(asked, query.given, hindsight, query.progress)};
    const Engine engine(without_observed_arcs(part.network, part.evidence), within);
    return {hindsight ? smooth(engine, part.evidence, query) : filter(engine, part.evidence, query),
            engine.route()};
  };
  return by_cheapest_way(part.network, std::max(steps, part.evidence.last_slice()), options,
                         answer);
}

/// Independent parts multiply: the probabilities of their evidence, and of their conditions.
[[nodiscard]] inline Answer answer(const Network& network, const Evidence& evidence,
                                   const Question& question, bool hindsight) {
  NodeList wanted = node_indices(network.nodes(), question.nodes);
  const Nodes shown = some_nodes(network.nodes(), wanted);
  for (const Mask& mask : masks_of(network.nodes(), question.given)) wanted.push_back(mask.on.node);
  const Index steps = checked_steps(network, evidence, question.steps, shown.total_states());
  Answer result{{shown, Matrix<>(to_index(shown.total_states()), steps + 1),
                 Vector<>::Ones(steps + 1), evidence.log_scale()}};
  Array<bool> impossible = Array<bool>::Constant(steps + 1, false);

  Network pruned = without_idle_futures(network, evidence, wanted);
  result.log_evidence += start_at_findings(pruned, evidence);
  const auto parts = independent_parts(pruned, needed_nodes(pruned, evidence, wanted));
  std::size_t largest = 0;
  double done = 0;
  const Progress progress = [&](double share) {
    return !question.progress ||
           question.progress((done + share) / static_cast<double>(parts.size()));
  };
  for_each_part(pruned, evidence, parts, [&](const Case& part) {
    const Nodes& nodes = part.network.nodes();
    NodeList asked;
    for (std::size_t node = 0; node < nodes.size(); ++node)
      if (shown.names().find(nodes.name(node))) asked.push_back(node);
    QueryOptions query{.steps = steps, .given = question.given, .progress = progress};
    std::erase_if(query.given.conditions,
                  [&](const Condition& on) { return !nodes.names().find(on.node.name); });

    const Answer found = answer_part(part, asked, query, question.engine, hindsight);
    for (const std::size_t node : asked)
      states_of(shown, shown.index(nodes.name(node)), result.table) =
          states_of(nodes, node, found.table);
    result.log_evidence += found.log_evidence;
    result.condition.array() *= found.condition.array();
    impossible = impossible || found.table.row(0).transpose().array().isNaN();
    if (nodes.size() > largest) result.route = found.route;
    largest = std::max(largest, nodes.size());
    ++done;
  });
  for (Index t = 0; t <= steps; ++t)
    if (impossible[t]) result.table.col(t).setConstant(undefined);
  return result;
}

}  // namespace detail

/// `smooth`, compiled for this question alone.
[[nodiscard]] inline Answer smooth(const Network& network, const Evidence& evidence,
                                   const Question& question = {}) {
  return detail::answer(network, evidence, question, true);
}

/// `filter`, compiled for this question alone.
[[nodiscard]] inline Answer filter(const Network& network, const Evidence& evidence,
                                   const Question& question = {}) {
  return detail::answer(network, evidence, question, false);
}

/// `likeliest_path`, compiled for this evidence alone. It needs every node.
[[nodiscard]] inline Path likeliest_path(const Network& network, const Evidence& evidence,
                                         Index steps = 0, const EngineOptions& options = {}) {
  using namespace detail;
  const Nodes& nodes = network.nodes();
  const Index last =
      std::max(checked_steps(network, evidence, steps, nodes.size()), evidence.last_slice());
  Path path{Evidence(nodes), evidence.log_scale()};
  const auto parts = independent_parts(network, node_indices(nodes, {}));
  for_each_part(network, evidence, parts, [&](const Case& part) {
    const Path found =
        by_cheapest_way(part.network, last, options, [&](Way way, const EngineOptions& within) {
          if (way != Way::stepped) return UnrolledCase(part, last, within, false).path();
          const Engine engine(without_observed_arcs(part.network, part.evidence), within);
          return likeliest_path(engine, part.evidence, last);
        });
    path.log_probability += found.log_probability;
    for (std::size_t i = 0; i < part.network.nodes().size(); ++i) {
      const std::size_t node = nodes.index(part.network.nodes().name(i));
      for (Index t = 0; t <= last; ++t) path.states.observe(t, node, found.states.states(t)[i]);
    }
  });
  return path;
}

/// `time_to_event`, compiled for the part of the network that bears on the event.
[[nodiscard]] inline EventTime time_to_event(const Network& network, const Event& event,
                                             const Evidence& evidence,
                                             const EventTimeOptions& options = {},
                                             const EngineOptions& engine = {}) {
  using namespace detail;
  check_evidence(network, evidence);
  const std::size_t node = awaited(network, event).on.node;
  Network pruned = without_idle_futures(network, evidence, {node});
  static_cast<void>(start_at_findings(pruned, evidence));
  const auto parts = independent_parts(pruned, needed_nodes(pruned, evidence, {node}));
  if (parts.size() > 1)  // the others matter only if their evidence is impossible
    static_cast<void>(filter(
        network, evidence, {.steps = 0, .nodes = {network.nodes().name(node)}, .engine = engine}));
  const auto own = std::ranges::find_if(
      parts, [&](const NodeList& part) { return std::ranges::binary_search(part, node); });
  const Case part = part_of(pruned, evidence, *own);
  EventTimeOptions timed = options;
  if (!timed.step) timed.step = network.slice_length();
  return time_to_event(Engine(part.network, engine), event, part.evidence, timed);
}

}  // namespace sojourn::dbn
