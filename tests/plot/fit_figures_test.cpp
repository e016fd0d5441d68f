#include <cmath>
#include <variant>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/laws/weibull.hpp>
#include <sojourn/plot/fit_figures.hpp>
#include <sojourn/plot/order_figures.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// The greatest distance of a chart's last layer, its points, from the diagonal.
double off_diagonal(const plot::Chart& chart) {
  const auto& points = std::get<plot::Points>(chart.layers.back());
  REQUIRE(points.x.size() > 5);
  double distance = 0.0;
  for (std::size_t i = 0; i < points.x.size(); ++i)
    distance = std::max(distance, std::abs(points.x[i] - points.y[i]));
  return distance;
}

}  // namespace

TEST_CASE(
    "the true law fits its censored, truncated sample in every figure, and a wrong one does not") {
  const Weibull<> truth(2.0, 2.5);
  Random random(41);
  std::vector<Observation> waits;
  while (waits.size() < 8000) {
    const double entry = 1 + random.uniform();
    const double time = sample(truth, random);
    const double end = entry + 2 * random.uniform();
    if (time > entry)
      waits.push_back({.time = std::min(time, end), .event = time < end, .entry = entry});
  }
  const plot::GoodnessOfFit figures(truth, Sample(waits));
  CHECK((figures.start() > 1 && figures.start() < 1.3));
  CHECK(off_diagonal(figures.probabilities()) < 0.04);
  CHECK(off_diagonal(figures.quantiles()) < 0.2);
  CHECK(off_diagonal(plot::GoodnessOfFit(Weibull<>(1.0, 2.5), Sample(waits)).probabilities()) >
        0.1);

  const auto hazards = std::get<plot::Points>(figures.hazard().layers.front());
  const auto bars = std::get<plot::Histogram>(figures.density().layers.front());
  for (std::size_t i = 0; i < hazards.x.size(); ++i) {
    CHECK_THAT(hazards.y[i], WithinRel(hazard(truth, hazards.x[i]), 0.3));
    CHECK_THAT(bars.heights[i],
               WithinRel(pdf(truth, hazards.x[i]) / survival(truth, figures.start()), 0.3));
  }
}

TEST_CASE("events seen at visits are set against Turnbull's curve") {
  const Weibull<> truth(2.0, 2.5);
  Random random(42);
  std::vector<Observation> waits;
  for (int i = 0; i < 2000; ++i) {
    const double offset = double(random.below(4)) / 4;
    const double upper = std::ceil(sample(truth, random) - offset) + offset;
    waits.push_back({.time = std::max(upper - 1, 0.0), .upper = upper});
  }
  const plot::GoodnessOfFit figures(truth, Sample(waits));
  CHECK_THAT(svg(figures.survival()), mentions("Turnbull"));
  CHECK(off_diagonal(figures.probabilities()) < 0.08);
}

TEST_CASE("figures of a fit are drawn for heavy tails, one event and none") {
  const Weibull<> law(0.3, 1.0);
  Random random(43);
  std::vector<double> times(500);
  for (double& time : times) time = sample(law, random);
  CHECK(plot::GoodnessOfFit(law, Sample::of_events(times)).density().x.log);
  for (const Sample& sample :
       {Sample::of_events(times), Sample{{.time = 2}}, Sample{{.time = 2, .event = false}}}) {
    const plot::GoodnessOfFit figures(law, sample);
    CHECK_THAT(svg(figures.survival()) + svg(figures.panels()),
               mentions("Q-Q") && !mentions("nan"));
  }
}

TEST_CASE("the chart of orders shows each criterion's excess over its least") {
  const std::vector<OrderScore> orders{
      {1, -60, 1, 122, 124}, {2, -50, 3, 106, 112}, {3, -47, 5, 104, 114}};
  const plot::Chart chart = plot::order_chart(orders, 2);
  CHECK(std::get<plot::Line>(chart.layers[0]).y == std::vector<double>{12, 0, 2});
  CHECK(std::get<plot::Line>(chart.layers[2]).y == std::vector<double>{18, 2, 0});
  CHECK(plot::order_table(orders, 2).rows[1].back().text == "this fit");
}
