#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/dbn/sampling.hpp>

namespace sojourn::dbn::detail {

/// Weighted draws of one subject's slice, among those with no exit yet. The outcome is never drawn:
/// each draw is weighted by its chance of lasting, which leaves little noise in a risk. While all
/// is known there is one draw, so a network of any size is quick.
class Cloud {
 public:
  using States = std::span<const std::uint32_t>;

  /// The parents of the `outcome`, if there is one, are all in the slice before.
  Cloud(const Network& network, std::optional<std::size_t> outcome, std::size_t draws,
        Random random)
      : network_(&network),
        width_(network.nodes().size()),
        outcome_(outcome.value_or(width_)),
        draws_(draws),
        random_(random),
        states_(width_),
        weights_{1.0},
        needed_(width_, true) {}

  [[nodiscard]] bool is_complete(States seen) const {
    for (std::size_t node = 0; node < width_; ++node)
      if (needed_[node] && node != outcome_ && !is_seen(seen, node)) return false;
    return true;
  }

  /// Starts from a slice in which every node is seen.
  void start_at(Index slice, States seen) {
    slice_ = slice;
    std::ranges::copy(seen, states_.begin());
    if (outcome_ < width_) states_[outcome_] = 0;
  }

  /// From now on, only the outcome's ancestors are drawn.
  void keep_ancestors() {
    needed_.assign(width_, false);
    for (std::vector<std::size_t> open{outcome_}; !open.empty();) {
      const Table& table = network_->table(Slice::later, open.back());
      open.pop_back();
      for (const Parent& parent : table.parents) {
        if (!needed_[parent.node]) open.push_back(parent.node);
        needed_[parent.node] = true;
      }
    }
  }

  /// The chance of each state of the outcome in the next slice. The draws go on as those who last.
  [[nodiscard]] Vector<> pass() {
    Vector<> chances = Vector<>::Zero(to_index(network_->nodes().state_count(outcome_)));
    visit_rows(outcome_, slice_ + 1, states_, states_, [&](std::size_t i, const double* row) {
      for (Index state = 0; state < chances.size(); ++state)
        chances[state] += weights_[i] * row[state];
      weights_[i] *= row[0];
    });
    normalise();
    return chances;
  }

  /// The chance of lasting a share of the time to the next slice, at a constant hazard.
  [[nodiscard]] double lasting(double share) const {
    double sum = 0;
    visit_rows(outcome_, slice_ + 1, states_, states_, [&](std::size_t i, const double* row) {
      sum += weights_[i] * std::pow(row[0], share);
    });
    return sum;
  }

  /// Draws the next slice, and returns the chance of what is `seen` in it.
  double advance(States seen) {
    ++slice_;
    const bool complete = is_complete(seen);
    if (!complete && (weights_.size() < draws_ || uneven_)) resample();
    next_.assign(states_.size(), 0);
    for (const std::size_t node : network_->order(slice_at(slice_))) {
      if (!needed_[node] || node == outcome_) continue;
      const std::size_t count = network_->nodes().state_count(node);
      const bool known = is_seen(seen, node);
      visit_rows(node, slice_, states_, next_, [&](std::size_t i, const double* row) {
        next_[i * width_ + node] =
            known ? seen[node]
                  : pick(count, [&](std::size_t k) { return row[k]; }, random_.uniform());
        if (known) weights_[i] *= row[seen[node]];
      });
      uneven_ = uneven_ || known;
    }
    states_.swap(next_);
    const double chance = normalise();
    if (complete) {
      states_.resize(width_);
      weights_ = {1.0};
    }
    return chance;
  }

 private:
  using Draws = std::vector<std::uint32_t>;  // the states of one draw after another

  [[nodiscard]] static bool is_seen(States seen, std::size_t node) {
    return node < seen.size() && seen[node] != Evidence::unknown;
  }

  /// Calls visit(i, row) with the row of a node's table in slice t, for each draw i.
  template <std::invocable<std::size_t, const double*> Visit>
  void visit_rows(std::size_t node, Index t, const Draws& before, const Draws& now,
                  const Visit& visit) const {
    const Table& table = network_->table(slice_at(t), node);
    places_.assign(weights_.size(), table.start(t));
    std::size_t stride = network_->nodes().state_count(node);
    for (const Parent& parent : std::views::reverse(table.parents)) {
      const std::uint32_t* const states = &(parent.previous ? before : now)[parent.node];
      for (std::size_t i = 0; i < places_.size(); ++i) places_[i] += stride * states[i * width_];
      stride *= network_->nodes().state_count(parent.node);
    }
    for (std::size_t i = 0; i < places_.size(); ++i) visit(i, &table.probabilities[places_[i]]);
  }

  /// It sums in order, since the last bit of Eigen's sum depends on where the numbers lie.
  double normalise() {
    double sum = 0;
    for (const double weight : weights_) sum += weight;
    if (sum > 0)
      for (double& weight : weights_) weight /= sum;
    return sum;
  }

  /// Systematic resampling.
  void resample() {
    next_.clear();
    const double offset = random_.uniform(), each = 1 / static_cast<double>(draws_);
    double below = weights_[0];
    for (std::size_t k = 0, i = 0; k < draws_; ++k) {
      while (below < (static_cast<double>(k) + offset) * each && i + 1 < weights_.size())
        below += weights_[++i];
      next_.insert(next_.end(), &states_[i * width_], &states_[i * width_] + width_);
    }
    states_.swap(next_);
    weights_.assign(draws_, each);
    uneven_ = false;
  }

  const Network* network_;
  std::size_t width_, outcome_, draws_;
  Random random_;
  Index slice_ = -1;
  Draws states_, next_;
  std::vector<double> weights_;
  std::vector<bool> needed_;
  bool uneven_ = false;  // findings have weighed the draws
  mutable std::vector<std::size_t> places_;
};

}  // namespace sojourn::dbn::detail
