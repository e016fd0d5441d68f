#pragma once
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/percentile.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>

// A relapse is often recorded when it happens, between routine visits. Its rows then come early: a
// visit is *early* if its gap is under the lower quartile of those that found no change, at the
// same place in a subject's series and after the same state. A change that waits for the schedule
// is early at most a quarter of the time.
namespace sojourn::detail {

/// Of the visits that found a subject newly in one state.
struct EarlyVisits {
  double all = 0.0, early = 0.0;

  /// Whether the early share is over `share` by three standard errors.
  [[nodiscard]] bool exceed(double share) const {
    return early > share * all + 3 * std::sqrt(share * (1 - share) * all);
  }
};

[[nodiscard]] inline std::vector<EarlyVisits> early_visits(const VisitTable& table) {
  constexpr std::size_t fewest_repeats = 10;
  constexpr double slack = 0.99;  // keeps equal gaps together
  struct Gaps {
    std::vector<double> repeats;
    std::vector<std::pair<Index, double>> changes;
  };
  std::map<std::pair<Index, Index>, Gaps> alike;
  for (Index subject = 0; subject < table.subjects(); ++subject)
    for (Index row = table.begin(subject) + 1; row < table.end(subject); ++row) {
      const VisitRow &before = table[row - 1], &visit = table[row];
      if (!table.words.is_state(before.reading) || !table.words.is_state(visit.reading) ||
          visit.dating != Dating::visit)
        continue;
      Gaps& gaps = alike[{row - table.begin(subject), before.reading}];
      if (visit.reading != before.reading)
        gaps.changes.emplace_back(visit.reading, visit.time - before.time);
      else
        gaps.repeats.push_back(visit.time - before.time);
    }
  std::vector<EarlyVisits> counts(to_size(table.words.states.size()));
  for (auto& [place, gaps] : alike) {
    if (gaps.repeats.size() < fewest_repeats) continue;
    const double quartile = slack * percentile(gaps.repeats, 0.25);
    for (const auto& [state, gap] : gaps.changes) {
      ++counts[to_size(state)].all;
      counts[to_size(state)].early += gap < quartile ? 1 : 0;
    }
  }
  return counts;
}

/// If `decides`, a living state whose first rows nearly all come early is taken as dated.
inline void judge_early_visits(VisitTable& table, const std::vector<bool>& ends, bool decides) {
  constexpr double usual_share = 0.3, dated_share = 0.7;
  for (std::size_t s = 0; const EarlyVisits& visits : early_visits(table)) {
    const std::size_t state = s++;
    if (ends[state] || table.words.exact[state] || !visits.exceed(usual_share)) continue;
    const std::string& name = table.words.states[to_index(state)];
    const bool is_dated = decides && visits.early >= dated_share * visits.all;
    table.words.exact[state] = is_dated;
    table.source.warnings.push_back(
        text(visits.early, " of ", visits.all, " visits that found '", name, "' came early, ",
             is_dated ? "so its entry is taken as dated exactly; to settle it, name the dated "
                        "states (--exact)"
                      : "as if it brought them forward, which biases its rates; say which entries "
                        "are dated (--exact, --dating-column)"));
  }
}

}  // namespace sojourn::detail
