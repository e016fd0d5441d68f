#pragma once
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/families.hpp>
#include <sojourn/dbn/detail/structure/flag_search.hpp>
#include <sojourn/dbn/detail/structure/outcome_terms.hpp>
#include <sojourn/dbn/detail/structure/regression_line.hpp>

namespace sojourn::dbn::detail {

/// The odds that a regression's terms give. Those of one factor are summed into tables.
class TermOdds {
 public:
  /// `exits` counts the states but the first.
  TermOdds(Nodes nodes, Index exits) : nodes_(std::move(nodes)), exits_(exits) {}

  void tabulate(const OutcomeTerms& terms, const ChosenTerms& coefficients, ColumnSet parents) {
    parents_ = std::move(parents);
    products_.clear();
    baseline_.setZero(terms.periods(), exits_ + 1);
    effects_.setZero(to_index(nodes_.total_states()), exits_ + 1);
    for (const ChosenTerm& c : coefficients) {
      const std::span<const Index> factors = terms.factors(c.column);
      if (factors.size() > 1) {
        products_.push_back({c.exit + 1, c.value, {}});
        for (const Index f : factors) products_.back().factors.push_back(terms.factor(f));
        continue;
      }
      const auto& [node, values] = terms.factor(factors[0]);
      Matrix<>& sums = node == time ? baseline_ : effects_;
      sums.col(c.exit + 1)
          .segment(node == time ? 0 : to_index(nodes_.offset(node)), values.size()) +=
          c.value * values;
    }
    baseline_odds_ = baseline_.array().exp();
    odds_ = effects_.array().exp();
  }

  [[nodiscard]] const ColumnSet& parents() const { return parents_; }

  [[nodiscard]] std::set<std::set<std::size_t>> interactions() const {
    std::set<std::set<std::size_t>> found;
    for (const Product& product : products_) {
      std::set<std::size_t> nodes;
      for (const OutcomeTerms::Factor& factor : product.factors) nodes.insert(factor.node);
      found.insert(std::move(nodes));
    }
    return found;
  }

  /// Of a state against the first.
  [[nodiscard]] double operator()(const StateColumns& states, std::size_t row, Index period,
                                  Index state) const {
    double joint = 0;
    for (const Product& product : products_) {
      if (product.state != state) continue;
      double value = 1;
      for (const OutcomeTerms::Factor& factor : product.factors)
        value *= factor.at(states, row, period);
      joint += product.log_odds * value;
    }
    double odds = baseline_odds_(period, state) * (joint == 0 ? 1 : std::exp(joint));
    for (const std::size_t node : parents_)
      odds *= odds_(to_index(nodes_.offset(node) + states[node][row]), state);
    return odds;
  }

  /// Of each state, for each line.
  [[nodiscard]] Matrix<> chances(std::span<const RegressionLine> lines) const {
    Matrix<> all(lines.size(), exits_ + 1);
    for (Index state = 0; state <= exits_; ++state)
      for (Index i = 0; const RegressionLine& line : lines)
        all(i++, state) = (*this)(*line.states, line.row, line.period, state);
    const Array<> totals = all.rowwise().sum();
    return all.array().colwise() / totals;
  }

  /// The log-odds of each flag (in rows), against the mean of its node's states.
  [[nodiscard]] Matrix<> effects_of(std::span<const Flag> flags) const {
    Matrix<> all(flags.size(), exits_ + 1);
    for (Index j = 0; const auto& [node, state] : flags) {
      const auto own =
          effects_.middleRows(to_index(nodes_.offset(node)), to_index(nodes_.state_count(node)));
      all.row(j++) = own.row(state) - own.colwise().mean();
    }
    return all;
  }

  /// For the first `periods`, with `idle` states of no effect before those of the parents.
  [[nodiscard]] Formula formula(Index periods, Index idle) const {
    Formula formula{.baseline = baseline_.topRows(periods)};
    formula.effects.setZero(idle + states_before(nodes_.size()), exits_ + 1);
    for (const std::size_t node : parents_) {
      const Index count = to_index(nodes_.state_count(node));
      formula.effects.middleRows(idle + states_before(node), count) =
          effects_.middleRows(to_index(nodes_.offset(node)), count);
    }
    formula.products.reserve(products_.size());
    for (const Product& product : products_)
      formula.products.push_back(product_term(product, periods, idle));
    return formula;
  }

 private:
  static constexpr std::size_t time = OutcomeTerms::time;

  struct Product {
    Index state;
    double log_odds;
    std::vector<OutcomeTerms::Factor> factors;
  };

  /// Those of the parents that come before a node.
  [[nodiscard]] Index states_before(std::size_t node) const {
    Index count = 0;
    for (const std::size_t parent : parents_)
      if (parent < node) count += to_index(nodes_.state_count(parent));
    return count;
  }

  [[nodiscard]] ProductTerm product_term(const Product& product, Index periods, Index idle) const {
    ProductTerm term{.log_odds = std::vector(to_size(exits_ + 1), 0.0),
                     .by_period = std::vector(to_size(periods), 1.0),
                     .by_parent = std::vector(to_size(idle + states_before(nodes_.size())), 1.0)};
    term.log_odds[to_size(product.state)] = product.log_odds;
    for (const auto& [node, values] : product.factors) {
      if (node == time)
        Array<>::Map(term.by_period.data(), periods) *= values.head(periods).array();
      else
        Array<>::Map(&term.by_parent[to_size(idle + states_before(node))], values.size()) *=
            values.array();
    }
    return term;
  }

  Nodes nodes_;
  Index exits_;
  ColumnSet parents_;
  std::vector<Product> products_;
  Matrix<> baseline_, effects_;  // log-odds, for each period and for each state of every node
  Matrix<> baseline_odds_, odds_;
};

}  // namespace sojourn::dbn::detail
