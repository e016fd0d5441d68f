#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include <sojourn/plot/svg.hpp>
#include <sojourn/plot/text.hpp>

namespace sojourn::plot::detail {

[[nodiscard]] inline std::string_view hex(Colour colour) {
  constexpr std::array codes{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                             "#56b4e9", "#1a1a1a", "#858585", "#1a1a1a"};
  return codes.at(static_cast<std::size_t>(colour));
}

/// A position in pixels, with y downwards.
struct Point {
  double x = 0.0;
  double y = 0.0;

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
  friend Point operator*(double scale, Point a) { return {scale * a.x, scale * a.y}; }
  [[nodiscard]] double norm() const { return std::hypot(x, y); }
  [[nodiscard]] Point unit() const { return (1 / std::max(norm(), 1e-9)) * *this; }
  [[nodiscard]] Point left() const { return {y, -x}; }
  [[nodiscard]] bool defined() const { return std::isfinite(x) && std::isfinite(y); }
};

struct Box {
  Point low{};
  Point high{};

  [[nodiscard]] static Box around(Point centre, Point size) {
    return {centre - 0.5 * size, centre + 0.5 * size};
  }
  [[nodiscard]] Point size() const { return high - low; }
  [[nodiscard]] Point centre() const { return 0.5 * (low + high); }
  [[nodiscard]] Box grown(double by) const { return {low - Point{by, by}, high + Point{by, by}}; }
  [[nodiscard]] bool meets(const Box& other) const {
    return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y &&
           other.low.y <= high.y;
  }
  [[nodiscard]] bool holds(Point point) const { return meets({point, point}); }
  void include(Point point) {
    low = {std::min(low.x, point.x), std::min(low.y, point.y)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y)};
  }
};

struct Paint {
  std::string_view stroke = "none";
  std::string_view fill = "none";
  double width = 1.0;
  Dash dash = Dash::solid;
  double opacity = 1.0;  ///< Of the fill, or of the stroke if there is no fill.
};

struct Font {
  double size = 12.0;
  Anchor anchor = Anchor::middle;
  std::string_view fill = hex(Colour::black);
  bool bold = false;
  double angle = 0.0;  ///< Degrees, clockwise.
  bool halo = false;   ///< A white rim, for text that lies over lines.
};

/// About how wide `text` is in Helvetica.
[[nodiscard]] inline double text_width(std::string_view text, double size = 12.0) {
  double ems = 0.0;
  for (const char c : text) {
    const auto among = [c](std::string_view set) { return set.contains(c); };
    if (among(" !'(),-./:;I[]fijlrt|"))
      ems += 0.29;
    else if (among("%@MWmw") || (c & 0xE0) == 0xE0)
      ems += 0.92;
    else if ((c & 0xC0) != 0x80)
      ems += c >= 'A' && c <= 'Z' ? 0.7 : 0.56;
  }
  return ems * size;
}

[[nodiscard]] inline std::string pixels(double value) { return fixed(value, 1); }
[[nodiscard]] inline std::string pixels(Point p) { return pixels(p.x) + "," + pixels(p.y); }

/// Path data through `points`, with a gap at each one that is undefined.
[[nodiscard]] inline std::string trace(std::span<const Point> points) {
  std::string data;
  for (bool drawing = false; const Point point : points) {
    if (point.defined()) data.append(drawing ? " " : "M").append(pixels(point));
    drawing = point.defined();
  }
  return data;
}

/// SVG elements. They use no ids, so any number of figures can share a page.
class Canvas {
 public:
  void path(std::string_view data, const Paint& paint) {
    if (data.empty()) return;
    open("path").set("d", data).finish(paint);
  }
  void line(Point from, Point to, const Paint& paint) { path(trace(std::array{from, to}), paint); }

  void rectangle(const Box& box, const Paint& paint, double rounding = 0.0) {
    open("rect").place(box);
    if (rounding > 0) set("rx", pixels(rounding));
    finish(paint);
  }

  /// Writes `words`, centred in height on `at`.
  void text(Point at, std::string_view words, const Font& font = {}) {
    if (words.empty()) return;
    if (font.halo) {
      open_text(at, font).set("stroke", "#fff").set("stroke-width", "3.5");
      body_.append(">").append(escape(words)).append("</text>\n");
    }
    open_text(at, font).set("fill", font.fill);
    body_.append(">").append(escape(words)).append("</text>\n");
  }

  /// Shows the part `view` of another canvas, with its corner at `at`.
  void embed(const Canvas& other, const Box& view, Point at) {
    open("svg").place({at, at + view.size()}).set("viewBox", view_box(view));
    body_.append(">\n").append(other.body_).append("</svg>\n");
  }

  /// The part `view` as a whole SVG document.
  [[nodiscard]] std::string document(const Box& view) const {
    Canvas page;
    page.open("svg").set("xmlns", "http://www.w3.org/2000/svg").set("role", "img");
    page.set("width", pixels(view.size().x)).set("height", pixels(view.size().y));
    page.set("viewBox", view_box(view)).set("stroke-linejoin", "round");
    page.set("font-family", "Helvetica, Arial, 'Liberation Sans', sans-serif").body_ += ">\n";
    page.rectangle(view, {.fill = "#fff"});
    return page.body_ + body_ + "</svg>\n";
  }

 private:
  static std::string view_box(const Box& view) {
    return pixels(view.low) + " " + pixels(view.size());
  }

  Canvas& open(std::string_view tag) {
    body_.append("<").append(tag);
    return *this;
  }
  Canvas& set(std::string_view name, std::string_view value) {
    body_.append(" ").append(name).append("=\"").append(value).append("\"");
    return *this;
  }
  Canvas& place(const Box& box) {
    set("x", pixels(box.low.x)).set("y", pixels(box.low.y));
    return set("width", pixels(box.size().x)).set("height", pixels(box.size().y));
  }
  Canvas& open_text(Point at, const Font& font) {
    constexpr std::array anchors{"start", "middle", "end"};
    open("text").set("x", pixels(at.x)).set("y", pixels(at.y + 0.35 * font.size));
    set("font-size", number(font.size));
    set("text-anchor", anchors.at(static_cast<std::size_t>(font.anchor)));
    if (font.bold) set("font-weight", "bold");
    if (font.angle != 0) set("transform", "rotate(" + pixels(font.angle) + " " + pixels(at) + ")");
    return *this;
  }
  void finish(const Paint& paint) {
    constexpr std::array dashes{"", "6 3.5", "1.8 2.6", "8 3 2 3", "13 4", ""};
    const std::string_view dash = dashes.at(static_cast<std::size_t>(paint.dash));
    set("fill", paint.fill);
    if (paint.stroke != "none")
      set("stroke", paint.stroke).set("stroke-width", number(paint.width));
    if (!dash.empty()) set("stroke-dasharray", dash);
    if (paint.opacity < 1)
      set(paint.fill == "none" ? "stroke-opacity" : "fill-opacity", fixed(paint.opacity, 2));
    body_ += "/>\n";
  }

  std::string body_;
};

}  // namespace sojourn::plot::detail
