#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/stats/confidence.hpp>

// Limits for a rate whose likelihood is far from normal in its logarithm: the values at which the
// best fit of the other coefficients has lost z^2 / 2 of the log-likelihood of the data.
namespace sojourn::detail {

class RateProfile {
 public:
  /// `place` is that of the log rate, and `gap` the usual time between visits in its state.
  RateProfile(const PanelSearch& fitted, Index place, double gap)
      : fitted_(&fitted), place_(place), gap_(gap) {}

  [[nodiscard]] ConfidenceInterval limits() const {
    constexpr double vanishing = 12.0;  // so far down in its logarithm, a rate is as good as 0
    constexpr double instant = 100.0;   // so many moves in a gap look like any more
    const double estimate = fitted_->theta()[place_];
    PanelSearch search = *fitted_;
    const bool may_vanish = distance_at(search, estimate - vanishing) < margin_;
    return {may_vanish ? 0.0 : std::exp(crossing(estimate - vanishing)),
            std::exp(crossing(std::max(estimate + 2, std::log(instant / gap_))))};
  }

 private:
  /// The root of twice the loss, which for a normal likelihood is in standard errors.
  [[nodiscard]] double distance_at(PanelSearch& search, double log_rate) const {
    search.hold(place_, log_rate);
    search.climb(PanelRules::rough_gain / 4);
    return std::sqrt(2 * std::max(fitted_->data().value - search.data().value, 0.0));
  }

  /// Walks towards `end`, and is infinite if it gets there.
  [[nodiscard]] double crossing(double end) const {
    constexpr int refinements = 2;
    constexpr double flat = 0.1, farthest = 30.0;
    PanelSearch search = *fitted_;
    double inside = search.theta()[place_], near = 0.0;
    const double way = end > inside ? 1.0 : -1.0;
    for (double stride = way; way * (end - inside) > 0; stride = near < flat ? 2 * way : way) {
      double outside = inside + stride, far = std::fmin(distance_at(search, outside), farthest);
      if (far < margin_) {
        inside = outside;
        near = far;
        continue;
      }
      const auto between = [&] {
        return inside + (outside - inside) * (margin_ - near) / (far - near);
      };
      for (int k = 0; k < refinements; ++k) {
        const double guess = between(), distance = std::fmin(distance_at(search, guess), farthest);
        (distance < margin_ ? inside : outside) = guess;
        (distance < margin_ ? near : far) = distance;
      }
      return between();
    }
    return way * infinity;
  }

  const PanelSearch* fitted_;
  Index place_;
  double gap_;
  double margin_ = normal_margin(0.95);
};

}  // namespace sojourn::detail
