#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <sojourn/dbn/detail/sweep.hpp>
#include <sojourn/dbn/event.hpp>

namespace sojourn::dbn::detail {

/// Writes each node's distribution, from numbers that are proportional to it.
template <Scalar S>
void write_marginals(const Nodes& nodes, std::span<const S> numbers, double* out) {
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const std::size_t begin = nodes.offset(node), end = nodes.offset(node + 1);
    S sum{};
    for (std::size_t i = begin; i < end; ++i) sum = sum + numbers[i];
    for (std::size_t i = begin; i < end; ++i) out[i] = to_double(numbers[i] / sum);
  }
}

/// A conditional probability, which is `undefined` if its condition is impossible.
template <Scalar S>
[[nodiscard]] double share(S part, S whole) {
  return is_zero(whole) ? undefined : std::min(to_double(part / whole), 1.0);
}

/// A forward pass that can be asked, at each slice, about events and the nodes given them.
template <Scalar S>
class Questions {
 public:
  /// With `hindsight` the answers are given all the evidence, and otherwise that so far.
  Questions(const Engine& engine, Worker<S>& worker, const Evidence& evidence, bool hindsight)
      : worker_(worker),
        forward_(worker, evidence),
        futures_(worker, evidence, hindsight ? evidence.last_slice() : 0),
        weights_(engine.nodes()),
        numbers_(engine.nodes().total_states()) {}

  void next() {
    future_ = &futures_.at(forward_.slice() + 1);
    forward_.next();
    untouched_ = true;
  }

  /// The probability of an event in this slice.
  S chance(const Masks& event) {
    if (event.empty() && untouched_) return S(1.0);
    untouched_ = false;
    const Index t = forward_.slice();
    from_ = &forward_.before();
    S chance(1.0);
    if (looks_back(event)) {
      if (t == 0) return S();
      if (!worker_.narrow(event, true, *from_, before_))
        worker_.advance(masked(t - 1, event, true), forward_.earlier(), before_);
      chance = before_.scale / from_->scale;
      from_ = &before_;
    }
    const Weights& weights = masked(t, event, false);
    if (looks_back(event) || !worker_.narrow(event, false, forward_.now(), after_))
      worker_.advance(weights, *from_, after_);
    return chance * chance_with(after_, *future_) / chance_with(forward_.now(), *future_);
  }

  /// The same, for an event that answers will be conditional on.
  S condition(const Masks& event) {
    const S found = chance(event);
    if (!event.empty()) rarest_ = std::min(rarest_, log_of(found));
    return found;
  }

  /// Writes the nodes' distributions given the last event asked about, which must be possible.
  void read(double* out) {
    if (untouched_)
      worker_.look_back(forward_.weights(), forward_.before(), forward_.now(), *future_,
                        {.marginals = numbers_});
    else
      worker_.look_back(weights_, *from_, after_, *future_, {.marginals = numbers_});
    write_marginals<S>(forward_.evidence().nodes(), numbers_, out);
  }

  /// Writes them given an event, and returns its probability.
  double read_given(const Masks& event, double* out) {
    const S found = condition(event);
    if (is_zero(found))
      std::fill_n(out, numbers_.size(), undefined);
    else
      read(out);
    return share(found, S(1.0));
  }

  /// Checks the range of the answers so far.
  void check() const { check_range<S>(forward_.log_probability() + rarest_); }

  /// Takes in the rest of the evidence, and returns the log of the probability of all of it.
  double finish() {
    while (forward_.slice() < forward_.evidence().last_slice()) forward_.next();
    check();
    return forward_.log_probability() + forward_.evidence().log_scale();
  }

  [[nodiscard]] const Forward<S>& forward() const { return forward_; }

 private:
  const Weights& masked(Index t, const Masks& event, bool previous) {
    weights_.load(forward_.evidence(), t);
    apply_masks(event, previous, weights_);
    return weights_;
  }

  Worker<S>& worker_;
  Forward<S> forward_;
  Future<S> futures_;
  const Numbers<S>* future_ = nullptr;
  Weights weights_;
  Belief<S> before_, after_;  // given the last event
  const Belief<S>* from_ = nullptr;
  std::vector<S> numbers_;
  bool untouched_ = true;  // the slice that the worker last advanced is the forward pass's own
  double rarest_ = 0;      // the least log-probability of a condition
};

}  // namespace sojourn::dbn::detail
