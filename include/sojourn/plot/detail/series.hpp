#pragma once
#include <algorithm>
#include <concepts>
#include <string>
#include <variant>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/plot/detail/painter.hpp>

// The layers of one chart taken together: their colours, their range and their legend.
namespace sojourn::plot::detail {

template <class T, class... Kinds>
concept OneOf = (std::same_as<T, Kinds> || ...);

/// Settles what layers leave automatic, in the order in which they were added.
struct Stylist {
  int used = 0;
  Colour last = Colour::blue;

  template <class T>
  void operator()(T& layer) {
    int round = 0;  // of the palette: a colour that comes again has another dash or marker
    if constexpr (OneOf<T, Line, Points, Bars, Histogram, Polygon>) {
      if (layer.colour == Colour::automatic) {
        round = used / palette_size;
        layer.colour = colour(used++);
      }
      last = layer.colour;
    } else if constexpr (OneOf<T, Band, ErrorBars>) {
      if (layer.colour == Colour::automatic) layer.colour = last;
    }
    const int order = round + (last < Colour::black ? static_cast<int>(last) : 0);
    if constexpr (std::same_as<T, Line>) {
      if (layer.dash == Dash::automatic) layer.dash = static_cast<Dash>(order % 5);
    } else if constexpr (std::same_as<T, Points>) {
      if (layer.marker == Marker::automatic) layer.marker = static_cast<Marker>(order % 4);
    } else if constexpr (std::same_as<T, HeatMap>) {
      Extent range;
      range.include({layer.values.data(), to_size(layer.values.size())});
      if (!std::isfinite(layer.min)) layer.min = std::isfinite(range.low) ? range.low : 0.0;
      if (!std::isfinite(layer.max)) layer.max = range.high;
      if (!(layer.max > layer.min)) layer.max = layer.min + std::max(1.0, std::abs(layer.min));
    }
  }
};

/// Checks the lengths of each layer's coordinates, and finds their range.
struct Surveyor {
  Extent x, y;
  bool scattered = false;  ///< Marks would be cut if the x axis ended at the data.
  double bar_series = 0;

  template <class T>
  void operator()(const T& layer) {
    scattered |= OneOf<T, Points, ErrorBars>;
    if constexpr (OneOf<T, Line, Points, Polygon>) {
      include(layer.x, layer.y);
    } else if constexpr (OneOf<T, Band, ErrorBars>) {
      include(layer.x, layer.lower);
      include(layer.x, layer.upper);
    } else if constexpr (OneOf<T, Rule, Annotation>) {
      x.include(layer.x);
      y.include(layer.y);
    }
  }
  void operator()(const Histogram& bins) {
    if (!bins.heights.empty()) match(bins.edges.size(), bins.heights.size() + 1);
    x.include(bins.edges);
    y.include(bins.heights);
    y.include(0.0);
  }
  void operator()(const Bars& bars) {
    match(bars.lower.size(), bars.upper.size());
    if (!bars.lower.empty()) match(bars.lower.size(), bars.y.size());
    x.include(std::array{-0.5, static_cast<double>(bars.y.size()) - 0.5});
    for (const Values* values : {&bars.y, &bars.lower, &bars.upper}) y.include(*values);
    y.include(0.0);
    ++bar_series;
  }
  void operator()(const HeatMap& map) {
    x.include(std::array{-0.5, static_cast<double>(map.values.cols()) - 0.5});
    y.include(std::array{-0.5, static_cast<double>(map.values.rows()) - 0.5});
  }

 private:
  static void match(std::size_t size, std::size_t expected) {
    require(size == expected, "a layer of the chart has ", size, " values where it needs ",
            expected);
  }
  void include(const Values& xs, const Values& ys) {
    match(ys.size(), xs.size());
    x.include(xs);
    y.include(ys);
  }
};

/// Keys in rows above the frame, where they can cover no data. Layers with one label share a key.
class Legend {
 public:
  Legend(const std::vector<Layer>& layers, double width) : width_(width) {
    for (const Layer& layer : layers) std::visit([&](const auto& shown) { add(shown); }, layer);
  }

  [[nodiscard]] double height() const { return keys_.empty() ? 0.0 : next_.y + row + 4; }
  [[nodiscard]] const Canvas& canvas() const { return canvas_; }

 private:
  static constexpr double row = 17, swatch = 24, size = 11.5;

  template <class T>
  void add(const T& layer) {
    if constexpr (!OneOf<T, HeatMap, Annotation>) {
      if (layer.label.empty()) return;
      const Point at = place(layer.label), half{swatch / 2, 0};
      if constexpr (OneOf<T, Line, Rule>)
        canvas_.line(at - half, at + half, paint_of(layer));
      else if constexpr (std::same_as<T, ErrorBars>)
        canvas_.line(at - Point{0, 6}, at + Point{0, 6}, paint_of(layer));
      else if constexpr (std::same_as<T, Points>)
        canvas_.path(marker_path(layer.marker, at, std::max(layer.size, 3.0)), paint_of(layer));
      else
        canvas_.rectangle(Box::around(at, {swatch, 11}), paint_of(layer));
    }
  }

  /// The centre of the swatch for `label`, which is written beside it if it is new.
  Point place(const std::string& label) {
    for (const auto& [known, at] : keys_)
      if (known == label) return at;
    const auto most = static_cast<std::size_t>(std::max(width_ - swatch, 60.0) / 5.6);
    const std::string shown = shortened(label, most);
    const double needed = swatch + 6 + text_width(shown, size);
    if (next_.x > 0 && next_.x + needed > width_) next_ = {0, next_.y + row};
    keys_.emplace_back(label, next_ + Point{swatch / 2 + 1, row / 2});
    canvas_.text(next_ + Point{swatch + 6, row / 2}, shown,
                 {.size = size, .anchor = Anchor::start});
    next_.x += needed + 16;
    return keys_.back().second;
  }

  double width_;
  Point next_;
  std::vector<std::pair<std::string, Point>> keys_;
  Canvas canvas_;
};

}  // namespace sojourn::plot::detail
