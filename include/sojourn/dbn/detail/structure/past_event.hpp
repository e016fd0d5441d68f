#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/data_table.hpp>
#include <sojourn/stats/exact_tests.hpp>

// An infarct is flagged at one visit, and raises the hazard ever after. A chain would forget it.
namespace sojourn::dbn::detail {

/// The slices so far in which a measure has had some state, and what followed the visits at which
/// it had its `usual` one.
struct PastCounts {
  static constexpr std::uint8_t most_counted = 6;

  PastCounts(const Variable& measure, std::uint8_t state, Index usual,
             std::span<const std::size_t> starts, const Outcome& outcome)
      : counts(measure.codes) {
    for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject) {
      std::uint8_t count = 0;
      bool is_usual = false;
      for (std::size_t row = starts[subject]; row < starts[subject + 1]; ++row) {
        const bool is_seen = measure.codes[row] != Variable::missing;
        if (is_seen && is_usual) ++visits(count, 0);
        if (is_seen) is_usual = measure.codes[row] == usual;
        if (measure.codes[row] == state && count < most_counted) ++count;
        if (is_seen || count > 0) counts[row] = count;
      }
      if (is_usual) ++visits(count, outcome.exit[subject] == Outcome::censored ? 0 : 1);
    }
  }

  std::vector<std::uint8_t> counts;
  /// By the count, and by an exit before the next visit.
  Matrix<Index> visits = Matrix<Index>::Zero(most_counted + 1, 2);
};

/// How often a measure has had some `state` by each slice, as far as that plainly foretells an exit
/// at the visits where it is back in its commonest: only whether it ever has, unless a second time
/// adds to the first. Subject i has the slices from starts[i] up to starts[i + 1].
[[nodiscard]] inline std::optional<Variable> past_event(const Variable& measure, std::uint8_t state,
                                                        std::span<const std::size_t> starts,
                                                        const Outcome& outcome) {
  constexpr double unlikely = 0.002;
  constexpr Index least_visits = 30;  // for a count to have a state of its own
  const Index usual =
      std::ranges::max(sojourn::detail::indices_below(measure.levels.size()), {},
                       [&](Index code) { return std::ranges::count(measure.codes, code); });
  if (state == usual) return {};
  const std::string name =
      measure.name + (measure.levels.size() > 2 ? "_" + measure.levels[state] : "");
  const PastCounts counted(measure, state, usual, starts, outcome);
  const Matrix<Index>& visits = counted.visits;
  Variable past{
      .name = "ever_" + name, .levels = {"no", "yes"}, .codes = counted.counts, .ordered = true};
  const auto from = [&](Index count) { return visits.bottomRows(visits.rows() - count); };
  const auto adds = [&](Index count) {
    return fisher_test({visits(count - 1, 0), visits(count - 1, 1), from(count).col(0).sum(),
                        from(count).col(1).sum()})
               .p < unlikely;
  };
  std::uint8_t most = 1;
  if (adds(2)) {
    most = 2;
    while (most < PastCounts::most_counted && from(most + 1).sum() >= least_visits) ++most;
    past = {.name = "count_" + name, .codes = std::move(past.codes), .ordered = true};
    for (int count = 0; count <= most; ++count)
      past.levels.add(text(count, count < most ? "" : " or more"));
  } else if (!adds(1)) {
    return {};
  }
  for (std::uint8_t& code : past.codes)
    if (code != Variable::missing) code = std::min(code, most);
  return past;
}

}  // namespace sojourn::dbn::detail
