#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/families.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>
#include <sojourn/dbn/detail/structure/term_selection.hpp>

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
/// nodes and on time, among those with no exit yet.
///
/// A subject who is censored after a share f of a slice had the chance q^(1 - f) of lasting the
/// rest, where q is that of lasting a whole slice. Counting that chance as seen gives an unbiased
/// estimating equation, which is that of a survivor with the weight (q^(1 - f) - q) / (1 - q).
class OutcomeModel {
 public:
  OutcomeModel(const Study& study, Nodes nodes, const CodedSlices& slices, ParentRules rules,
               Index exits)
      : nodes_(std::move(nodes)), slices_(&slices), rules_(std::move(rules)), exits_(exits) {
    std::vector<double> exit_slices;
    for (std::size_t subject = 0; subject < slices.subjects(); ++subject)
      if (slices.endings[subject].exit != Outcome::censored)
        exit_slices.push_back(
            static_cast<double>(slices.starts[subject + 1] - slices.starts[subject]));
    std::ranges::sort(exit_slices);
    if (!study.options().steady_outcome && !exit_slices.empty()) find_periods(exit_slices);
    terms_.push_back({time, Vector<>::Ones(periods())});
    const double chance =
        (static_cast<double>(exit_slices.size()) + 0.5) / static_cast<double>(slices.size() + 1);
    for (Index exit = 0; exit < exits; ++exit)
      coefficients_.push_back({0, exit, std::log(chance / static_cast<double>(exits)), true});
    if (periods() > 1) add_terms_in_time(exit_slices);
    for (std::size_t node = 0; node < nodes_.size(); ++node)
      if (rules_.allowed[node] && nodes_.state_count(node) > 1)
        add_terms(node, study.is_ordered(node));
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
      cramped_ = false;
      fit = regression(completions, all_columns()).select(coefficients_, [&](const auto& more) {
        return allows(more);
      });
    } else {
      const auto [columns, own] = renumbered(coefficients_);
      fit = regression(completions, columns).fit(own);
      for (ChosenTerm& c : fit.coefficients) c.column = columns[to_size(c.column)];
    }
    coefficients_ = fit.coefficients;
    converged_ = fit.converged;
    tabulate();
  }

  /// A node whose effect plainly depends on another, or else on time. The table cannot show that.
  struct Interaction {
    std::size_t node;
    std::optional<std::size_t> other;
  };

  [[nodiscard]] std::optional<Interaction> interaction(const StateColumns& completion) const {
    std::vector<std::size_t> groups;
    groups.reserve(terms_.size());
    for (const Term& term : terms_) groups.push_back(term.node);
    const auto columns =
        regression({&completion, 1}, all_columns()).lacking_product(coefficients_, groups);
    if (!columns) return {};
    const auto [node, other] =
        std::minmax(groups[to_size(columns->first)], groups[to_size(columns->second)]);
    return Interaction{node, other == time ? std::nullopt : std::optional(other)};
  }

  /// The chance of what was seen after slice t, which is `row` of `states`.
  [[nodiscard]] double chance(const StateColumns& states, std::size_t row, std::size_t t,
                              SliceExit after) const {
    double total = 1, seen = 1;
    const Index period = period_of(t + 1);
    for (Index state = 1; state <= exits_; ++state) {
      double odds = baseline_odds_(period, state);
      for (const std::size_t node : parents_)
        odds *= odds_(to_index(nodes_.offset(node) + states[node][row]), state);
      total += odds;
      if (state == after.state) seen = odds;
    }
    return after.share == 1 ? seen / total : std::pow(total, -after.share);
  }

  /// The table for later slices, if the outcome is the node after all others.
  [[nodiscard]] Table table() const {
    const bool changes = std::ranges::any_of(coefficients_, [&](const ChosenTerm& c) {
      return c.column > 0 && terms_[to_size(c.column)].node == time;
    });
    Table result{.parents = {{nodes_.size(), true}}};
    for (const std::size_t node : parents_) result.parents.push_back({node, true});
    if (changes) result.changes = changes_;
    Formula formula{.baseline = baseline_.topRows(to_index(result.periods()))};
    Index rows = exits_ + 1;
    for (const std::size_t node : parents_) rows += to_index(nodes_.state_count(node));
    formula.effects.setZero(rows, exits_ + 1);
    for (Index row = exits_ + 1; const std::size_t node : parents_) {
      const Index count = to_index(nodes_.state_count(node));
      formula.effects.middleRows(row, count) =
          effects_.middleRows(to_index(nodes_.offset(node)), count);
      row += count;
    }
    for (Index exit = 1; exit <= exits_; ++exit) formula.absorbing.push_back(to_size(exit));
    result.formula = std::move(formula);
    return result;
  }

 private:
  /// A column of the regression: a value for each state of a node, or for each period.
  struct Term {
    std::size_t node;
    Vector<> values;
  };

  static constexpr std::size_t time = SIZE_MAX;  // in place of a node
  static constexpr std::size_t most_periods = 20, most_design_entries = 250'000'000;

  [[nodiscard]] std::vector<Index> all_columns() const {
    return sojourn::detail::indices_below(std::ssize(terms_));
  }
  [[nodiscard]] Index periods() const { return std::ssize(changes_) + 1; }
  [[nodiscard]] Index period_of(std::size_t t) const {
    return std::ranges::upper_bound(changes_, to_index(t)) - changes_.begin();
  }

  /// Each slice up to the last exit is a period; or if they are many, the periods share the exits.
  /// One more follows the last exit.
  void find_periods(const std::vector<double>& exit_slices) {
    const auto last = static_cast<std::size_t>(exit_slices.back());
    for (std::size_t k = 1; k < std::min(last, most_periods); ++k) {
      const Index slice =
          last <= most_periods
              ? to_index(k) + 1
              : static_cast<Index>(exit_slices[k * exit_slices.size() / most_periods]);
      if (slice > (changes_.empty() ? 1 : changes_.back()) && slice <= latest_change)
        changes_.push_back(slice);
    }
    if (to_index(last) < latest_change) changes_.push_back(to_index(last) + 1);
  }

  /// Time and its logarithm, as in Gompertz's and Weibull's hazards; and steps after the first
  /// period, at the quartiles of the exits, and after the last.
  void add_terms_in_time(const std::vector<double>& exit_slices) {
    Array<> middle(periods());
    for (Index k = 0; k < periods(); ++k) {
      const double first = k == 0 ? 1 : static_cast<double>(changes_[to_size(k - 1)]);
      const double end = k + 1 < periods() ? static_cast<double>(changes_[to_size(k)]) : first + 1;
      middle[k] = (first + end) / 2 - 1;
    }
    const auto add_scaled = [&](const Array<>& rising) {
      terms_.push_back({time, (rising - rising[0]) / (rising[periods() - 1] - rising[0]) - 0.5});
    };
    add_scaled(middle);
    add_scaled(middle.log());
    std::set<Index> steps{1, periods() - 1};
    for (std::size_t quarter = 1; quarter < 4; ++quarter)
      steps.insert(
          period_of(static_cast<std::size_t>(exit_slices[quarter * exit_slices.size() / 4])));
    for (const Index first : steps)
      if (first > 0) add_scaled((middle >= middle[first]).cast<double>());
  }

  /// Over ordered states, a straight trend and one that steepens towards either end. Otherwise a
  /// term for each state.
  void add_terms(std::size_t node, bool ordered) {
    const Index width = to_index(nodes_.state_count(node)), first = std::ssize(terms_);
    const Array<> trend = Array<>::LinSpaced(width, -0.5, 0.5);
    if (ordered || width == 2) terms_.push_back({node, trend});
    if (ordered && width > 2) {
      terms_.push_back({node, (trend + 0.5).square() - 0.5});
      terms_.push_back({node, (trend - 0.5).square() - 0.5});
    }
    if (!ordered && width > 2)
      for (Index state = 0; state < width; ++state)
        terms_.push_back({node, Vector<>::Unit(width, state)});
    if (!std::ranges::binary_search(rules_.required, node)) return;
    for (Index column = first; column < (ordered ? first + 1 : first + width - 1); ++column)
      for (Index exit = 0; exit < exits_; ++exit) coefficients_.push_back({column, exit, 0, true});
  }

  [[nodiscard]] ColumnSet parents_in(const ChosenTerms& coefficients) const {
    ColumnSet parents = rules_.required;
    for (const ChosenTerm& c : coefficients)
      if (const std::size_t node = terms_[to_size(c.column)].node;
          node != time && !std::ranges::binary_search(parents, node))
        parents = toggled(parents, node);
    return parents;
  }

  bool allows(const ChosenTerms& coefficients) {
    const ColumnSet parents = parents_in(coefficients);
    if (parents.size() > rules_.most) return false;
    std::size_t settings = 1;
    for (const std::size_t node : parents) settings *= nodes_.state_count(node);
    cramped_ = cramped_ || settings > most_family_cells;
    return settings <= most_family_cells;
  }

  void tabulate() {
    parents_ = parents_in(coefficients_);
    baseline_.setZero(periods(), exits_ + 1);
    effects_.setZero(to_index(nodes_.total_states()), exits_ + 1);
    for (const ChosenTerm& c : coefficients_) {
      const auto& [node, values] = terms_[to_size(c.column)];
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
          lines.push_back({&states, row, period_of(t + 1), after.state,
                           weight(states, row, t, after) / static_cast<double>(used.size())});
      }
    require<LimitError>(lines.size() * columns.size() <= most_design_entries,
                        "the outcome's regression is limited to ", most_design_entries,
                        " slices times terms; use longer slices or fewer columns");
    Matrix<> design(lines.size(), columns.size());
    Matrix<> counts = Matrix<>::Zero(design.rows(), exits_ + 1);
    for (Index j = 0; const Index column : columns) {
      const auto& [node, values] = terms_[to_size(column)];
      for (Index i = 0; const Line& line : lines)
        design(i++, j) = values[node == time ? line.period : (*line.states)[node][line.row]];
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
  std::vector<Index> changes_;
  std::vector<Term> terms_;
  ChosenTerms coefficients_;
  ColumnSet parents_;
  Matrix<> baseline_, effects_;  // log-odds, for each period and for each state of every node
  Matrix<> baseline_odds_, odds_;
  bool converged_ = false, cramped_ = false;
};

}  // namespace sojourn::dbn::detail
