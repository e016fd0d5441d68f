#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include <sojourn/plot/chart.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn::plot {

struct StepStyle {
  std::string label{};
  Colour colour = Colour::automatic;
  bool band = false;     ///< Shade Kaplan-Meier's confidence limits.
  bool as_cdf = false;   ///< Draw 1 minus Kaplan-Meier's survival.
  bool at_risk = false;  ///< Add a row of the numbers at risk under the chart.
};

namespace detail {

template <class Curve>
  requires requires(const Curve& curve) { curve.at_risk_at(0.0); }
void add_at_risk(Chart& chart, const Curve& curve, const std::string& label, Colour colour) {
  const auto kept = std::make_shared<const Curve>(curve);
  chart.at_risk.push_back({.label = label,
                           .count = [kept](double t) { return std::round(kept->at_risk_at(t)); },
                           .colour = colour == Colour::automatic ? Colour::black : colour});
}

[[nodiscard]] inline Line steps_from_zero(const std::vector<double>& times,
                                          const StepStyle& style) {
  Line line{.x = times,
            .label = style.label,
            .colour = style.colour,
            .dash = Dash::solid,
            .width = 1.2,
            .steps = true};
  line.x.insert(line.x.begin(), 0.0);
  return line;
}

}  // namespace detail

inline void add_kaplan_meier(Chart& chart, const KaplanMeier& curve, const StepStyle& style = {}) {
  Line line = detail::steps_from_zero(curve.times, style);
  if (style.colour == Colour::automatic) line.dash = Dash::automatic;
  Band band{.x = line.x, .steps = true};
  const auto shown = [&](double survival) { return style.as_cdf ? 1 - survival : survival; };
  for (std::size_t i = 0; i < line.x.size(); ++i) {
    const SurvivalEstimate estimate = i == 0 ? SurvivalEstimate{} : curve.estimates[i - 1];
    line.y.push_back(shown(estimate.survival));
    band.lower.push_back(shown(style.as_cdf ? estimate.upper : estimate.lower));
    band.upper.push_back(shown(style.as_cdf ? estimate.lower : estimate.upper));
  }
  chart.add(std::move(line));
  if (style.band) chart.add(std::move(band));
  if (style.at_risk) detail::add_at_risk(chart, curve, style.label, style.colour);
}

/// An Aalen-Johansen curve, to the end of follow-up.
inline void add_steps(Chart& chart, const StepCurve& curve, const StepStyle& style = {}) {
  Line line = detail::steps_from_zero(curve.times, style);
  line.y = curve.values;
  line.y.insert(line.y.begin(), curve.initial);
  chart.add(std::move(line));
  if (style.at_risk) detail::add_at_risk(chart, curve, style.label, style.colour);
}

}  // namespace sojourn::plot
