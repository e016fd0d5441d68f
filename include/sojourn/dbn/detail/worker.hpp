#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include <sojourn/dbn/detail/sparse_worker.hpp>
#include <sojourn/dbn/engine.hpp>

namespace sojourn::dbn::detail {

/// The working memory of one query, on whichever route the engine takes.
template <Scalar S>
class Worker {
 public:
  explicit Worker(const Engine& engine)
      : sparse_(make<SparseWorker<S>, SparseRoute>(engine)),
        factored_(make<FactoredWorker<S>, FactoredRoute>(engine)),
        size_(sparse_ ? std::get<SparseRoute>(plan_of(engine)).size() : engine.joint_states()),
        joint_states_(engine.joint_states()),
        memory_limit_(engine.memory_limit()) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  /// How many of `count` beliefs a `Tape` should hold at once: all that fit in 16 MB, or the root.
  [[nodiscard]] Index stride(Index count) const {
    const auto bytes =
        static_cast<double>(size_ * (sizeof(S) + sizeof(std::uint32_t)) + sizeof(Belief<S>));
    const auto all = static_cast<double>(count);
    const double held = std::min(all, std::ceil(std::max(16e6 / bytes, std::sqrt(all))));
    require<TooLarge>((held + all / held) * bytes <= memory_limit_, "looking back over ", count,
                      " slices of ", joint_states_, " joint states would pass the limit of ",
                      memory_limit_ / 1e9, " GB");
    return static_cast<Index>(held);
  }

  /// after = before x tables x weights, summed over the slice before, and scaled.
  void advance(const Weights& weights, const Belief<S>& before, Belief<S>& after) {
    on_route([&](auto& worker) { worker.advance(weights, before, after); });
  }

  /// `SparseWorker::narrow`: a short cut that only the sparse route has.
  bool narrow(const Masks& masks, bool previous, const Belief<S>& whole, Belief<S>& part) const {
    return sparse_ && sparse_->narrow(masks, previous, whole, part);
  }

  /// Makes a slice the one that was last advanced.
  void revisit(const Weights& weights, const Belief<S>& before) {
    on_route([&](auto& worker) { worker.revisit(weights, before); });
  }

  /// On the slice that was last advanced.
  void look_back(const Weights& weights, const Belief<S>& before, const Belief<S>& after,
                 const Numbers<S>& future, const Wanted<S>& wanted) {
    on_route([&](auto& worker) { worker.look_back(weights, before, after, future, wanted); });
  }

  /// On that slice too: writes the nodes' `states` on the likeliest way into a joint state, and
  /// returns the joint state before it.
  std::size_t trace(const Weights& weights, const Belief<S>& before, std::size_t state,
                    std::span<std::size_t> states) {
    return on_route([&](auto& worker) { return worker.trace(weights, before, state, states); });
  }

  /// Adds all that `look_back` was asked to count.
  void add_counts(Counts& counts) {
    on_route([&](auto& worker) { worker.add_counts(counts); });
  }

  /// P(a later slice's weights and its future | joint state before it), for every joint state.
  void step_back(const Weights& weights, const Numbers<S>& future, Numbers<S>& earlier) {
    if (everywhere_.mass.size() != size_) {
      everywhere_.mass.assign(size_, S(1.0));
      everywhere_.support.resize(joint_states_);
      std::ranges::iota(everywhere_.support, 0U);
    }
    revisit(weights, everywhere_);
    look_back(weights, everywhere_, everywhere_, future, {.earlier_future = &earlier});
  }

 private:
  template <class OnRoute, class Chosen>
  static std::optional<OnRoute> make(const Engine& engine) {
    const Chosen* const route = std::get_if<Chosen>(&plan_of(engine));
    if (route == nullptr) return std::nullopt;
    return std::optional<OnRoute>(std::in_place, engine.network(), *route);
  }

  template <class Work>
  auto on_route(const Work& work) {
    return sparse_ ? work(*sparse_) : work(*factored_);
  }

  std::optional<SparseWorker<S>> sparse_;  // one of these two
  std::optional<FactoredWorker<S>> factored_;
  std::size_t size_, joint_states_;
  double memory_limit_;
  Belief<S> everywhere_;
};

}  // namespace sojourn::dbn::detail
