#pragma once
#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/outcomes.hpp>

// The chance that an exit comes before the next visit. Counting will not do: an exit after the last
// visit is seen, while a survivor who is censored then completes no step.
namespace sojourn::egps::detail {

/// From a visit to the next, or else to the end of follow-up.
struct Wait {
  double time = 0.0;
  bool ends_in_visit = false;
  Index exit = FollowUp::censored;
  Index state = unassigned;  ///< At its start.
};

/// In order of time, and with exits first and the censored last among ties. The time between visits
/// is the fall in their follow-up, since visits may be on another clock, or merely numbered. Where
/// that does not fall, the visits' clock is converted at the mean rate; none if it never does.
[[nodiscard]] inline std::vector<Wait> waits_after_visits(
    const std::vector<std::vector<Index>>& visits, std::span<const Index> states,
    const Outcomes& outcomes) {
  constexpr double slack = 1 + 1e-9;  // rounding must not put a visit before an exit at its time
  if (outcomes.follow_up.empty()) return {};
  const auto left = [&](Index row) { return outcomes.follow_up[to_size(row)]; };
  const auto when = [&](Index row) { return outcomes.visit[to_size(row)]; };
  double fallen = 0.0, elapsed = 0.0;
  for (const std::vector<Index>& rows : visits)
    for (std::size_t k = 1; k < rows.size(); ++k)
      if (const double fall = left(rows[k - 1]).time - left(rows[k]).time; fall > 0) {
        fallen += fall;
        elapsed += when(rows[k]) - when(rows[k - 1]);
      }
  if (fallen == 0) return {};

  std::vector<Wait> waits;
  for (const std::vector<Index>& rows : visits) {
    const auto [time, exit] = left(rows.back());
    if (!(time >= 0)) continue;  // no exit could have been seen
    waits.push_back({.time = time, .exit = exit, .state = states[to_size(rows.back())]});
    for (std::size_t k = 1; k < rows.size(); ++k) {
      double gap = left(rows[k - 1]).time - left(rows[k]).time;
      if (!(gap > 0)) gap = (when(rows[k]) - when(rows[k - 1])) * fallen / elapsed;
      waits.push_back(
          {.time = gap * slack, .ends_in_visit = true, .state = states[to_size(rows[k - 1])]});
    }
  }
  std::ranges::sort(waits, {}, [](const Wait& wait) {
    return std::tuple(wait.time, wait.exit < 0, !wait.ends_in_visit);
  });
  return waits;
}

/// G(t), the chance that a survivor's next visit is not due before t. The Kaplan-Meier curve K of
/// the time to a visit levels off at the share c whose visits have stopped, so G = (K - c) / (1 -
/// c).
class NextVisit {
 public:
  explicit NextVisit(const std::vector<Wait>& waits) {
    for (auto waiting = static_cast<double>(waits.size()); const Wait& wait : waits) {
      if (wait.ends_in_visit) {
        times_.push_back(wait.time);
        curve_.push_back(curve_.back() * (1 - 1 / waiting));
      }
      waiting -= 1;
    }
  }

  [[nodiscard]] bool is_known() const { return !times_.empty(); }
  [[nodiscard]] double not_before(double time) const {
    const double k = curve_[to_size(std::ranges::lower_bound(times_, time) - times_.begin())];
    return (k - curve_.back()) / (1 - curve_.back());
  }

 private:
  std::vector<double> times_, curve_{1.0};
};

/// For each exit, the integral of G dF over the waits from `state`, where F is its cumulative
/// incidence (Aalen and Johansen, 1978). A state from which no visit follows takes the G of `all`.
[[nodiscard]] inline Vector<> exit_chances(std::vector<Wait> waits, Index state, Index exits,
                                           const NextVisit& all) {
  std::erase_if(waits, [&](const Wait& wait) { return wait.state != state; });
  const NextVisit own(waits);
  const NextVisit& next = own.is_known() ? own : all;
  Vector<> chances = Vector<>::Zero(exits);
  double surviving = 1.0;
  for (auto waiting = static_cast<double>(waits.size()); const Wait& wait : waits) {
    if (wait.exit >= 0) {
      chances[wait.exit] += next.not_before(wait.time) * surviving / waiting;
      surviving *= 1 - 1 / waiting;
    }
    waiting -= 1;
  }
  return chances;
}

}  // namespace sojourn::egps::detail
