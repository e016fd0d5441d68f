#pragma once
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/worker.hpp>
#include <sojourn/dbn/evidence.hpp>

// The passes over the slices, which are the same on both routes.
namespace sojourn::dbn::detail {

/// The values of a recurrence, to be read back from last to first. When they are many it keeps only
/// every k-th and recomputes the others, so that memory grows as the square root of their number.
template <class Value>
class Tape {
 public:
  /// `next(i, value i - 1, value i)` recomputes one.
  Tape(Index stride, std::function<void(Index, const Value&, Value&)> next)
      : next_(std::move(next)), stride_(stride), block_(to_size(stride) + 1) {}

  /// Values come in order, from value 0.
  void record(const Value& value) {
    const Index i = recorded_++;
    if (i % stride_ == 0) {
      checkpoints_.push_back(value);
      first_ = i;
    }
    block_[to_size(i - first_)] = value;
  }

  /// Values i - 1 and i. Each call has a lower i than the last.
  std::pair<const Value&, const Value&> pair(Index i) {
    if (i <= first_) {
      first_ = (i - 1) / stride_ * stride_;
      block_[0] = checkpoints_[to_size(first_ / stride_)];
      for (Index j = first_ + 1; j <= i; ++j)
        next_(j, block_[to_size(j - first_ - 1)], block_[to_size(j - first_)]);
    }
    return {block_[to_size(i - first_ - 1)], block_[to_size(i - first_)]};
  }

 private:
  std::function<void(Index, const Value&, Value&)> next_;
  Index stride_;
  Index recorded_ = 0;
  Index first_ = 0;
  std::vector<Value> block_;
  std::vector<Value> checkpoints_;
};

/// The forward recursion. It starts before slice 0, and remembers three beliefs.
template <Scalar S>
class Forward {
 public:
  Forward(Worker<S>& worker, const Evidence& evidence)
      : worker_(worker), evidence_(evidence), weights_(evidence.nodes()) {}

  void next() {
    weights_.load(evidence_, ++t_);
    std::swap(earlier_, before_);
    std::swap(before_, now_);
    cross(t_, before_, now_);
    if (weights_.any() || !adds_up<S>) log_probability_ += log_of(now_.scale);
    check_range<S>(log_probability_);
    if (is_zero(now_.scale)) refuse_impossible(evidence_, t_);
  }

  /// Goes on to slice `last`, and then back to slice 0, calling visit(t, weights, before, after) on
  /// each when it is the one that the worker last advanced.
  template <class Visit>
  void there_and_back(Index last, const Progress& progress, const Visit& visit) {
    Tape<Belief<S>> tape(worker_.stride(last + 2),
                         [this](Index i, const Belief<S>& before, Belief<S>& after) {
                           weights_.load(evidence_, i - 1);
                           cross(i - 1, before, after);
                         });
    const auto report = [&](Index done) {
      if (done % 64 == 63)
        report_progress(progress, static_cast<double>(done) / static_cast<double>(2 * last + 2));
    };
    tape.record(now_);
    while (t_ < last) {
      next();
      tape.record(now_);
      report(t_);
    }
    visit(last, weights_, before_, now_);
    for (Index t = last - 1; t >= 0; --t) {
      const auto beliefs = tape.pair(t + 1);
      weights_.load(evidence_, t);
      worker_.revisit(weights_, beliefs.first);
      visit(t, weights_, beliefs.first, beliefs.second);
      report(2 * last + 1 - t);
    }
    check_range<S>(log_probability_);
  }

  [[nodiscard]] Index slice() const { return t_; }
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  [[nodiscard]] const Weights& weights() const { return weights_; }
  [[nodiscard]] const Belief<S>& earlier() const { return earlier_; }
  [[nodiscard]] const Belief<S>& before() const { return before_; }
  [[nodiscard]] const Belief<S>& now() const { return now_; }

  /// The log of the probability of the evidence so far, with soft evidence scaled to at most 1.
  [[nodiscard]] double log_probability() const { return log_probability_; }

 private:
  void cross(Index t, const Belief<S>& before, Belief<S>& after) {
    worker_.advance(weights_, before, after);
    if constexpr (std::same_as<S, double>)
      if (t % 64 == 63) flush_subnormals(after.mass);
  }

  Worker<S>& worker_;
  const Evidence& evidence_;
  Weights weights_;
  Index t_ = -1;
  Belief<S> earlier_, before_, now_;
  double log_probability_ = 0;
};

/// Forward-backward up to the last evidence: calls `done(t)` once `wanted` is ready for slice t.
template <Scalar S, class Done>
void forward_backward(Worker<S>& worker, Forward<S>& forward, Wanted<S> wanted,
                      const Progress& progress, const Done& done) {
  Numbers<S> future, earlier;
  forward.there_and_back(
      forward.evidence().last_slice(), progress,
      [&](Index t, const Weights& weights, const Belief<S>& before, const Belief<S>& after) {
        wanted.earlier_future = t > 0 ? &earlier : nullptr;
        worker.look_back(weights, before, after, future, wanted);
        future.swap(earlier);
        done(t);
      });
}

/// P(evidence after t | joint state at t), up to a factor, for passes that go forwards.
template <Scalar S>
class Future {
 public:
  /// Only the evidence up to slice `last` counts.
  Future(Worker<S>& worker, const Evidence& evidence, Index last)
      : last_(last),
        weights_(evidence.nodes()),
        step_([this, &worker, &evidence](Index i, const Numbers<S>& later, Numbers<S>& earlier) {
          weights_.load(evidence, last_ - i + 1);
          worker.step_back(weights_, later, earlier);
          normalise(earlier.data(), earlier.size());
        }),
        tape_(worker.stride(last + 1), step_) {
    Numbers<S> later, earlier;
    tape_.record(later);
    for (Index i = 1; i <= last; ++i, later.swap(earlier)) {
      step_(i, later, earlier);
      tape_.record(earlier);
    }
  }
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;

  /// Each call has a higher t than the last. It may use the worker.
  const Numbers<S>& at(Index t) { return t < last_ ? tape_.pair(last_ - t).second : ones_; }

 private:
  Index last_;
  Weights weights_;
  std::function<void(Index, const Numbers<S>&, Numbers<S>&)> step_;
  Tape<Numbers<S>> tape_;
  Numbers<S> ones_;
};

/// The chance of a belief's slice and of its future, given the slices before.
template <Scalar S>
[[nodiscard]] S chance_with(const Belief<S>& belief, const Numbers<S>& future) {
  return future.empty() ? belief.scale : belief.scale * dot(belief.mass, future);
}

}  // namespace sojourn::dbn::detail
