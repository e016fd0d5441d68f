#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/passage/network.hpp>
#include <sojourn/laws/any_law.hpp>

namespace sojourn {

/// One way to leave a state: its probability, and the law of the stay given that it is taken.
template <RealNumber Real = double>
struct Branch {
  std::string from{};
  std::string to{};
  Real probability = 0;
  AnyLaw<Real> law{};
};

/// The present, from which a question about a flowgraph looks ahead.
template <RealNumber Real = double>
struct PresentOptions {
  Real elapsed = 0;  ///< The time already spent in the present state, which has not yet been left.
};

template <RealNumber Real>
class Flowgraph;

namespace detail {
/// The graph in numbers, in the order of its states.
template <RealNumber Real>
[[nodiscard]] const Network<Real>& network_of(const Flowgraph<Real>& graph) {
  return graph.network_;
}
}  // namespace detail

/// A semi-Markov model: on entering a state, a subject draws one of its branches, and then a stay
/// from that branch's law. If a state's probabilities sum below 1, the rest never leaves.
template <RealNumber Real = double>
class Flowgraph {
 public:
  static constexpr Index most_branches = 100'000;

  /// The states are `states`, and then any others in the order in which branches name them.
  /// Branches may loop, run side by side, or have probability 0.
  explicit Flowgraph(std::vector<Branch<Real>> branches, Labels states = {})
      : branches_(std::move(branches)), states_(std::move(states)) {
    require<LimitError>(std::ssize(branches_) <= most_branches, "a flowgraph is limited to ",
                        most_branches, " branches, not ", branches_.size());
    for (const auto& [from, to, probability, law] : branches_) {
      require(!from.empty() && !to.empty(), "the branch from '", from, "' to '", to,
              "' needs a name at each end");
      require(probability >= 0 && probability <= Real(1 + detail::rounded_sum), "the branch from '",
              from, "' to '", to, "' needs a probability from 0 to 1, not ", probability);
      states_.add(from);
      states_.add(to);
    }
    require(states_.size() > 0, "a flowgraph needs at least one branch or state");
    number_branches();
  }

  [[nodiscard]] const Labels& states() const { return states_; }
  [[nodiscard]] const std::vector<Branch<Real>>& branches() const { return branches_; }

 private:
  friend const detail::Network<Real>& detail::network_of<Real>(const Flowgraph&);

  void number_branches() {
    network_.resize(to_size(states_.size()));
    for (const auto& [from, to, probability, law] : branches_)
      network_[to_size(states_.index(from))].exits.push_back({states_.index(to), probability, law});
    for (Index i = 0; i < states_.size(); ++i) {
      auto& junction = network_[to_size(i)];
      require(junction.total() <= Real(1 + 1.001 * detail::rounded_sum), "the probabilities of ",
              "leaving '", states_[i], "' sum to ", junction.total(), ", which is above 1");
      junction.settle();
    }
  }

  std::vector<Branch<Real>> branches_;
  Labels states_;
  detail::Network<Real> network_;
};

namespace detail {

/// A graph's network with a node to start from. After some time in a state, that node is a new one:
/// its exits are those of the rest of this stay, and later stays in the state begin afresh.
template <RealNumber Real>
struct Outset {
  Outset(const Flowgraph<Real>& graph, std::string_view from)
      : network(network_of(graph)), state(graph.states().index(from)), start(state) {}
  Outset(const Flowgraph<Real>& graph, std::string_view from, const Real& elapsed)
      : Outset(graph, from) {
    require_elapsed(elapsed);
    if (elapsed == 0) return;
    start = std::ssize(network);
    network.push_back(network[to_size(state)].after(elapsed));
  }

  Network<Real> network;
  Index state;
  Index start;
};

}  // namespace detail
}  // namespace sojourn
