#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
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
    for (std::vector<Index>& rows : subjects_)
      std::erase_if(rows, [&](Index row) { return std::isnan(time(row)); });
    std::erase_if(subjects_, [](const std::vector<Index>& rows) { return rows.empty(); });
  }

  /// The visits are `dated` if they have a column, and otherwise are in order of falling time.
  void settle(const Csv& csv, bool dated, std::vector<std::string>& warnings) {
    const auto rises = [&](Index a, Index b) { return time(b) > time(a); };
    const auto ends_by_next = [&](Index a, Index b) {
      return rises(a, b) && time(a) >= visit(a) && time(a) <= visit(b) + rounding(b) &&
             time(b) >= visit(b);
    };
    const auto lasts_to_next = [&](Index a, Index b) {
      return std::abs(visit(a) + time(a) - visit(b)) <= rounding(b) && exit(a) == censored;
    };
    if (dated && every_step(ends_by_next))
      count_back_from([&](Index last) { return time(last); });
    else if (dated && every_step(lasts_to_next))
      count_back_from([&](Index last) { return visit(last) + time(last); });

    const auto rise = first_step(rises);
    if (rise && every_step(rises))
      refuse(csv.place(*rise), ": the time rises from visit to visit, but is not on the visits' ",
             "clock, or events recur; give the follow-up that is left after each sample");
    if (!rise) share_last_exits();
    const auto conflict = first_conflict();
    if (conflict && !dated && !clock_->empty() &&
        every_step([&](Index, Index b) { return exit(b) == censored; }))
      refuse(csv.place(*conflict), ": a subject's event is only on the row with the longest time, ",
             "which may be the first visit or the last; give --visit");
    if (const auto odd = rise ? rise : conflict)
      warnings.push_back(csv.place(*odd) + ": the subject's follow-up does not end as on the row " +
                         "before; survival takes each subject's first row, and staging the last");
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
  [[nodiscard]] bool every_step(const Holds& holds) const {
    return first_step(holds) && !first_step([&](Index a, Index b) { return !holds(a, b); });
  }

  /// A row that follows an exit and does not repeat it, as when events recur.
  [[nodiscard]] std::optional<Index> first_conflict() const {
    return first_step([&](Index a, Index b) { return exit(a) != censored && exit(a) != exit(b); });
  }

  template <std::invocable<Index> End>
  void count_back_from(const End& end_of) {
    if (first_conflict()) return;
    for (const std::vector<Index>& rows : subjects_)
      for (const double end = end_of(rows.back()); const Index row : rows)
        time(row) = std::max(end - visit(row), 0.0);
  }

  /// A row that is censored at the longest time of all stays so, if that is a horizon for many.
  void share_last_exits() {
    double longest = 0;
    for (const std::vector<Index>& rows : subjects_)
      longest = std::max(longest, time(rows.front()));
    const bool has_horizon =
        first_step([&](Index a, Index b) { return time(a) == longest && time(b) < longest; }) &&
        first_step([&](Index a, Index b) { return time(a) == longest && time(b) == longest; });
    for (const std::vector<Index>& rows : subjects_)
      for (const Index row : rows)
        if (exit(row) == censored && !(has_horizon && time(row) == longest))
          exit(row) = exit(rows.back());
  }

  std::vector<egps::FollowUp>* records_;
  const std::vector<double>* clock_;
  std::vector<std::vector<Index>> subjects_;  // the rows of each that have a record, in order
};

}  // namespace sojourn::detail
