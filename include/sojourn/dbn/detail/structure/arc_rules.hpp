#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/dbn/compact_tables.hpp>
#include <sojourn/dbn/detail/structure/order_search.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>

// What the user allows, in terms of columns. With n nodes, column n + i is node i a slice earlier.
namespace sojourn::dbn::detail {

[[nodiscard]] inline std::vector<Parent> parents_of(const ColumnSet& columns, std::size_t nodes) {
  std::vector<Parent> parents;
  for (const std::size_t column : columns) parents.push_back({column % nodes, column >= nodes});
  return parents;
}

/// Those of `n` nodes that may have parents, each after its own, and otherwise in order of `cost`.
/// Any on or below a cycle are left out.
[[nodiscard]] inline std::vector<std::size_t> order_of(
    const std::vector<ColumnSet>& parents, const std::vector<ParentRules>& rules, std::size_t n,
    const std::function<double(std::size_t)>& cost) {
  std::vector<Table> tables(n);
  for (std::size_t node = 0; node < n; ++node) tables[node].parents = parents_of(parents[node], n);
  std::vector<std::size_t> order = parents_first(tables, cost);
  std::erase_if(order, [&](std::size_t node) { return rules[node].allowed.empty(); });
  return order;
}

/// The BIC of a table with few parameters, from the counts of a full one. It has no BDeu.
[[nodiscard]] inline double compact_score(Form form, const Nodes& nodes, std::size_t node,
                                          const ColumnSet& parents,
                                          const std::vector<double>& counts) {
  constexpr double slight_prior = 0.01;  // it ends a fit whose maximum is at infinity
  const FittedTable fit =
      fit_table(nodes, node, compact_table(form, nodes, node, parents_of(parents, nodes.size())),
                counts, slight_prior);
  const double rows = Vector<>::Map(counts.data(), std::ssize(counts)).sum();
  return fit.log_likelihood - static_cast<double>(fit.parameters) * bic_penalty(rows);
}

/// The rules of a target's regression, which is offered no node that is `below` the target.
[[nodiscard]] inline ParentRules among_the_rest(ParentRules rules, const std::vector<bool>& below) {
  for (std::size_t node = 0; node < below.size(); ++node)
    if (below[node]) rules.allowed[node] = false;
  return rules;
}

class ArcRules {
 public:
  ArcRules(const Study& study, Nodes nodes) : study_(&study), nodes_(std::move(nodes)) {
    const StructureOptions& options = study.options();
    const std::size_t n = study.size();
    require(options.most_parents.value_or(0) >= 0, "the limit on parents cannot be negative");
    const ParentRules any{.most = to_size(options.most_parents.value_or(to_index(2 * n + 1)))};
    rules_.first.assign(n, any);
    if (study.is_dynamic()) rules_.later.assign(2 * n, any);
    for (std::size_t node = 0; node < n; ++node) allow_parents(node);
    if (study.table().outcome) {
      require(any.most > 0, "the outcome needs one parent at least, which is its previous state");
      outcome_ = {.allowed = std::vector<bool>(n, true), .most = any.most - 1};
    }
    for (const NamedArc& arc : options.forbidden) forbid(arc);
    for (const NamedArc& arc : options.required) insist(arc);
    for (const auto& [name, form] : options.forms) make_compact(name, form);
    for (std::size_t node = study.measures(); node < n; ++node)
      study.is_level(node) ? follow_source(node) : confine_period(node);
    if (study.may_regress_target(nodes_)) surcharge_arcs_of(nodes_.index(options.target));
  }

  [[nodiscard]] const std::vector<ParentRules>& operator[](Slice slice) const {
    return rules_[slice];
  }

  /// Its columns are the nodes, each a slice earlier.
  [[nodiscard]] const ParentRules& outcome() const { return outcome_; }

  /// Takes a target's parents out of the search, and returns the rules of its regression. No arc
  /// may then run from the target, or from a node that is `below` it, to any of the rest.
  [[nodiscard]] ParentRules split_at(std::size_t target, const std::vector<bool>& below) {
    const ParentRules own = std::exchange(rules_.first[target], {std::vector<bool>(below.size())});
    for (std::size_t node = 0; node < below.size(); ++node) {
      if (below[node]) continue;
      rules_.first[node] = among_the_rest(rules_.first[node], below);
      rules_.first[node].allowed[target] = false;
    }
    return among_the_rest(own, below);
  }

  /// Leaves the `causes` of a target no parents but each other, and required ones.
  void put_first(const ColumnSet& causes) {
    for (const std::size_t node : causes) {
      ParentRules& rules = rules_.first[node];
      for (std::size_t other = 0; other < rules.allowed.size(); ++other)
        if (!std::ranges::binary_search(causes, other) &&
            !std::ranges::binary_search(rules.required, other))
          rules.allowed[other] = false;
    }
  }

  /// Among cases, leaves each node so many parents, or its required ones; and one more if the
  /// target may be among them.
  void thin(std::size_t most, std::size_t target) {
    for (ParentRules& rules : rules_.first)
      rules.most = std::min(
          rules.most, std::max(rules.required.size(), most + (rules.allowed[target] ? 1 : 0)));
  }

  /// The required arcs, and each node's own past where it may have it, in a random order.
  [[nodiscard]] OrderedGraph start(Slice slice, Random& random) const {
    const std::size_t n = study_->size();
    OrderedGraph graph{.parents = std::vector<ColumnSet>(rules_[slice].size())};
    if (rules_[slice].empty()) return graph;
    std::size_t children = 0;
    std::vector<double> draws;
    for (std::size_t node = 0; node < n; ++node) {
      const ParentRules& rules = rules_[slice][node];
      ColumnSet& parents = graph.parents[node] = rules.required;
      if (rules.allowed.size() > n && rules.allowed[n + node] && parents.empty() && rules.most > 0)
        parents = {n + node};
      children += rules.allowed.empty() ? 0 : 1;
      draws.push_back(random.uniform());
    }
    graph.order =
        order_of(graph.parents, rules_[slice], n, [&](std::size_t node) { return draws[node]; });
    require(graph.order.size() == children, "the required arcs form a cycle");
    return graph;
  }

 private:
  /// In later slices a constant node has no parents to find, and is a parent within its slice.
  void allow_parents(std::size_t node) {
    const std::size_t n = study_->size();
    rules_.first[node].allowed.assign(n, true);
    rules_.first[node].allowed[node] = false;
    if (!study_->is_dynamic() || study_->is_constant(node)) return;
    std::vector<bool>& allowed = rules_.later[node].allowed = rules_.first[node].allowed;
    for (std::size_t parent = 0; parent < n; ++parent)
      allowed.push_back(!study_->is_constant(parent));
  }

  /// A usual level depends on its measure and on its own past. It may be a parent, from the slice
  /// before, wherever its measure may.
  void follow_source(std::size_t level) {
    const std::size_t n = study_->size(), source = study_->source(level);
    for (std::size_t node = 0; node < study_->measures(); ++node) {
      rules_.first[node].allowed[level] = false;
      if (study_->is_constant(node)) continue;
      std::vector<bool>& allowed = rules_.later[node].allowed;
      allowed[level] = false;
      allowed[n + level] = allowed[n + source];
    }
    if (study_->table().outcome) outcome_.allowed[level] = outcome_.allowed[source];
    for (const Slice slice : both_slices) {
      ParentRules& rules = rules_[slice][level];
      rules.required = slice == Slice::first ? ColumnSet{source} : ColumnSet{source, n + level};
      for (std::size_t column = 0; column < rules.allowed.size(); ++column)
        rules.allowed[column] = std::ranges::binary_search(rules.required, column);
    }
  }

  /// The period has no parents, and is one only within a later slice. The outcome has its own terms
  /// in time.
  void confine_period(std::size_t period) {
    for (const Slice slice : both_slices) {
      std::vector<bool>& own = rules_[slice][period].allowed;
      own.assign(own.size(), false);
      for (ParentRules& rules : rules_[slice])
        if (!rules.allowed.empty())
          rules.allowed.back() = false;  // in the slice before, or slice 0
    }
    for (std::size_t node = 0; node < study_->measures(); ++node)
      if (!study_->is_constant(node) && study_->starts_late(node))
        rules_.later[node].allowed[period] = false;
    if (study_->table().outcome) outcome_.allowed[period] = false;
  }

  /// Among many columns and few cases, chance gives some arcs more than BIC asks. Those of a target
  /// must gain what the best idle one would in one table of 30: half a quantile of chi-square.
  void surcharge_arcs_of(std::size_t target) {
    const std::size_t n = nodes_.size();
    const double penalty = bic_penalty(static_cast<double>(study_->subjects()));
    for (ParentRules& rules : rules_.first) rules.surcharges.resize(n);
    for (std::size_t node = 0; node < n; ++node) {
      const double d = (states(node) - 1) * (states(target) - 1);
      if (d == 0) continue;
      const double by_chance =
          boost::math::gamma_q_inv(d / 2, 1 / (30 * static_cast<double>(n)), MathPolicy());
      rules_.first[node].surcharges[target] = rules_.first[target].surcharges[node] =
          std::max(0.0, by_chance - d * penalty);
    }
  }

  [[nodiscard]] bool is_outcome(const std::string& name) const {
    return study_->table().outcome && study_->table().outcome->name == name;
  }

  /// The sets of rules that an arc touches, each with the arc's column.
  [[nodiscard]] std::vector<std::pair<ParentRules*, std::size_t>> places(const NamedArc& arc) {
    require(!arc.previous || study_->is_dynamic(), "cases have no previous slice, so no arc from '",
            arc.parent(), "'");
    const std::size_t from = nodes_.index(arc.from);
    if (is_outcome(arc.to)) return {{&outcome_, from}};
    const std::size_t to = nodes_.index(arc.to);
    std::vector<std::pair<ParentRules*, std::size_t>> found;
    if (!arc.previous) found.emplace_back(&rules_.first[to], from);
    if (study_->is_dynamic() && !study_->is_constant(to))
      found.emplace_back(&rules_.later[to],
                         arc.previous && !study_->is_constant(from) ? study_->size() + from : from);
    return found;
  }

  void forbid(const NamedArc& arc) {
    std::vector<std::string> parents{arc.from}, children{arc.to};
    if (arc.from == "*") parents = nodes_.names().names();
    if (arc.to == "*") children = nodes_.names().names();
    if (const auto& outcome = study_->table().outcome; outcome && arc.to == "*")
      children.push_back(outcome->name);
    require(!is_outcome(arc.from), "the outcome '", arc.from,
            "' is a parent of itself and of no other node, so its arcs cannot be chosen");
    for (const std::string& from : parents)
      for (const std::string& to : children)
        for (const auto& [rules, column] : places({from, to, arc.previous}))
          rules->allowed[column] = false;
  }

  void insist(const NamedArc& arc) {
    const std::string name = "the required arc from '" + arc.parent() + "' to '" + arc.to + "'";
    if (arc.previous && arc.from == arc.to &&
        (is_outcome(arc.to) || study_->is_constant(nodes_.index(arc.to))))
      return;  // it is always there
    require(!is_outcome(arc.from), name, " leaves the outcome, after which nothing is measured");
    require(arc.previous || arc.from != arc.to, name, " is a cycle");
    const auto found = places(arc);
    require(!found.empty(), name, " cannot be, since '", arc.to, "' never changes");
    for (const auto& [rules, column] : found) {
      require(rules->allowed[column], name, " is forbidden as well");
      if (!std::ranges::binary_search(rules->required, column))
        rules->required = toggled(rules->required, column);
      require(rules->required.size() <= rules->most, name, " passes the limit on parents");
      double cells = is_outcome(arc.to) ? 1 : states(nodes_.index(arc.to));
      for (const std::size_t parent : rules->required) cells *= states(parent % nodes_.size());
      require<LimitError>(cells <= most_family_cells, name, " would make a table of more than ",
                          most_family_cells, " entries");
    }
  }

  [[nodiscard]] double states(std::size_t node) const {
    return static_cast<double>(nodes_.state_count(node));
  }

  void make_compact(const std::string& name, Form form) {
    if (is_outcome(name)) {
      require(form == Form::logistic, "the outcome's table is always logistic");
      return;
    }
    const std::size_t node = nodes_.index(name);
    require(form == Form::logistic || study_->is_ordered(node), "a noisy table needs the order of ",
            "the states of '", name, "' (--order)");
    const auto score = [nodes = nodes_, node, form](const ColumnSet& parents,
                                                    const std::vector<double>& counts) {
      return compact_score(form, nodes, node, parents, counts);
    };
    for (const Slice slice : both_slices)
      if (!rules_[slice].empty()) rules_[slice][node].compact = score;
  }

  const Study* study_;
  Nodes nodes_;
  BySlice<std::vector<ParentRules>> rules_;
  ParentRules outcome_;
};

}  // namespace sojourn::dbn::detail
