#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/delta.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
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
    search.hold(place_, estimate - vanishing);
    const bool may_vanish = distance_of(search) < margin_ || climbed(search) < margin_;
    return {may_vanish ? 0.0 : std::exp(crossing(estimate - vanishing)),
            std::exp(crossing(std::max(estimate + 2, std::log(instant / gap_))))};
  }

 private:
  /// The root of twice the loss, which for a normal likelihood is in standard errors.
  [[nodiscard]] double distance_of(const PanelSearch& search) const {
    return std::sqrt(2 * std::max(fitted_->data().value - search.data().value, 0.0));
  }

  [[nodiscard]] double climbed(PanelSearch& search) const {
    constexpr int most_steps = 12;
    search.climb(PanelRules::rough_gain, most_steps);
    return distance_of(search);
  }

  [[nodiscard]] double distance_at(PanelSearch& search, double log_rate) const {
    search.hold(place_, log_rate);
    return climbed(search);
  }

  /// Walks towards `end`, and is infinite if it gets there. The loss is steep above a rate, and
  /// levels off below it, where the strides are longer.
  [[nodiscard]] double crossing(double end) const {
    constexpr double flat = 0.1, farthest = 30.0;
    PanelSearch search = *fitted_;
    double inside = search.theta()[place_], near = 0.0;
    const double way = end > inside ? 1.0 : -1.0;
    for (double stride = way > 0 ? 1.0 : -2.0; way * (end - inside) > 0;) {
      double outside = inside + stride, far = std::fmin(distance_at(search, outside), farthest);
      if (far < margin_) {
        inside = outside;
        near = far;
        stride = way < 0 ? -4.0 : near < flat ? 2.0 : 1.0;
        continue;
      }
      const auto between = [&] {
        return inside + (outside - inside) * (margin_ - near) / (far - near);
      };
      const double guess = between(), distance = std::fmin(distance_at(search, guess), farthest);
      (distance < margin_ ? inside : outside) = guess;
      (distance < margin_ ? near : far) = distance;
      return between();
    }
    return way * infinity;
  }

  const PanelSearch* fitted_;
  Index place_;
  double gap_;
  double margin_ = normal_margin(0.95);
};

/// Gives a model with phases the limits of the Markov one, widened to its own. Those are on the
/// scale of a rate's square root, on which a count is about normal even when it is small.
inline void inherit_profiles(PanelModel& model, const PanelModel& markov) {
  const DeltaErrors logs = delta_errors(model, [](const PanelModel& near) -> Array<> {
    return mean_rates(near, Vector<>::Zero(near.columns())).log();
  });
  for (Index m = 0; PanelMove& move : model.moves) {
    const auto [lower, upper] = markov.moves[to_size(m)].profile;
    const double rate = std::exp(logs.values[m]), error = logs.errors[m++];
    const double margin = normal_margin(0.95) * error / 2;
    if (!std::isnan(lower) || error > PanelRules::unidentified_sd)
      move.profile = {std::fmin(lower, rate * std::pow(std::max(1 - margin, 0.0), 2)),
                      std::fmax(upper, rate * std::pow(1 + margin, 2))};
  }
}

}  // namespace sojourn::detail
