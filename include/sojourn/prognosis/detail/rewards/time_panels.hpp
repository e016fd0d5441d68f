#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <boost/math/quadrature/gauss.hpp>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/prognosis/life_table.hpp>
#include <sojourn/prognosis/reward_model.hpp>

namespace sojourn::detail {

/// Times at which to ask for a cumulative curve C, so as to integrate w(t) dC(t), where
/// w(t) = exp(-force t - B(t)). On each panel C is taken as the polynomial through Lobatto's five
/// points, and w is integrated against that exactly. Only the change of w within a panel causes an
/// error, so the panels follow the discount and need know nothing of the model.
class TimePanels {
 public:
  /// w has fallen to exp(-this) where nothing more counts.
  static constexpr double vanished = 25;

  /// The integrals of w dC and of b w dC are these weights' products with C at `times()`.
  struct Weights {
    Vector<> plain{}, dying{};
  };

  /// The panels widen by `ratio` from `first` to `end`, and are also cut at the `breaks`.
  TimePanels(double first, double end, double ratio, std::vector<double> breaks)
      : edges_(std::move(breaks)) {
    std::erase_if(edges_, [&](double t) { return t >= end; });
    edges_.insert(edges_.end(), {0.0, end});
    for (int k = 1; end * std::pow(ratio, -k) > first; ++k)
      edges_.push_back(end * std::pow(ratio, -k));
    sort_distinct(edges_);
    for (std::size_t p = 0; p + 1 < edges_.size(); ++p)
      for (std::size_t k = 0; k < degree; ++k)
        times_.push_back(std::lerp(edges_[p], edges_[p + 1], nodes[k]));
    times_.push_back(end);
  }

  [[nodiscard]] const std::vector<double>& times() const { return times_; }

  /// A finite horizon is one of the breaks, or is past the end.
  [[nodiscard]] Weights weights(const DiscountWindow& window,
                                const BackgroundHazard& background) const {
    Weights sums{Vector<>::Zero(std::ssize(times_)), Vector<>::Zero(std::ssize(times_))};
    const double last = std::min(window.horizon, background.time_of(vanished + 10, window.force));
    for (std::size_t p = 0; p + 1 < edges_.size(); ++p)
      for (double a = edges_[p]; a < std::min(last, edges_[p + 1]);) {
        const double hazard = background.at(a);
        const auto change = std::ranges::upper_bound(background.edges(), a);
        const double b = std::min({edges_[p + 1], a + 1 / (window.force + hazard),
                                   change == background.edges().end() ? infinity : *change});
        const Slopes piece = integrate(p, a, b, window.force + hazard);
        const double level = std::exp(-window.force * a - background.cumulative(a));
        for (std::size_t k = 0; k <= degree; ++k) {
          sums.plain[to_index(p * degree + k)] += level * piece[k];
          sums.dying[to_index(p * degree + k)] += level * hazard * piece[k];
        }
        a = b;
      }
    return sums;
  }

 private:
  static constexpr std::size_t degree = 4;
  /// (1 -+ sqrt(3 / 7)) / 2 between the ends and the middle.
  static constexpr std::array nodes{0.0, 0.17267316464601143, 0.5, 0.82732683535398857, 1.0};
  using Slopes = std::array<double, degree + 1>;

  /// The integral over (a, b) of exp(-decay (t - a)) d L_k(t), for each of Lagrange's polynomials.
  [[nodiscard]] Slopes integrate(std::size_t panel, double a, double b, double decay) const {
    using Rule = boost::math::quadrature::gauss<double, 10>;
    const double width = edges_[panel + 1] - edges_[panel];
    Slopes sums{};
    for (std::size_t g = 0; g < Rule::abscissa().size(); ++g)
      for (const double side : {-1.0, 1.0}) {
        const double into = (b - a) * (1 + side * Rule::abscissa()[g]) / 2;
        const double weight = Rule::weights()[g] * (b - a) / (2 * width) * std::exp(-decay * into);
        for (std::size_t k = 0; k <= degree; ++k)
          sums[k] += weight * slope(k, (a - edges_[panel] + into) / width);
      }
    return sums;
  }

  /// Of L_k, by the rule for a product.
  [[nodiscard]] static double slope(std::size_t k, double x) {
    double product = 1.0, derivative = 0.0, scale = 1.0;
    for (std::size_t j = 0; j <= degree; ++j) {
      if (j == k) continue;
      derivative = derivative * (x - nodes[j]) + product;
      product *= x - nodes[j];
      scale *= nodes[k] - nodes[j];
    }
    return derivative / scale;
  }

  std::vector<double> edges_, times_;
};

}  // namespace sojourn::detail
