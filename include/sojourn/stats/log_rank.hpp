#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/detail/scatter.hpp>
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

/// The log-rank sums, gathered going back in time. With n at risk and d events, a group expects
/// n_g d / n, and two groups have the covariance -n_g n_h d (n - d) / (n^2 (n - 1)).
///
/// A group's terms wait until its size changes, so the cost is rows x groups, not times x groups^2.
class LogRankSums {
 public:
  LogRankSums(const std::vector<Change>& changes, Index groups)
      : observed(Vector<>::Zero(groups)),
        expected(Vector<>::Zero(groups)),
        covariance(Matrix<>::Zero(groups, groups)),
        groups_(to_size(groups)) {
    RiskSet all;
    double events = 0.0;
    for (std::size_t i = changes.size(); i-- > 0;) {
      const Change& change = changes[i];
      settle(change.from);
      groups_[to_size(change.from)].at_risk.undo(change);
      all.undo(change);
      observed[change.from] += change.event_weight();
      events += change.event_weight();
      if (opens_time(changes, i) && events > 0) add_time(std::exchange(events, 0.0), all.weight);
    }
    for (Index g = 0; g < groups; ++g) settle(g);
    for (Index g = 0; g < groups; ++g) {
      covariance(g, g) = 0.0;
      for (Index h = 0; h < g; ++h) {
        const double both = covariance(g, h) + covariance(h, g);
        covariance(g, h) = covariance(h, g) = -both;
        covariance(g, g) += both;
        covariance(h, h) += both;
      }
    }
  }

  Vector<> observed;
  Vector<> expected;
  Matrix<> covariance;

 private:
  struct Group {
    RiskSet at_risk;
    double hazard = 0.0;    ///< The sum of d / n since its size last changed.
    double variance = 0.0;  ///< That of d (n - d) / (n^2 (n - 1)).
  };

  void add_time(double events, double at_risk) {
    const double hazard = events / at_risk;
    const double ties = events > 1 ? (at_risk - events) / (at_risk - 1) : 1.0;
    const double variance = std::max(ties, 0.0) * hazard / at_risk;
    for (Group& group : groups_) {
      group.hazard += hazard;
      group.variance += variance;
    }
  }

  /// A pair's terms have waited since either changed, which is the lesser of their sums.
  void settle(Index g) {
    Group& group = groups_[to_size(g)];
    const double size = group.at_risk.weight;
    expected[g] += size * group.hazard;
    for (Index h = 0; const Group& other : groups_)
      covariance(h++, g) += size * other.at_risk.weight * std::min(group.variance, other.variance);
    group.hazard = group.variance = 0.0;
  }

  std::vector<Group> groups_;
};

/// The test for spells whose state is their group.
[[nodiscard]] inline LogRankTest log_rank_of(const std::vector<Change>& changes, Index groups) {
  LogRankSums sums(changes, groups);
  Vector<> excess(groups);
  double events = 0.0;
  for (Index g = 0; g < groups; ++g) {
    excess[g] = sums.observed[g] - sums.expected[g];
    events += sums.observed[g];
  }
  const auto inverse = partial_inverse(sums.covariance, indices_below(groups), 1e-13 * events);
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
