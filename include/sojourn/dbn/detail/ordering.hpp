#pragma once
#include <algorithm>
#include <queue>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn::detail {

using Scope = std::vector<std::size_t>;

/// One slice as a product of factors: the belief on the interface, and the tables. With n nodes,
/// variable i is node i of the previous slice, and n + i that of this one. Nodes with a single
/// state are in no scope.
struct SliceFactors {
  SliceFactors(const Network& network, Slice slice) {
    const Nodes& nodes = network.nodes();
    const std::size_t n = nodes.size();
    for (std::size_t variable = 0; variable < 2 * n; ++variable)
      sizes.push_back(nodes.state_count(variable % n));
    const auto add = [&](Scope& scope, std::size_t variable) {
      if (sizes[variable] > 1) scope.push_back(variable);
    };
    for (const std::size_t node : network.interface_nodes()) {
      if (slice == Slice::later) add(before, node);
      add(after, n + node);
    }
    for (const Table& table : network.tables()[slice]) {
      Scope scope;
      for (const Parent& parent : table.parents)
        add(scope, parent.node + (parent.previous ? 0 : n));
      add(scope, n + tables.size());
      tables.push_back(std::move(scope));
    }
  }

  [[nodiscard]] double entries(const Scope& scope) const {
    double product = 1;
    for (const std::size_t variable : scope) product *= static_cast<double>(sizes[variable]);
    return product;
  }

  std::vector<std::size_t> sizes;
  Scope before;
  Scope after;  ///< These are kept, and all the others summed out.
  std::vector<Scope> tables;
};

/// An order in which to sum variables out.
struct Ordering {
  std::vector<std::size_t> variables{};
  double work = 0;  ///< The entries of all the products on the way; infinite if it gave up.
};

enum class Greed { smallest_product, fewest_new_edges, lightest_new_edges, declared_order };

/// Greedy triangulation of the graph that joins variables with a factor in common.
class Triangulation {
 public:
  /// It gives up if every next product has more than `limit` entries.
  Triangulation(const SliceFactors& factors, Greed greed, double limit)
      : factors_(factors), greed_(greed), limit_(limit), neighbours_(factors.sizes.size()) {}

  [[nodiscard]] Ordering run() && {
    Ordering ordering{.work = factors_.entries(factors_.after)};
    if (ordering.work > limit_) return {.work = infinity};
    start();
    while (!queue_.empty()) {
      const auto [score, variable] = queue_.top();
      queue_.pop();
      if (!pending_[variable] || score != scores_[variable]) continue;
      if (score.second > limit_) return {.work = infinity};
      ordering.variables.push_back(variable);
      ordering.work += score.second;
      eliminate(variable);
    }
    return ordering;
  }

 private:
  using Score = std::pair<double, double>;  // the greed's measure, then the product's entries
  using Entry = std::pair<Score, std::size_t>;

  /// Of equals the last goes first, which is the cheapest to take off a long list of neighbours.
  struct GoesLater {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.first != b.first ? a.first > b.first : a.second < b.second;
    }
  };

  void start() {
    pending_.resize(neighbours_.size());
    scores_.resize(neighbours_.size());
    const auto join = [&](const Scope& scope) {
      for (const std::size_t a : scope) {
        pending_[a] = true;
        for (const std::size_t b : scope)
          if (a != b) neighbours_[a].push_back(b);
      }
    };
    join(factors_.before);
    for (const Scope& scope : factors_.tables) join(scope);
    for (const std::size_t kept : factors_.after) pending_[kept] = false;
    for (Scope& list : neighbours_) {
      sojourn::detail::sort_distinct(list);
    }
    for (std::size_t variable = 0; variable < neighbours_.size(); ++variable) rescore(variable);
  }

  void eliminate(std::size_t variable) {
    pending_[variable] = false;
    const Scope clique = std::move(neighbours_[variable]);
    for (const std::size_t a : clique) {
      if (!pending_[a]) continue;
      Scope& list = neighbours_[a];
      list.erase(std::ranges::lower_bound(list, variable));
      for (const std::size_t b : clique) {
        const auto place = std::ranges::lower_bound(list, b);
        if (b != a && (place == list.end() || *place != b)) list.insert(place, b);
      }
    }
    for (const std::size_t a : clique) rescore(a);
  }

  void rescore(std::size_t variable) {
    if (!pending_[variable]) return;
    scores_[variable] = score(variable);
    queue_.emplace(scores_[variable], variable);
  }

  [[nodiscard]] Score score(std::size_t variable) const {
    double entries = size(variable);
    for (const std::size_t a : neighbours_[variable]) {
      entries *= size(a);
      if (entries > limit_) return {infinity, infinity};
    }
    if (greed_ == Greed::smallest_product) return {entries, entries};
    if (greed_ == Greed::declared_order) return {static_cast<double>(variable), entries};
    return {new_edges(neighbours_[variable]), entries};
  }

  /// Kept variables end up in one factor anyway, so edges between them are free.
  [[nodiscard]] double new_edges(const Scope& clique) const {
    double total = 0;
    for (const std::size_t a : clique) {
      if (!pending_[a]) continue;
      for (const std::size_t b : clique)
        if ((b > a || !pending_[b]) &&
            !std::binary_search(neighbours_[a].begin(), neighbours_[a].end(), b))
          total += greed_ == Greed::lightest_new_edges ? size(a) * size(b) : 1;
    }
    return total;
  }

  [[nodiscard]] double size(std::size_t variable) const {
    return static_cast<double>(factors_.sizes[variable]);
  }

  const SliceFactors& factors_;
  Greed greed_;
  double limit_;
  std::vector<Scope> neighbours_;  // sorted; only those of pending variables are kept up to date
  std::vector<bool> pending_;
  std::vector<Score> scores_;
  std::priority_queue<Entry, std::vector<Entry>, GoesLater> queue_;
};

/// Past this many entries the size of a product is not worked out.
inline constexpr double largest_measured = 1e30;

/// A quick order, whose work is a measure of size even where it could never be done.
[[nodiscard]] inline Ordering quick_ordering(const SliceFactors& factors) {
  return Triangulation(factors, Greed::smallest_product, largest_measured).run();
}

/// The best of `known` and the other greedy orders with no product past `limit` entries.
[[nodiscard]] inline Ordering better_ordering(const SliceFactors& factors, Ordering known,
                                              double limit) {
  if (known.work < 32 * static_cast<double>(factors.tables.size())) return known;
  for (const Greed greed :
       {Greed::declared_order, Greed::fewest_new_edges, Greed::lightest_new_edges}) {
    Ordering other = Triangulation(factors, greed, std::min(limit, known.work)).run();
    if (other.work < known.work) known = std::move(other);
  }
  return known;
}

}  // namespace sojourn::dbn::detail
