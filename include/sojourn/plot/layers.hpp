#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/plot/svg.hpp>

// What a chart can show. A layer with a `label` is listed in the legend. A value that is NaN or
// infinite, or not positive on a log axis, leaves a gap.
namespace sojourn::plot {

/// Coordinates, from a list, a vector or an Eigen expression.
struct Values : std::vector<double> {
  Values() = default;
  Values(std::initializer_list<double> values) : vector(values) {}
  Values(std::vector<double> values) : vector(std::move(values)) {}
  Values(std::span<const double> values) : vector(values.begin(), values.end()) {}
  template <class Derived>
  Values(const Eigen::DenseBase<Derived>& expression) {
    const auto& values = expression.eval();
    for (Index i = 0; i < values.size(); ++i) push_back(static_cast<double>(values(i)));
  }
};

/// `count` evenly spaced values, both ends included.
[[nodiscard]] inline Values spaced(double from, double to, int count = 201) {
  Values values;
  for (int i = 0; i < count; ++i)
    values.push_back(std::lerp(from, to, i / std::max(count - 1., 1.)));
  return values;
}

/// f(x) for each x.
template <std::invocable<double> Function>
[[nodiscard]] Values evaluate(Values x, const Function& f) {
  for (double& value : x) value = static_cast<double>(f(value));
  return x;
}

struct Line {
  Values x{}, y{};
  std::string label{};
  Colour colour = Colour::automatic;  ///< Automatic: the palette's next.
  Dash dash = Dash::automatic;        ///< Automatic: differs by colour, so that it prints in grey.
  double width = 1.8;
  bool steps = false;  ///< Holds y[i] from x[i] to x[i + 1], as Kaplan-Meier does.
};

/// The area between two curves: a confidence band, or one layer of a stack.
struct Band {
  Values x{}, lower{}, upper{};
  std::string label{};
  Colour colour = Colour::automatic;  ///< Automatic: that of the layer added before it.
  double opacity = 0.18;
  bool steps = false;
};

enum class Marker { circle, triangle, square, diamond, cross, automatic };

struct Points {
  Values x{}, y{};
  std::string label{};
  Colour colour = Colour::automatic;
  Marker marker = Marker::automatic;  ///< Automatic: differs by colour.
  double size = 3.0;                  ///< The radius in pixels.
  double opacity = 1.0;
};

struct ErrorBars {
  Values x{}, lower{}, upper{};
  std::string label{};
  Colour colour = Colour::automatic;  ///< Automatic: that of the layer added before it.
};

/// Bar i stands at x = i, under category i of the x axis. Several `Bars` stand side by side.
struct Bars {
  Values y{};
  Values lower{}, upper{};  ///< Optional error bars.
  std::string label{};
  Colour colour = Colour::automatic;
};

/// Bin i spans edges[i] to edges[i + 1].
struct Histogram {
  Values edges{}, heights{};
  std::string label{};
  Colour colour = Colour::automatic;
};

/// The finite `values` counted in `bins` equal bins; as a `density`, their area is 1.
[[nodiscard]] inline Histogram histogram(Values values, int bins = 30, bool density = false) {
  require(bins > 0, "a histogram needs at least one bin, not ", bins);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  auto [low, high] = std::ranges::minmax(values);
  if (low == high) high += low == 0 ? 1 : 0.01 * std::abs(low);
  const double each = density ? bins / (high - low) / static_cast<double>(values.size()) : 1.0;
  std::vector<double> heights(to_size(bins));
  for (const double value : values)
    heights[static_cast<std::size_t>(std::fmin((value - low) / (high - low) * bins, bins - 1))] +=
        each;
  return {.edges = spaced(low, high, bins + 1), .heights = std::move(heights)};
}

struct Polygon {
  Values x{}, y{};
  std::string label{};
  Colour colour = Colour::automatic;
  double opacity = 0.22;
  Dash dash = Dash::solid;  ///< Of its outline.
};

struct Annotation {
  double x = 0.0, y = 0.0;
  std::string text{};
  Colour colour = Colour::black;
  Anchor anchor = Anchor::middle;
};

/// A line across the chart: vertical at `x`, or horizontal at `y`.
struct Rule {
  double x = undefined, y = undefined;
  std::string label{};
  Colour colour = Colour::grey;
  Dash dash = Dash::dashed;
};

/// A grey stretch of the x axis, such as the times beyond follow-up.
struct Shade {
  double from = -infinity, to = infinity;
  std::string label{};
};

/// Cell (i, j) lies at x = j, y = i, with row 0 on top. The axes' categories name them.
struct HeatMap {
  Matrix<> values{};
  std::string label{};                      ///< Of the colour scale.
  double min = undefined, max = undefined;  ///< Of the colour scale; by default, of the values.
};

/// In the order of drawing, from back to front.
using Layer = std::variant<Shade, HeatMap, Polygon, Band, Histogram, Bars, Rule, Line, ErrorBars,
                           Points, Annotation>;

}  // namespace sojourn::plot
