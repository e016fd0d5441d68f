#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/percentile.hpp>

namespace sojourn::detail {

/// Whether gaps are as alike as a timetable makes them: their quartiles are within a factor of 1.5.
[[nodiscard]] inline bool are_regular(std::vector<double> gaps) {
  return percentile(gaps, 0.75) <= 1.5 * percentile(gaps, 0.25);
}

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
    drop_repeats(edges_);

    dated_ = found_ = Array<>::Zero(std::ssize(edges_) + 1);
    for (const double gap : gaps) {
      const Index last = bin_of(gap);
      found_[last] += gap;
      for (Index bin = 0; bin <= last; ++bin)
        dated_[bin] += (bin == last ? gap : edges_[to_size(bin)]) -
                       (bin == 0 ? 0.0 : edges_[to_size(bin - 1)]);
    }
    // Only a dated event can come later than any visit does.
    dated_.tail(1) = stray_share * dated_.sum();
  }

  /// The log likelihood ratio of "dated exactly" to "found at a visit".
  [[nodiscard]] double evidence_of_dating(std::span<const double> gaps) const {
    return edges_.empty() ? 0.0 : (counts(gaps) * (log_shares(dated_) - log_shares(found_))).sum();
  }

  /// The same against the gaps before other `changes` of state, which are the better guide where a
  /// change brings a visit forward.
  [[nodiscard]] double evidence_against(std::span<const double> changes,
                                        std::span<const double> gaps) const {
    if (changes.size() < 4 * quantiles) return infinity;
    return (counts(gaps) * (log_shares(dated_) - log_shares(counts(changes)))).sum();
  }

 private:
  static constexpr std::size_t quantiles = 8;
  static constexpr double slack = 0.01;        // keeps equal gaps in one bin
  static constexpr double stray_share = 0.05;  // so that no single row decides

  [[nodiscard]] Index bin_of(double gap) const {
    return std::ranges::upper_bound(edges_, gap) - edges_.begin();
  }

  [[nodiscard]] Array<> counts(std::span<const double> gaps) const {
    Array<> counts = Array<>::Zero(dated_.size());
    for (const double gap : gaps) ++counts[bin_of(gap)];
    return counts;
  }

  [[nodiscard]] static Array<> log_shares(const Array<>& weights) {
    return (weights / weights.sum() + stray_share / static_cast<double>(weights.size())).log();
  }

  std::vector<double> edges_;
  Array<> dated_, found_;  // the weight of each bin, in either case
};

}  // namespace sojourn::detail
