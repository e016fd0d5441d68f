#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/any_law.hpp>

// A flowgraph with numbers in place of names, as the algorithms see it.
namespace sojourn::detail {

template <RealNumber Real>
struct Outlet {
  Index to;
  Real probability;
  AnyLaw<Real> law;
};

/// The ways to leave one node. Once settled, each has a positive probability and a law that always
/// ends, and with `never` they sum to 1.
template <RealNumber Real>
struct Junction {
  std::vector<Outlet<Real>> exits{};
  Real never = 0;

  [[nodiscard]] Real total() const {
    Real sum = 0;
    for (const auto& exit : exits) sum += exit.probability;
    return sum;
  }

  /// What the probabilities leave of 1 never leaves, and nor does what a law keeps for ever.
  void settle() {
    const Real sum = total();
    never = shortfall(sum, std::ssize(exits));
    const Real scale = never > 0 ? Real(1) : Real(1 / sum);
    for (auto& [to, probability, law] : exits) {
      never += probability * scale * law.never();
      probability *= scale * law.reach();
      if (probability > 0) law = law.given_arrival();
    }
    std::erase_if(exits, [](const Outlet<Real>& exit) { return exit.probability == 0; });
  }

  /// Given no exit by `elapsed`: by Bayes's rule, each probability is weighed by its survival.
  [[nodiscard]] Junction after(const Real& elapsed) const {
    using std::exp, std::log;
    std::vector<Real> logs;
    for (const auto& exit : exits) {
      logs.push_back(log(exit.probability) - exit.law.at(elapsed).cumulative_hazard);
      require(logs.back() < endless<Real>(), "a branch's chance of lasting for ", elapsed,
              " is too small to compute");
    }
    logs.push_back(log(never));
    const Real largest = *std::ranges::max_element(logs);
    require(largest > -endless<Real>(), "no stay in this state lasts for ", elapsed);
    Real sum = 0;
    for (Real& weight : logs) sum += weight = exp(weight - largest);

    Junction rest{.never = logs.back() / sum};
    for (std::size_t i = 0; i < exits.size(); ++i)
      if (logs[i] / sum > 0)
        rest.exits.push_back({exits[i].to, logs[i] / sum, exits[i].law.after(elapsed)});
    return rest;
  }

  /// The exit that a subject takes, or null for one who never leaves.
  [[nodiscard]] const Outlet<Real>* draw(Random& random) const {
    Real left = random.uniform();
    for (const auto& exit : exits) {
      if (left < exit.probability) return &exit;
      left -= exit.probability;
    }
    return never > 0 ? nullptr : &exits.back();
  }
};

/// An exit may lead to the node after the last, which stands for the target of a passage.
template <RealNumber Real>
using Network = std::vector<Junction<Real>>;

/// The exits that lead to nodes below `limit`, in order.
template <RealNumber Real>
[[nodiscard]] std::vector<Arc> arcs_of(const Network<Real>& network, Index limit) {
  std::vector<Arc> arcs;
  for (Index from = 0; from < std::ssize(network); ++from)
    for (const auto& exit : network[to_size(from)].exits)
      if (exit.to < limit) arcs.push_back({from, exit.to});
  return arcs;
}

/// The `kept` nodes, numbered in order, and the target after them. Exits to others never arrive.
template <RealNumber Real>
[[nodiscard]] Network<Real> subnetwork(Network<Real> network, const std::vector<Index>& kept) {
  std::vector<Index> renumbered(network.size() + 1, -1);
  for (Index i = 0; i < std::ssize(kept); ++i) renumbered[to_size(kept[to_size(i)])] = i;
  renumbered.back() = std::ssize(kept);

  Network<Real> part;
  for (const Index node : kept) {
    auto& [exits, never] = part.emplace_back(std::move(network[to_size(node)]));
    for (auto& exit : exits) {
      exit.to = renumbered[to_size(exit.to)];
      if (exit.to < 0) never += exit.probability;
    }
    std::erase_if(exits, [](const Outlet<Real>& exit) { return exit.to < 0; });
  }
  return part;
}

/// `start`, and then the other nodes that are marked.
[[nodiscard]] inline std::vector<Index> starting_with(Index start,
                                                      const std::vector<bool>& marked) {
  std::vector<Index> nodes{start};
  for (Index node = 0; node < std::ssize(marked); ++node)
    if (marked[to_size(node)] && node != start) nodes.push_back(node);
  return nodes;
}

/// A path that visits each node once is the most peaked, unless paths can loop.
template <RealNumber Real>
[[nodiscard]] Peakedness<Real> network_peakedness(const Network<Real>& network) {
  Peakedness<Real> path;
  for (const auto& junction : network) {
    Peakedness<Real> stay;
    for (const auto& exit : junction.exits) stay = stay.either(exit.law.peakedness());
    path = path.then(stay);
  }
  const Index nodes = std::ssize(network);
  return has_cycle(nodes, arcs_of(network, nodes)) ? path.repeated() : path;
}

/// A curve in time takes some thousands of eliminations, so larger ones would take minutes.
inline void require_invertible(const EliminationPlan& plan) {
  constexpr Index most_products = 5'000'000;
  require<LimitError>(plan.products() <= most_products, "these ", plan.size(),
                      " states are too closely joined for values in time: eliminating them takes ",
                      plan.products(), " products, and the limit is ", most_products);
}

/// Calls visit(s, transforms) for each point of the line in turn, with the transform of every
/// exit's law in the network's order. The laws are asked for a stretch of the line at a time.
template <RealNumber Real, class Visit>
  requires std::invocable<const Visit&, Complex<Real>, std::span<const Transform<Real>>>
void for_each_point(const Network<Real>& network, const BromwichLine<Real>& line,
                    const Visit& visit) {
  constexpr Index longest = 512;
  std::size_t exits = 0;
  for (const auto& junction : network) exits += junction.exits.size();
  const Index length = std::clamp<Index>(1'000'000 / to_index(exits + 1), 16, longest);

  std::vector<Transform<Real>> table(exits * to_size(std::min(length, line.count)));  // by point
  for (Index first = 0; first < line.count; first += length) {
    const BromwichLine<Real> stretch{line[first], line.step, std::min(length, line.count - first)};
    std::size_t column = 0;
    for (const auto& junction : network)
      for (const auto& exit : junction.exits) {
        const std::vector<Transform<Real>> values = exit.law.laplace_along(stretch);
        for (std::size_t k = 0; k < values.size(); ++k) table[k * exits + column] = values[k];
        ++column;
      }
    for (Index k = 0; k < stretch.count; ++k)
      visit(stretch[k], std::span<const Transform<Real>>(table).subspan(to_size(k) * exits, exits));
  }
}

}  // namespace sojourn::detail
