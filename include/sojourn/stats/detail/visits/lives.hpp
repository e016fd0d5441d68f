#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <boost/math/tools/minima.hpp>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/percentile.hpp>

// What the times of the deaths say of how long the survivors were followed for death. A guess at
// that is an *overrun*: for each subject, the time from the last row to the end of reporting.
namespace sojourn::detail {

/// One subject's follow-up, on a clock that all share.
struct Life {
  double first = 0.0, last = 0.0;  ///< The times of those rows.
  double last_gap = 0.0;           ///< Before the last row.
  bool died = false;               ///< The last row is a dated entry to a final state.
  bool is_open = false;            ///< It is a visit, so that a later death might have had a row.
};

using TimeSpan = std::pair<double, double>;

/// Counts over equal bins of time.
class TimeBins {
 public:
  static constexpr Index count = 400;

  TimeBins(double begin, double end) : begin_(begin), width_((end - begin) / count) {}

  [[nodiscard]] Index of(double time) const {
    return std::min(static_cast<Index>(place(time)), count - 1);
  }

  /// Adds a span of time to `steps`, whose running sum is then the mean number at risk in each bin.
  void add(Array<>& steps, double from, double to) const {
    if (to <= from) return;
    for (const auto& [time, sign] : {std::pair(from, 1.0), std::pair(to, -1.0)}) {
      const Index bin = of(time);
      const double passed = place(time) - static_cast<double>(bin);
      steps[bin] += sign * (1 - passed);
      if (bin + 1 < count) steps[bin + 1] += sign * passed;
    }
  }

  [[nodiscard]] static Array<> summed(Array<> steps) {
    std::partial_sum(steps.begin(), steps.end(), steps.begin());
    return steps.max(1e-9);
  }

 private:
  [[nodiscard]] double place(double time) const {
    return std::clamp((time - begin_) / width_, 0.0, static_cast<double>(count));
  }

  double begin_, width_;
};

/// The deaths of subjects who were overdue for a visit, against the log-rank test's expectation.
struct OverdueDeaths {
  double observed = 0.0, expected = 0.0, variance = 0.0;

  [[nodiscard]] double score() const { return (observed - expected) / std::sqrt(variance + 1); }

  /// Whether they are under this share of the expected, and that is not very likely to be chance.
  [[nodiscard]] bool fall_short(double share) const {
    return observed < share * expected && score() < -1.5;
  }
};

class DeathEvidence {
 public:
  /// A subject is overdue from `long_gap` after a visit, and each of the `spans` leads from a row
  /// to the next, at which they were alive. Both lists must outlive this.
  DeathEvidence(const std::vector<Life>& lives, const std::vector<TimeSpan>& spans, double long_gap)
      : lives_(&lives),
        spans_(&spans),
        long_gap_(long_gap),
        bins_(std::ranges::min(lives, {}, &Life::first).first,
              std::ranges::max(lives, {}, &Life::last).last + long_gap) {
    for (const auto& [from, to] : spans) bins_.add(returning_, from + long_gap, to);
    for (const Life& life : lives) {
      if (!life.died) continue;
      ++deaths_[bins_.of(life.last)];
      overdue_deaths_ += life.last_gap > long_gap ? 1 : 0;
      bins_.add(dying_, life.last - life.last_gap + long_gap, life.last);
    }
  }

  /// Against those who came back. If no others were followed, the overdue deaths are about as many
  /// as that time at risk explains.
  [[nodiscard]] OverdueDeaths overdue_by_returns() const {
    return log_rank(returning_, Array<>::Zero(std::ssize(*lives_)));
  }

  /// If visits do not depend on health, then with the right overrun the overdue die as fast as the
  /// rest.
  [[nodiscard]] OverdueDeaths overdue(const Array<>& overrun) const {
    Array<> steps = returning_ + dying_;
    for (Index i = 0; const Life& life : *lives_)
      bins_.add(steps, life.last + long_gap_, life.last + overrun[i++]);
    return log_rank(steps, overrun);
  }

  /// The quarter of the overdue deaths that came longest after a visit. They fall short if it is
  /// only the dying who miss visits.
  [[nodiscard]] OverdueDeaths long_overdue(const Array<>& overrun) const {
    std::vector<double> delays;
    for (const Life& life : *lives_)
      if (life.died && life.last_gap > long_gap_) delays.push_back(life.last_gap);
    return DeathEvidence(*lives_, *spans_, percentile(delays, 0.75)).overdue(overrun);
  }

  /// Of the times of the deaths after `since`, whose density is the number at risk Y(t) times a
  /// hazard exp(a + b t). Too short an overrun leaves deaths where hardly anyone is at risk.
  [[nodiscard]] double log_likelihood(const Array<>& overrun, double since) const {
    constexpr double slope_sd = 1.5, steepest = 10.0;  // over the whole stretch
    constexpr int bits = 16;
    const Index size = TimeBins::count - bins_.of(since);
    const Array<> y = at_risk(overrun).tail(size), deaths = deaths_.tail(size);
    const Array<> t = Array<>::LinSpaced(size, 0, 1);
    const auto loss = [&](double b) {
      const Array<> density = y * (b * t).exp();
      return std::pow(b / slope_sd, 2) / 2 - (deaths * (density / density.sum()).log()).sum();
    };
    return -boost::math::tools::brent_find_minima(loss, -steepest, steepest, bits).second;
  }

  /// Whether reporting stopped for all at once. In the time at risk since the first of them, the
  /// last deaths then lie evenly, with a mean place of 1/2. If it tapers off, that is 1/3. If it
  /// stopped in waves, they come at a much lower rate than the earlier deaths.
  [[nodiscard]] bool end_abruptly(const Array<>& overrun) const {
    constexpr double most_deaths = 100.0, fewest_deaths = 15.0, least_mean = 5.0 / 12;
    constexpr double least_rate = 0.6;
    const double wanted = std::min(most_deaths, deaths_.sum() / 3);
    Index size = 1;
    while (deaths_.tail(size).sum() < wanted) ++size;
    const Array<> all = at_risk(overrun), y = all.tail(size), deaths = deaths_.tail(size);
    const Array<> places = (TimeBins::summed(y) - y / 2) / y.sum();
    return wanted >= fewest_deaths && (deaths * places).sum() >= least_mean * deaths.sum() &&
           deaths.sum() / y.sum() >= least_rate * deaths_.sum() / all.sum();
  }

 private:
  [[nodiscard]] OverdueDeaths log_rank(const Array<>& steps, const Array<>& overrun) const {
    const Array<> share = (TimeBins::summed(steps) / at_risk(overrun)).min(1.0);
    return {overdue_deaths_, (deaths_ * share).sum(), (deaths_ * share * (1 - share)).sum()};
  }

  [[nodiscard]] Array<> at_risk(const Array<>& overrun) const {
    Array<> steps = Array<>::Zero(TimeBins::count);
    for (Index i = 0; const Life& life : *lives_)
      bins_.add(steps, life.first, life.last + overrun[i++]);
    return TimeBins::summed(steps);
  }

  const std::vector<Life>* lives_;
  const std::vector<TimeSpan>* spans_;
  double long_gap_;
  TimeBins bins_;
  Array<> deaths_ = Array<>::Zero(TimeBins::count);
  Array<> returning_ = deaths_, dying_ = deaths_;  // the steps of the overdue, by how that ended
  double overdue_deaths_ = 0.0;
};

}  // namespace sojourn::detail
