#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>

namespace sojourn::detail {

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
    covariance = -(covariance + covariance.transpose()).eval();
    covariance.diagonal().setZero();
    covariance.diagonal() = -covariance.rowwise().sum().eval();  // the groups' excesses sum to 0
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

}  // namespace sojourn::detail
