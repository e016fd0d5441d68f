#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/conditioning.hpp>
#include <sojourn/dbn/event_time.hpp>

namespace sojourn::dbn::detail {

/// The one condition of an event that can be waited for.
[[nodiscard]] inline Mask awaited(const Network& network, const Event& event) {
  require(network.is_dynamic(), "the network is static, so it has no time to an event");
  const Masks masks = masks_of(network.nodes(), event);
  require(masks.size() == 1 && !looks_back(masks),
          "the event must be one condition on one node of the present slice; for any other, add a "
          "node that says whether it holds");
  return masks.front();
}

/// Follows the subjects to whom an event has not yet happened, slice by slice.
class Waiting {
 public:
  Waiting(const Engine& engine, Mask event) : engine_(engine), hit_(std::move(event)), miss_(hit_) {
    for (double& allowed : miss_.allowed) allowed = 1 - allowed;
  }

  /// Up to the last evidence, the hazard of each slice is weighed by the evidence after it. This
  /// goes on until the tables have stopped changing.
  template <Scalar S>
  void follow_evidence(const Evidence& evidence) {
    Worker<S> worker(engine_);
    Forward<S> forward(worker, evidence);
    while (forward.slice() < evidence.last_slice()) forward.next();
    Future<S> futures(worker, evidence, evidence.last_slice());
    Belief<S> waiting, hit, miss;
    masses_.clear();
    left_ = 1;
    const Index last = std::max(evidence.last_slice(), engine_.network().last_change() - 1);
    for (Index t = 0; t <= last && left_ > 0; ++t, std::swap(waiting, miss)) {
      const Numbers<S>& future = futures.at(t);
      worker.advance(weights(evidence, t, hit_), waiting, hit);
      worker.advance(weights(evidence, t, miss_), waiting, miss);
      const S now = chance_with(hit, future), later = chance_with(miss, future);
      if (is_zero(now + later)) break;
      masses_.push_back(left_ * share(now, now + later));
      left_ *= share(later, now + later);
    }
    check_range<S>(forward.log_probability());
    belief_ = {.mass = {}, .support = waiting.support};
    for (const S& mass : waiting.mass) belief_.mass.push_back(to_double(mass));
  }

  /// After the evidence, mass in joint states that cannot lead to the event is set aside as it
  /// comes. The rest must dwindle. Once its shape has settled the tail is geometric; and the less
  /// of it remains, the less settled it need be.
  [[nodiscard]] EventTime finish(double step, Index most_steps, const Progress& progress) {
    if (left_ == 0) return {masses_, {}, 0, step};
    Worker<double> worker(engine_);
    const Evidence none(engine_.nodes());
    const Index settled = engine_.network().last_change();
    Numbers<double> hit_next, lost_next;
    worker.step_back(weights(none, settled, hit_), {}, hit_next);
    const Weights missing = weights(none, settled, miss_);
    const Numbers<double> live = can_lead_to(worker, missing, hit_next);
    Numbers<double> lost(live.size());
    as_array(lost) = 1 - as_array(live);
    worker.step_back(missing, lost, lost_next);

    double never = left_ * dot(belief_.mass, lost), arrived = 0, change = 2;
    left_ *= keep_only(live, belief_);
    Belief<double> next;
    for (Index k = 0; left_ > 0; ++k, std::swap(belief_, next)) {
      const double hit = dot(belief_.mass, hit_next), leak = dot(belief_.mass, lost_next);
      const double rate = std::min(hit + leak, 1.0);
      if (hit > 0 && (change <= 1e-15 || left_ * change <= 1e-14 * rate * arrived))
        return {masses_, {left_ * hit / rate, rate}, never + left_ * leak / rate, step};
      require<LimitError>(k < most_steps, "the time to the event has not settled after ",
                          most_steps, " slices; longer slices or more `most_steps` would help");
      arrived += masses_.emplace_back(left_ * hit);
      never += left_ * leak;
      worker.advance(missing, belief_, next);
      left_ *= next.scale * keep_only(live, next);
      change = (as_array(next.mass) - as_array(belief_.mass)).abs().sum();
      if (k % 64 != 63) continue;
      flush_subnormals(next.mass);
      report_progress(progress, std::min(1.0, std::log10(left_) / -16));
    }
    return {masses_, {}, never, step};
  }

 private:
  static double keep_only(const Numbers<double>& states, Belief<double>& belief) {
    as_array(belief.mass) *= as_array(states);
    return normalise(belief.mass.data(), belief.mass.size());
  }

  /// 1 for each joint state from which the event can happen, and otherwise 0.
  static Numbers<double> can_lead_to(Worker<double>& worker, const Weights& missing,
                                     Numbers<double> found) {
    Numbers<double> live(found.size());
    for (bool grew = true; grew;) {
      grew = false;
      for (std::size_t state = 0; state < live.size(); ++state)
        if (found[state] > 0 && std::exchange(live[state], 1.0) == 0) grew = true;
      if (grew) worker.step_back(missing, live, found);
    }
    return live;
  }

  const Weights& weights(const Evidence& evidence, Index t, const Mask& mask) {
    weights_.load(evidence, t);
    weights_.multiply(mask.on.node, mask.allowed);
    return weights_;
  }

  const Engine& engine_;
  Mask hit_, miss_;
  Weights weights_{engine_.nodes()};
  std::vector<double> masses_;
  double left_ = 1;  // the chance that the event has not happened and still may
  Belief<double> belief_;
};

}  // namespace sojourn::dbn::detail
