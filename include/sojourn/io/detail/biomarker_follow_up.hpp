#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include <sojourn/egps/staging.hpp>
#include <sojourn/io/csv.hpp>

namespace sojourn::detail {

/// The analyses need, on each of a subject's rows, the time left and the exit. Long tables often
/// mark the exit on the last row alone, and give each row the end or the length of its interval.
class RepeatedFollowUp {
 public:
  RepeatedFollowUp(const egps::Samples& samples, egps::Outcomes& outcomes)
      : records_(&outcomes.follow_up),
        clock_(&outcomes.visit),
        subjects_(visits_by_subject(samples, outcomes)) {
    for (std::vector<Index>& rows : subjects_) {
      if (rows.size() > 1 && !std::isnan(time(rows.back())))
        (std::isnan(time(rows.front())) ? timed_late_ : timed_early_).push_back(rows.front());
      std::erase_if(rows, [&](Index row) { return std::isnan(time(row)); });
    }
    std::erase_if(subjects_, [](const std::vector<Index>& rows) { return rows.empty(); });
  }

  /// The visits are `dated` if they have a column, and otherwise are in order of falling time. The
  /// layout is that of most steps from one row to the next, since a visit may be missed or
  /// mistyped.
  void settle(const Csv& csv, bool dated, std::vector<std::string>& warnings) {
    constexpr double most = 0.5, few = 0.05;
    if (timed_late_.size() > timed_early_.size())
      refuse(csv.place(timed_late_.front()),
             ": most subjects have no follow-up on their first row, ",
             "from which survival counts; give the time that is left after each sample");
    const auto rises = [&](Index a, Index b) { return time(b) > time(a); };
    const auto ends_by_next = [&](Index a, Index b) {
      return time(a) >= visit(a) && time(a) <= visit(b) + rounding(b) && time(b) >= visit(b);
    };
    const auto lasts_to_next = [&](Index a, Index b) {
      return std::abs(visit(a) + time(a) - visit(b)) <= rounding(b);
    };
    const double by_ends = dated ? share_of_steps(ends_by_next) : 0;
    const double by_lengths = dated ? share_of_steps(lasts_to_next) : 0;
    if (by_lengths > most && by_lengths > by_ends)
      join_intervals([&](Index row) { return visit(row) + time(row); });
    else if (by_ends > most)
      join_intervals([&](Index row) { return time(row); });

    const auto rise = first_step(rises);
    if (rise && share_of_steps(rises) > 1 - few)
      refuse(csv.place(*rise), ": the time rises from visit to visit, but is not on the visits' ",
             "clock; give the follow-up that is left after each sample");
    const double cap = horizon();
    if (cap < infinity)
      warnings.push_back(
          text(csv.source(), ": follow-up stops at ", cap, " on many rows whose subjects ",
               "are seen again, so survival ends there; if the times are the lengths ",
               "of intervals, give --visit in the same unit"));
    if (share_of_steps(rises) < few) share_last_exits(cap);
    const auto conflict =
        first_step([&](Index a, Index b) { return exit(a) != censored && exit(a) != exit(b); });
    if (conflict && !dated && !clock_->empty() &&
        !first_step([&](Index, Index b) { return exit(b) != censored; }))
      refuse(csv.place(*conflict), ": a subject's event is only on the row with the longest time, ",
             "which may be the first visit or the last; give --visit");
    if (const auto odd = rise ? rise : conflict)
      warnings.push_back(csv.place(*odd) +
                         ": here, and perhaps for other subjects, follow-up does not " +
                         "end as on the row before; survival takes each subject's first row, and "
                         "staging the last");
  }

 private:
  static constexpr Index censored = egps::FollowUp::censored;

  [[nodiscard]] double& time(Index row) const { return (*records_)[to_size(row)].time; }
  [[nodiscard]] Index& exit(Index row) const { return (*records_)[to_size(row)].exit; }
  [[nodiscard]] double visit(Index row) const { return (*clock_)[to_size(row)]; }
  [[nodiscard]] double rounding(Index row) const { return 1e-9 * std::abs(visit(row)); }

  /// The later of the first two consecutive rows of a subject for which this holds.
  template <std::predicate<Index, Index> Holds>
  [[nodiscard]] std::optional<Index> first_step(const Holds& holds) const {
    for (const std::vector<Index>& rows : subjects_)
      if (const auto found = std::ranges::adjacent_find(rows, holds); found != rows.end())
        return found[1];
    return {};
  }

  template <std::predicate<Index, Index> Holds>
  [[nodiscard]] double share_of_steps(const Holds& holds) const {
    double steps = 0, found = 0;
    for (const std::vector<Index>& rows : subjects_)
      for (std::size_t k = 1; k < rows.size(); ++k, ++steps)
        found += holds(rows[k - 1], rows[k]) ? 1 : 0;
    return found / std::max(steps, 1.0);
  }

  /// Follows each row to the next exit, or else to the last row. If every subject's rows agree in
  /// their exit, it is that of the last.
  template <std::invocable<Index> End>
  void join_intervals(const End& end_of) {
    const bool exits_repeat = !first_step([&](Index a, Index b) { return exit(a) != exit(b); });
    for (const std::vector<Index>& rows : subjects_)
      for (egps::FollowUp ending; const Index row : std::views::reverse(rows)) {
        if (row == rows.back() || (exit(row) != censored && !exits_repeat))
          ending = {end_of(row), exit(row)};
        (*records_)[to_size(row)] = {std::max(ending.time - visit(row), 0.0), ending.exit};
      }
  }

  /// The longest time, if it stands on rows after which the time falls, and also on many in a row.
  [[nodiscard]] double horizon() const {
    constexpr double many = 0.1;
    double longest = 0;
    for (const std::vector<Index>& rows : subjects_)
      longest = std::max(longest, time(rows.front()));
    const auto falls = [&](Index a, Index b) { return time(a) == longest && time(b) < longest; };
    const auto stays = [&](Index a, Index b) { return time(a) == longest && time(b) == longest; };
    return first_step(falls) && share_of_steps(stays) > many ? longest : infinity;
  }

  /// A row that is censored at the horizon stays so.
  void share_last_exits(double cap) {
    for (const std::vector<Index>& rows : subjects_)
      for (const Index row : rows)
        if (exit(row) == censored && time(row) < cap) exit(row) = exit(rows.back());
  }

  std::vector<egps::FollowUp>* records_;
  const std::vector<double>* clock_;
  std::vector<std::vector<Index>> subjects_;  // the rows of each that have a record, in order
  std::vector<Index> timed_late_,
      timed_early_;  // first rows without and with a record, if the last has one
};

}  // namespace sojourn::detail
