#pragma once
#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/families.hpp>
#include <sojourn/dbn/detail/structure/flag_search.hpp>
#include <sojourn/dbn/detail/structure/outcome_terms.hpp>
#include <sojourn/dbn/detail/structure/partial_sums.hpp>
#include <sojourn/dbn/detail/structure/regression_line.hpp>

namespace sojourn::dbn::detail {

/// A multinomial logistic regression on the states of nodes, on time and on their products, whose
/// terms are chosen by BIC.
class TermRegression {
 public:
  using Lines = std::span<const RegressionLine>;

  /// `terms` has those in time. There is an intercept to start from for each state but the first.
  TermRegression(const Study& study, Nodes nodes, ParentRules rules, OutcomeTerms terms,
                 const Vector<>& intercepts)
      : nodes_(std::move(nodes)),
        rules_(std::move(rules)),
        exits_(intercepts.size()),
        is_target_(!study.is_dynamic()),
        terms_(std::move(terms)) {
    for (Index exit = 0; exit < exits_; ++exit)
      fit_.coefficients.push_back({0, exit, intercepts[exit], true});
    for (std::size_t node = 0; node < nodes_.size(); ++node)
      if (rules_.allowed[node] && nodes_.state_count(node) > 1) {
        add_node(node, study.is_ordered(node));
        if (study.starts_late(node)) steady_.push_back(node);
      }
    tabulate();
  }

  [[nodiscard]] const OutcomeTerms& terms() const { return terms_; }
  [[nodiscard]] const ColumnSet& parents() const { return parents_; }
  [[nodiscard]] Index parameters() const { return std::ssize(fit_.coefficients); }
  [[nodiscard]] bool converged() const { return fit_.converged; }
  [[nodiscard]] bool changes_with_time() const { return !places_of(time).empty(); }

  /// Whether the size of the table kept out a term that promised to raise the score.
  [[nodiscard]] bool is_cramped() const { return cramped_; }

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

  /// Chooses among the terms that are offered, and then seeks a product that is lacking, for as
  /// long as the score gains.
  void choose(Lines lines) {
    cramped_ = false;
    const auto allowed = [&](const ChosenTerms& more) { return allows(more); };
    const auto joinable = [&](Index a, Index b) {
      return !terms_.share_a_node(a, b) && !unsteadies(a, b) && !unsteadies(b, a);
    };
    ChosenTerms& chosen = fit_.coefficients;
    terms_.keep_only(chosen);
    terms_.offer_near(chosen);
    bool seeks_flags = true;
    for (double score = -infinity;;) {
      const TermSelection selection = design(lines, sojourn::detail::indices_below(terms_.size()));
      fit_ = selection.select(chosen, allowed);
      if (terms_.offer_near(chosen)) continue;
      if (!selection.gains(fit_, score)) break;
      score = selection.score(fit_);
      seeks_flags = seeks_flags && add_lacking_flags(lines);
      if (seeks_flags) continue;
      auto product = selection.lacking_product(chosen, terms_.standing(), joinable, allowed);
      if (!product) break;
      chosen = std::move(product->coefficients);
      chosen.back().column = terms_.add_product(product->a, product->b);
      terms_.offer_near(chosen);
    }
    tabulate();
  }

  /// Fits the terms that are chosen.
  void refit(Lines lines) {
    fit_ = fitted(fit_.coefficients, lines);
    tabulate();
  }

  /// Refits without a parent that is not required.
  void drop(std::size_t node, Lines lines) {
    std::erase_if(fit_.coefficients,
                  [&](const ChosenTerm& c) { return terms_.involves(c.column, node); });
    refit(lines);
  }

  /// The log-likelihood that each parent adds to the others, beyond what chance would: for its d
  /// coefficients b with the covariance V, (b' V^-1 b - d) / 2.
  [[nodiscard]] std::vector<double> worth_of_parents() const {
    const Matrix<> covariance =
        fit_.information.ldlt().solve(Matrix<>::Identity(parameters(), parameters()));
    Vector<> values(parameters());
    for (Index i = 0; const ChosenTerm& c : fit_.coefficients) values[i++] = c.value;
    std::vector<double> worth;
    for (const std::size_t node : parents_) {
      const std::vector<Index> own = places_of(node);
      const Vector<> b = values(own);
      const Matrix<> v = covariance(own, own);
      worth.push_back(own.empty() ? 0
                                  : (b.dot(v.ldlt().solve(b)) - static_cast<double>(b.size())) / 2);
    }
    return worth;
  }

  /// The odds of a state against the first.
  [[nodiscard]] double odds(const StateColumns& states, std::size_t row, Index period,
                            Index state) const {
    double joint = 0;
    for (const ChosenTerm& c : products_)
      if (c.exit + 1 == state) joint += c.value * value(c.column, states, row, period);
    double product = baseline_odds_(period, state) * (joint == 0 ? 1 : std::exp(joint));
    for (const std::size_t node : parents_)
      product *= odds_(to_index(nodes_.offset(node) + states[node][row]), state);
    return product;
  }

  /// For a table whose parents are these, after others that have `idle` states and no effect.
  [[nodiscard]] Formula formula(Index idle) const {
    const Index periods = changes_with_time() ? terms_.periods() : 1;
    Formula formula{.baseline = baseline_.topRows(periods)};
    formula.effects.setZero(idle + states_before(nodes_.size()), exits_ + 1);
    for (const std::size_t node : parents_) {
      const Index count = to_index(nodes_.state_count(node));
      formula.effects.middleRows(idle + states_before(node), count) =
          effects_.middleRows(to_index(nodes_.offset(node)), count);
    }
    formula.products.reserve(products_.size());
    for (const ChosenTerm& c : products_)
      formula.products.push_back(product_term(c, periods, idle));
    return formula;
  }

 private:
  static constexpr std::size_t time = OutcomeTerms::time, most_design_entries = 250'000'000;

  /// Of the coefficients that involve a node.
  [[nodiscard]] std::vector<Index> places_of(std::size_t node) const {
    return sojourn::detail::indices_where(parameters(), [&](Index i) {
      return terms_.involves(fit_.coefficients[to_size(i)].column, node);
    });
  }

  /// Whether the product of two columns would let a steady node's effect change with time.
  [[nodiscard]] bool unsteadies(Index a, Index b) const {
    return !steady_.empty() && terms_.involves(a, time) &&
           std::ranges::any_of(steady_, [&](std::size_t node) { return terms_.involves(b, node); });
  }

  /// Those of the parents that come before a node.
  [[nodiscard]] Index states_before(std::size_t node) const {
    Index count = 0;
    for (const std::size_t parent : parents_)
      if (parent < node) count += to_index(nodes_.state_count(parent));
    return count;
  }

  [[nodiscard]] ProductTerm product_term(const ChosenTerm& c, Index periods, Index idle) const {
    ProductTerm term{.log_odds = std::vector(to_size(exits_ + 1), 0.0),
                     .by_period = std::vector(to_size(periods), 1.0),
                     .by_parent = std::vector(to_size(idle + states_before(nodes_.size())), 1.0)};
    term.log_odds[to_size(c.exit + 1)] = c.value;
    for (const Index f : terms_.factors(c.column)) {
      const auto& [node, values] = terms_.factor(f);
      if (node == time)
        Array<>::Map(term.by_period.data(), periods) *= values.head(periods).array();
      else
        Array<>::Map(&term.by_parent[to_size(idle + states_before(node))], values.size()) *=
            values.array();
    }
    return term;
  }

  void add_node(std::size_t node, bool ordered) {
    const Index width = to_index(nodes_.state_count(node)), first = terms_.size();
    terms_.add_node(node, width, ordered);
    for (Index state = 0; state < width; ++state)
      if (!ordered || state == 0 || state == width - 1) flags_.push_back({node, state});
    if (!std::ranges::binary_search(rules_.required, node)) return;
    for (Index column = first; column < (ordered ? first + 1 : first + width - 1); ++column)
      for (Index exit = 0; exit < exits_; ++exit)
        fit_.coefficients.push_back({column, exit, 0, true});
  }

  /// Of each state, for each line.
  [[nodiscard]] Matrix<> chances(Lines lines) const {
    Matrix<> all(lines.size(), exits_ + 1);
    for (Index state = 0; state <= exits_; ++state)
      for (Index i = 0; const RegressionLine& line : lines)
        all(i++, state) = odds(*line.states, line.row, line.period, state);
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

  /// Adds a term for having none of some flags, if it is plainly lacking: it gains BIC's penalty,
  /// and 2 for each flag. Its parents can then be in no partial sum, so a doubtful one would cost.
  bool add_lacking_flags(Lines lines) {
    tabulate();
    if (std::ssize(parents_) < FlagSearch::least_flags) return false;
    const RareFlags rare(flags_, lines);
    if (std::ssize(rare.flags) < FlagSearch::least_flags) return false;
    const Matrix<> counts = counts_of(lines);
    const auto [found, exit] =
        likeliest_flags(rare.columns, effects_of(rare.flags), counts, chances(lines));
    const double needed = bic_penalty(counts.sum()) + 2 * static_cast<double>(found.flags.size());
    constexpr double understated = 4;  // the other terms do not move in the search
    if (found.flags.empty() || understated * found.gain < needed) return false;
    std::vector<OutcomeTerms::Factor> absences;
    for (const Index j : found.flags) {
      const auto& [node, state] = rare.flags[to_size(j)];
      const Index width = to_index(nodes_.state_count(node));
      absences.push_back({node, Vector<>::Ones(width) - Vector<>::Unit(width, state)});
    }
    OutcomeTerms before = terms_;
    ChosenTerms more = fit_.coefficients;
    more.push_back({.column = terms_.add_product(std::move(absences)), .exit = exit});
    TermSelection::Fit with = fitted(more, lines);
    const bool gains = with.value - fit_.value > needed && allows(more);
    if (gains)
      fit_ = std::move(with);
    else
      terms_ = std::move(before);
    return gains;
  }

  [[nodiscard]] TermSelection::Fit fitted(const ChosenTerms& coefficients, Lines lines) const {
    const auto [columns, own] = renumbered(coefficients);
    TermSelection::Fit fit = design(lines, columns).fit(own);
    for (ChosenTerm& c : fit.coefficients) c.column = columns[to_size(c.column)];
    return fit;
  }

  [[nodiscard]] Matrix<> counts_of(Lines lines) const {
    Matrix<> counts = Matrix<>::Zero(std::ssize(lines), exits_ + 1);
    for (Index i = 0; const RegressionLine& line : lines) counts(i++, line.state) = line.weight;
    return counts;
  }

  /// `nodes`, with those of the terms that have at least so many factors.
  [[nodiscard]] ColumnSet with_nodes_of(const ChosenTerms& coefficients, std::size_t least_factors,
                                        ColumnSet nodes) const {
    for (const ChosenTerm& c : coefficients) {
      if (terms_.factors(c.column).size() < least_factors) continue;
      for (const Index f : terms_.factors(c.column))
        if (const std::size_t node = terms_.factor(f).node;
            node != time && !std::ranges::binary_search(nodes, node))
          nodes = toggled(nodes, node);
    }
    return nodes;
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
    const ColumnSet parents = with_nodes_of(coefficients, 1, rules_.required);
    if (parents.size() > rules_.most) return false;
    const double interacting = joint_states(nodes_, with_nodes_of(coefficients, 2, {}));
    const bool fits = joint_states(nodes_, parents) <= most_family_cells ||
                      (is_target_ && PartialSums::can_hold(exits_, interacting));
    cramped_ = cramped_ || !fits;
    return fits;
  }

  void tabulate() {
    parents_ = with_nodes_of(fit_.coefficients, 1, rules_.required);
    products_.clear();
    baseline_.setZero(terms_.periods(), exits_ + 1);
    effects_.setZero(to_index(nodes_.total_states()), exits_ + 1);
    for (const ChosenTerm& c : fit_.coefficients) {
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

  [[nodiscard]] TermSelection design(Lines lines, const std::vector<Index>& columns) const {
    require<LimitError>(lines.size() * columns.size() <= most_design_entries,
                        "a node's regression is limited to ", most_design_entries,
                        " slices times terms; use longer slices or fewer columns");
    Matrix<> values(lines.size(), columns.size());
    for (Index j = 0; const Index column : columns) {
      for (Index i = 0; const RegressionLine& line : lines)
        values(i++, j) = value(column, *line.states, line.row, line.period);
      ++j;
    }
    return {std::move(values), counts_of(lines), is_target_};
  }

  Nodes nodes_;
  ParentRules rules_;
  Index exits_;     // the states but the first
  bool is_target_;  // which may have partial sums, and so has room for faint terms
  OutcomeTerms terms_;
  std::vector<Flag> flags_;  // each category, and the ends of ordered states
  TermSelection::Fit fit_;
  ChosenTerms products_;
  ColumnSet parents_, steady_;
  Matrix<> baseline_, effects_;  // log-odds, for each period and for each state of every node
  Matrix<> baseline_odds_, odds_;
  bool cramped_ = false;
};

}  // namespace sojourn::dbn::detail
