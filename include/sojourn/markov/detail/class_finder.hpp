#pragma once
#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <sojourn/markov/classes.hpp>
#include <sojourn/markov/detail/state_sets.hpp>

namespace sojourn::detail {

/// Tarjan's (1972) search for strongly connected components, without recursion.
class ClassFinder {
 public:
  explicit ClassFinder(const Pattern& edges)
      : edges_(edges), rank_(Array<Index>::Constant(edges.size(), unseen)), depth_(edges.size()) {}

  /// In the order of their first states.
  [[nodiscard]] std::vector<CommunicatingClass> classes() && {
    for (Index root = 0; root < edges_.size(); ++root)
      if (rank_[root] == unseen) search(root);
    // Dealing the states out in order sorts both the classes and their members.
    std::vector<CommunicatingClass> classes(found_.size());
    for (Index state = 0, count = 0; state < edges_.size(); ++state) {
      Found& found = found_[to_size(rank_[state] - edges_.size())];
      if (found.place < 0) {
        found.place = count++;
        classes[to_size(found.place)] = {.closed = found.closed, .period = found.period};
      }
      classes[to_size(found.place)].states.push_back(state);
    }
    return classes;
  }

 private:
  static constexpr Index unseen = -1;

  struct Visit {
    Index state;
    std::span<const int> remaining;
    Index lowest;  ///< The least rank that it is known to reach.
    bool leaves;   ///< It is known to reach a finished class.
  };

  struct Found {
    bool closed;
    Index period = 0;
    Index place = -1;  ///< In the result.
  };

  /// A finished state's rank is the number of states plus that of its class.
  [[nodiscard]] bool finished(Index state) const { return rank_[state] >= edges_.size(); }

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
        visit.leaves |= finished(*next);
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
    Found found{.closed = !root.leaves};
    // Depths are lengths of paths from the root, so an edge's slack is a difference of cycles.
    for (std::size_t k = to_size(root.lowest); k < open_.size() && found.period != 1; ++k)
      for (const int j : edges_[open_[k]])
        if (!finished(j)) found.period = std::gcd(found.period, depth_[open_[k]] + 1 - depth_[j]);
    for (; std::ssize(open_) > root.lowest; open_.pop_back())
      rank_[open_.back()] = edges_.size() + std::ssize(found_);
    found_.push_back(found);
  }

  Pattern edges_;
  Array<Index> rank_, depth_;
  std::vector<Index> open_;
  std::vector<Visit> path_;
  std::vector<Found> found_;
};

}  // namespace sojourn::detail
