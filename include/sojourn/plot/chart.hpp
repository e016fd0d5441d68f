#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/plot/chart_parts.hpp>
#include <sojourn/plot/detail/plot.hpp>

namespace sojourn::plot {

/// The panels as an SVG document.
[[nodiscard]] inline std::string svg(Panels panels) {
  require(panels.columns > 0, "panels need at least one column, not ", panels.columns);
  const std::size_t columns = to_size(panels.columns);
  const double width = panels.width / panels.columns;
  std::vector<detail::Plot> plots;
  std::vector<double> left(columns);
  for (Chart& chart : panels.charts) {
    chart.width = width;
    chart.height = panels.height;
    double& margin = left[plots.size() % columns];
    margin = std::max(margin, plots.emplace_back(std::move(chart)).left());
  }

  detail::Canvas page;
  double bottom = 0.0;
  for (std::size_t first = 0; first < plots.size(); first += columns) {
    const std::size_t count = std::min(columns, plots.size() - first);
    const double row_top = first == 0 ? 0 : bottom + 8;
    double top = 0.0;
    for (std::size_t i = 0; i < count; ++i) top = std::max(top, plots[first + i].top(left[i]));
    for (std::size_t i = 0; i < count; ++i) {
      detail::Canvas panel;
      const double height = plots[first + i].draw(panel, {left[i], top});
      page.embed(panel, {{}, {width, height}}, {width * static_cast<double>(i), row_top});
      bottom = std::max(bottom, row_top + height);
    }
  }
  const double used = width * static_cast<double>(std::min(columns, plots.size()));
  return page.document({{}, {used, bottom}});
}

/// The chart as an SVG document.
[[nodiscard]] inline std::string svg(Chart chart) {
  Panels alone{.columns = 1, .width = chart.width, .height = chart.height};
  alone.charts.push_back(std::move(chart));
  return svg(std::move(alone));
}

}  // namespace sojourn::plot
