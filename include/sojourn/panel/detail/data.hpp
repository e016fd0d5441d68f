#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::detail {

/// Visits as a model reads them. They must outlive this.
struct PanelData {
  PanelData(const Visits& cohort, const Labels& states) : visits(&cohort) {
    for (Index reading = 0; reading < cohort.readings().size(); ++reading) {
      std::vector<Index>& set = members.emplace_back();
      for (const Index state : cohort.members(reading))
        set.push_back(states.index(cohort.states()[state]));
    }
  }

  /// The same data for visits whose subjects may have more or fewer rows at their ends.
  [[nodiscard]] PanelData continued(const Visits& other) const {
    PanelData data(other, other.states());
    data.weights = weights;
    if (complete.empty()) return data;
    std::vector<Index> sources;
    for (Index subject = 0; subject < other.subjects(); ++subject)
      for (Index k = 0; k < std::ssize(other.rows(subject)); ++k) {
        sources.push_back(
            std::min(visits->first_row(subject) + k, visits->first_row(subject + 1) - 1));
        data.complete.push_back(is_complete(sources.back()));
      }
    data.x = x(sources, Eigen::indexing::all);
    return data;
  }

  [[nodiscard]] const VisitRow& row(Index i) const { return visits->rows()[to_size(i)]; }
  [[nodiscard]] std::span<const Index> members_at(Index i) const {
    return members[to_size(row(i).reading)];
  }
  [[nodiscard]] bool is_complete(Index i) const { return complete.empty() || complete[to_size(i)]; }
  [[nodiscard]] double weight(Index subject) const {
    return weights.size() > 0 ? weights[subject] : 1.0;
  }

  const Visits* visits;
  std::vector<std::vector<Index>> members{};  ///< The model's states that each reading stands for.
  Matrix<> x{};                               ///< The standardised regressors of each row, if any.
  std::vector<bool> complete{};               ///< Whether a row has them all.
  Vector<> weights{};                         ///< Of each subject, if any.
};

}  // namespace sojourn::detail
