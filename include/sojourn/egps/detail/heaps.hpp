#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/risk_parts.hpp>

// Most patients may have a marker at 0, or a scale at its top. A normal law would put half of the
// blanks beyond a face that lies next to that value.
namespace sojourn::egps::detail {

/// Of column j, if it has more than two values. Its `range` is that of the known ones.
[[nodiscard]] inline std::optional<Heap> heap_of(const VectorView& column, Index j,
                                                 const LearnedRange& range) {
  constexpr double least_share = 0.35;
  const auto [least, mean, greatest] = range;
  const bool at_top = greatest - mean < mean - least;
  const auto x = column.array();
  const Index heaped = (x == (at_top ? greatest : least)).count();
  if (heaped < 2) return {};
  const double share = static_cast<double>(heaped) / static_cast<double>((!x.isNaN()).count());
  if (share < least_share || !(x > least && x < greatest).any()) return {};
  return Heap{.measure = j, .at_top = at_top, .share = share};
}

/// A measure's distance from its heap, which is 0 or else log-normal.
class HeapedLaw {
 public:
  /// With the heap's `share`, and the distance's overall mean and standard deviation.
  HeapedLaw(double share, double mean, double deviation)
      : usual_(mean / (1 - share)),
        relative_variance_(std::max(0.0, (1 - share) * (1 + std::pow(deviation / mean, 2)) - 1)) {}

  /// Ascending distances with this `mean`, as many as there are standard normal `quantiles`. Where
  /// other measures tell little, the mean moves the share that is off the heap. As the variance
  /// that they leave `unexplained` falls from 1 to 0, it moves the distance instead.
  [[nodiscard]] Array<> distances(double mean, double unexplained,
                                  std::span<const double> quantiles) const {
    const Index draws = std::ssize(quantiles);
    Array<> all = Array<>::Zero(draws);
    if (!(mean > 0)) return all;
    const double typical = std::max(mean, std::lerp(mean, usual_, unexplained));
    const double log_variance = std::log1p(unexplained * relative_variance_);
    const Index off = std::lround(static_cast<double>(draws) * mean / typical);
    for (Index k = 0; k < off; ++k) {
      const double z = quantiles[to_size((2 * k + 1) * draws / (2 * off))];
      all[draws - off + k] = typical * std::exp(std::sqrt(log_variance) * z - log_variance / 2);
    }
    return all;
  }

 private:
  double usual_, relative_variance_;  // of the distances that are not 0
};

}  // namespace sojourn::egps::detail
