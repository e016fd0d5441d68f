#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/plot/detail/canvas.hpp>
#include <sojourn/plot/detail/diagram_layout.hpp>
#include <sojourn/plot/diagram_parts.hpp>

namespace sojourn::plot::detail {

class Draughtsman {
 public:
  explicit Draughtsman(const Diagram& diagram) : diagram_(diagram) {
    for (const Arrow& arrow : diagram.arrows) {
      require(std::min(arrow.from, arrow.to) >= 0 &&
                  std::max(arrow.from, arrow.to) < std::ssize(diagram.nodes),
              "an arrow joins nodes ", arrow.from, " and ", arrow.to, " of ", diagram.nodes.size());
      links_.emplace(arrow.from, arrow.to);
      if (std::isfinite(arrow.weight)) heaviest_ = std::max(heaviest_, arrow.weight);
    }
    const std::size_t count = diagram.nodes.size();
    const auto joins =
        std::ranges::count_if(links_, [](auto link) { return link.first != link.second; });
    const bool tangled = count > 20 || (count > 2 && 4 * to_size(joins) > 3 * count * (count - 1));
    ring_ = diagram.layout == Layout::circle || (diagram.layout == Layout::automatic && tangled);
    dots_ = ring_ && count > 10;
    place_nodes();
    if (!boxes_.empty()) page_ = {boxes_[0].centre(), boxes_[0].centre()};
    for (const Box& box : boxes_) page_.include(box.centre());
    middle_ = page_.centre().y;
  }

  [[nodiscard]] std::string draw() {
    std::vector<Arrow> arrows = diagram_.arrows;
    std::ranges::stable_sort(arrows, {}, [&](const Arrow& arrow) {  // long ones go round short ones
      return (boxes_[to_size(arrow.from)].centre() - boxes_[to_size(arrow.to)].centre()).norm();
    });
    std::stable_partition(arrows.begin(), arrows.end(),  // grey ones lie behind
                          [](const Arrow& arrow) { return arrow.colour == Colour::grey; });
    for (const Arrow& arrow : arrows) {
      const Curve curve = route(arrow);
      draw_arrow(arrow, curve);
      if (!arrow.label.empty()) place_label(arrow.label, curve);
    }
    auto box = boxes_.begin();
    for (const Node& node : diagram_.nodes) draw_node(node, *box++);
    for (const Arrow& arrow : arrows)
      if (!arrow.label.empty())
        canvas_.text(box++->centre(), arrow.label, {.size = 11, .halo = true});
    return canvas_.document(page_.grown(10));
  }

 private:
  static constexpr std::size_t longest_name = 32;

  /// Past this, keeping lines and labels apart is slow and hopeless.
  [[nodiscard]] bool crowded() const { return diagram_.arrows.size() > 150; }

  void place_nodes() {
    const std::size_t count = diagram_.nodes.size();
    std::vector<Point> sizes, centres;
    Box largest;
    double label = 0.0;
    for (const Node& node : diagram_.nodes) {
      require(Point{node.x, node.y}.norm() < 1e4, "the node '", node.label,
              "' has no usable position");
      const double width = std::max(text_width(shortened(node.label, longest_name), 12.5),
                                    text_width(shortened(node.detail, 48), 10.5));
      largest.include(
          sizes.emplace_back(Point{std::max(width + 22, 44.), node.detail.empty() ? 30. : 44.}));
      centres.push_back({node.x, node.y});
    }
    for (const Arrow& arrow : diagram_.arrows) label = std::max(label, text_width(arrow.label, 11));
    Point cell = largest.high + Point{std::clamp(label + 44, 56.0, 190.0), label > 0 ? 56.0 : 30.0};

    if (ring_) {
      centres = circle_of(count);
      const double spacing = dots_ ? 15 : cell.x + 120;
      const double radius = std::max(spacing * static_cast<double>(count) / 6, dots_ ? 200. : 160.);
      cell = {radius, dots_ ? radius : 0.8 * radius};
      if (dots_) sizes.assign(count, {8, 8});
    } else if (diagram_.layout != Layout::given) {
      centres = layered_grid(count, {links_.begin(), links_.end()});
      Box grid;
      for (const Point centre : centres) grid.include(centre);
      const Point down{largest.high.x + (label > 0 ? 60 : 24),
                       largest.high.y + (label > 0 ? 56 : 40)};
      if (grid.size().x * cell.x > std::max(860.0, grid.size().y * down.x)) {
        for (Point& centre : centres) std::swap(centre.x, centre.y);
        cell = down;
      }
    }
    for (std::size_t i = 0; i < count; ++i)
      boxes_.push_back(Box::around({centres[i].x * cell.x, centres[i].y * cell.y}, sizes[i]));
  }

  /// The gentlest bend that misses the other nodes. Opposite arrows each bend to their own left.
  [[nodiscard]] Curve route(const Arrow& arrow) const {
    const Box &from = boxes_[to_size(arrow.from)], &to = boxes_[to_size(arrow.to)];
    const Point a = from.centre(), b = to.centre();
    if (arrow.from == arrow.to) {
      const Point out = dots_ ? -1 * a.unit() : Point{0, a.y > middle_ + 1 ? 1.0 : -1.0};
      const Point tip = a + (dots_ ? 42 : from.size().y / 2 + 44) * out,
                  side = (dots_ ? 20 : 42) * out.left();
      return trimmed({{a, tip + side, tip - side, a}}, from, to);
    }
    const bool two_way = links_.contains({arrow.to, arrow.from});
    const Point left = (b - a).left().unit();
    const auto bent = [&](Point by) {
      return trimmed({{a, a + 0.2 * (b - a) + by, a + 0.8 * (b - a) + by, b}}, from, to);
    };
    if (dots_) return bent(-0.3 * (a + b) + (two_way ? 7 : 0) * left);
    if (ring_) return bent((two_way ? 14 : 0) * left);
    if (boxes_.size() * diagram_.arrows.size() > 50'000) return bent((two_way ? 16 : 0) * left);

    Curve best{};
    double least = infinity;
    for (const double bend :
         {0, -16, 16, -32, 32, -50, 50, -72, 72, -100, 100, -135, 135, -180, 180}) {
      if (two_way && bend <= 0) continue;
      const Curve curve = bent(bend * left);
      const double cost = std::abs(bend) + obstruction(curve, from, to);
      if (cost < least) best = curve;
      least = std::min(least, cost);
      if (least <= std::abs(bend)) break;
    }
    return best;
  }

  [[nodiscard]] double obstruction(const Curve& curve, const Box& from, const Box& to) const {
    double cost = 0.0;
    for (int i = 1; i < 40; ++i) {
      const Point point = curve.at(i / 40.0);
      const Box near = Box::around(point, {18, 18});
      for (const Box& box : boxes_)
        if (&box != &from && &box != &to && box.meets(near)) cost += box.holds(point) ? 200 : 30;
      if (!crowded() && i > 4 && i < 36)
        cost += std::ranges::any_of(ink_, [&](Point other) { return near.holds(other); }) ? 8 : 0;
    }
    return cost;
  }

  [[nodiscard]] static Curve trimmed(const Curve& curve, const Box& from, const Box& to) {
    double start = 0.0, end = 1.0;
    while (start < 0.45 && from.grown(1).holds(curve.at(start))) start += 0.002;
    while (end > 0.55 && to.grown(2).holds(curve.at(end))) end -= 0.002;
    return curve.part(start, end);
  }

  void draw_arrow(const Arrow& arrow, const Curve& curve) {
    const double share = arrow.weight / heaviest_;
    const double width = share >= 0 && share <= 1 ? 0.6 + 2.8 * share : 1.2, head = 6 + 1.6 * width;
    const Point tip = curve.control[3];
    double end = 1.0;
    while (end > 0.3 && (tip - curve.at(end)).norm() < head - 1) end -= 0.002;
    const auto [p0, p1, p2, p3] = curve.part(0, end).control;
    const Point back = head * (p3 - tip).unit(), side = 0.38 * back.left();
    const double opacity = dots_ ? 0.65 : 1.0;
    canvas_.path(
        "M" + pixels(p0) + "C" + pixels(p1) + " " + pixels(p2) + " " + pixels(p3),
        {hex(arrow.colour), "none", width, arrow.dashed ? Dash::dashed : Dash::solid, opacity});
    canvas_.path(trace(std::array{tip, tip + back + side, tip + back - side}),
                 {.fill = hex(arrow.colour)});
    for (int i = 0; i <= 48; ++i) page_.include(ink_.emplace_back(curve.at(i / 48.0)));
  }

  void draw_node(const Node& node, const Box& box) {
    const std::string name = shortened(node.label, longest_name);
    const Point at = box.centre();
    page_.include(box.low);
    page_.include(box.high);
    if (dots_) {
      const double angle = std::atan2(at.y, at.x) * 180 / std::numbers::pi;
      const bool west = at.x < -1e-6;
      canvas_.rectangle(box, {.fill = hex(node.colour)}, 4);
      canvas_.text(at + 9 * at.unit(), name,
                   {.size = 11.5,
                    .anchor = west ? Anchor::end : Anchor::start,
                    .angle = west ? angle + 180 : angle});
      return page_.include(at + (10 + text_width(name, 11.5)) * at.unit());
    }
    const auto tint = hex(node.colour);
    canvas_.rectangle(box, {.fill = "#fff"}, 8);
    canvas_.rectangle(box, {tint, tint, 1.3, node.dashed ? Dash::dashed : Dash::solid, 0.1}, 8);
    canvas_.text(at - Point{0, node.detail.empty() ? 0.0 : 7.5}, name, {.size = 12.5});
    canvas_.text(at + Point{0, 9}, shortened(node.detail, 48), {.size = 10.5, .fill = "#444"});
  }

  /// Puts a label beside its curve, where it covers the least of nodes, labels and curves.
  void place_label(const std::string& label, const Curve& curve) {
    const Point size{text_width(label, 11) + 4, 13};
    // The chords of a ring cross near their middles.
    const double usual = ring_ && (curve.at(0) - curve.at(1)).norm() > 150 ? 0.3 : 0.5;
    Box best;
    double least = infinity;
    for (const double t : {0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8})
      for (const double side : {1.0, -1.0}) {
        const Point out = side * (curve.at(t + 0.01) - curve.at(t)).left().unit();
        const double clear = (std::abs(out.x) * size.x + std::abs(out.y) * size.y) / 2 + 3;
        const Box box = Box::around(curve.at(t) + clear * out, size);
        const double cost = std::abs(t - usual) + (crowded() ? 0 : clutter(box));
        if (cost < least - 1e-9) best = box;
        least = std::min(least, cost);
      }
    page_.include(best.low);
    page_.include(best.high);
    boxes_.push_back(best);
  }

  [[nodiscard]] double clutter(const Box& place) const {
    double cost = 0.0;
    for (const Box& box : boxes_) cost += box.grown(1).meets(place) ? 20 : 0;
    for (const Point point : ink_) cost += place.grown(1).holds(point) ? 1 : 0;
    return cost;
  }

  const Diagram& diagram_;
  std::set<std::pair<std::size_t, std::size_t>> links_;
  double heaviest_ = 0.0;
  double middle_ = 0.0;  // loops point away from this height
  bool ring_ = false, dots_ = false;
  std::vector<Box> boxes_;  // the nodes, then the labels placed so far
  std::vector<Point> ink_;  // along the curves drawn so far
  Box page_;
  Canvas canvas_;
};

}  // namespace sojourn::plot::detail
