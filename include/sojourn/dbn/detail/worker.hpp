#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <variant>

#include <sojourn/dbn/detail/sparse_worker.hpp>
#include <sojourn/dbn/engine.hpp>

namespace sojourn::dbn::detail {

/// The working memory of one query, on whichever route the engine takes.
template <Scalar S>
class Worker {
 public:
  explicit Worker(const Engine& engine)
      : worker_(std::visit([&](const auto& route) { return make(engine.network(), route); },
                           engine.plan())),
        size_(std::visit([](const auto& route) { return route.size(); }, engine.plan())),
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
    std::visit([&](auto& worker) { worker.advance(weights, before, after); }, worker_);
  }

  /// `SparseWorker::narrow`: a short cut that only the sparse route has.
  bool narrow(const Masks& masks, bool previous, const Belief<S>& whole, Belief<S>& part) const {
    const auto* sparse = std::get_if<SparseWorker<S>>(&worker_);
    return sparse != nullptr && sparse->narrow(masks, previous, whole, part);
  }

  /// Makes a slice the one that was last advanced.
  void revisit(const Weights& weights, const Belief<S>& before) {
    std::visit([&](auto& worker) { worker.revisit(weights, before); }, worker_);
  }

  /// On the slice that was last advanced.
  void look_back(const Weights& weights, const Belief<S>& before, const Belief<S>& after,
                 const Numbers<S>& future, const Wanted<S>& wanted) {
    std::visit([&](auto& worker) { worker.look_back(weights, before, after, future, wanted); },
               worker_);
  }

  /// On that slice too: writes the nodes' `states` on the likeliest way into a joint state, and
  /// returns the joint state before it.
  std::size_t trace(const Weights& weights, const Belief<S>& before, std::size_t state,
                    std::span<std::size_t> states) {
    return std::visit([&](auto& worker) { return worker.trace(weights, before, state, states); },
                      worker_);
  }

  /// Adds all that `look_back` was asked to count.
  void add_counts(Counts& counts) {
    std::visit([&](auto& worker) { worker.add_counts(counts); }, worker_);
  }

  /// P(a later slice's weights and its future | joint state before it), for every joint state.
  void pull_back(const Weights& weights, const Numbers<S>& future, Numbers<S>& earlier) {
    if (everywhere_.mass.size() != size_) {
      everywhere_.mass.assign(size_, S(1.0));
      everywhere_.support.resize(joint_states_);
      std::iota(everywhere_.support.begin(), everywhere_.support.end(), 0U);
    }
    revisit(weights, everywhere_);
    look_back(weights, everywhere_, everywhere_, future, {.earlier_future = &earlier});
  }

 private:
  using Either = std::variant<SparseWorker<S>, FactoredWorker<S>>;

  static Either make(const Network& network, const SparseRoute& route) {
    return SparseWorker<S>(network, route);
  }
  static Either make(const Network& network, const FactoredRoute& route) {
    return FactoredWorker<S>(network, route);
  }

  Either worker_;
  std::size_t size_, joint_states_;
  double memory_limit_;
  Belief<S> everywhere_;
};

}  // namespace sojourn::dbn::detail
