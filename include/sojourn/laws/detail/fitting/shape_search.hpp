#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/mixture_search.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>

namespace sojourn::detail {

/// Fits Erlang mixtures of 1, 2, 3.. phases in all. Every way to split an order into shapes comes
/// from one of the order below, by raising a shape or adding an exponential law, and starts there.
class ShapeSearch {
 public:
  explicit ShapeSearch(const Likelihood& likelihood)
      : likelihood_(condensed(likelihood, scoring_width)), scorer_(likelihood_) {}

  /// The best mixture with one more phase than the last, scored in the user's unit and never lower.
  const MixtureFit& next() {
    if (++order_ == 1) {
      ranked_ = {search_mixture(likelihood_, {.shapes = {1}, .starts = 1})};
    } else {
      fit_all_shapes();
    }
    MixtureFit winner;
    for (std::size_t rank = 0; rank < std::min(ranked_.size(), finalists); ++rank) {
      MixtureFit fit = polish(likelihood_, ranked_[rank].mixture, 1e-7);
      fit.score = scorer_.user_value(fit.mixture);
      if (rank == 0 || fit.score > winner.score) winner = std::move(fit);
    }
    if (order_ == 1 || winner.score > best_.score + least_order_gain) {
      best_ = std::move(winner);
    } else {
      const Component& first = best_.mixture.components.front();
      best_.mixture.components.push_back({.weight = 0.0, .scale = first.scale / first.shape});
    }
    winners_.push_back(best_.mixture);
    return best_;
  }

 private:
  static constexpr int exhaustive_to = 20;  ///< Which has 627 splits; later orders follow the best.
  static constexpr std::size_t followed = 40;  ///< How many of those.
  static constexpr std::size_t leading = 2;    ///< Splits whose children are all fitted.
  static constexpr std::size_t finalists = 2;  ///< Fitted finely, as rough fits may rank wrongly.

  using Shapes = std::vector<int>;

  static Shapes shapes_of(const Mixture& mixture) {
    Shapes shapes;
    for (const Component& c : mixture.components) shapes.push_back(static_cast<int>(c.shape));
    std::ranges::sort(shapes);
    return shapes;
  }

  /// The mixtures with one more component, which goes before, among or after the rest.
  static std::vector<Mixture> with_component(Mixture parent, int shape) {
    raise_zero_weights(parent);
    const auto [least, most] = std::ranges::minmax(parent.components, {}, &Component::scale);
    const double middle = std::sqrt(least.scale * most.scale);
    std::vector<Mixture> mixtures;
    for (const double scale : {least.scale / 10, least.scale / 3, middle, 3 * most.scale}) {
      mixtures.emplace_back(parent).components.push_back(
          {.weight = 0.03, .shape = static_cast<double>(shape), .scale = scale});
    }
    return mixtures;
  }

  /// The mixtures with one more phase.
  static std::vector<Mixture> children(Mixture parent) {
    std::vector<Mixture> mixtures = with_component(parent, 1);
    raise_zero_weights(parent);
    for (std::size_t c = 0; c < parent.components.size(); ++c)
      ++mixtures.emplace_back(parent).components[c].shape;
    return mixtures;
  }

  /// The leading parents' children are all fitted. So is the likeliest start for each split.
  void fit_all_shapes() {
    MixtureLikelihood data(condensed(likelihood_, std::min(0.7, 1.6 / std::sqrt(order_))));
    if (order_ > exhaustive_to && ranked_.size() > followed) ranked_.resize(followed);
    std::map<Shapes, MixtureFit> fits;
    std::map<Shapes, MixtureFit> starts;
    const auto offer = [](std::map<Shapes, MixtureFit>& kept, MixtureFit fit) {
      MixtureFit& rival = kept[shapes_of(fit.mixture)];
      if (rival.mixture.components.empty() || fit.score > rival.score) rival = std::move(fit);
    };
    for (std::size_t rank = 0; rank < ranked_.size(); ++rank) {
      for (Mixture& child : children(ranked_[rank].mixture)) {
        if (rank < leading) {
          offer(fits, damped_newton(data, child, RestartTuning::tolerance));
        } else {
          const double score = data.evaluate(child, false);
          offer(starts, {std::move(child), score});
        }
      }
    }
    // A narrow bump is worth nothing while its shape is low, so it must also come in whole.
    for (int shape = 2; shape < order_; ++shape)
      for (const Mixture& start : with_component(winners_[to_size(order_ - shape - 1)], shape))
        offer(fits, damped_newton(data, start, RestartTuning::tolerance));
    for (const auto& entry : starts)
      offer(fits, damped_newton(data, entry.second.mixture, RestartTuning::tolerance));

    ranked_.clear();
    for (auto& entry : fits) ranked_.push_back(std::move(entry.second));
    std::ranges::stable_sort(
        ranked_, [](const MixtureFit& a, const MixtureFit& b) { return a.score > b.score; });
  }

  Likelihood likelihood_;
  MixtureLikelihood scorer_;
  int order_ = 0;
  MixtureFit best_;
  std::vector<Mixture> winners_;    ///< Of each order so far.
  std::vector<MixtureFit> ranked_;  ///< One for each split of the last order, the best first.
};

}  // namespace sojourn::detail
