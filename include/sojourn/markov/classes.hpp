#pragma once
#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/types.hpp>

namespace sojourn {

template <class Real = double>
using SparseRows = Eigen::SparseMatrix<Real, Eigen::RowMajor>;

/// States that can all reach each other.
struct CommunicatingClass {
  std::vector<Index> states{};  ///< In increasing order.
  bool closed = true;           ///< No edge leaves the class.
  Index period = 0;             ///< The divisor common to all return times; 0 if there are none.
};

namespace detail {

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

/// The members of `set` by falling score, and in their own order where scores tie.
[[nodiscard]] inline std::vector<Index> ranked(const StateSet& set, const Vector<>& scores) {
  std::vector<Index> states = members(set);
  std::sort(states.begin(), states.end(), [&](Index a, Index b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  return states;
}

/// `set` and the states that edges lead to from it, by way of states that are `allowed`.
[[nodiscard]] inline StateSet spread(const Pattern& edges, StateSet set, const StateSet& allowed) {
  std::vector<Index> waiting = members(set);
  for (Index unseen = (allowed && !set).count(); unseen > 0 && !waiting.empty();) {
    const Index state = waiting.back();
    waiting.pop_back();
    for (const int next : edges[state]) {
      if (set[next] || !allowed[next]) continue;
      set[next] = true;
      waiting.push_back(next);
      --unseen;
    }
  }
  return set;
}

/// Tarjan's (1972) search for strongly connected components, without recursion.
class ClassFinder {
 public:
  explicit ClassFinder(const Pattern& edges)
      : edges_(edges), rank_(Array<Index>::Constant(edges.size(), unseen)), depth_(edges.size()) {}

  /// In the order of their first states.
  [[nodiscard]] std::vector<CommunicatingClass> classes() && {
    for (Index root = 0; root < edges_.size(); ++root)
      if (rank_[root] == unseen) search(root);
    std::sort(classes_.begin(), classes_.end(),
              [](const auto& a, const auto& b) { return a.states[0] < b.states[0]; });
    return std::move(classes_);
  }

 private:
  static constexpr Index unseen = -1;

  struct Visit {
    Index state;
    std::span<const int> remaining;
    Index lowest;  ///< The least rank that it is known to reach.
    bool leaves;   ///< It is known to reach a finished class.
  };

  [[nodiscard]] Index finished() const { return edges_.size(); }

  void enter(Index state) {
    rank_[state] = std::ssize(open_);
    depth_[state] = std::ssize(path_);
    path_.push_back({state, edges_[state], rank_[state], false});
    open_.push_back(state);
  }

  void search(Index root) {
    for (enter(root); !path_.empty();) {
      Visit visit = path_.back();
      auto next = visit.remaining.begin();
      for (; next != visit.remaining.end() && rank_[*next] != unseen; ++next) {
        visit.lowest = std::min(visit.lowest, rank_[*next]);
        visit.leaves |= rank_[*next] == finished();
      }
      if (next != visit.remaining.end()) {
        visit.remaining = {next, visit.remaining.end()};
        path_.back() = visit;
        enter(*next);
        continue;
      }
      path_.pop_back();
      if (visit.lowest == rank_[visit.state]) {
        finish(visit);
      } else {
        path_.back().lowest = std::min(path_.back().lowest, visit.lowest);
        path_.back().leaves |= visit.leaves;
      }
    }
  }

  void finish(const Visit& root) {
    CommunicatingClass found{.states = {open_.begin() + root.lowest, open_.end()},
                             .closed = !root.leaves};
    open_.resize(to_size(root.lowest));
    // Depths are lengths of paths from the root, so an edge's slack is a difference of cycles.
    for (auto i = found.states.begin(); i != found.states.end() && found.period != 1; ++i)
      for (const int j : edges_[*i])
        if (rank_[j] != finished())
          found.period = std::gcd(found.period, depth_[*i] + 1 - depth_[j]);
    for (const Index state : found.states) rank_[state] = finished();
    std::sort(found.states.begin(), found.states.end());
    classes_.push_back(std::move(found));
  }

  Pattern edges_;
  Array<Index> rank_, depth_;
  std::vector<Index> open_;
  std::vector<Visit> path_;
  std::vector<CommunicatingClass> classes_;
};

}  // namespace detail
}  // namespace sojourn
