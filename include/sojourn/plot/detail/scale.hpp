#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/detail/round_step.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/plot/axis.hpp>
#include <sojourn/plot/detail/canvas.hpp>

namespace sojourn::plot::detail {

/// The range of the values that an axis can show.
struct Extent {
  bool log = false;
  double low = infinity, high = -infinity;

  void include(double value) {
    if (!std::isfinite(value) || (log && value <= 0)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void include(std::span<const double> values) {
    for (const double value : values) include(value);
  }
};

struct Tick {
  double value;
  std::string label;
};

using sojourn::detail::round_step;

[[nodiscard]] inline std::string power_of_ten(int exponent) {
  constexpr std::array raised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string label = "10";
  for (const char c : std::to_string(exponent)) label += c == '-' ? "⁻" : raised[to_size(c - '0')];
  return label;
}

/// An axis whose range and ticks are settled, and its map from values to pixels.
class Scale {
 public:
  /// About `intervals` ticks are made. Without `rounded`, the axis ends where the data do.
  Scale(const Axis& axis, const Extent& data, double intervals, bool rounded) : log_(axis.log) {
    const auto count = static_cast<double>(axis.categories.size());
    low_ = count > 0 ? -0.5 : transform(data.low);
    high_ = count > 0 ? count - 0.5 : transform(data.high);
    const double min = transform(axis.min), max = transform(axis.max);
    settle(min, max);

    step_ = round_step((high_ - low_) / std::max(intervals, 2.0));
    if (log_ || axis.whole) step_ = std::max(step_, 1.0);
    if (rounded && count == 0) {
      const double unit = log_ ? 1.0 : step_;
      if (std::isnan(min)) low_ = unit * std::floor(low_ / unit + 1e-6);
      if (std::isnan(max)) high_ = std::max(unit * std::ceil(high_ / unit - 1e-6), low_ + unit);
    }

    for (const auto& name : axis.categories)
      ticks_.push_back({static_cast<double>(ticks_.size()), shortened(name, 36)});
    for (const double value : axis.ticks) ticks_.push_back({value, number(value, 6)});
    if (ticks_.empty()) log_ ? add_log_ticks() : add_linear_ticks();
    std::erase_if(ticks_, [&](const Tick& tick) { return !shows(tick.value); });
    for (auto& tick : ticks_)
      if (count == 0 && tick.label.starts_with('-')) tick.label.replace(0, 1, "−");
  }

  /// Puts the axis's two ends at these pixels.
  void place(double start, double end) {
    start_ = start;
    end_ = end;
  }

  /// The pixel of `value`, or NaN if it has none.
  [[nodiscard]] double operator()(double value) const {
    return start_ + (end_ - start_) * std::clamp(share(value), -1e3, 1e3);
  }

  /// As above, but a value off the axis, even an infinite one, goes to the nearer end.
  [[nodiscard]] double clamped(double value) const {
    if (value == infinity) return end_;
    if (value == -infinity || (log_ && value <= 0)) return start_;
    return start_ + (end_ - start_) * std::clamp(share(value), 0.0, 1.0);
  }

  [[nodiscard]] bool shows(double value) const { return std::abs(share(value) - 0.5) < 0.500001; }
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

  [[nodiscard]] double widest_label(double size) const {
    double widest = 0.0;
    for (const auto& tick : ticks_) widest = std::max(widest, text_width(tick.label, size));
    return widest;
  }

 private:
  [[nodiscard]] double transform(double value) const {
    const double mapped = log_ ? std::log10(value) : value;
    return std::isfinite(mapped) ? std::clamp(mapped, -1e300, 1e300) : undefined;
  }
  [[nodiscard]] double share(double value) const {
    return (transform(value) - low_) / (high_ - low_);
  }

  /// Applies the user's limits, and opens a range that is empty.
  void settle(double min, double max) {
    if (!std::isnan(min)) low_ = min;
    if (!std::isnan(max)) high_ = max;
    if (std::isnan(low_)) low_ = std::isnan(high_) ? 0.0 : high_;
    if (high_ - low_ > std::max(1e-12 * std::abs(low_), 1e-290)) return;
    const double centre = std::isnan(max) ? low_ : max;
    const double room = log_ || std::abs(centre) < 1e-280 ? 1.0 : 0.1 * std::abs(centre);
    low_ = centre == min || centre == 0 ? centre : centre - room;
    high_ = centre + room;
  }

  void add_linear_ticks() {
    const double step = log_ ? round_step((std::pow(10, high_) - std::pow(10, low_)) / 5) : step_;
    const double first = std::ceil((log_ ? std::pow(10, low_) : low_) / step - 1e-6);
    const bool plain = step > 0.9e-5 && std::abs(first * step) < 1e7 && step < 2e6;
    for (int i = 0; i < 100 && shows((first + i) * step); ++i) {
      const double value = (first + i) * step;
      const int decimals = static_cast<int>(std::ceil(-std::log10(step) - 1e-9));
      ticks_.push_back({value, plain ? fixed(value, decimals) : number(value, 14)});
    }
  }

  void add_log_ticks() {
    if (high_ - low_ < 0.7) return add_linear_ticks();
    const bool plain = low_ >= -4 && high_ <= 5;
    const int stride = static_cast<int>(step_);
    for (int e = stride * static_cast<int>(std::floor(low_ / step_)); e <= high_; e += stride) {
      const double power = std::pow(10.0, e);
      ticks_.push_back({power, plain ? number(power) : power_of_ten(e)});
      if (high_ - low_ > 2.01) continue;
      for (const int multiple : {2, 5})
        ticks_.push_back({multiple * power, plain ? number(multiple * power)
                                                  : number(multiple) + "×" + power_of_ten(e)});
    }
  }

  bool log_;
  double low_ = 0.0, high_ = 1.0, step_ = 1.0;  // in decades on a log axis
  double start_ = 0.0, end_ = 1.0;
  std::vector<Tick> ticks_;
};

}  // namespace sojourn::plot::detail
