#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/term_regression.hpp>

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
  OutcomeModel(const Study& study, const Nodes& nodes, const CodedSlices& slices, ParentRules rules,
               Index exits)
      : slices_(&slices),
        node_(nodes.size()),
        exits_(exits),
        regression_(study, nodes, std::move(rules),
                    OutcomeTerms(study.options().steady ? std::vector<double>() : exit_slices()),
                    even_intercepts()) {}

  [[nodiscard]] const TermRegression& regression() const { return regression_; }

  /// Fits the coefficients to some completions of the slices, and if asked chooses them anew.
  void update(std::span<const StateColumns> completions, bool choose) {
    const std::vector<RegressionLine> all = lines(completions);
    choose ? regression_.choose(all) : regression_.refit(all);
  }

  /// The chance of what was seen after a row of `states`.
  [[nodiscard]] double chance(const StateColumns& states, std::size_t subject,
                              std::size_t row) const {
    return chance(states, row, period_after(subject, row), exit_after(*slices_, subject, row));
  }

  /// The table for later slices, if the outcome is the node after all others.
  [[nodiscard]] Table table() const {
    Formula formula = regression_.formula(exits_ + 1);
    for (Index exit = 1; exit <= exits_; ++exit) formula.absorbing.push_back(to_size(exit));
    Table result{.parents = {{node_, true}}, .formula = std::move(formula)};
    for (const std::size_t node : regression_.parents()) result.parents.push_back({node, true});
    if (regression_.changes_with_time()) result.changes = regression_.terms().changes();
    return result;
  }

 private:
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

  [[nodiscard]] Vector<> even_intercepts() const {
    const double any = (static_cast<double>(exit_slices().size()) + 0.5) /
                       static_cast<double>(slices_->size() + 1);
    return Vector<>::Constant(exits_, std::log(any / static_cast<double>(exits_)));
  }

  [[nodiscard]] Index period_after(std::size_t subject, std::size_t row) const {
    return regression_.terms().period_of(row - slices_->starts[subject] + 1);
  }

  [[nodiscard]] double chance(const StateColumns& states, std::size_t row, Index period,
                              SliceExit after) const {
    double total = 1, seen = 1;
    for (Index state = 1; state <= exits_; ++state) {
      const double odds = regression_.odds(states, row, period, state);
      total += odds;
      if (state == after.state) seen = odds;
    }
    return after.share == 1 ? seen / total : std::pow(total, -after.share);
  }

  /// A slice without gaps stands once, and any other once for each completion.
  [[nodiscard]] std::vector<RegressionLine> lines(std::span<const StateColumns> completions) const {
    std::vector<RegressionLine> all;
    for (std::size_t subject = 0; subject < slices_->subjects(); ++subject)
      for (std::size_t row = slices_->starts[subject]; row < slices_->starts[subject + 1]; ++row) {
        const SliceExit after = exit_after(*slices_, subject, row);
        const Index period = period_after(subject, row);
        const auto used = slices_->has_gap(row) ? completions : completions.first(1);
        for (const StateColumns& states : used)
          all.push_back({&states, row, period, after.state,
                         weight(states, row, period, after) / static_cast<double>(used.size())});
      }
    return all;
  }

  [[nodiscard]] double weight(const StateColumns& states, std::size_t row, Index period,
                              SliceExit after) const {
    if (after.share == 1) return 1;
    const double q = chance(states, row, period, {});
    return q > 1 - 1e-9 ? after.share : (std::pow(q, 1 - after.share) - q) / (1 - q);
  }

  const CodedSlices* slices_;
  std::size_t node_;
  Index exits_;
  TermRegression regression_;
};

}  // namespace sojourn::dbn::detail
