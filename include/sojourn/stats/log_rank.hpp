#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <boost/sort/pdqsort/pdqsort.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/indexed_risk_sets.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/scatter.hpp>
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

/// The sum over event times k of factor[k] * n n', where n counts each group's members at risk.
/// Going back in time, a member who comes or goes changes one row and one column of n n' for all
/// the times that remain, so the cost is members x groups, not times x groups^2.
[[nodiscard]] inline Matrix<> summed_risk_products(const IndexedRiskSets& sets,
                                                   std::span<const Index> groups, Index group_count,
                                                   const Vector<>& factor) {
  struct Change {
    int before;  ///< It holds at the event times before this one.
    int group;
    double weight;
  };
  const auto group_of = [&](const auto& member) {
    return static_cast<int>(groups[to_size(member.row)]);
  };
  std::vector<Change> changes;
  changes.reserve(sets.members().size());
  for (const auto& member : sets.members())
    changes.push_back({member.end, group_of(member), member.weight});
  const Index ends = std::ssize(changes);
  for (const auto& member : sets.members())
    if (member.first > 0) changes.push_back({member.first, group_of(member), -member.weight});
  const auto earlier = [](const Change& a, const Change& b) { return a.before < b.before; };
  if (std::ssize(changes) > ends)
    boost::sort::pdqsort_branchless(changes.begin(), changes.end(), earlier);

  Vector<> remaining = Vector<>::Zero(sets.size() + 1);
  for (Index k = 0; k < sets.size(); ++k) remaining[k + 1] = remaining[k] + factor[k];
  Matrix<> half = Matrix<>::Zero(group_count, group_count);
  Vector<> at_risk = Vector<>::Zero(group_count);
  std::reverse(changes.begin(), changes.end());
  for (const Change& change : changes) {
    const double scale = change.weight * remaining[change.before];
    half.col(change.group) += scale * at_risk;
    half(change.group, change.group) += scale * change.weight / 2;
    at_risk[change.group] += change.weight;
  }
  return half + half.transpose();
}

}  // namespace detail

/// The log-rank test that groups 0, 1, .. have one hazard. Weights count as repeated rows, and left
/// truncation is honoured. A group never at risk beside another adds no degree of freedom.
[[nodiscard]] inline LogRankTest log_rank_test(const Sample& sample, std::span<const Index> groups,
                                               const LogRankOptions& options = {}) {
  constexpr Index most_groups = 1000;
  require(std::ssize(groups) == sample.size(), "log_rank_test: there are ", sample.size(),
          " observations but ", groups.size(), " group numbers");
  Index group_count = 0;
  for (Index row = 1; const Index group : groups) {
    require(group >= 0, "log_rank_test: the group of observation ", row++, " is negative");
    require<LimitError>(group < most_groups, "log_rank_test: the limit is ", most_groups,
                        " groups");
    group_count = std::max(group_count, group + 1);
  }

  const detail::IndexedRiskSets sets(sample, detail::indices_below(sample.size()), options.exit,
                                     "log_rank_test");
  const Vector<> weights = sets.weights();
  const Vector<> at_risk = sets.sum_at_risk(weights);
  const Vector<> events = sets.sum_of_events(weights);
  Vector<> factor(sets.size());  // the hypergeometric variance, over n_g n_h
  for (Index k = 0; k < sets.size(); ++k) {
    const double ties = events[k] > 1 ? (at_risk[k] - events[k]) / (at_risk[k] - 1) : 1.0;
    factor[k] = ties * events[k] / (at_risk[k] * at_risk[k]);
  }

  LogRankTest test{{}, Vector<>::Zero(group_count), Vector<>::Zero(group_count)};
  const Vector<> hazards = sets.sum_while_at_risk(events.cwiseQuotient(at_risk));
  for (Index i = 0; const auto& member : sets.members()) {
    const Index group = groups[to_size(member.row)];
    test.observed[group] += member.event ? member.weight : 0.0;
    test.expected[group] += member.weight * hazards[i++];
  }

  Matrix<> covariance = -detail::summed_risk_products(sets, groups, group_count, factor);
  for (Index g = 0; g < group_count; ++g) {
    covariance(g, g) = 0.0;
    covariance(g, g) = -covariance.col(g).sum();
  }
  const auto inverse =
      detail::partial_inverse(covariance, detail::indices_below(group_count), 1e-13 * events.sum());
  static_cast<TestResult&>(test) = chi_square_tail(
      inverse.quadratic_form(test.observed - test.expected), static_cast<double>(inverse.rank()));
  return test;
}

}  // namespace sojourn
