#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/plot/detail/canvas.hpp>
#include <sojourn/plot/detail/scale.hpp>
#include <sojourn/plot/layers.hpp>

// How each kind of layer is drawn.
namespace sojourn::plot::detail {

/// Keeps the first, lowest, highest and last point in each half pixel of x, which looks the same.
[[nodiscard]] inline std::vector<Point> thinned(const std::vector<Point>& points) {
  std::vector<Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = std::find_if(first + 1, points.end(), [&](Point p) {
      return p.defined() != first->defined() || std::abs(p.x - first->x) > 0.5;
    });
    const auto [low, high] =
        std::minmax_element(first, end, [](Point a, Point b) { return a.y < b.y; });
    for (const auto p : {first, std::min(low, high), std::max(low, high), end - 1})
      if (kept.empty() || !((*p - kept.back()).norm() < 0.05)) kept.push_back(*p);
    first = end;
  }
  return kept;
}

[[nodiscard]] inline std::string marker_path(Marker marker, Point at, double radius) {
  const auto outline = [&](std::vector<Point> corners) {
    for (auto& corner : corners) corner = at + radius * corner;
    return trace(corners) + "Z";
  };
  if (marker == Marker::triangle) return outline({{0, -1.3}, {1.2, 0.9}, {-1.2, 0.9}});
  if (marker == Marker::square) return outline({{-.9, -.9}, {.9, -.9}, {.9, .9}, {-.9, .9}});
  if (marker == Marker::diamond) return outline({{0, -1.3}, {1.3, 0}, {0, 1.3}, {-1.3, 0}});
  if (marker == Marker::cross) return outline({{-1, 0}, {1, 0}}) + outline({{0, -1}, {0, 1}});
  const std::string arc = "a" + pixels({radius, radius}) + " 0 1 0 ";
  const double across = 2 * std::round(10 * radius) / 10;
  return "M" + pixels(at - Point{radius, 0}) + arc + pixels({across, 0}) + arc +
         pixels({-across, 0});
}

/// From white at 0 to dark blue at 1, ever darker, so that it prints in grey.
[[nodiscard]] inline std::string heat(double share) {
  constexpr std::array<std::array<double, 3>, 4> stops{
      {{252, 253, 255}, {140, 198, 226}, {0, 114, 178}, {8, 34, 78}}};
  const double along = 3 * std::clamp(share, 0.0, 1.0);
  const auto stop = static_cast<std::size_t>(std::min(along, 2.0));
  std::string code = "#";
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const auto level = static_cast<std::size_t>(std::lerp(
        stops[stop][channel], stops[stop + 1][channel], along - static_cast<double>(stop)));
    constexpr std::string_view digits = "0123456789abcdef";
    code += {digits[level / 16], digits[level % 16]};
  }
  return code;
}

[[nodiscard]] inline Paint paint_of(const Shade&) { return {.fill = "#ececec"}; }
[[nodiscard]] inline Paint paint_of(const Band& band) {
  return {.fill = hex(band.colour), .opacity = band.opacity};
}
[[nodiscard]] inline Paint paint_of(const Polygon& area) {
  return {hex(area.colour), hex(area.colour), 1.2, area.dash, area.opacity};
}
[[nodiscard]] inline Paint paint_of(const Histogram& bins) {
  return {.stroke = hex(bins.colour), .fill = hex(bins.colour), .width = 0.6, .opacity = 0.3};
}
[[nodiscard]] inline Paint paint_of(const Bars& bars) {
  const bool pale = static_cast<int>(bars.colour) % 2 == 1;  // neighbours differ in grey too
  return {
      .stroke = hex(bars.colour), .fill = hex(bars.colour), .width = 0.6, .opacity = pale ? .5 : 1};
}
[[nodiscard]] inline Paint paint_of(const Rule& rule) {
  return {.stroke = hex(rule.colour), .width = 1.1, .dash = rule.dash};
}
[[nodiscard]] inline Paint paint_of(const Line& line) {
  return {.stroke = hex(line.colour), .width = line.width, .dash = line.dash};
}
[[nodiscard]] inline Paint paint_of(const ErrorBars& bars) { return {.stroke = hex(bars.colour)}; }
[[nodiscard]] inline Paint paint_of(const Points& points) {
  if (points.marker == Marker::cross)
    return {.stroke = hex(points.colour), .opacity = points.opacity};
  return {.fill = hex(points.colour), .opacity = points.opacity};
}

/// Draws layers whose automatic styles have been settled.
struct Painter {
  Canvas& canvas;
  const Scale& x;
  const Scale& y;
  Box frame;
  double bar_series = 1;  ///< How many `Bars` share each position.
  double bars_drawn = 0;

  void operator()(const Shade& shade) const {
    const Box box{{x.clamped(shade.from), frame.low.y}, {x.clamped(shade.to), frame.high.y}};
    if (box.size().x > 0) canvas.rectangle(box, paint_of(shade));
  }

  /// A large matrix is shown by the greatest value in each block.
  void operator()(const HeatMap& map) const {
    const Index rows = map.values.rows(), columns = map.values.cols();
    const Index tall = rows / 128 + 1, wide = columns / 128 + 1;
    const auto corner = [&](Index i, Index j) {
      return Point{x(static_cast<double>(j) - 0.5), y(static_cast<double>(i) - 0.5)};
    };
    for (Index i = 0; i < rows; i += tall)
      for (Index j = 0; j < columns; j += wide) {
        const Index end_i = std::min(i + tall, rows), end_j = std::min(j + wide, columns);
        double value = undefined;
        for (Index a = i; a < end_i; ++a)
          for (Index b = j; b < end_j; ++b) value = std::fmax(value, map.values(a, b));
        const double share = (value - map.min) / (map.max - map.min);
        const std::string fill = std::isnan(share) ? "#c8c8c8" : heat(share);
        canvas.rectangle(Box{corner(i, j), corner(end_i, end_j)}.grown(0.2), {.fill = fill});
      }
  }

  void operator()(const Polygon& area) const {
    const std::string outline = trace(project(area.x, area.y, false));
    if (!outline.empty()) canvas.path(outline + "Z", paint_of(area));
  }

  void operator()(const Band& band) const {
    std::string data;
    std::vector<Point> top, bottom;
    const auto close = [&] {
      top = thinned(top);
      bottom = thinned(bottom);
      top.insert(top.end(), bottom.rbegin(), bottom.rend());
      data += trace(top);
      top.clear();
      bottom.clear();
    };
    for (std::size_t i = 0; i < band.x.size(); ++i) {
      const Point high{x(band.x[i]), y.clamped(band.upper[i])},
          low{high.x, y.clamped(band.lower[i])};
      if (band.steps && !top.empty() && std::isfinite(high.x)) {
        top.push_back({high.x, top.back().y});
        bottom.push_back({high.x, bottom.back().y});
      }
      if (high.defined() && low.defined()) {
        top.push_back(high);
        bottom.push_back(low);
      } else {
        close();
      }
    }
    close();
    canvas.path(data, paint_of(band));
  }

  void operator()(const Histogram& bins) const {
    for (std::size_t i = 0; i < bins.heights.size(); ++i)
      column(x.clamped(bins.edges[i]), x.clamped(bins.edges[i + 1]), bins.heights[i],
             paint_of(bins));
  }

  void operator()(const Bars& bars) {
    const double width = 0.8 / bar_series;
    for (std::size_t i = 0; i < bars.y.size(); ++i) {
      const double left = static_cast<double>(i) - 0.4 + bars_drawn * width;
      column(x(left), x(left + width), bars.y[i], paint_of(bars));
      if (bars.lower.empty()) continue;
      canvas.path(whisker(left + width / 2, bars.lower[i], bars.upper[i],
                          std::min(3.0, (x(left + width) - x(left)) / 3)),
                  {.stroke = hex(Colour::black), .width = 0.9});
    }
    ++bars_drawn;
  }

  void operator()(const Rule& rule) const {
    canvas.line({x(rule.x), frame.low.y}, {x(rule.x), frame.high.y}, paint_of(rule));
    canvas.line({frame.low.x, y(rule.y)}, {frame.high.x, y(rule.y)}, paint_of(rule));
  }

  void operator()(const Line& line) const {
    canvas.path(trace(thinned(project(line.x, line.y, line.steps))), paint_of(line));
  }

  void operator()(const ErrorBars& bars) const {
    std::string data;
    for (std::size_t i = 0; i < bars.x.size(); ++i)
      data += whisker(bars.x[i], bars.lower[i], bars.upper[i], 3.0);
    canvas.path(data, paint_of(bars));
  }

  /// Of the points that would hide one another, one is drawn.
  void operator()(const Points& points) const {
    const double cell = points.x.size() > 5000 ? std::max(points.size, 2.0) : 0.5;
    std::set<std::pair<long, long>> taken;
    for (const Point at : project(points.x, points.y, false))
      if (frame.grown(0.1).holds(at) &&
          taken.insert({std::lround(at.x / cell), std::lround(at.y / cell)}).second)
        canvas.path(marker_path(points.marker, at, points.size), paint_of(points));
  }

  void operator()(const Annotation& note) const {
    if (!x.shows(note.x) || !y.shows(note.y)) return;
    canvas.text({x(note.x), y(note.y)}, note.text,
                {.size = 11.5, .anchor = note.anchor, .fill = hex(note.colour), .halo = true});
  }

 private:
  [[nodiscard]] std::vector<Point> project(const Values& xs, const Values& ys, bool steps) const {
    std::vector<Point> points;
    for (std::size_t i = 0; i < xs.size(); ++i) {
      if (steps && i > 0) points.push_back({x(xs[i]), points.back().y});
      points.push_back({x(xs[i]), y(ys[i])});
    }
    return points;
  }

  void column(double left, double right, double height, const Paint& paint) const {
    const double base = y.clamped(0), top = y.clamped(height);
    if (!std::isfinite(height) || !(right > left) || top == base) return;
    canvas.rectangle({{left, std::min(base, top)}, {right, std::max(base, top)}}, paint);
  }

  [[nodiscard]] std::string whisker(double at, double lower, double upper, double cap) const {
    const Point low{x(at), y.clamped(lower)}, high{x(at), y.clamped(upper)}, side{cap, 0};
    if (!low.defined() || !high.defined()) return "";
    std::string data = trace(std::array{low, high});
    if (y.shows(lower)) data += trace(std::array{low - side, low + side});
    if (y.shows(upper)) data += trace(std::array{high - side, high + side});
    return data;
  }
};

}  // namespace sojourn::plot::detail
