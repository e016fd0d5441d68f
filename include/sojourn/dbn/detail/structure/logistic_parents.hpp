#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/dbn/compact_tables.hpp>
#include <sojourn/dbn/detail/structure/arc_rules.hpp>
#include <sojourn/dbn/detail/structure/score_parts.hpp>

namespace sojourn::dbn::detail {

/// Each parent multiplies the size of a full table, so BIC turns away even one with a plain effect,
/// such as a treatment. The search can often hold it cheaply by an arc the other way. Where that
/// arc cannot be, the parent is offered again in a logistic table, to which it adds only a few
/// numbers. To offer every node would join them too densely for exact inference.
class LogisticParents {
 public:
  LogisticParents(const Study& study, const Nodes& nodes, const CodedRows& rows,
                  const std::vector<ParentRules>& rules)
      : study_(&study), nodes_(&nodes), rows_(&rows), rules_(&rules) {}

  /// Adds those that raise the score, and says whether there were any.
  bool add_to(std::size_t node, OrderedGraph& graph) const {
    const ParentRules& rules = (*rules_)[node];
    ColumnSet& parents = graph.parents[node];
    std::vector<std::pair<double, std::size_t>> offers;
    for (std::size_t column = 0; column < rules.allowed.size(); ++column)
      if (rules.allowed[column] && is_offered(column, node))
        if (const double hope = promise(node, parents, column); hope > 0)
          offers.emplace_back(-hope, column);
    if (offers.empty()) return false;
    std::ranges::sort(offers);

    const std::size_t before = parents.size();
    double best = std::max(full_score(node, parents), logistic_score(node, parents));
    for (const auto& [hope, column] : offers) {
      if (!(promise(node, parents, column) > 0)) continue;
      parents = toggled(parents, column);
      const double score = logistic_score(node, parents);
      if (score + discount(node, column) - rules.surcharge(column) > best && reorder(graph))
        best = score;
      else
        parents = toggled(parents, column);
    }
    return parents.size() > before;
  }

  /// BIC leaves out much of the dependence among a regression's parents in slice 0. The population
  /// would then have too few patients in whom all of them are bad, and too low a risk. So they are
  /// also joined wherever AIC favours it.
  void join_risk_factors(const ColumnSet& factors, OrderedGraph& graph,
                         std::vector<std::optional<Form>>& forms) const {
    ColumnSet earlier;
    for (const std::size_t node : graph.order) {
      if (std::ranges::none_of(factors, [&](auto f) { return study_->source(f) == node; }))
        continue;
      ColumnSet& parents = graph.parents[node];
      const Form form = forms[node].value_or(Form::logistic);
      double best = aic(node, parents, forms[node]);
      for (const std::size_t other : earlier) {
        if (!(*rules_)[node].allowed[other] || !has_room(node, parents, other)) continue;
        const double score = aic(node, toggled(parents, other), form);
        if (!(score > best)) continue;
        best = score;
        parents = toggled(parents, other);
        forms[node] = form;
      }
      earlier.push_back(node);
    }
  }

 private:
  /// The column is one of which the node cannot be a parent: it is constant, or that arc is
  /// forbidden, or it is in the slice before. Of the last kind, only those of two states count.
  /// A target is offered every column.
  [[nodiscard]] bool is_offered(std::size_t column, std::size_t node) const {
    const std::size_t other = column % nodes_->size();
    const std::vector<bool>& its_parents = (*rules_)[other].allowed;
    if (other == node || study_->is_level(other)) return false;
    return is_target(node) || its_parents.empty() || !its_parents[node] ||
           (column != other && rows_->widths[column] == 2);
  }

  [[nodiscard]] double penalty() const { return bic_penalty(rows_->weight()); }

  [[nodiscard]] bool has_room(std::size_t node, const ColumnSet& parents,
                              std::size_t column) const {
    return !std::ranges::binary_search(parents, column) && parents.size() < (*rules_)[node].most &&
           rows_->cells(parents) * rows_->widths[node] * rows_->widths[column] <= most_family_cells;
  }

  [[nodiscard]] double aic(std::size_t node, const ColumnSet& parents,
                           std::optional<Form> form) const {
    ScoreParts parts;
    parts.add_family(*nodes_, node,
                     blank_table(*nodes_, node, parents_of(parents, nodes_->size()), form),
                     family_counts(*rows_, node, parents));
    return parts.log_likelihood - static_cast<double>(parts.parameters);
  }

  [[nodiscard]] bool is_target(std::size_t node) const {
    return nodes_->name(node) == study_->options().target;
  }

  /// BIC asks far more of many categories than chance can give. A target pays at most what chance
  /// gives in one table in 100: a chi-square exceeds d + 2 sqrt(d x) + 2 x with a chance below
  /// exp(-x) (Laurent and Massart, 2000).
  [[nodiscard]] double discount(std::size_t node, std::size_t column) const {
    if (!is_target(node)) return 0;
    const auto d = static_cast<double>((rows_->widths[node] - 1) * (rows_->widths[column] - 1));
    const double x = std::log(100 * static_cast<double>(nodes_->size()));
    return std::max(0.0, d * penalty() - (d / 2 + std::sqrt(d * x) + x));
  }

  /// Pearson's chi-square between the node and a column, summed within the settings of the parents,
  /// less the penalty. The score gains about half of the chi-square, less the penalty, so this lets
  /// through all that are worth a fit. It is 0 for a column that cannot be added.
  [[nodiscard]] double promise(std::size_t node, const ColumnSet& parents,
                               std::size_t column) const {
    if (!has_room(node, parents, column)) return 0;
    ColumnSet set = parents;
    set.insert(set.end(), {column, node});
    const std::vector<double> counts = cell_counts(*rows_, set);
    const Index height = to_index(rows_->widths[column]), width = to_index(rows_->widths[node]);
    RowMatrix<> seen = RowMatrix<>::Zero(height, width), expected = seen;
    for (std::size_t first = 0; first < counts.size(); first += to_size(seen.size())) {
      const auto own = RowMatrix<>::Map(&counts[first], height, width);
      if (own.sum() == 0) continue;
      seen += own;
      expected.noalias() += own.rowwise().sum().lazyProduct(own.colwise().sum()) / own.sum();
    }
    return ((seen - expected).array().square() / expected.array().max(1e-9)).sum() -
           static_cast<double>((height - 1) * (width - 1)) * penalty() + discount(node, column);
  }

  [[nodiscard]] double full_score(std::size_t node, const ColumnSet& parents) const {
    const std::size_t width = rows_->widths[node];
    return full_log_likelihood(family_counts(*rows_, node, parents), to_index(width)) -
           static_cast<double>(rows_->cells(parents) * (width - 1)) * penalty();
  }

  [[nodiscard]] double logistic_score(std::size_t node, const ColumnSet& parents) const {
    return compact_score(Form::logistic, *nodes_, node, parents,
                         family_counts(*rows_, node, parents));
  }

  /// Puts each node after its parents again, unless they form a cycle.
  [[nodiscard]] bool reorder(OrderedGraph& graph) const {
    std::vector<std::size_t> order =
        order_of(graph.parents, *rules_, nodes_->size(), [](std::size_t) { return 0.0; });
    if (order.size() < graph.order.size()) return false;
    graph.order = std::move(order);
    return true;
  }

  const Study* study_;
  const Nodes* nodes_;
  const CodedRows* rows_;
  const std::vector<ParentRules>* rules_;
};

}  // namespace sojourn::dbn::detail
