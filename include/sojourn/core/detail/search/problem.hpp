#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

struct SearchPoint {
  Vector<> x{};
  double value = infinity;  ///< Infinite where the objective or its gradient is undefined.
  Vector<> gradient{};      ///< Empty if it was not asked for.
};

/// An objective within bounds, which remembers what a search has learned of it.
class SearchProblem {
 public:
  using Function = std::function<double(const Vector<>&, Vector<>&)>;

  SearchProblem(const Function& objective, const Vector<>& start, Vector<> least, Vector<> most)
      : lower(std::move(least)), upper(std::move(most)), best{.x = start}, objective_(objective) {}

  /// Fills in `point` from its x.
  void evaluate(SearchPoint& point, bool with_gradient) {
    point.gradient.setZero(with_gradient ? point.x.size() : 0);
    point.value = objective_(point.x, point.gradient);
    if (!with_gradient) point.gradient.resize(0);
    if (!std::isfinite(point.value) || point.gradient.hasNaN()) {
      point.value = infinity;
      point.gradient.setZero();
    }
    if (evaluations++ == 0 && point.value < infinity) at_start_ = point.value;
  }

  void remember(const SearchPoint& point) {
    if (point.value == infinity) return;
    const bool has_gradient = point.gradient.size() > 0;
    if (point.value < best.value || (point.value == best.value && has_gradient)) best = point;
    if (!has_gradient) return;
    if (recent.size() < memory) recent.emplace_back();
    recent[remembered_++ % memory] = point;
  }

  /// Roughly how large the objective's values are. The least may be 0, and the start far above it.
  [[nodiscard]] double magnitude() const {
    return std::max(std::abs(best.value), 1e-4 * std::abs(at_start_));
  }

  Vector<> lower, upper;
  SearchPoint best;
  std::vector<SearchPoint> recent;  ///< The last few points with a gradient, in no order.
  int evaluations = 0;

 private:
  static constexpr std::size_t memory = 8;

  const Function& objective_;
  std::size_t remembered_ = 0;
  double at_start_ = 0.0;
};

}  // namespace sojourn::detail
