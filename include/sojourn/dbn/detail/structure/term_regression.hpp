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
#include <sojourn/dbn/detail/structure/term_odds.hpp>
#include <sojourn/dbn/detail/structure/window_search.hpp>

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
  [[nodiscard]] const ColumnSet& parents() const { return odds_.parents(); }
  [[nodiscard]] Index parameters() const { return std::ssize(fit_.coefficients); }
  [[nodiscard]] bool converged() const { return fit_.converged; }
  [[nodiscard]] bool changes_with_time() const { return !places_of(time).empty(); }

  /// Whether the size of the table kept out a term that promised to raise the score.
  [[nodiscard]] bool is_cramped() const { return cramped_; }

  /// The sets of nodes that share a product. `OutcomeTerms::time` comes last in its set.
  [[nodiscard]] std::set<std::set<std::size_t>> interactions() const {
    return odds_.interactions();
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
      if (!product && add_lacking_window(lines)) continue;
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
    for (const std::size_t node : parents()) {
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
    return odds_(states, row, period, state);
  }

  /// For a table whose parents are these, after others that have `idle` states and no effect.
  [[nodiscard]] Formula formula(Index idle) const {
    return odds_.formula(changes_with_time() ? terms_.periods() : 1, idle);
  }

 private:
  static constexpr std::size_t time = OutcomeTerms::time, most_design_entries = 250'000'000;
  /// The most by which a search may understate a term's gain, since no other term moves in it.
  static constexpr double understated = 4;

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

  /// Adds a term for having none of some flags, if it is plainly lacking: it gains BIC's penalty,
  /// and 2 for each flag. Its parents can then be in no partial sum, so a doubtful one would cost.
  bool add_lacking_flags(Lines lines) {
    tabulate();
    if (std::ssize(parents()) < FlagSearch::least_flags) return false;
    const RareFlags rare(flags_, lines);
    if (std::ssize(rare.flags) < FlagSearch::least_flags) return false;
    const Matrix<> counts = counts_of(lines);
    const auto [found, exit] =
        likeliest_flags(rare.columns, odds_.effects_of(rare.flags), counts, odds_.chances(lines));
    const double needed = bic_penalty(counts.sum()) + 2 * static_cast<double>(found.flags.size());
    if (found.flags.empty() || understated * found.gain < needed) return false;
    std::vector<OutcomeTerms::Factor> absences;
    for (const Index j : found.flags) {
      const Flag& flag = rare.flags[to_size(j)];
      absences.push_back({flag.node, 1 - indicator(flag).array()});
    }
    return add_if_it_gains(std::move(absences), exit, needed, lines);
  }

  /// Adds a term for a window of time, if it gains more than the best of so many idle ones would.
  bool add_lacking_window(Lines lines) {
    if (terms_.periods() == 1) return false;
    tabulate();
    std::vector<Flag> groups = flags_;
    std::erase_if(groups, [&](const Flag& f) { return std::ranges::contains(steady_, f.node); });
    const WindowSearch search(groups, lines, odds_.chances(lines), terms_.periods());
    const auto& [group, first, periods, exit, gain] = search.best();
    const double needed =
        2 + std::max(bic_penalty(counts_of(lines).sum()), std::log(search.tried()));
    if (understated * gain < needed) return false;
    std::vector<OutcomeTerms::Factor> factors{{time, Vector<>::Zero(terms_.periods())}};
    factors[0].values.segment(first, periods).setOnes();
    if (group) factors.push_back({group->node, indicator(*group)});
    return add_if_it_gains(std::move(factors), exit, needed, lines);
  }

  /// For each state of the flag's node.
  [[nodiscard]] Vector<> indicator(const Flag& flag) const {
    return Vector<>::Unit(to_index(nodes_.state_count(flag.node)), flag.state);
  }

  bool add_if_it_gains(std::vector<OutcomeTerms::Factor> factors, Index exit, double needed,
                       Lines lines) {
    OutcomeTerms before = terms_;
    ChosenTerms more = fit_.coefficients;
    more.push_back({.column = terms_.add_product(std::move(factors)), .exit = exit});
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
    odds_.tabulate(terms_, fit_.coefficients, with_nodes_of(fit_.coefficients, 1, rules_.required));
  }

  [[nodiscard]] TermSelection design(Lines lines, const std::vector<Index>& columns) const {
    require<LimitError>(lines.size() * columns.size() <= most_design_entries,
                        "a node's regression is limited to ", most_design_entries,
                        " slices times terms; use longer slices or fewer columns");
    Matrix<> values(lines.size(), columns.size());
    for (Index j = 0; const Index column : columns) {
      for (Index i = 0; const RegressionLine& line : lines)
        values(i++, j) = terms_.value(column, *line.states, line.row, line.period);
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
  TermOdds odds_{nodes_, exits_};
  ColumnSet steady_;
  bool cramped_ = false;
};

}  // namespace sojourn::dbn::detail
