#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/percentile.hpp>
#include <sojourn/stats/detail/visits/leavers.hpp>
#include <sojourn/stats/detail/visits/lives.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>

// For how long after their last visit would the survivors' deaths have been reported? Unless they
// count as alive for that long, the time at risk is too short. The deaths may show a common end of
// reporting, or that it ran on until about when the next visit was due. What they leave open is
// kept as a doubt, for the limits.
namespace sojourn::detail {

struct Overrun {
  enum class Kind {
    none,         ///< The rows stand as they are.
    unknown,      ///< So they do, though some deaths came long after a visit.
    dropouts,     ///< It went on after subjects dropped out, and ended at different times.
    part_of_gap,  ///< Reporting ended for each subject at some time before the next visit.
    common_end,   ///< It ended for all at `end`.
    cut_short,    ///< It tapered off after the visits stopped at `end`, and counts until then.
  };

  Kind kind = Kind::none;
  /// For each subject. The second comes on top of the first, or if it is negative takes it back.
  Array<> evident{}, doubtful{};
  double end = undefined;
};

class OverrunFinder {
 public:
  /// Each subject's origin is added to their times. No row counts after `cut`.
  OverrunFinder(const VisitTable& table, const Array<>& origins, double cut = infinity)
      : table_(&table), origins_(origins), is_cut_(cut < infinity) {
    for (Index subject = 0; subject < table.subjects(); ++subject) add_life(subject, cut);
    std::vector<double> gaps = gaps_;
    usual_gap_ = percentile(gaps, 0.5);
    long_gap_ = 1.25 * percentile(gaps, 0.95);
    longest_gap_ = percentile(gaps, 0.99);
    end_ = std::ranges::max(lives_, {}, &Life::last).last;
  }

  /// It cannot if few died, or if the survivors' rows say when their follow-up ended.
  [[nodiscard]] bool may_matter() const {
    const Index deaths = std::ranges::count(lives_, true, &Life::died);
    const Index open = open_lives();
    return std::min(deaths, open) >= fewest && 2 * open > std::ssize(lives_) - deaths;
  }

  [[nodiscard]] bool has_later_visits() const { return !gaps_.empty(); }

  [[nodiscard]] Overrun to_the_end() const {
    return {Overrun::Kind::common_end, each([&](const Life& life) { return end_ - life.last; }),
            Array<>::Zero(std::ssize(lives_)), end_};
  }

  [[nodiscard]] Overrun find() const {
    const DeathEvidence evidence(lives_, spans_, long_gap_);
    const Array<> none = Array<>::Zero(std::ssize(lives_));
    const Array<> to_end = to_the_end().evident.min(longest_death_gap());
    const Array<> residual = residual_gaps().min(to_the_end().evident);
    const std::optional<LateDeaths> late = late_deaths(evidence, residual, to_end);
    const bool is_register = late && late->show_register;
    const auto settled = [&](Overrun found) {
      if (!late || !late->show_dropouts) return found;
      if (found.kind == Overrun::Kind::unknown) found.kind = Overrun::Kind::dropouts;
      found.evident += found.doubtful;
      found.doubtful *= -1;
      return found;
    };

    // Without a register, only those who stayed until the visits stopped are known to reach the
    // end.
    const Array<> stayed = last_seen_within(1).max(
        each([&](const Life& life) { return life.last > end_ - longest_gap_ ? 1.0 : 0.0; }));
    const Array<> early = (1 - stayed) * residual;
    Overrun common{is_cut_ ? Overrun::Kind::cut_short : Overrun::Kind::common_end, to_end, none,
                   end_};
    if (!is_register) {
      common.evident = stayed * to_end + (late ? none : early);
      common.doubtful = late ? Array<>((1 - stayed) * late->overrun) : early / 2;
    }
    if (is_cut_) return settled(common);

    const double since = median_death(), plain = evidence.log_likelihood(none, since);
    const double common_gain = evidence.log_likelihood(common.evident, since) - plain;
    const double residual_gain = evidence.log_likelihood(residual, since) - plain;
    const bool outlast_visits = std::ranges::count_if(lives_, [&](const Life& life) {
                                  return life.died && life.last > last_visit_ + long_gap_;
                                }) >= fewest;
    const bool piles_up = !outlast_visits && last_visits_pile_up();
    // Late deaths alone show no common end, since the dying may have missed their visits.
    const bool is_needed =
        common_gain > std::max(clear_gain, residual_gain) || (is_register && piles_up);
    if (is_needed && (piles_up || evidence.end_abruptly(common.evident))) return settled(common);
    if (outlast_visits) return OverrunFinder(*table_, origins_, last_visit_).find();
    if (late) return settled({Overrun::Kind::unknown, none, late->overrun});
    if (residual_gain > clear_gain) return {Overrun::Kind::part_of_gap, residual, early / 2};
    const Array<> doubt = (1 - last_seen_within(1)) * residual;
    const bool is_ruled_out =
        ends_with_closing_rows() || evidence.log_likelihood(doubt, since) < plain - clear_gain;
    return {Overrun::Kind::none, none, is_ruled_out ? none : doubt};
  }

 private:
  /// What the deaths that came long after a visit show.
  struct LateDeaths {
    Array<> overrun{};           // with which the overdue die as fast as the rest, if they can
    bool show_dropouts = false;  // that overrun explains them
    bool show_register = false;  // so does following everyone to the end
  };

  static constexpr Index fewest = 5;          // deaths or survivors that can show anything
  static constexpr double clear_score = 3.0;  // in standard errors
  static constexpr double clear_gain = 4.0;   // odds of 50 to 1

  [[nodiscard]] Index open_lives() const {
    return std::ranges::count(lives_, true, &Life::is_open);
  }

  void add_life(Index subject, double cut) {
    const VisitTable& table = *table_;
    const double origin = origins_[subject];
    Life life{.first = origin + table[table.begin(subject)].time};
    life.last = life.first;
    for (Index row = table.begin(subject); row < table.end(subject); ++row) {
      const VisitRow& visit = table[row];
      const bool is_state = table.words.is_state(visit.reading);
      const bool is_final = is_state && table.words.final[to_size(visit.reading)];
      const double time = std::min(origin + visit.time, cut);
      life.last_gap = time - std::exchange(life.last, time);
      life.died = is_final && visit.dating != Dating::visit && origin + visit.time <= cut;
      life.is_open = is_state && !is_final && visit.dating == Dating::visit &&
                     !table.words.exact[to_size(visit.reading)];
      if (life.last_gap > 0 && !life.died) spans_.emplace_back(time - life.last_gap, time);
      if (life.last_gap > 0 && life.is_open) gaps_.push_back(life.last_gap);
      if (!is_final) last_visit_ = std::max(last_visit_, time);
    }
    lives_.push_back(life);
  }

  /// A value for each open life, and 0 for the others.
  template <std::invocable<const Life&> Value>
  [[nodiscard]] Array<> each(Value value) const {
    Array<> values(std::ssize(lives_));
    for (Index i = 0; const Life& life : lives_) values[i++] = life.is_open ? value(life) : 0.0;
    return values;
  }

  [[nodiscard]] double longest_death_gap() const {
    double longest = long_gap_;
    for (const Life& life : lives_) longest = std::max(longest, life.died ? life.last_gap : 0.0);
    return longest;
  }

  /// Of those before the visits stopped.
  [[nodiscard]] double median_death() const {
    std::vector<double> times;
    for (const Life& life : lives_)
      if (life.died && life.last <= last_visit_) times.push_back(life.last);
    return times.empty() ? -infinity : percentile(times, 0.5);
  }

  /// Draws of the time since the last visit at a random moment, which falls in a gap as often as
  /// the gap is long.
  [[nodiscard]] Array<> residual_gaps() const {
    std::vector<double> sums(gaps_.size());
    std::partial_sum(gaps_.begin(), gaps_.end(), sums.begin());
    Random random(1);
    return each([&](const Life&) {
      const auto gap = std::ranges::lower_bound(sums, random.uniform() * sums.back());
      return random.uniform() * gaps_[to_size(gap - sums.begin())];
    });
  }

  /// Nothing unless clearly more deaths come long after a visit than those who return explain.
  [[nodiscard]] std::optional<LateDeaths> late_deaths(const DeathEvidence& evidence,
                                                      const Array<>& residual,
                                                      const Array<>& to_end) const {
    const OverdueDeaths as_given = evidence.overdue_by_returns();
    if (as_given.score() <= clear_score || as_given.observed <= 2 * as_given.expected) return {};
    const Leavers leavers(lives_, usual_gap_);
    LateDeaths late{.overrun = leavers.overrun(evidence, residual, to_end)};
    late.show_dropouts = evidence.overdue(late.overrun).score() < 1 &&
                         !evidence.long_overdue(late.overrun).fall_short(0.6);
    // A register is taken without any doubt, so slight evidence speaks against it. Without dates,
    // follow-up may have ended early for those who entered late.
    const bool may_end_early = (origins_ == 0).all() && leavers.quicken_before(end_ - longest_gap_);
    late.show_register = !may_end_early && !evidence.overdue(to_end).fall_short(0.9) &&
                         !evidence.long_overdue(to_the_end().evident).fall_short(0.75);
    return late;
  }

  /// 1 for each survivor whose last visit came within so many usual gaps of the last of all.
  [[nodiscard]] Array<> last_seen_within(double gaps) const {
    return each(
        [&](const Life& life) { return life.last > last_visit_ - gaps * usual_gap_ ? 1.0 : 0.0; });
  }

  /// They do in the last round of a study that ends for all at once.
  [[nodiscard]] bool last_visits_pile_up() const {
    const double last = last_seen_within(1).sum(), before = last_seen_within(2).sum() - last;
    return last >= 2 * before + fewest;
  }

  /// Whether survivors' last rows mark the end of follow-up, and are no visits on a schedule: they
  /// come early, or are about the only ones.
  [[nodiscard]] bool ends_with_closing_rows() const {
    std::vector<double> last_gaps;
    for (const Life& life : lives_)
      if (life.is_open && life.last_gap > 0) last_gaps.push_back(life.last_gap);
    return 2 * gaps_.size() < 3 * last_gaps.size() || percentile(last_gaps, 0.5) < 0.7 * usual_gap_;
  }

  const VisitTable* table_;
  Array<> origins_;
  bool is_cut_;
  std::vector<Life> lives_;
  std::vector<TimeSpan> spans_;  // from each row to the next, unless that is a death
  std::vector<double> gaps_;     // before each visit
  double usual_gap_ = 0.0;
  double long_gap_ = 0.0;     // after it, a subject is overdue
  double longest_gap_ = 0.0;  // but for 1% of them
  double last_visit_ = -infinity, end_ = 0.0;
};

}  // namespace sojourn::detail
