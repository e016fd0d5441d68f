#pragma once
#include <cmath>
#include <string>
#include <string_view>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The largest distance from a fitted probability to a nonparametric one, over some times.
class CurveGap {
 public:
  /// A gap is plain if it matters, and chance would seldom give it at any of a hundred times.
  static constexpr double least_plain = 0.02;
  static constexpr double plain_errors = 3.5;

  /// `error` is the observed probability's standard error.
  void add(double time, double fitted, double observed, double error) {
    const Point point{time, fitted, observed, std::abs(fitted - observed)};
    if (point.gap > largest_.gap) largest_ = point;
    if (point.gap > plain_.gap && point.gap > least_plain && point.gap > plain_errors * error)
      plain_ = point;
  }

  [[nodiscard]] double largest() const { return largest_.gap; }
  [[nodiscard]] bool is_plain() const { return plain_.gap > 0; }

  /// Of the largest plain gap, as in "the law does not fit: its risk by time 2 is 0.31 and
  /// Kaplan-Meier's is 0.2, a gap of 0.11".
  [[nodiscard]] std::string warning(std::string_view model, std::string_view curve) const {
    const auto rounded = [](double p) { return std::round(1000 * p) / 1000; };
    return text(model, " does not fit: its risk by time ", plain_.time, " is ",
                rounded(plain_.fitted), " and ", curve, "'s is ", rounded(plain_.observed),
                ", a gap of ", rounded(plain_.gap));
  }

 private:
  struct Point {
    double time = undefined;
    double fitted = undefined;
    double observed = undefined;
    double gap = 0.0;
  };

  Point largest_;
  Point plain_;
};

}  // namespace sojourn::detail
