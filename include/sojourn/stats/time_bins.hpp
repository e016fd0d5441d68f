#pragma once
#include <algorithm>
#include <numeric>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace sojourn {

/// What a step curve says of the times in (from, to].
struct TimeBin {
  double from = 0.0;
  double to = 0.0;
  double at = 0.0;  ///< The mean time at risk, where the hazard is best drawn.
  double events = 0.0;
  double exposure = 0.0;  ///< Time at risk.
  double mass = 0.0;      ///< The curve's fall, which allows for censoring and truncation.

  [[nodiscard]] double density() const { return mass / (to - from); }
  [[nodiscard]] double hazard() const { return events / exposure; }
};

/// At most `count` bins from `start` to the last event, with about equal numbers of events. They
/// end at recorded times, so ties make no spikes and heavy tails no empty stretches.
[[nodiscard]] inline std::vector<TimeBin> time_bins(const KaplanMeier& curve, int count,
                                                    double start = 0.0) {
  require(count > 0, "time_bins: there must be at least one bin, not ", count);
  const auto first = std::ranges::lower_bound(curve.times, start) - curve.times.begin();
  double left = std::accumulate(curve.events.begin() + first, curve.events.end(), 0.0);
  const double negligible = 1e-9 * left;
  std::vector<TimeBin> bins;
  TimeBin bin{.from = start, .to = start};
  double survival = first > 0 ? curve.estimates[to_size(first - 1)].survival : 1.0;
  for (std::size_t i = to_size(first); i < curve.times.size() && count > 0; ++i) {
    const double exposure = curve.at_risk[i] * (curve.times[i] - bin.to);
    bin.exposure += exposure;
    if (exposure > 0)
      bin.at += (std::midpoint(bin.to, curve.times[i]) - bin.at) * exposure / bin.exposure;
    bin.to = curve.times[i];
    bin.events += curve.events[i];
    if (bin.to == bin.from || bin.events <= negligible || bin.events < left / count - negligible)
      continue;
    bin.mass = survival - curve.estimates[i].survival;
    survival = curve.estimates[i].survival;
    left -= bin.events;
    --count;
    bins.push_back(bin);
    bin = {.from = bin.to, .to = bin.to};
  }
  return bins;
}

}  // namespace sojourn
