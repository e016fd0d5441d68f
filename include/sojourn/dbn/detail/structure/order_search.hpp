#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/dbn/detail/structure/families.hpp>

namespace sojourn::dbn::detail {

/// A graph on columns, with an order of its nodes in which each follows its parents.
struct OrderedGraph {
  std::vector<std::size_t> order{};  ///< Without the columns that are only ever parents.
  std::vector<ColumnSet> parents{};  ///< For each column.
};

/// The constants of the search. With them, nearly every seed ends at the same graph on 5,000 rows
/// from the networks alarm, child and insurance.
struct SearchTuning {
  static constexpr int shakes = 30;
  static constexpr int enough_returns = 12;  ///< So many shakes that end at the best graph suffice.
  static constexpr int nodes_shaken = 8;     ///< Fewer mostly slide back to where they were.
  /// A larger table is searched on so many rows first, which finds all but the weakest arcs.
  static constexpr std::size_t sampled_rows = 5000;
  /// A slide is given up once it has lost sqrt(rows) times this, which it seldom regains.
  static constexpr double hopeless_loss = 0.7;
};

/// A search among the orders of the nodes. Given an order, each node takes its parents from those
/// before it, whatever the others do. A node is slid along the whole order and left in its best
/// place, which reverses many arcs at once, where a search arc by arc would be stuck.
class OrderSearch {
 public:
  OrderSearch(const CodedRows& rows, const std::vector<ParentRules>& rules, double sample_size,
              const OrderedGraph& start, Random& random)
      : rules_(&rules),
        families_(rows, rules, sample_size),
        random_(&random),
        roots_(rules.size()),
        hopeless_(SearchTuning::hopeless_loss * std::sqrt(rows.weight() + 1000)) {
    now_ = {.order = start.order,
            .place = std::vector<std::size_t>(rules.size()),
            .family = std::vector<ScoredFamily*>(rules.size())};
    for (std::size_t i = 0; i < now_.order.size(); ++i) now_.place[now_.order[i]] = i + 1;
    for (const std::size_t node : now_.order) {
      roots_[node] = families_.find(node, rules[node].required);
      now_.family[node] = families_.find(node, start.parents[node]);
      choose_parents(node);
    }
  }

  [[nodiscard]] OrderedGraph graph() const {
    OrderedGraph result{now_.order, std::vector<ColumnSet>(rules_->size())};
    for (const std::size_t node : now_.order) result.parents[node] = now_.family[node]->parents;
    return result;
  }

  /// Slides every node, and then tries exchanges of parents, until neither gains anything.
  void settle(const std::function<void()>& tick) {
    for (bool gains = true; gains;) {
      const double enough = score() + families_.least_gain();
      std::vector<std::size_t> nodes = now_.order;
      random_->shuffle(nodes);
      for (const std::size_t node : nodes) {
        slide_to_best(node);
        tick();
      }
      if (!(score() > enough))
        for (const std::size_t node : nodes) exchange_parents(node);
      gains = score() > enough;
    }
  }

  /// Moves a few nodes at random and settles again, keeping the result unless it is worse.
  void shake(const std::function<void()>& tick) {
    const State kept = now_;
    const double before = score();
    for (int moved = 0; moved < SearchTuning::nodes_shaken; ++moved) {
      const std::size_t node = now_.order[to_size(random_->below(std::ssize(now_.order)))];
      slide(node, 1 + to_size(random_->below(std::ssize(now_.order))));
    }
    settle(tick);
    const double gain = score() - before;
    if (gain < -families_.least_gain())
      now_ = kept;
    else
      returns_ = gain > families_.least_gain() ? 0 : returns_ + 1;
  }

  /// The shakes that have led back to the present score.
  [[nodiscard]] int returns() const { return returns_; }

  [[nodiscard]] double score() const {
    double sum = 0;
    for (const std::size_t node : now_.order) sum += now_.family[node]->score;
    return sum;
  }

 private:
  struct State {
    std::vector<std::size_t> order;
    std::vector<std::size_t> place;  // from 1; and 0 for a column that is only ever a parent
    std::vector<ScoredFamily*> family;
  };

  /// Climbs from a node's present parents and from its required ones, and keeps the better.
  void choose_parents(std::size_t node) {
    const auto precedes = [&](std::size_t column) { return now_.place[column] < now_.place[node]; };
    ScoredFamily*& family = now_.family[node];
    family = families_.climb(family, precedes);
    ScoredFamily* const afresh = families_.climb(roots_[node], precedes);
    if (afresh->score > family->score) family = afresh;
  }

  /// Tries to do better without each parent in turn.
  void exchange_parents(std::size_t node) {
    ScoredFamily*& family = now_.family[node];
    for (const std::size_t parent : ColumnSet(family->parents)) {
      if (!family->has(parent) || roots_[node]->has(parent)) continue;
      ScoredFamily* const other = families_.climb(
          families_.find(node, toggled(family->parents, parent)), [&](std::size_t column) {
            return column != parent && now_.place[column] < now_.place[node];
          });
      if (other->score <= family->score + families_.least_gain()) continue;
      family = other;
      choose_parents(node);
    }
  }

  /// Swaps the nodes in places `first` and `first + 1`, and returns the gain.
  double swap_places(std::size_t first) {
    const std::size_t a = now_.order[first - 1], b = now_.order[first];
    const double before = now_.family[a]->score + now_.family[b]->score;
    std::swap(now_.order[first - 1], now_.order[first]);
    std::swap(now_.place[a], now_.place[b]);
    if (now_.family[b]->has(a)) {
      now_.family[b] = families_.find(b, toggled(now_.family[b]->parents, a));
      choose_parents(b);
    }
    choose_parents(a);
    return now_.family[a]->score + now_.family[b]->score - before;
  }

  /// The first of the two places to swap for `node` to come nearer to `target`; or 0 if it is
  /// there, or a required arc is in the way.
  [[nodiscard]] std::size_t next_swap(std::size_t node, std::size_t target) const {
    const std::size_t place = now_.place[node];
    if (place == target) return 0;
    const std::size_t first = place < target ? place : place - 1;
    return roots_[now_.order[first]]->has(now_.order[first - 1]) ? 0 : first;
  }

  void slide(std::size_t node, std::size_t target) {
    while (const std::size_t first = next_swap(node, target)) swap_places(first);
  }

  /// Among places that are as good, one is drawn at random: the search wanders among the graphs
  /// that mean the same, one of which may have a better neighbour.
  void slide_to_best(std::size_t node) {
    start_ = now_;
    std::size_t best_place = now_.place[node];
    double best = 0;
    Index ties = 1;
    for (const std::size_t end : {1UZ, now_.order.size()}) {
      double gain = 0;
      while (const std::size_t first = next_swap(node, end)) {
        gain += swap_places(first);
        if (gain < -hopeless_) break;
        if (gain < best - families_.least_gain()) continue;
        if (gain > best + families_.least_gain()) {
          best = gain;
          ties = 0;
        }
        if (random_->below(++ties) == 0) best_place = now_.place[node];
      }
      now_ = start_;
    }
    slide(node, best_place);
  }

  const std::vector<ParentRules>* rules_;
  Families families_;
  Random* random_;
  std::vector<ScoredFamily*> roots_;  // each node with its required parents alone
  double hopeless_;
  int returns_ = 0;
  State now_, start_;
};

/// The best graph found from `start`. `sample_size` is BDeu's, or 0 for BIC.
[[nodiscard]] inline OrderedGraph search_graph(const CodedRows& rows,
                                               const std::vector<ParentRules>& rules,
                                               double sample_size, const OrderedGraph& start,
                                               int shakes, Random& random,
                                               const Progress& progress) {
  if (start.order.empty()) return start;
  double share = 0;
  const auto tick = [&] { report_progress(progress, share); };
  const auto searched = [&](const CodedRows& some, const OrderedGraph& from, int times) {
    OrderSearch search(some, rules, sample_size, from, random);
    search.settle(tick);
    for (int i = 0; i < times && search.returns() < SearchTuning::enough_returns; ++i) {
      share = (i + 1.0) / (times + 1);
      search.shake(tick);
    }
    return search.graph();
  };
  if (rows.weight() < 2 * SearchTuning::sampled_rows) return searched(rows, start, shakes);
  if (shakes == 0) return searched(rows, start, 0);
  const CodedRows sample = rows.thinned(rows.size() / SearchTuning::sampled_rows);
  return searched(rows, searched(sample, start, shakes), 0);
}

}  // namespace sojourn::dbn::detail
