#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/prognosis.hpp>
#include <sojourn/egps/staging.hpp>
#include <sojourn/egps/subtypes.hpp>
#include <sojourn/egps/survival.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/stats/learned_range.hpp>

// Figures of E-GPS states.
namespace sojourn::plot {

/// Warm for type '+', cool for type '-', and grey for the c-state.
[[nodiscard]] inline Colour state_colour(const egps::Configuration& configuration, Index state) {
  constexpr std::array warm{Colour::vermilion, Colour::orange, Colour::purple};
  constexpr std::array cool{Colour::blue, Colour::green, Colour::sky};
  const egps::Status type = configuration[state].type;
  if (type == egps::Status::unknown) return Colour::grey;
  const auto earlier = std::ranges::count(std::span(configuration.states()).first(to_size(state)),
                                          type, &egps::State::type);
  return (type == egps::Status::positive ? warm : cool)[to_size(earlier % 3)];
}

namespace detail {

/// The part of a convex polygon that is inside a face (Sutherland and Hodgman, 1974).
[[nodiscard]] inline Polygon clipped(const Polygon& polygon, const egps::Face& face) {
  const auto slack = [&](std::size_t i) {
    return face.offset - face.normal[0] * polygon.x[i] - face.normal[1] * polygon.y[i];
  };
  Polygon part{.colour = polygon.colour, .opacity = polygon.opacity};
  for (std::size_t i = 0; i < polygon.x.size(); ++i) {
    const std::size_t next = (i + 1) % polygon.x.size();
    const auto add = [&](double way) {
      part.x.push_back(std::lerp(polygon.x[i], polygon.x[next], way));
      part.y.push_back(std::lerp(polygon.y[i], polygon.y[next], way));
    };
    if (slack(i) >= 0) add(0.0);
    if ((slack(i) >= 0) != (slack(next) >= 0)) add(slack(i) / (slack(i) - slack(next)));
  }
  return part;
}

/// One measure of a chart. On a logarithmic axis the faces are straight, as they are on its scale.
struct MeasureAxis {
  /// It just holds the `values`, strays apart.
  MeasureAxis(egps::Measure drawn, const Vector<>& values) : measure(std::move(drawn)) {
    const LearnedRange range = learned_range(values);
    if (!std::isfinite(range.least)) return;
    low = measure.on_scale(range.least);
    high = measure.on_scale(range.greatest);
    const double margin = high > low ? 0.03 * (high - low) : 1.0;
    low -= margin;
    high += margin;
  }

  [[nodiscard]] double place(double scaled) const {
    return measure.is_logarithmic() ? std::exp(scaled) : scaled;
  }
  [[nodiscard]] bool holds(double scaled) const { return scaled >= low && scaled <= high; }
  [[nodiscard]] Axis axis() const {
    return {
        .label = measure.label() + (measure.log.shift == 0 ? "" : text(" + ", measure.log.shift)),
        .min = place(low),
        .max = place(high),
        .log = measure.is_logarithmic()};
  }

  egps::Measure measure;
  double low = -1.0;  ///< On the measure's scale.
  double high = 1.0;
};

}  // namespace detail

/// D-states over two measures, with up to 2,000 of the samples. The rest is the c-state.
[[nodiscard]] inline Chart configuration_chart(const egps::Configuration& configuration,
                                               const egps::Samples& samples) {
  constexpr Index most_points = 2000;
  if (!same_columns(configuration.measures(), samples.measures()))
    return configuration_chart(configuration, matched_to(samples, configuration.measures()));
  require(samples.values().cols() == 2, "only states over two measures can be drawn");
  const detail::MeasureAxis across(configuration.measures()[0], samples.values().col(0));
  const detail::MeasureAxis up(configuration.measures()[1], samples.values().col(1));
  Chart chart{.x = across.axis(), .y = up.axis()};
  const Labels names = configuration.names();
  for (Index s = 0; s < configuration.d_states(); ++s) {
    Polygon shape{.x = {across.low, across.high, across.high, across.low},
                  .y = {up.low, up.low, up.high, up.high},
                  .colour = state_colour(configuration, s),
                  .opacity = 0.16};
    for (const egps::Face& face : configuration[s].faces) shape = detail::clipped(shape, face);
    for (double& x : shape.x) x = across.place(x);
    for (double& y : shape.y) y = up.place(y);
    shape.label = names[s];
    if (!shape.x.empty()) chart.add(std::move(shape));
  }

  Points positives{.label = "type +", .colour = Colour::vermilion, .marker = Marker::triangle};
  Points negatives{.label = "type -", .colour = Colour::blue, .marker = Marker::circle};
  for (Index row = 0; row < samples.size(); row += 1 + samples.size() / (most_points + 1)) {
    const double x = across.measure.on_scale(samples.values()(row, 0));
    const double y = up.measure.on_scale(samples.values()(row, 1));
    if (!samples.is_usable(row) || !across.holds(x) || !up.holds(y)) continue;
    Points& points = samples.status(row) == egps::Status::positive ? positives : negatives;
    points.x.push_back(across.place(x));
    points.y.push_back(up.place(y));
  }
  for (Points* points : {&positives, &negatives}) {
    points->size = 1.7;
    points->opacity = 0.75;
    chart.add(std::move(*points));
  }
  return chart;
}

/// Each state's share of '+' in the rows that chose it, and as estimated for new rows.
[[nodiscard]] inline Chart purity_chart(const egps::Configuration& configuration,
                                        std::span<const egps::Prognosis> unseen) {
  Bars training{.label = "training rows", .colour = Colour::grey};
  Bars tested{.label = "new rows, with 95% limits", .colour = Colour::sky};
  for (Index s = 0; const egps::Prognosis& result : unseen) {
    training.y.push_back(configuration[s++].training.share(egps::Status::positive));
    tested.y.push_back(result.share);
    tested.lower.push_back(result.interval.lower);
    tested.upper.push_back(result.interval.upper);
  }
  Chart chart{.x = {.label = "state", .categories = configuration.names().names()},
              .y = {.label = "share of type +", .min = 0.0, .max = 1.0},
              .height = 220};
  chart.add(std::move(training)).add(std::move(tested));
  chart.add(Rule{.y = configuration.training().share(egps::Status::positive),
                 .label = "all training rows"});
  return chart;
}

[[nodiscard]] inline Chart survival_chart(const egps::Configuration& configuration,
                                          const egps::SurvivalAnalysis& survival,
                                          const std::string& time_label) {
  Chart chart{.x = {.label = time_label, .min = 0.0},
              .y = {.label = "share without an event", .min = 0.0, .max = 1.0}};
  const Labels names = configuration.names();
  for (Index s = 0; s < configuration.size(); ++s) {
    const egps::StateSurvival& state = survival.states[to_size(s)];
    if (state.rows > 0)
      add_kaplan_meier(chart, state.curve,
                       {.label = names[s],
                        .colour = state_colour(configuration, s),
                        .band = true,
                        .at_risk = true});
  }
  return chart;
}

/// A panel for each state, with a curve for each of the first 8 subtypes that has 5 rows there.
[[nodiscard]] inline Panels subtype_panels(const egps::Configuration& configuration,
                                           std::span<const egps::SubtypeInState> strata,
                                           const Labels& subtypes, const std::string& time_label) {
  Panels panels{.columns = configuration.size() == 4 ? 2 : 3, .height = 180};
  double longest = 0.0;
  for (const egps::SubtypeInState& stratum : strata)
    if (!stratum.curve.times.empty()) longest = std::max(longest, stratum.curve.times.back());
  for (Index s = 0; const std::string& name : configuration.names()) {
    Chart chart{.title = name,
                .x = {.label = time_label, .min = 0.0, .max = longest},
                .y = {.label = "share without an event", .min = 0.0, .max = 1.0}};
    for (const egps::SubtypeInState& stratum : strata)
      if (stratum.state == s && stratum.subtype < 8 && stratum.rows >= 5 &&
          !stratum.curve.times.empty())
        add_kaplan_meier(chart, stratum.curve,
                         {.label = subtypes[stratum.subtype], .colour = colour(stratum.subtype)});
    if (!chart.layers.empty() && longest > 0) panels.charts.push_back(std::move(chart));
    ++s;
  }
  return panels;
}

/// The stages and the exits. Each arrow gives its probability for one visit. Arrows of under half a
/// percent are left out.
[[nodiscard]] inline Diagram stage_diagram(const egps::Configuration& configuration,
                                           const egps::Staging& staging) {
  const Index stages = std::ssize(staging.stages);
  const Index size = staging.sequences.states.size();
  Diagram diagram;
  for (Index i = 0; i < size; ++i) {
    Node node{.label = staging.sequences.states[i], .colour = Colour::black, .dashed = true};
    if (i < stages) {
      node.colour = state_colour(configuration, staging.stages[to_size(i)]);
      node.detail = "stays " + percent(staging.probability(i, i), 0);
      node.dashed = false;
    }
    diagram.nodes.push_back(std::move(node));
    for (Index j = 0; j < size && i < stages; ++j)
      if (const double probability = staging.probability(i, j); j != i && probability >= 0.005)
        diagram.arrows.push_back(
            {.from = i, .to = j, .label = percent(probability), .weight = probability});
  }
  return diagram;
}

}  // namespace sojourn::plot
