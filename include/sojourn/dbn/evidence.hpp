#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// Evidence that has probability 0.
class ImpossibleEvidence : public InputError {
 public:
  ImpossibleEvidence(Index slice, const std::string& message, std::size_t record = 0)
      : InputError(message), slice_(slice), record_(record) {}

  /// Which of many sequences or patients it is, counting from 0.
  [[nodiscard]] std::size_t record() const { return record_; }

  /// The first slice whose findings cannot follow those before them.
  [[nodiscard]] Index slice() const { return slice_; }

 private:
  Index slice_;
  std::size_t record_;
};

struct Finding {
  Index slice = 0;
  std::string node{};
  std::string state{};
};

/// What is known of one subject: the states of some nodes in some slices (hard evidence), and
/// likelihoods over the states of others (soft evidence). A trajectory is evidence with no gaps.
class Evidence {
 public:
  using Likelihoods = std::map<std::pair<Index, std::size_t>, std::vector<double>>;

  /// Marks a gap in `states`.
  static constexpr std::uint32_t unknown = UINT32_MAX;

  explicit Evidence(Nodes nodes) : nodes_(std::move(nodes)) {}

  /// Whoever is seen has had no exit. So if the network has an outcome, a finding in a later slice
  /// implies that the outcome is in its first state there, unless an exit is found by then.
  explicit Evidence(const Network& network, const std::vector<Finding>& findings = {})
      : nodes_(network.nodes()), outcome_(network.outcome()) {
    for (const Finding& finding : findings) observe(finding.slice, finding.node, finding.state);
  }

  Evidence& observe(Index slice, std::string_view node, std::string_view state) {
    const std::size_t index = nodes_.index(node);
    return observe(slice, index, nodes_.state_index(index, state));
  }

  Evidence& observe(Index slice, std::size_t node, std::size_t state) {
    require(node < nodes_.size() && state < nodes_.state_count(node), "there is no state ", state,
            " of node ", node);
    extend(slice);
    withdraw_survival(slice);
    std::uint32_t& known = at(slice, node);
    if (known != unknown && known != state)
      refuse("'", nodes_.name(node), "' is both '", nodes_.states(node)[known], "' and '",
             nodes_.states(node)[to_index(state)], "' in slice ", slice);
    known = static_cast<std::uint32_t>(state);
    if (node == outcome_ && state > 0) note_exit(slice);
    imply_survival(slice);
    return *this;
  }

  /// A number, for a node with bins. One that is `undefined` leaves a gap.
  Evidence& measure(Index slice, std::string_view node, double value) {
    return measure(slice, nodes_.index(node), value);
  }

  Evidence& measure(Index slice, std::size_t node, double value) {
    require(node < nodes_.size(), "there is no node ", node);
    require(nodes_.is_binned(node), "node '", nodes_.name(node),
            "' has no cuts, so its evidence must be a state and not a number");
    return std::isnan(value) ? *this : observe(slice, node, nodes_.bins(node).bin(value));
  }

  /// Soft evidence: P(what was seen | state), for each state. Repeats multiply.
  Evidence& weigh(Index slice, std::string_view node, const std::vector<double>& likelihood) {
    const std::size_t index = nodes_.index(node);
    require(likelihood.size() == nodes_.state_count(index), "'", node, "' has ",
            nodes_.state_count(index), " states, but ", likelihood.size(), " likelihoods in slice ",
            slice);
    for (const double value : likelihood)
      require(value >= 0 && value < infinity, "a likelihood of '", node, "' in slice ", slice,
              " is ", value, "; it must be finite and 0 or more");
    extend(slice);
    auto& kept = likelihoods_.try_emplace({slice, index}, likelihood.size(), 1.0).first->second;
    for (std::size_t state = 0; state < kept.size(); ++state) kept[state] *= likelihood[state];
    if (index == outcome_) note_exit(slice);
    imply_survival(slice);
    const double largest = *std::ranges::max_element(kept);
    if (largest == 0) return *this;
    for (double& value : kept) value /= largest;
    log_scale_ += std::log(largest);
    return *this;
  }

  /// Leaves a gap where a state was observed.
  Evidence& forget(Index slice, std::size_t node) {
    if (!state(slice, node)) return *this;
    withdraw_survival(slice);
    at(slice, node) = unknown;
    if (node == outcome_ && slice == first_exit_) find_first_exit();
    imply_survival(slice);
    return *this;
  }

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }

  /// The last slice that has had a finding, or 0.
  [[nodiscard]] Index last_slice() const { return std::max<Index>(slices_ - 1, 0); }

  [[nodiscard]] bool is_complete() const {
    return slices_ > 0 && !std::ranges::contains(states_, unknown);
  }

  /// The observed state of each node in one slice; empty past the last.
  [[nodiscard]] std::span<const std::uint32_t> states(Index slice) const {
    if (slice < 0 || slice >= slices_) return {};
    return {&states_[to_size(slice) * nodes_.size()], nodes_.size()};
  }

  [[nodiscard]] std::optional<std::size_t> state(Index slice, std::size_t node) const {
    const auto row = states(slice);
    if (node >= row.size() || row[node] == unknown) return std::nullopt;
    return row[node];
  }

  /// The name of the observed state; empty if there is none.
  [[nodiscard]] std::string_view operator()(Index slice, std::string_view node) const {
    const std::size_t index = nodes_.index(node);
    const auto known = state(slice, index);
    return known ? std::string_view(nodes_.states(index)[to_index(*known)]) : std::string_view();
  }

  /// The soft evidence by slice and node, each divided by its largest value.
  [[nodiscard]] const Likelihoods& likelihoods() const { return likelihoods_; }

  /// The log of the product of those divisors.
  [[nodiscard]] double log_scale() const { return log_scale_; }

 private:
  void extend(Index slice) {
    if (slice >= 0 && slice < slices_) return;
    require(slice >= 0, "slices are counted from 0, so there is no slice ", slice);
    const std::size_t most = most_entries / nodes_.size();
    require<LimitError>(to_size(slice) < most, "slice ", slice, " is too far: evidence on ",
                        nodes_.size(), " nodes is limited to ", most, " slices");
    slices_ = slice + 1;
    states_.resize(to_size(slices_) * nodes_.size(), unknown);
    if (outcome_) implied_.resize(to_size(slices_));
  }

  [[nodiscard]] std::uint32_t& at(Index slice, std::size_t node) {
    return states_[to_size(slice) * nodes_.size() + node];
  }

  void imply_survival(Index slice) {
    if (!outcome_ || slice == 0 || slice >= first_exit_ || state(slice, *outcome_)) return;
    if (std::ranges::all_of(states(slice), [](std::uint32_t seen) { return seen == unknown; }) &&
        likelihoods_.lower_bound({slice, 0}) == likelihoods_.lower_bound({slice + 1, 0}))
      return;
    at(slice, *outcome_) = 0;
    implied_[to_size(slice)] = true;
  }

  void withdraw_survival(Index slice) {
    if (!outcome_ || !implied_[to_size(slice)]) return;
    at(slice, *outcome_) = unknown;
    implied_[to_size(slice)] = false;
  }

  /// Soft evidence on the outcome counts as an exit, since it may tell of one.
  void note_exit(Index slice) {
    for (Index t = slice; t < std::min(first_exit_, slices_); ++t) withdraw_survival(t);
    first_exit_ = std::min(first_exit_, slice);
  }

  void find_first_exit() {
    first_exit_ = detail::most_slices;
    for (Index t = 0; outcome_ && t < slices_; ++t) {
      if (state(t, *outcome_).value_or(0) > 0 || likelihoods_.contains({t, *outcome_}))
        note_exit(t);
      imply_survival(t);
    }
  }

  Nodes nodes_;
  std::optional<std::size_t> outcome_;
  Index slices_ = 0, first_exit_ = detail::most_slices;
  std::vector<bool> implied_;  // for each slice, whether the outcome's state was not itself found
  std::vector<std::uint32_t> states_;
  Likelihoods likelihoods_;
  double log_scale_ = 0;
};

namespace detail {

inline void check_evidence(const Network& network, const Evidence& evidence) {
  require(evidence.nodes() == network.nodes(), "the evidence was made for a network with other ",
          "nodes or states");
  check_horizon(network, evidence.last_slice());
}

[[noreturn]] inline void refuse_impossible(const Evidence& evidence, Index slice) {
  constexpr std::size_t most_shown = 300;
  const Nodes& nodes = evidence.nodes();
  std::string found;
  for (std::size_t node = 0; node < nodes.size() && found.size() < most_shown; ++node) {
    const auto state = evidence.state(slice, node);
    if (!state && !evidence.likelihoods().contains({slice, node})) continue;
    sojourn::detail::add_item(found, nodes.name(node),
                              state ? " = " + nodes.states(node)[to_index(*state)] : " (soft)");
  }
  throw ImpossibleEvidence(slice,
                           text("the evidence is impossible at slice ", slice, ": ", found,
                                found.size() < most_shown ? "" : " ...", " has probability 0",
                                slice > 0 ? " given the earlier slices" : ""));
}

/// Does `work`, and says which of many records it was on if that proves impossible.
template <std::invocable Work>
void naming_record(const char* kind, std::size_t index, const Work& work) {
  try {
    work();
  } catch (const ImpossibleEvidence& error) {
    throw ImpossibleEvidence(error.slice(), text(kind, " ", index + 1, ": ", error.what()), index);
  }
}

}  // namespace detail
}  // namespace sojourn::dbn
