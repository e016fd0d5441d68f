#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/log_rank_sums.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn {

struct LogRankOptions {
  std::optional<Index> exit{};  ///< The one exit that counts as an event; by default all do.
};

struct LogRankTest : TestResult {
  Vector<> observed{};  ///< Events in each group.
  Vector<> expected{};  ///< Events that equal hazards would give.
};

namespace detail {

/// The test for spells whose state is their group.
[[nodiscard]] inline LogRankTest log_rank_of(const std::vector<Change>& changes, Index groups) {
  LogRankSums sums(changes, groups);
  const Vector<> excess = sums.observed - sums.expected;
  const double noise = 1e-13 * sums.observed.sum();
  const auto inverse = partial_inverse(sums.covariance, indices_below(groups), noise);
  return {chi_square_tail(inverse.quadratic_form(excess), static_cast<double>(inverse.rank())),
          std::move(sums.observed), std::move(sums.expected)};
}

inline constexpr Index most_groups = 1000;

}  // namespace detail

/// The log-rank test that groups 0, 1, .. have one hazard. Weights count as repeated rows, and left
/// truncation is honoured. A group never at risk beside another adds no degree of freedom.
[[nodiscard]] inline LogRankTest log_rank_test(const Sample& sample, std::span<const Index> groups,
                                               const LogRankOptions& options = {}) {
  require(std::ssize(groups) == sample.size(), "log_rank_test: there are ", sample.size(),
          " observations but ", groups.size(), " group numbers");
  Index group_count = 0;
  for (Index row = 1; const Index group : groups) {
    require(group >= 0, "log_rank_test: the group of observation ", row++, " is negative");
    require<LimitError>(group < detail::most_groups, "log_rank_test: the limit is ",
                        detail::most_groups, " groups");
    group_count = std::max(group_count, group + 1);
  }
  const auto spell_at = [&](Index row) {
    detail::Spell spell = detail::exact_spell(sample, row, "log_rank_test", options.exit);
    spell.from += groups[to_size(row)];
    spell.to += groups[to_size(row)];
    return spell;
  };
  return detail::log_rank_of(detail::changes_in_order(sample.size(), spell_at), group_count);
}

}  // namespace sojourn
