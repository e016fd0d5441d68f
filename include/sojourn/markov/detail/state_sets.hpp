#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/types.hpp>

// Sets of states, and where edges lead from them.
namespace sojourn::detail {

/// The edges of a compressed sparse matrix, without their values.
class Pattern {
 public:
  template <class Real, int Order>
  explicit Pattern(const Eigen::SparseMatrix<Real, Order>& matrix)
      : size_(matrix.outerSize()), starts_(matrix.outerIndexPtr()), ends_(matrix.innerIndexPtr()) {}

  [[nodiscard]] Index size() const { return size_; }
  /// Where a state leads, or for a column-major matrix the states that lead to it.
  [[nodiscard]] std::span<const int> operator[](Index state) const {
    return {ends_ + starts_[state], ends_ + starts_[state + 1]};
  }

 private:
  Index size_;
  const int* starts_;
  const int* ends_;
};

/// One flag for each state.
using StateSet = Array<bool>;

[[nodiscard]] inline std::vector<Index> members(const StateSet& set) {
  std::vector<Index> states;
  for (Index i = 0; i < set.size(); ++i)
    if (set[i]) states.push_back(i);
  return states;
}

/// The states whose weights are above 0.
[[nodiscard]] inline std::vector<Index> positive_states(const Vector<>& weights) {
  return members(weights.array() > 0);
}

/// `states` by falling score, and in their own order where scores tie.
[[nodiscard]] inline std::vector<Index> ranked(std::vector<Index> states, const Vector<>& scores) {
  std::ranges::sort(states, [&](Index a, Index b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  return states;
}

/// `set` and the states that edges lead to from it, by way of states that are `allowed`.
[[nodiscard]] inline StateSet reached_from(const StateSet& set, const Pattern& edges,
                                           const StateSet& allowed) {
  // Barred states are seeds that lead nowhere, so that the search ends once the rest are found.
  const StateSet passable = set || allowed;
  const std::vector<bool> marked =
      reachable(edges.size(), members(set || !allowed), [&](Index state, const auto& visit) {
        if (passable[state])
          for (const int next : edges[state]) visit(next);
      });
  return passable && StateSet::NullaryExpr(set.size(), [&](Index i) { return marked[to_size(i)]; });
}

}  // namespace sojourn::detail
