#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/hazards/effects.hpp>
#include <sojourn/hazards/fit_result.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/table.hpp>

// Hazard ratios, as tables and figures.
namespace sojourn::plot {

[[nodiscard]] inline std::string arrow(const std::string& from, const std::string& to) {
  return from + " → " + to;
}

/// The ways in which an effect is not constant.
[[nodiscard]] inline std::string effect_shape(const Effect& effect) {
  std::string shape;
  for (const auto& [holds, words] :
       {std::pair(effect.bends, "bends"), std::pair(effect.drifts, "changes with time"),
        std::pair(effect.interacts, "interacts")})
    if (holds) sojourn::detail::add_item(shape, words);
  return shape.empty() ? "constant" : shape;
}

/// Each hazard ratio with its limits, and whether it is only a mean.
[[nodiscard]] inline Table effect_table(const std::vector<Effect>& effects) {
  const auto ratio = [](double value) {
    return value > 0.01 && value < 100 ? fixed(value, 3) : number(value, 3);
  };
  const bool tests = std::ranges::any_of(
      effects, [](const Effect& e) { return !std::isnan(e.proportionality_p); });
  Table table{.header = {"move", "covariate", "hazard ratio", "p"}};
  if (tests) table.header.insert(table.header.end(), {"p of proportionality", "effect"});
  for (const Effect& effect : effects) {
    table.add({arrow(effect.from, effect.to), effect.regressor,
               text(ratio(effect.hazard_ratio), " (", ratio(effect.lower), " to ",
                    ratio(effect.upper), ")"),
               number(effect.p, 2)});
    if (tests)
      table.rows.back().insert(table.rows.back().end(),
                               {number(effect.proportionality_p, 2), effect_shape(effect)});
  }
  return table;
}

/// What the table of effects needs beside it.
[[nodiscard]] inline std::string effect_caption(const std::vector<Effect>& effects) {
  std::string caption = "Hazard ratios for one more unit of each covariate.";
  if (std::ranges::any_of(effects, [](const Effect& e) { return e.bends || e.drifts; }))
    caption += " Where an effect is not constant, this is its mean over the events.";
  if (std::ranges::any_of(effects, &Effect::interacts))
    caption +=
        " Where two interact, each one's ratio is that at the other's mean, and the row with × "
        "multiplies it for one more unit of the other.";
  if (std::ranges::contains(effects, "entry time", &Effect::regressor))
    caption += " The entry time counts as log₂(1 + entry / median entry).";
  return caption;
}

[[nodiscard]] inline Chart effect_chart(const EffectCurve& curve) {
  constexpr double wide = 8;  // a narrower range of ratios would lie flat between powers of ten
  const std::string time =
      curve.clock == Clock::reset ? "Time in the state" : "Time since the start";
  Chart chart{.title = curve.regressor,
              .x = {.label = text(curve.over_time ? time : curve.regressor, ", ",
                                  arrow(curve.from, curve.to)),
                    .min = curve.x.front(),
                    .max = curve.x.back()},
              .y = {.label = curve.over_time ? "Hazard ratio" : "Hazard ratio to the mean",
                    .log = std::ranges::max(curve.upper) > wide * std::ranges::min(curve.lower)}};
  return chart.add(Line{.x = curve.x, .y = curve.hazard_ratio, .colour = Colour::blue})
      .add(Band{.x = curve.x, .lower = curve.lower, .upper = curve.upper})
      .add(Rule{.y = 1});
}

/// The table of effects, and a figure for each that is not constant.
inline void add_effects(Report& report, const HazardModel& model, double confidence = 0.95) {
  const std::vector<Effect> effects = hazard_ratios(model, confidence);
  if (effects.empty()) return;
  const std::string limits = text(" Limits are at ", percent(confidence, 0), ".");
  report.heading("Effects").table(effect_table(effects), effect_caption(effects) + limits);
  const std::vector<EffectCurve> curves = effect_curves(model, confidence);
  for (std::size_t first = 0; first < curves.size(); first += 6) {
    Panels panels{.columns = 2, .height = 160};
    for (std::size_t i = first; i < std::min(curves.size(), first + 6); ++i)
      panels.charts.push_back(effect_chart(curves[i]));
    report.figure(
        svg(panels),
        "The effects that are not constant. Over time, the ratio is for one more unit; over a "
        "covariate, it is against that covariate's mean." +
            limits);
  }
}

/// The rows of `compare_families`, move by move, with the best first.
[[nodiscard]] inline Table family_table(std::vector<BranchSummary> rows) {
  std::ranges::stable_sort(
      rows, {}, [](const BranchSummary& r) { return std::tuple(r.from, r.to, r.aic()); });
  Table table{
      .header = {"move", "family", "log-likelihood", "parameters", "AIC", "above the best"}};
  double best = 0.0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const BranchSummary& row = rows[i];
    if (i == 0 || row.from != rows[i - 1].from || row.to != rows[i - 1].to) best = row.aic();
    const LawFamily* family = find_law_family(row.family);
    table.add({arrow(row.from, row.to), family != nullptr ? family->title() : row.family,
               fixed(row.log_likelihood, 2), fixed(row.parameters, 1), fixed(row.aic(), 1),
               fixed(row.aic() - best, 1)});
  }
  return table;
}

}  // namespace sojourn::plot
