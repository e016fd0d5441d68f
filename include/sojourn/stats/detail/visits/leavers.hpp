#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/visits/lives.hpp>

namespace sojourn::detail {

/// A survivor's visits stop because they drop out, or because their follow-up ends. If dropouts
/// come at a steady rate, the last visits beyond that rate show when follow-up ends: for all at
/// once, in waves, or gradually. A dropout's death would have been reported until such an end.
class Leavers {
 public:
  /// The lives must outlive this.
  Leavers(const std::vector<Life>& lives, double usual_gap) : lives_(&lives), gap_(usual_gap) {
    std::vector<double> entries;
    for (Index i = 0; i < std::ssize(lives); ++i) {
      if (!lives[to_size(i)].is_open) continue;
      leavers_.push_back({.subject = i, .time = lives[to_size(i)].last});
      entries.push_back(lives[to_size(i)].first);
    }
    std::ranges::stable_sort(leavers_, {}, &Leaver::time);
    std::ranges::sort(entries);
    Random random(2);
    for (Index gone = 0; Leaver& leaver : leavers_) {
      const Index entered = std::ranges::upper_bound(entries, leaver.time) - entries.begin();
      leaver.hazard = 1.0 / static_cast<double>(entered - gone++);
      leaver.draw = random.exponential();
    }
  }

  /// Draws of each survivor's overrun, at that rate of dropping out at which the overdue die no
  /// faster than the rest. An end comes `residual` after a last visit, and none is beyond `most`.
  [[nodiscard]] Array<> overrun(const DeathEvidence& evidence, const Array<>& residual,
                                const Array<>& most) const {
    constexpr int halvings = 8;
    const auto at = [&](double rate) -> Array<> { return most.min(waits(rate) + residual); };
    double low = 1e-3, high = 4.0;
    for (int step = 0; step < halvings; ++step) {
      const double rate = std::sqrt(low * high);
      (evidence.overdue(at(rate)).score() > 0 ? low : high) = rate;
    }
    return at(high);
  }

  /// Whether in some round of visits before that time clearly more left than the earlier rounds
  /// would lead one to expect.
  [[nodiscard]] bool quicken_before(double time) const {
    constexpr double clear_score = 2.5;
    double left = 0.0, attended = 0.0;  // in the earlier rounds
    auto first = leavers_.begin();
    for (double end = first->time + gap_ / 2; end < time && first != leavers_.end(); end += gap_) {
      const auto last = std::ranges::upper_bound(leavers_, end, {}, &Leaver::time);
      const auto count = static_cast<double>(last - first);
      const double present = 1 / first->hazard;
      const double share = present / (present + attended);
      left += count;
      if (count - share * left > clear_score * std::sqrt(left * share * (1 - share) + 1))
        return true;
      attended += present;
      first = last;
    }
    return false;
  }

 private:
  struct Leaver {
    Index subject = 0;
    double time = 0.0;
    double hazard = 0.0;  // 1 over the survivors who still attend
    double draw = 0.0;    // exponential
  };

  /// Draws of the time from each last visit to that of a subject whose follow-up ended with theirs,
  /// if the hazard of dropping out is `rate` in each gap. It is infinite if no such end is seen.
  [[nodiscard]] Array<> waits(double rate) const {
    std::vector<double> endings;  // the cumulative hazard of an end, at each leaver
    std::vector<bool> dropped;
    double allowance = rate, ended = 0.0, before = leavers_.front().time;
    for (const Leaver& leaver : leavers_) {
      allowance = std::min(rate, allowance + rate * (leaver.time - before) / gap_);
      before = leaver.time;
      dropped.push_back(leaver.hazard <= allowance);
      if (dropped.back())
        allowance -= leaver.hazard;
      else
        ended += leaver.hazard;
      endings.push_back(ended);
    }
    Array<> waits = Array<>::Zero(std::ssize(*lives_));
    for (std::size_t k = 0; k < leavers_.size(); ++k) {
      if (!dropped[k]) continue;
      const Leaver& leaver = leavers_[k];
      const auto end = std::ranges::upper_bound(endings, endings[k] + leaver.draw);
      waits[leaver.subject] = end == endings.end()
                                  ? infinity
                                  : leavers_[to_size(end - endings.begin())].time - leaver.time;
    }
    return waits;
  }

  const std::vector<Life>* lives_;
  double gap_;
  std::vector<Leaver> leavers_;  // by time
};

}  // namespace sojourn::detail
