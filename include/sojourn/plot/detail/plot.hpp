#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include <sojourn/core/error.hpp>
#include <sojourn/plot/chart_parts.hpp>
#include <sojourn/plot/detail/canvas.hpp>
#include <sojourn/plot/detail/painter.hpp>
#include <sojourn/plot/detail/scale.hpp>
#include <sojourn/plot/detail/series.hpp>

namespace sojourn::plot::detail {

/// A chart with its styles, scales and margins settled.
class Plot {
 public:
  explicit Plot(Chart chart)
      : chart_(std::move(chart)),
        survey_(survey(chart_)),
        x_(chart_.x, survey_.x, std::max(chart_.width / 75, 5.0), survey_.scattered),
        y_(chart_.y, survey_.y, chart_.height / 36, heat_map() == nullptr) {}

  /// The room needed to the left of the frame.
  [[nodiscard]] double left() const {
    double room = y_.widest_label(row_font()) + (chart_.y.label.empty() ? 12 : 32);
    for (const auto& row : chart_.at_risk)
      room = std::max(room, text_width(shortened(row.label, 24), font) + 30);
    return std::min(room, chart_.width / 2);
  }

  /// The room needed above it.
  [[nodiscard]] double top(double left) const { return title_height() + legend(left).height() + 8; }

  /// Draws the chart with the frame's upper left at `corner`. Returns the height used.
  double draw(Canvas& canvas, Point corner) {
    const Box frame{corner, {chart_.width - right(), corner.y + chart_.height}};
    const bool downwards = heat_map() != nullptr;
    x_.place(frame.low.x, frame.high.x);
    y_.place(downwards ? frame.low.y : frame.high.y, downwards ? frame.high.y : frame.low.y);

    const bool fits = corner.x + text_width(chart_.title, 14) < chart_.width;
    canvas.text({fits ? corner.x : 4, 12}, chart_.title,
                {.size = std::min(13.0, 12 * (chart_.width - 8) / text_width(chart_.title, 13)),
                 .anchor = Anchor::start,
                 .bold = true});
    if (const Legend keys = legend(corner.x); keys.height() > 0)
      canvas.embed(keys.canvas(), {{}, {chart_.width - corner.x, keys.height()}},
                   {corner.x, title_height() + 4});
    draw_layers(canvas, frame);
    draw_y_axis(canvas, frame);
    if (downwards) draw_colour_scale(canvas, frame);
    return draw_at_risk(canvas, frame, draw_x_axis(canvas, frame)) + 6;
  }

 private:
  static constexpr double font = 11.5;
  static constexpr Paint ink{.stroke = "#1a1a1a", .width = 0.9};

  static Surveyor survey(Chart& chart) {
    require(chart.width >= 100 && chart.width <= 1e4 && chart.height >= 20 && chart.height <= 1e4,
            "a chart cannot be ", chart.width, " by ", chart.height, " pixels");
    Stylist stylist;
    Surveyor surveyor{.x = {.log = chart.x.log}, .y = {.log = chart.y.log}};
    for (Layer& layer : chart.layers) {
      std::visit(stylist, layer);
      std::visit(surveyor, layer);
      chart.y.whole |= std::holds_alternative<HeatMap>(layer);
      chart.x.whole |= std::holds_alternative<HeatMap>(layer) || surveyor.bar_series > 0;
    }
    if (chart.y.log && surveyor.bar_series > 0) surveyor.y.include(surveyor.y.low / 1.5);
    return surveyor;
  }

  [[nodiscard]] const HeatMap* heat_map() const {
    for (const Layer& layer : chart_.layers)
      if (const auto* map = std::get_if<HeatMap>(&layer)) return map;
    return nullptr;
  }
  [[nodiscard]] double title_height() const { return chart_.title.empty() ? 0 : 21; }
  [[nodiscard]] Legend legend(double left) const {
    return {chart_.layers, chart_.width - left - 4};
  }
  [[nodiscard]] double right() const {
    if (heat_map() != nullptr) return 92;
    return chart_.x.categories.empty() ? std::max(16.0, x_.widest_label(font) / 2 + 3) : 12;
  }

  /// The size of type in which `count` labels can be stacked in `room`, if that is legible.
  static double stacked_font(double room, std::size_t count) {
    return std::clamp(0.95 * room / static_cast<double>(count + 1), 7.5, font);
  }
  [[nodiscard]] double row_font() const { return stacked_font(chart_.height, y_.ticks().size()); }

  void draw_layers(Canvas& canvas, const Box& frame) const {
    Canvas behind, lines;
    for (std::size_t kind = 0; kind < std::variant_size_v<Layer>; ++kind) {
      const bool area = kind < Layer(Rule{}).index(), mark = kind >= Layer(Points{}).index();
      Painter painter{mark ? canvas : area ? behind : lines, x_, y_, frame, survey_.bar_series};
      if (kind == Layer(Points{}).index()) {  // marks are drawn whole; the rest is clipped
        canvas.embed(behind, frame, frame.low);
        canvas.embed(lines, frame.grown(1.2), frame.grown(1.2).low);
      }
      for (const Layer& layer : chart_.layers)
        if (layer.index() == kind) std::visit(painter, layer);
      if (kind > 0 || !chart_.y.categories.empty()) continue;
      for (const auto& tick : y_.ticks())
        behind.line({frame.low.x, y_(tick.value)}, {frame.high.x, y_(tick.value)},
                    {.stroke = "#000", .width = 0.7, .opacity = 0.09});
    }
  }

  void draw_y_axis(Canvas& canvas, const Box& frame) const {
    canvas.line(frame.low, {frame.low.x, frame.high.y}, ink);
    for (double last = -infinity; const auto& tick : y_.ticks()) {
      const Point at{frame.low.x, y_(tick.value)};
      if (std::abs(at.y - last) < row_font()) continue;
      last = at.y;
      canvas.line(at, at - Point{4, 0}, ink);
      canvas.text(at - Point{7, 0}, tick.label, {.size = row_font(), .anchor = Anchor::end});
    }
    const double x = std::max(frame.low.x - y_.widest_label(row_font()) - 21, 9.0);
    canvas.text({x, frame.centre().y}, chart_.y.label, {.size = 12.5, .angle = -90});
  }

  /// Names that do not fit side by side are turned upright. Returns the lowest pixel used.
  double draw_x_axis(Canvas& canvas, const Box& frame) const {
    const std::size_t names = chart_.x.categories.size();
    const bool turned = (x_.widest_label(font) + 5) * static_cast<double>(names) > frame.size().x;
    const double size = turned ? stacked_font(frame.size().x, names) : font;
    canvas.line({frame.low.x, frame.high.y}, frame.high, ink);
    for (double free_from = -infinity; const auto& tick : x_.ticks()) {
      const Point at{x_(tick.value), frame.high.y};
      const double half = turned ? size / 2 : text_width(tick.label, size) / 2 + 2;
      if (at.x - half < free_from) continue;
      free_from = at.x + half;
      canvas.line(at, at + Point{0, 4}, ink);
      canvas.text(
          at + Point{0, turned ? 7.0 : 13.0}, tick.label,
          turned ? Font{.size = size, .anchor = Anchor::end, .angle = -90} : Font{.size = size});
    }
    const double bottom = frame.high.y + (turned ? x_.widest_label(size) + 9 : 20);
    canvas.text({frame.centre().x, bottom + 11}, chart_.x.label, {.size = 12.5});
    return chart_.x.label.empty() ? bottom : bottom + 19;
  }

  double draw_at_risk(Canvas& canvas, const Box& frame, double bottom) const {
    if (chart_.at_risk.empty()) return bottom;
    canvas.text({6, bottom + 4}, "Number at risk",
                {.size = font, .anchor = Anchor::start, .bold = true});
    for (const auto& row : chart_.at_risk) {
      bottom += 16;
      canvas.text({frame.low.x - 25, bottom + 4}, shortened(row.label, 24),
                  {.size = font, .anchor = Anchor::end, .fill = hex(row.colour)});
      for (const auto& tick : x_.ticks())
        canvas.text({x_(tick.value), bottom + 4}, fixed(row.count(tick.value), 0),
                    {.size = font, .fill = hex(row.colour)});
    }
    return bottom + 10;
  }

  void draw_colour_scale(Canvas& canvas, const Box& frame) const {
    const HeatMap& map = *heat_map();
    const double left = frame.high.x + 12, height = std::min(frame.size().y, 220.0);
    constexpr int shades = 48;
    for (int i = 0; i < shades; ++i)
      canvas.rectangle(
          {{left, frame.low.y + height * i / shades}, {left + 12, frame.low.y + height}},
          {.fill = heat(1 - i / (shades - 1.0))});
    canvas.rectangle({{left, frame.low.y}, {left + 12, frame.low.y + height}}, ink);
    Scale scale({.min = map.min, .max = map.max}, {}, 5, false);
    scale.place(frame.low.y + height, frame.low.y);
    for (const auto& tick : scale.ticks())
      canvas.text({left + 16, scale(tick.value)}, tick.label,
                  {.size = 11, .anchor = Anchor::start});
    canvas.text({left + std::min(scale.widest_label(11) + 28, 72.0), frame.low.y + height / 2},
                map.label, {.angle = -90});
  }

  Chart chart_;
  Surveyor survey_;
  Scale x_, y_;
};

}  // namespace sojourn::plot::detail
