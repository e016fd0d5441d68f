#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/visits/overrun.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>

// Gives the survivors the last rows of "alive" that a file lacks, if deaths were reported for
// longer than visits were made.
namespace sojourn::detail {

/// A copy in which each subject is alive for so long after their last row. A death after `cut`
/// becomes a row of "alive" at that time. A negative overrun takes back such a last row.
[[nodiscard]] inline VisitTable followed_on(const VisitTable& table,
                                            const Eigen::Ref<const Array<>>& overrun,
                                            double cut = infinity) {
  VisitTable longer = table.emptied();
  longer.source.warnings = table.source.warnings;
  VisitWords& words = longer.words;
  const Index alive = words.readings.add("(alive)");
  words.members.resize(to_size(words.readings.size()), words.living());
  for (Index subject = 0; subject < table.subjects(); ++subject) {
    const Index end = table.end(subject) - (overrun[subject] < 0 ? 1 : 0);
    for (Index row = table.begin(subject); row < end; ++row) {
      const bool is_cut = table[row].time > cut && row > table.begin(subject);
      if (is_cut && table[row - 1].time >= cut) break;
      longer.copy_row(table, row);
      if (is_cut) longer.rows.back() = {.time = cut, .reading = alive};
    }
    const Index last = table.end(subject) - 1;
    if (const double time = table[last].time + overrun[subject]; time > table[last].time) {
      longer.copy_row(table, last);
      longer.rows.back() = {.time = time, .reading = alive};
    }
    longer.end_subject(table.ids[to_size(subject)]);
  }
  return longer;
}

[[nodiscard]] inline Array<> origins_of(const VisitTable& table, std::span<const Visit> visits) {
  std::unordered_map<std::string_view, double> known;
  for (const Visit& visit : visits)
    if (visit.origin != 0) known[visit.id] = visit.origin;
  Array<> origins = Array<>::Zero(table.subjects());
  for (Index subject = 0; subject < table.subjects() && !known.empty(); ++subject)
    origins[subject] = known[table.ids[to_size(subject)]];
  return origins;
}

inline constexpr const char* overrun_remedy =
    "; to settle it, give each survivor a last row of 'alive' at the end of that reporting, or "
    "say when it ended (--deaths-until)";

[[nodiscard]] inline std::string overrun_warning(const Overrun& overrun, bool is_calendar) {
  switch (overrun.kind) {
    case Overrun::Kind::common_end:
      return text(
          "deaths were reported after the last visits, so survivors count as alive after theirs, "
          "at most up to ",
          is_calendar ? "the last date in the file" : text("time ", overrun.end), overrun_remedy);
    case Overrun::Kind::cut_short:
      return text("deaths were reported after the visits stopped at time ", overrun.end,
                  ", but not equally long for all, so the later ones are left out", overrun_remedy);
    case Overrun::Kind::dropouts:
      return text(
          "deaths were reported long after the last visits, so survivors count as alive after "
          "theirs for as long as it takes for dropouts to die no faster than the rest",
          overrun_remedy);
    case Overrun::Kind::part_of_gap:
      return text(
          "deaths were reported after the last visits, so survivors count as alive for a "
          "random part of a gap between visits after theirs",
          overrun_remedy);
    default:
      return text(
          "many deaths come longer after a visit than survivors go unseen; either the dying "
          "miss visits, or deaths were reported after visits stopped and the risk is too "
          "high",
          overrun_remedy);
  }
}

/// Reporting may have ended on one date, or at one time after each subject's origin.
inline void follow_survivors(VisitTable& table, std::span<const Visit> visits,
                             Reporting reporting) {
  if (reporting == Reporting::last_row) return;
  const Array<> origins = origins_of(table, visits);
  const OverrunFinder finder(table, origins);
  if (reporting == Reporting::end_of_file) {
    table = followed_on(table, finder.to_the_end().evident);
    return;
  }
  if (!finder.may_matter()) return;
  require(finder.has_later_visits(), table.source.name, table.source.name.empty() ? "" : ": ",
          "no survivor has a row after their first, so it is not known for how long they lived",
          overrun_remedy);
  Overrun overrun = finder.find();
  bool is_calendar = false;
  if ((origins != 0).any()) {
    const auto doubt = [](const Overrun& found) {
      return found.kind == Overrun::Kind::common_end ? found.doubtful.abs().sum() : infinity;
    };
    Overrun since_origin = OverrunFinder(table, 0 * origins).find();
    is_calendar = doubt(overrun) < infinity && doubt(overrun) <= doubt(since_origin);
    if (!is_calendar) overrun = std::move(since_origin);
  }
  if (overrun.kind != Overrun::Kind::none)
    table.source.warnings.push_back(overrun_warning(overrun, is_calendar));
  if (const bool is_cut = overrun.kind == Overrun::Kind::cut_short;
      is_cut || overrun.evident.sum() > 0)
    table = followed_on(table, overrun.evident, is_cut ? overrun.end : infinity);
  if (overrun.doubtful.sum() != 0) table.overruns.assign_range(overrun.doubtful);
}

}  // namespace sojourn::detail
