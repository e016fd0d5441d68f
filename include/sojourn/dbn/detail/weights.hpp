#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <sojourn/dbn/event.hpp>
#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn::detail {

/// The evidence of one slice as a weight for each state of each node,
/// which is 1 where nothing is known.
class Weights {
 public:
  explicit Weights(const Nodes& nodes)
      : nodes_(nodes), values_(nodes.total_states(), 1.0), touched_(nodes.size()) {}

  void load(const Evidence& evidence, Index t) {
    t_ = t;
    if (any_) {
      std::ranges::fill(values_, 1.0);
      std::ranges::fill(touched_, 0);
      any_ = false;
    }
    const auto states = evidence.states(t);
    for (std::size_t node = 0; node < states.size(); ++node) {
      if (states[node] == Evidence::unknown) continue;
      const std::span<double> own = touch(node);
      std::ranges::fill(own, 0.0);
      own[states[node]] = 1;
    }
    const auto& soft = evidence.likelihoods();
    for (auto it = soft.lower_bound({t, 0}); it != soft.end() && it->first.first == t; ++it)
      multiply(it->first.second, it->second);
  }

  void multiply(std::size_t node, std::span<const double> factors) {
    const std::span<double> own = touch(node);
    for (std::size_t state = 0; state < own.size(); ++state) own[state] *= factors[state];
  }

  [[nodiscard]] Index time() const { return t_; }
  [[nodiscard]] Slice slice() const { return slice_at(t_); }
  [[nodiscard]] bool any() const { return any_; }
  [[nodiscard]] bool touched(std::size_t node) const { return touched_[node] != 0; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::span<const double> of(std::size_t node) const {
    return {&values_[nodes_.offset(node)], nodes_.state_count(node)};
  }

 private:
  std::span<double> touch(std::size_t node) {
    any_ = true;
    touched_[node] = 1;
    return {&values_[nodes_.offset(node)], nodes_.state_count(node)};
  }

  Nodes nodes_;
  Index t_ = 0;
  std::vector<double> values_;
  std::vector<char> touched_;
  bool any_ = false;
};

/// Applies those masks that are on the previous slice, or those that are not.
inline void apply_masks(const Masks& masks, bool previous, Weights& weights) {
  for (const Mask& mask : masks)
    if (mask.on.previous == previous) weights.multiply(mask.on.node, mask.allowed);
}

}  // namespace sojourn::dbn::detail
