#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/passage/network.hpp>
#include <sojourn/flowgraph/detail/passage/network_phases.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/detail/inversion/tilted_elimination.hpp>

namespace sojourn::detail {

/// The time from node 0 of a network to its target, given that the target is reached.
///
/// With h_i the chance of reaching it from node i, those who do take an exit from i to j with
/// probability p h_j / h_i (Doob's transform). In that network nothing is lost, so the leaks of the
/// elimination are made of the laws' complements alone, and give 1 - L(s) without a subtraction.
template <RealNumber Real>
class NetworkPassage {
 public:
  /// Every node must be on a path from node 0 to the target.
  explicit NetworkPassage(Network<Real> network)
      : network_(std::move(network)),
        plan_(target(), arcs_of(network_, target()), 0),
        peakedness_(network_peakedness(network_)),
        phases_(count_phases(network_)) {
    condition_on_arrival();
    steps_ = accumulate([](Index, const Outlet<Real>&) { return Real(1); }).front();
  }

  /// The chance of arriving at all, which the rest of this class takes as given.
  [[nodiscard]] const Real& chance_of_arrival() const { return arrival_; }

  [[nodiscard]] Real mean() const { return means().front(); }

  /// Each stay adds its own variance, and that of the choice of exit.
  [[nodiscard]] Real variance() const {
    const std::vector<Real> ahead = means();
    if (ahead.front() == endless<Real>()) return endless<Real>();
    return accumulate([&](Index node, const Outlet<Real>& exit) -> Real {
             const Real surprise = exit.law.mean() + ahead[to_size(exit.to)] - ahead[to_size(node)];
             return exit.law.variance() + surprise * surprise;
           })
        .front();
  }

  /// From the binomial expansion of (stay + rest)^k, for one k after another.
  [[nodiscard]] Real moment(int order) const {
    std::vector<std::vector<Real>> ahead{std::vector<Real>(network_.size() + 1, Real(1))};
    for (int k = 1; k <= order; ++k)
      ahead.push_back(accumulate([&](Index, const Outlet<Real>& exit) {
        Real sum = 0, binomial = 1;
        for (int r = 1; r <= k; ++r) {
          binomial = binomial * (k - r + 1) / r;
          const Real& rest = ahead[to_size(k - r)][to_size(exit.to)];
          if (rest > 0) sum += binomial * exit.law.moment(r) * rest;
        }
        return sum;
      }));
    return ahead.back().front();
  }

  [[nodiscard]] Real sample(Random& random) const {
    if (steps_ > longest_walk) {
      const Inversion<Real> at([this](const auto& line) { return laplace_along(line); },
                               peakedness_);
      const Real p = random.uniform();
      return search_quantile<Real>(at, p, 1 - p, mean());
    }
    Real time = 0;
    for (Index node = 0; node != target();) {
      const Outlet<Real>& exit = *network_[to_size(node)].draw(random);
      time += exit.law.sample(random);
      node = exit.to;
    }
    return time;
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    if (line.count > 1) require_invertible(plan_);
    Solver solver(*this);
    std::vector<Transform<Real>> values;
    values.reserve(to_size(line.count));
    for_each_point(network_, line,
                   [&](const Complex<Real>& s, std::span<const Transform<Real>> laws) {
                     values.push_back(solver(s, laws));
                   });
    return values;
  }

  [[nodiscard]] Peakedness<Real> peakedness() const { return peakedness_; }
  [[nodiscard]] Index phases() const { return phases_; }
  friend PhaseType<Real> to_phase_type(const NetworkPassage& law) {
    return join_phases(law.network_, law.plan_);
  }

 private:
  /// A sample of more stays than this, on average, is quicker drawn by inversion than by walking.
  static constexpr double longest_walk = 1e4;

  /// Reduces the network to its one transmittance, for one s after another.
  class Solver {
   public:
    explicit Solver(const NetworkPassage& passage)
        : network_(passage.network_),
          system_(passage.plan_),
          direct_(network_.size()),
          sums_(network_.size()) {}

    Transform<Real> operator()(const Complex<Real>& s, std::span<const Transform<Real>> laws) {
      fill(laws);
      return system_.transform(s, [this](const SparseElimination<Complex<Real>>& elimination) {
        const auto gather = [&](Complex<Real> Transform<Real>::* part) {
          for (std::size_t node = 0; node < sums_.size(); ++node) sums_[node] = direct_[node].*part;
          return elimination.solve_last(sums_);
        };
        return Transform<Real>{gather(&Transform<Real>::value),
                               gather(&Transform<Real>::complement)};
      });
    }

   private:
    void fill(std::span<const Transform<Real>> laws) {
      auto law = laws.begin();
      auto weight = system_.weights.begin();
      for (std::size_t node = 0; node < network_.size(); ++node) {
        Complex<Real> leak, diagonal, arrived, discounted;
        for (const auto& exit : network_[node].exits) {
          const Complex<Real> value = exit.probability * law->value;
          const Complex<Real> complement = exit.probability * law++->complement;
          discounted += complement;
          diagonal += to_size(exit.to) == node ? complement : Complex<Real>(exit.probability);
          if (to_size(exit.to) == network_.size()) {
            arrived += value;
            leak += exit.probability;
          } else {
            *weight++ = value;
            leak += complement;
          }
        }
        system_.leaks[node] = leak;
        system_.diagonal[node] = diagonal;
        direct_[node] = {arrived, discounted};
      }
    }

    const Network<Real>& network_;
    TiltedElimination<Real> system_;
    std::vector<Transform<Real>> direct_;  ///< What each node's own exits add to L and to 1 - L.
    std::vector<Complex<Real>> sums_;
  };

  [[nodiscard]] Index target() const { return std::ssize(network_); }

  /// For each node, and as 0 for the target, the expected sum of reward(node, exit) from there on.
  [[nodiscard]] std::vector<Real> accumulate(
      const std::function<Real(Index, const Outlet<Real>&)>& reward) const {
    std::vector<Real> weights, leaks, sums(network_.size() + 1);
    for (Index node = 0; node < target(); ++node) {
      leaks.push_back(network_[to_size(node)].never);
      for (const auto& exit : network_[to_size(node)].exits) {
        if (exit.to == target()) leaks.back() += exit.probability;
        if (exit.to != target()) weights.push_back(exit.probability);
        if (exit.probability > 0) sums[to_size(node)] += exit.probability * reward(node, exit);
      }
    }
    SparseElimination<Real> elimination(plan_);
    elimination.factor(weights, leaks);
    elimination.solve(std::span(sums).first(network_.size()));
    return sums;
  }

  [[nodiscard]] std::vector<Real> means() const {
    return accumulate([](Index, const Outlet<Real>& exit) { return exit.law.mean(); });
  }

  void condition_on_arrival() {
    const auto loses = [](const Junction<Real>& junction) { return junction.never > 0; };
    if (std::ranges::none_of(network_, loses)) return;
    std::vector<Real> chance = accumulate(
        [&](Index, const Outlet<Real>& exit) { return Real(exit.to == target() ? 1 : 0); });
    chance.back() = 1;
    // However small the loss, it makes the mean infinite.
    arrival_ = std::min<Real>(chance.front(), 1 - epsilon<Real>() / 2);
    for (std::size_t node = 0; node < network_.size(); ++node) {
      network_[node].never = 0;
      if (chance[node] == 0) continue;  // by underflow; no exit will lead here
      for (auto& exit : network_[node].exits)
        exit.probability *= chance[to_size(exit.to)] / chance[node];
    }
  }

  Network<Real> network_;
  EliminationPlan plan_;
  Peakedness<Real> peakedness_;
  Index phases_;
  Real arrival_ = 1;
  Real steps_ = 0;  ///< The mean number of stays.
};

/// The time from `start` to the network's target.
template <RealNumber Real>
[[nodiscard]] AnyLaw<Real> passage_through(Network<Real> network, Index start) {
  const Index target = std::ssize(network);
  const std::vector<Arc> arcs = arcs_of(network, target + 1);
  std::vector<bool> on_path = reachable(target + 1, arcs, {start}, Direction::forward);
  if (!on_path.back()) return {};
  on_path.pop_back();
  const std::vector<bool> arrives = reachable(target + 1, arcs, {target}, Direction::backward);
  for (std::size_t node = 0; node < on_path.size(); ++node)
    on_path[node] = on_path[node] && arrives[node];

  NetworkPassage<Real> passage(subnetwork(std::move(network), starting_with(start, on_path)));
  const Real arrival = passage.chance_of_arrival();
  return arrival > 0 ? AnyLaw<Real>(std::move(passage)).with_chance(arrival) : AnyLaw<Real>();
}

}  // namespace sojourn::detail
