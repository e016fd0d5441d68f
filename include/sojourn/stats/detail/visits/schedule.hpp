#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Tells events that were dated exactly from events that were only found at the next visit, by the
/// time since the visit before. If visits are g apart with density f and survival S, that time has
/// a density proportional to S(g) in the first case, and to g f(g) in the second.
class VisitSchedule {
 public:
  /// `gaps` are the times between ordinary visits.
  explicit VisitSchedule(std::vector<double> gaps) {
    if (gaps.empty()) return;
    std::ranges::sort(gaps);
    for (std::size_t k = 0; k < quantiles; ++k)
      edges_.push_back(gaps[k * gaps.size() / quantiles] * (1 - slack));
    edges_.push_back(gaps.back() * (1 + slack));
    edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());

    Array<> dated = Array<>::Zero(std::ssize(edges_) + 1), found = dated;
    for (const double gap : gaps) {
      const Index last = bin_of(gap);
      found[last] += gap;
      for (Index bin = 0; bin <= last; ++bin)
        dated[bin] += (bin == last ? gap : edges_[to_size(bin)]) -
                      (bin == 0 ? 0.0 : edges_[to_size(bin - 1)]);
    }
    const double floor = stray_share * found.sum() / static_cast<double>(found.size());
    log_ratios_ = ((dated + floor) / (found + floor)).log();
  }

  [[nodiscard]] bool is_known() const { return !edges_.empty(); }

  /// The log likelihood ratio of "dated exactly" to "found at a visit".
  [[nodiscard]] double evidence_of_dating(std::span<const double> gaps) const {
    double sum = 0.0;
    if (is_known())
      for (const double gap : gaps) sum += log_ratios_[bin_of(gap)];
    return sum;
  }

 private:
  static constexpr std::size_t quantiles = 8;
  static constexpr double slack = 0.01;        // keeps equal gaps in one bin
  static constexpr double stray_share = 0.05;  // so that no single row decides

  [[nodiscard]] Index bin_of(double gap) const {
    return std::ranges::upper_bound(edges_, gap) - edges_.begin();
  }

  std::vector<double> edges_;
  Array<> log_ratios_;
};

}  // namespace sojourn::detail
