#pragma once
#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/families.hpp>
#include <sojourn/dbn/detail/structure/outcome_terms.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>

namespace sojourn::dbn::detail {

/// What became of a subject between one slice and the next.
struct SliceExit {
  Index state = 0;   ///< Of the outcome: 0, or an exit plus 1.
  double share = 1;  ///< Of the time between them that was seen.
};

[[nodiscard]] inline SliceExit exit_after(const CodedSlices& slices, std::size_t subject,
                                          std::size_t row) {
  if (row + 1 < slices.starts[subject + 1]) return {};
  const Ending& ending = slices.endings[subject];
  return ending.exit == Outcome::censored ? SliceExit{0, ending.share}
                                          : SliceExit{ending.exit + 1, 1};
}

/// The outcome's table: a multinomial logistic regression of the next slice's state on this slice's
/// nodes, on time and on their products, among those with no exit yet.
///
/// A subject who is censored after a share f of a slice had the chance q^(1 - f) of lasting the
/// rest, where q is that of lasting a whole slice. Counting that chance as seen gives an unbiased
/// estimating equation, which is that of a survivor with the weight (q^(1 - f) - q) / (1 - q).
class OutcomeModel {
 public:
  OutcomeModel(const Study& study, Nodes nodes, const CodedSlices& slices, ParentRules rules,
               Index exits)
      : nodes_(std::move(nodes)),
        slices_(&slices),
        rules_(std::move(rules)),
        exits_(exits),
        terms_(study.options().steady ? std::vector<double>() : exit_slices()) {
    const double chance =
        (static_cast<double>(exit_slices().size()) + 0.5) / static_cast<double>(slices.size() + 1);
    for (Index exit = 0; exit < exits; ++exit)
      coefficients_.push_back({0, exit, std::log(chance / static_cast<double>(exits)), true});
    for (std::size_t node = 0; node < nodes_.size(); ++node)
      if (rules_.allowed[node] && nodes_.state_count(node) > 1)
        add_node(node, study.is_ordered(node));
    tabulate();
  }

  [[nodiscard]] const ColumnSet& parents() const { return parents_; }
  [[nodiscard]] Index parameters() const { return std::ssize(coefficients_); }
  [[nodiscard]] bool converged() const { return converged_; }

  /// Whether the size of the table kept out a parent that promised to raise the score.
  [[nodiscard]] bool is_cramped() const { return cramped_; }

  /// Fits the coefficients to some completions of the slices, and if asked chooses them anew.
  void update(std::span<const StateColumns> completions, bool choose) {
    TermSelection::Fit fit;
    if (choose) {
      fit = chosen_anew(completions);
    } else {
      const auto [columns, own] = renumbered(coefficients_);
      fit = regression(completions, columns).fit(own);
      for (ChosenTerm& c : fit.coefficients) c.column = columns[to_size(c.column)];
    }
    coefficients_ = fit.coefficients;
    converged_ = fit.converged;
    tabulate();
  }

  /// The sets of nodes that share a product. `OutcomeTerms::time` comes last in its set.
  [[nodiscard]] std::set<std::set<std::size_t>> interactions() const {
    std::set<std::set<std::size_t>> found;
    for (const ChosenTerm& c : products_) {
      std::set<std::size_t> nodes;
      for (const Index f : terms_.factors(c.column)) nodes.insert(terms_.factor(f).node);
      found.insert(std::move(nodes));
    }
    return found;
  }

  /// The chance of what was seen after slice t, which is `row` of `states`.
  [[nodiscard]] double chance(const StateColumns& states, std::size_t row, std::size_t t,
                              SliceExit after) const {
    double total = 1, seen = 1;
    const Index period = terms_.period_of(t + 1);
    for (Index state = 1; state <= exits_; ++state) {
      double joint = 0;
      for (const ChosenTerm& c : products_)
        if (c.exit + 1 == state) joint += c.value * value(c.column, states, row, period);
      double odds = baseline_odds_(period, state) * (joint == 0 ? 1 : std::exp(joint));
      for (const std::size_t node : parents_)
        odds *= odds_(to_index(nodes_.offset(node) + states[node][row]), state);
      total += odds;
      if (state == after.state) seen = odds;
    }
    return after.share == 1 ? seen / total : std::pow(total, -after.share);
  }

  /// The table for later slices, if the outcome is the node after all others.
  [[nodiscard]] Table table() const {
    Table result{.parents = {{nodes_.size(), true}}};
    for (const std::size_t node : parents_) result.parents.push_back({node, true});
    if (std::ranges::any_of(coefficients_,
                            [&](const ChosenTerm& c) { return terms_.involves(c.column, time); }))
      result.changes = terms_.changes();
    result.formula = formula(to_index(result.periods()));
    return result;
  }

 private:
  static constexpr std::size_t time = OutcomeTerms::time, most_design_entries = 250'000'000;

  /// The rows of effects before a node's: those of the outcome's own past, and of earlier parents.
  [[nodiscard]] Index first_effect(std::size_t node) const {
    Index row = exits_ + 1;
    for (const std::size_t parent : parents_)
      if (parent < node) row += to_index(nodes_.state_count(parent));
    return row;
  }

  [[nodiscard]] Formula formula(Index periods) const {
    Formula formula{.baseline = baseline_.topRows(periods)};
    formula.effects.setZero(first_effect(nodes_.size()), exits_ + 1);
    for (const std::size_t node : parents_) {
      const Index count = to_index(nodes_.state_count(node));
      formula.effects.middleRows(first_effect(node), count) =
          effects_.middleRows(to_index(nodes_.offset(node)), count);
    }
    for (Index exit = 1; exit <= exits_; ++exit) formula.absorbing.push_back(to_size(exit));
    formula.products.reserve(products_.size());
    for (const ChosenTerm& c : products_) formula.products.push_back(product_term(c, periods));
    return formula;
  }

  [[nodiscard]] ProductTerm product_term(const ChosenTerm& c, Index periods) const {
    ProductTerm term{.log_odds = std::vector(to_size(exits_ + 1), 0.0),
                     .by_period = std::vector(to_size(periods), 1.0),
                     .by_parent = std::vector(to_size(first_effect(nodes_.size())), 1.0)};
    term.log_odds[to_size(c.exit + 1)] = c.value;
    for (const Index f : terms_.factors(c.column)) {
      const auto& [node, values] = terms_.factor(f);
      if (node == time)
        Array<>::Map(term.by_period.data(), periods) *= values.head(periods).array();
      else
        Array<>::Map(&term.by_parent[to_size(first_effect(node))], values.size()) *= values.array();
    }
    return term;
  }

  /// The slices in which the exits show, in order.
  [[nodiscard]] std::vector<double> exit_slices() const {
    std::vector<double> found;
    for (std::size_t subject = 0; subject < slices_->subjects(); ++subject)
      if (slices_->endings[subject].exit != Outcome::censored)
        found.push_back(
            static_cast<double>(slices_->starts[subject + 1] - slices_->starts[subject]));
    std::ranges::sort(found);
    return found;
  }

  void add_node(std::size_t node, bool ordered) {
    const Index width = to_index(nodes_.state_count(node)), first = terms_.size();
    terms_.add_node(node, width, ordered);
    if (!std::ranges::binary_search(rules_.required, node)) return;
    for (Index column = first; column < (ordered ? first + 1 : first + width - 1); ++column)
      for (Index exit = 0; exit < exits_; ++exit) coefficients_.push_back({column, exit, 0, true});
  }

  /// Chooses among the terms that are offered, and then seeks a product that is lacking, for as
  /// long as the score gains.
  [[nodiscard]] TermSelection::Fit chosen_anew(std::span<const StateColumns> completions) {
    cramped_ = false;
    const auto allowed = [&](const ChosenTerms& more) { return allows(more); };
    const auto joinable = [&](Index a, Index b) { return !terms_.share_a_node(a, b); };
    terms_.keep_only(coefficients_);
    terms_.offer_near(coefficients_);
    tabulate();
    TermSelection::Fit fit{.coefficients = coefficients_};
    for (double score = -infinity;;) {
      const TermSelection selection =
          regression(completions, sojourn::detail::indices_below(terms_.size()));
      fit = selection.select(std::move(fit.coefficients), allowed);
      if (terms_.offer_near(fit.coefficients)) continue;
      if (!selection.gains(fit, score)) return fit;
      score = selection.score(fit);
      auto product =
          selection.lacking_product(fit.coefficients, terms_.standing(), joinable, allowed);
      if (!product) return fit;
      fit.coefficients = std::move(product->coefficients);
      fit.coefficients.back().column = terms_.add_product(product->a, product->b);
      terms_.offer_near(fit.coefficients);
    }
  }

  [[nodiscard]] ColumnSet parents_in(const ChosenTerms& coefficients) const {
    ColumnSet parents = rules_.required;
    for (const ChosenTerm& c : coefficients)
      for (const Index f : terms_.factors(c.column))
        if (const std::size_t node = terms_.factor(f).node;
            node != time && !std::ranges::binary_search(parents, node))
          parents = toggled(parents, node);
    return parents;
  }

  [[nodiscard]] std::size_t settings_of(const ColumnSet& parents) const {
    std::size_t settings = 1;
    for (const std::size_t node : parents) settings *= nodes_.state_count(node);
    return settings;
  }

  [[nodiscard]] double value(Index column, const StateColumns& states, std::size_t row,
                             Index period) const {
    double product = 1;
    for (const Index f : terms_.factors(column)) {
      const auto& [node, values] = terms_.factor(f);
      product *= values[node == time ? period : states[node][row]];
    }
    return product;
  }

  bool allows(const ChosenTerms& coefficients) {
    const ColumnSet parents = parents_in(coefficients);
    if (parents.size() > rules_.most) return false;
    const bool fits = settings_of(parents) <= most_family_cells;
    cramped_ = cramped_ || !fits;
    return fits;
  }

  void tabulate() {
    parents_ = parents_in(coefficients_);
    products_.clear();
    baseline_.setZero(terms_.periods(), exits_ + 1);
    effects_.setZero(to_index(nodes_.total_states()), exits_ + 1);
    for (const ChosenTerm& c : coefficients_) {
      if (terms_.factors(c.column).size() > 1) {
        products_.push_back(c);
        continue;
      }
      const auto& [node, values] = terms_.factor(terms_.factors(c.column)[0]);
      Matrix<>& sums = node == time ? baseline_ : effects_;
      sums.col(c.exit + 1)
          .segment(node == time ? 0 : to_index(nodes_.offset(node)), values.size()) +=
          c.value * values;
    }
    baseline_odds_ = baseline_.array().exp();
    odds_ = effects_.array().exp();
  }

  /// A slice without gaps stands once, and any other once for each completion.
  [[nodiscard]] TermSelection regression(std::span<const StateColumns> completions,
                                         const std::vector<Index>& columns) const {
    struct Line {
      const StateColumns* states;
      std::size_t row;
      Index period, state;
      double weight;
    };
    std::vector<Line> lines;
    for (std::size_t subject = 0; subject < slices_->subjects(); ++subject)
      for (std::size_t row = slices_->starts[subject], t = 0; row < slices_->starts[subject + 1];
           ++row, ++t) {
        const SliceExit after = exit_after(*slices_, subject, row);
        const auto used = slices_->has_gap(row) ? completions : completions.first(1);
        for (const StateColumns& states : used)
          lines.push_back({&states, row, terms_.period_of(t + 1), after.state,
                           weight(states, row, t, after) / static_cast<double>(used.size())});
      }
    require<LimitError>(lines.size() * columns.size() <= most_design_entries,
                        "the outcome's regression is limited to ", most_design_entries,
                        " slices times terms; use longer slices or fewer columns");
    Matrix<> design(lines.size(), columns.size());
    Matrix<> counts = Matrix<>::Zero(design.rows(), exits_ + 1);
    for (Index j = 0; const Index column : columns) {
      for (Index i = 0; const Line& line : lines)
        design(i++, j) = value(column, *line.states, line.row, line.period);
      ++j;
    }
    for (Index i = 0; const Line& line : lines) counts(i++, line.state) = line.weight;
    return {std::move(design), std::move(counts)};
  }

  [[nodiscard]] double weight(const StateColumns& states, std::size_t row, std::size_t t,
                              SliceExit after) const {
    if (after.share == 1) return 1;
    const double q = chance(states, row, t, {});
    return q > 1 - 1e-9 ? after.share : (std::pow(q, 1 - after.share) - q) / (1 - q);
  }

  Nodes nodes_;
  const CodedSlices* slices_;
  ParentRules rules_;
  Index exits_;
  OutcomeTerms terms_;
  ChosenTerms coefficients_, products_;  // all of them, and those of products
  ColumnSet parents_;
  Matrix<> baseline_, effects_;  // log-odds, for each period and for each state of every node
  Matrix<> baseline_odds_, odds_;
  bool converged_ = false, cramped_ = false;
};

}  // namespace sojourn::dbn::detail
