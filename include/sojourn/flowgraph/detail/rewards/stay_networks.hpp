#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/flowgraph/competing_hazards.hpp>
#include <sojourn/flowgraph/detail/rewards/competing_transforms.hpp>
#include <sojourn/flowgraph/detail/rewards/discounted_renewal.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/families.hpp>

// The two kinds of typed model: their transforms, and each with some of its numbers changed.
namespace sojourn::detail {

template <class Moves>
  requires requires(const Moves& moves) { moves[0].from == moves[0].to; }
[[nodiscard]] std::vector<Arc> numbered_moves(const Labels& states, const Moves& moves) {
  std::vector<Arc> arcs;
  arcs.reserve(moves.size());
  for (const auto& move : moves) arcs.push_back({states.index(move.from), states.index(move.to)});
  return arcs;
}

[[nodiscard]] inline std::vector<Arc> typed_moves(const Flowgraph<>& graph) {
  return numbered_moves(graph.states(), graph.branches());
}
[[nodiscard]] inline std::vector<Arc> typed_moves(const CompetingHazards& model) {
  return numbered_moves(model.states(), model.moves());
}

/// With no discount, 1 - L(s) is s times the mean. An infinite mean is any that grows as s falls.
inline void visit_without_discount(
    const Network<double>& network, double s,
    const std::function<void(const Complex<>&, std::span<const Transform<>>)>& visit) {
  std::vector<Transform<>> laws;
  for (const auto& junction : network)
    for (const auto& exit : junction.exits)
      laws.push_back({1.0, std::min(s * exit.law.mean(), std::sqrt(s))});
  visit(s, laws);
}

/// Branches that run side by side count as the first of them.
[[nodiscard]] inline StayNetwork stay_network(const Flowgraph<>& graph, Index from, double elapsed,
                                              bool /*rough*/) {
  Outset<double> outset(graph, graph.states()[from], elapsed);
  StayNetwork stays{.states = graph.states().size(),
                    .moves = std::ssize(graph.branches()),
                    .nodes = std::ssize(outset.network),
                    .start = outset.start,
                    .start_state = from,
                    .arcs = arcs_of(outset.network, std::ssize(outset.network)),
                    .peakedness = network_peakedness(outset.network)};
  std::map<std::pair<Index, Index>, Index> first;
  for (Index m = 0; const Arc& move : typed_moves(graph))
    first.try_emplace({move.from, move.to}, m++);
  for (const Arc& arc : stays.arcs)
    stays.move_of.push_back(first.at({arc.from < stays.states ? arc.from : from, arc.to}));

  stays.along = [network = std::move(outset.network)](const BromwichLine<>& line,
                                                      const StayNetwork::Visit& visit) {
    std::vector<Complex<>> weights, leaks;
    const auto weigh = [&](const Complex<>& s, std::span<const Transform<>> laws) {
      weights.clear();
      leaks.clear();
      for (const auto& junction : network) {
        leaks.emplace_back(junction.never);
        for (const auto& exit : junction.exits) {
          leaks.back() += exit.probability * laws[weights.size()].complement;
          weights.push_back(exit.probability * laws[weights.size()].value);
        }
      }
      visit(s, weights, leaks);
    };
    if (line.count == 1 && line.first.real() <= StayNetwork::no_discount)
      visit_without_discount(network, line.first.real(), weigh);
    else
      for_each_point(network, line, weigh);
  };
  return stays;
}

[[nodiscard]] inline StayNetwork stay_network(const CompetingHazards& model, Index from,
                                              double elapsed, bool rough) {
  const Index states = model.states().size(), nodes = states + (elapsed > 0 ? 1 : 0);
  StayNetwork stays{.states = states,
                    .moves = std::ssize(model.moves()),
                    .nodes = nodes,
                    .start = elapsed > 0 ? states : from,
                    .start_state = from,
                    .is_summed = true};
  const std::vector<Arc> moves = typed_moves(model);
  std::vector<std::vector<Index>> leaving(to_size(states));
  for (Index m = 0; const Arc& move : moves) leaving[to_size(move.from)].push_back(m++);
  std::vector<std::vector<AnyLaw<>>> laws(to_size(nodes));
  for (Index node = 0; node < nodes; ++node) {
    Peakedness<> stay;
    for (const Index m : leaving[to_size(node < states ? node : from)]) {
      stays.arcs.push_back({node, moves[to_size(m)].to});
      stays.move_of.push_back(m);
      stay =
          stay.either(laws[to_size(node)].emplace_back(model.moves()[to_size(m)].law).peakedness());
    }
    stays.peakedness = stays.peakedness.then(stay);
  }
  if (has_cycle(nodes, stays.arcs)) stays.peakedness = stays.peakedness.repeated();

  stays.along = [laws = std::move(laws), states, elapsed, rough](const BromwichLine<>& line,
                                                                 const StayNetwork::Visit& visit) {
    std::vector<Matrix<Complex<>>> tables;
    for (const auto& rivals : laws)
      tables.push_back(
          CompetingTransforms(rivals, std::ssize(tables) < states ? 0.0 : elapsed, line, rough)
              .along(line));
    std::vector<Complex<>> weights, leaks;
    for (Index k = 0; k < line.count; ++k) {
      weights.clear();
      leaks.clear();
      for (const Matrix<Complex<>>& table : tables)
        for (Index j = 0; j < table.cols(); ++j)
          (j + 1 < table.cols() ? weights : leaks).push_back(table(k, j));
      visit(line[k], weights, leaks);
    }
  };
  return stays;
}

/// Sets a parameter of a branch's or a move's law.
template <class Move>
  requires requires(Move move) { move.law = AnyLaw<>(); }
void set_law_parameter(Move& move, const ParameterValue& parameter) {
  auto member = family_of(move.law);
  Labels names;
  if (member)
    for (const FamilyParameter& own : member->family->parameters()) names.add(own.name);
  const auto place = names.find(parameter.name);
  if (!member || !place)
    refuse("the law of the move from '", move.from, "' to '", move.to, "' has no parameter '",
           parameter.name, "' that can be set", member ? "; it has " + names.listed() : "");
  member->values[*place] = parameter.value;
  move.law = member->family->with_values(member->values);
}

[[nodiscard]] inline CompetingHazards with_parameters(
    const CompetingHazards& model, const std::vector<ParameterValue>& parameters) {
  std::vector<CauseHazard> moves = model.moves();
  for (const ParameterValue& parameter : parameters)
    set_law_parameter(moves[to_size(parameter.move)], parameter);
  return CompetingHazards(std::move(moves), model.states());
}

/// Where a state's probabilities are set, its other branches and its chance of never leaving share
/// the rest in their old proportions.
[[nodiscard]] inline Flowgraph<> with_parameters(const Flowgraph<>& graph,
                                                 const std::vector<ParameterValue>& parameters) {
  struct Shares {
    double before = 1.0, after = 1.0;  ///< What the branches that are set leave.
  };
  std::vector<Branch<>> branches = graph.branches();
  std::map<std::string, Shares> rests;
  std::vector<bool> is_set(branches.size());
  for (const ParameterValue& parameter : parameters) {
    Branch<>& branch = branches[to_size(parameter.move)];
    if (parameter.name != "probability") {
      set_law_parameter(branch, parameter);
      continue;
    }
    rests[branch.from].before -= std::exchange(branch.probability, parameter.value);
    rests[branch.from].after -= parameter.value;
    is_set[to_size(parameter.move)] = true;
  }
  for (const auto& [state, rest] : rests) {
    require(rest.after >= -rounded_sum, "the probabilities that are set for '", state, "' sum to ",
            1 - rest.after);
    require(rest.before > rounded_sum || rest.after <= rounded_sum,
            "the probabilities that are set for '", state, "' sum to ", 1 - rest.after,
            "; leave one of its branches to take the rest");
  }
  for (std::size_t b = 0; b < branches.size(); ++b)
    if (const auto rest = rests.find(branches[b].from);
        rest != rests.end() && !is_set[b] && branches[b].probability > 0)
      branches[b].probability *= std::max(rest->second.after, 0.0) / rest->second.before;
  return Flowgraph<>(std::move(branches), graph.states());
}

}  // namespace sojourn::detail
