#pragma once
#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/family_scores.hpp>

namespace sojourn::dbn::detail {

/// The parents that one column may have.
struct ParentRules {
  std::vector<bool> allowed{};  ///< For each column. Empty if this one is only ever a parent.
  ColumnSet required{};
  std::size_t most = 0;
  /// The score of a table with few parameters, from the counts of a full one. Empty for a full one.
  std::function<double(const ColumnSet& parents, const std::vector<double>& counts)> compact{};
  std::vector<double>
      surcharges{};  ///< What each column costs as a parent, beyond the score; or none.

  [[nodiscard]] double surcharge(std::size_t column) const {
    return surcharges.empty() ? 0 : surcharges[column];
  }
};

/// A node with one set of parents.
struct ScoredFamily {
  /// A parent to add or to drop, which raises the score.
  struct Step {
    double gain = 0;
    std::size_t column = 0;
    bool adds = false;
    ScoredFamily* next = nullptr;  ///< Once it has been taken.
  };

  std::size_t node = 0;
  ColumnSet parents{};
  double score = 0;
  std::vector<Step> steps{};  ///< The best first.

  [[nodiscard]] bool has(std::size_t parent) const {
    return std::ranges::contains(parents, parent);
  }
};

/// The families met so far. Each is scored once, and leads to its better neighbours.
class Families {
 public:
  Families(const CodedRows& rows, const std::vector<ParentRules>& rules, double sample_size)
      : rows_(&rows),
        rules_(&rules),
        scores_(rows, sample_size),
        known_(rules.size()),
        least_gain_(1e-10 * (rows.weight() + 100)) {}

  /// A smaller gain may be rounding, as between graphs that mean the same.
  [[nodiscard]] double least_gain() const { return least_gain_; }

  [[nodiscard]] ScoredFamily* find(std::size_t node, const ColumnSet& parents) {
    const auto [place, is_new] = known_[node].try_emplace(parents);
    if (is_new) place->second = scored(node, parents);
    return &place->second;
  }

  /// Takes the best step until none is left, adding only parents that `may_add` allows.
  template <std::predicate<std::size_t> MayAdd>
  [[nodiscard]] ScoredFamily* climb(ScoredFamily* family, const MayAdd& may_add) {
    while (true) {
      const auto step = std::ranges::find_if(
          family->steps, [&](const ScoredFamily::Step& s) { return !s.adds || may_add(s.column); });
      if (step == family->steps.end()) return family;
      if (step->next == nullptr)
        step->next = find(family->node, toggled(family->parents, step->column));
      family = step->next;
    }
  }

 private:
  [[nodiscard]] ScoredFamily scored(std::size_t node, const ColumnSet& parents) {
    const ParentRules& rules = (*rules_)[node];
    const std::size_t room = most_family_cells / (rows_->cells(parents) * rows_->widths[node]);
    ScoredFamily family{.node = node, .parents = parents};
    const Neighbourhood around = rules.compact ? Neighbourhood{.score = compact(node, parents)}
                                               : scores_.around(node, parents);
    family.score = around.score;
    for (const std::size_t parent : parents) family.score -= rules.surcharge(parent);
    for (std::size_t column = 0; column < rules.allowed.size(); ++column) {
      const bool adds = !family.has(column);
      if (adds ? !rules.allowed[column] || parents.size() >= rules.most ||
                     rows_->widths[column] > room
               : std::ranges::binary_search(rules.required, column))
        continue;
      const double then =
          rules.compact ? compact(node, toggled(parents, column)) : around.toggled[column];
      const double gain = then - around.score + (adds ? -1 : 1) * rules.surcharge(column);
      if (gain > least_gain_)
        family.steps.push_back({.gain = gain, .column = column, .adds = adds});
    }
    std::ranges::sort(family.steps, [](const ScoredFamily::Step& a, const ScoredFamily::Step& b) {
      return std::pair(-a.gain, a.column) < std::pair(-b.gain, b.column);
    });
    return family;
  }

  [[nodiscard]] double compact(std::size_t node, const ColumnSet& parents) {
    const auto [place, is_new] = compact_scores_.try_emplace({node, parents});
    if (!is_new) return place->second;
    return place->second = (*rules_)[node].compact(parents, family_counts(*rows_, node, parents));
  }

  const CodedRows* rows_;
  const std::vector<ParentRules>* rules_;
  FamilyScores scores_;
  std::vector<std::map<ColumnSet, ScoredFamily>> known_;
  std::map<std::pair<std::size_t, ColumnSet>, double> compact_scores_;
  double least_gain_;
};

}  // namespace sojourn::dbn::detail
