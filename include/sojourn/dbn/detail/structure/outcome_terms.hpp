#pragma once
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/study.hpp>
#include <sojourn/dbn/detail/structure/term_selection.hpp>
#include <sojourn/dbn/table.hpp>

namespace sojourn::dbn::detail {

/// The columns that are offered to the outcome's regression. Each is a product of factors, and most
/// have only one. The standing columns come first, from the intercept on, and are always offered.
class OutcomeTerms {
 public:
  static constexpr std::size_t time = SIZE_MAX;  ///< In place of a node.

  /// A value for each state of a node, or for each period.
  struct Factor {
    std::size_t node;
    Vector<> values;

    [[nodiscard]] double at(const StateColumns& states, std::size_t row, Index period) const {
      return values[node == time ? period : states[node][row]];
    }
  };

  /// With the terms in time, for exits in these slices, which ascend. With none, time has no part.
  explicit OutcomeTerms(const std::vector<double>& exit_slices) {
    if (!exit_slices.empty()) find_periods(exit_slices);
    add_factor(time, Vector<>::Ones(periods()));
    if (periods() > 1) add_terms_in_time(exit_slices);
  }

  [[nodiscard]] Index size() const { return std::ssize(columns_); }
  [[nodiscard]] Index standing() const { return standing_; }
  [[nodiscard]] const Factor& factor(Index f) const { return factors_[to_size(f)]; }
  [[nodiscard]] std::span<const Index> factors(Index column) const {
    return columns_[to_size(column)];
  }

  [[nodiscard]] double value(Index column, const StateColumns& states, std::size_t row,
                             Index period) const {
    double product = 1;
    for (const Index f : factors(column)) product *= factor(f).at(states, row, period);
    return product;
  }

  [[nodiscard]] const std::vector<Index>& changes() const { return changes_; }
  [[nodiscard]] Index periods() const { return std::ssize(changes_) + 1; }
  [[nodiscard]] Index period_of(std::size_t t) const {
    return std::ranges::upper_bound(changes_, to_index(t)) - changes_.begin();
  }

  [[nodiscard]] bool involves(Index column, std::size_t node) const {
    return column > 0 &&
           std::ranges::any_of(factors(column), [&](Index f) { return factor(f).node == node; });
  }

  [[nodiscard]] bool share_a_node(Index a, Index b) const {
    return std::ranges::any_of(factors(a), [&](Index f) { return involves(b, factor(f).node); });
  }

  /// Over ordered states, a straight trend and one that steepens towards either end. Otherwise a
  /// term for each state. Steps between ordered states do not stand, so that one enters only where
  /// the trends fall short.
  void add_node(std::size_t node, Index width, bool ordered) {
    const Array<> trend = Array<>::LinSpaced(width, -0.5, 0.5);
    if (ordered || width == 2) add_factor(node, trend);
    if (ordered && width > 2) {
      add_factor(node, (trend + 0.5).square() - 0.5);
      add_factor(node, (trend - 0.5).square() - 0.5);
    }
    if (ordered && width > 3)
      for (const double from : trend.tail(width - 1))
        factors_.push_back({node, (trend >= from).cast<double>() - 0.5});
    if (!ordered && width > 2)
      for (Index state = 0; state < width; ++state) add_factor(node, Vector<>::Unit(width, state));
  }

  Index add_product(Index a, Index b) {
    std::vector<Index> product;
    std::ranges::merge(factors(a), factors(b), std::back_inserter(product));
    return column_of(product);
  }

  /// Of factors that are new.
  Index add_product(std::vector<Factor> factors) {
    std::vector<Index> product;
    for (Factor& factor : factors) {
      product.push_back(std::ssize(factors_));
      factors_.push_back(std::move(factor));
    }
    return column_of(product);
  }

  /// Offers the columns that differ from a chosen one in the shape of one factor, since the first
  /// that was found need not be the best. Returns whether any is new.
  bool offer_near(const ChosenTerms& chosen) {
    const Index before = size();
    for (const ChosenTerm& c : chosen) {
      const std::vector<Index> product = columns_[to_size(c.column)];
      for (std::size_t k = 0; k < product.size(); ++k)
        for (Index other = 1; other < std::ssize(factors_); ++other) {
          if (factor(other).node != factor(product[k]).node) continue;
          std::vector<Index> near = product;
          near[k] = other;
          column_of(near);
        }
    }
    return size() > before;
  }

  /// Withdraws the columns that neither stand nor are chosen, and renumbers the chosen.
  void keep_only(ChosenTerms& chosen) {
    const std::vector<std::vector<Index>> before = columns_;
    columns_.resize(to_size(standing_));
    for (ChosenTerm& c : chosen) c.column = column_of(before[to_size(c.column)]);
  }

 private:
  static constexpr std::size_t most_periods = 20;

  void add_factor(std::size_t node, Vector<> values) {
    columns_.push_back({std::ssize(factors_)});
    ++standing_;
    factors_.push_back({node, std::move(values)});
  }

  Index column_of(const std::vector<Index>& product) {
    const Index column = std::ranges::find(columns_, product) - columns_.begin();
    if (column == size()) columns_.push_back(product);
    return column;
  }

  /// Each slice up to the last exit is a period; or if they are many, the periods share the exits.
  /// A slice that has such a share is one by itself. One more follows the last exit. A long wait
  /// for the first share, as for births, is parted at its first exit and at its middle one.
  void find_periods(const std::vector<double>& exit_slices) {
    const auto last = static_cast<std::size_t>(exit_slices.back());
    const auto latest = [&] { return changes_.empty() ? 1 : changes_.back(); };
    const auto begin_at = [&](Index slice) {
      if (slice > latest() && slice <= std::min(to_index(last), latest_change))
        changes_.push_back(slice);
    };
    const auto after_shares = [&](double shares) {
      const double exits = shares * static_cast<double>(exit_slices.size()) / most_periods;
      return static_cast<Index>(exit_slices[static_cast<std::size_t>(exits)]);
    };
    if (last > most_periods && 5 * after_shares(1) > to_index(last))
      for (const double shares : {0.0, 0.5})
        if (after_shares(shares) < after_shares(1)) begin_at(after_shares(shares));
    for (std::size_t k = 1; k < std::min(last, most_periods); ++k) {
      const Index slice =
          last <= most_periods ? to_index(k) + 1 : after_shares(static_cast<double>(k));
      begin_at(slice == latest() ? slice + 1 : slice);
    }
    if (to_index(last) < latest_change) changes_.push_back(to_index(last) + 1);
  }

  /// Time and its logarithm, as in Gompertz's and Weibull's hazards; and steps after the first
  /// period, at the quartiles of the exits, and after the last. The square of the logarithm, for a
  /// hazard that rises and falls, does not stand.
  void add_terms_in_time(const std::vector<double>& exit_slices) {
    Array<> middle(periods());
    for (Index k = 0; k < periods(); ++k) {
      const double first = k == 0 ? 1 : static_cast<double>(changes_[to_size(k - 1)]);
      const double end = k + 1 < periods() ? static_cast<double>(changes_[to_size(k)]) : first + 1;
      middle[k] = (first + end) / 2 - 1;
    }
    const auto add_scaled = [&](const Array<>& rising) {
      add_factor(time, (rising - rising[0]) / (rising[periods() - 1] - rising[0]) - 0.5);
    };
    add_scaled(middle);
    add_scaled(middle.log());
    const Array<> logs = factors_.back().values;
    factors_.push_back({time, 4 * logs.square() - 0.5});
    std::set<Index> steps{1, periods() - 1};
    for (std::size_t quarter = 1; quarter < 4; ++quarter)
      steps.insert(
          period_of(static_cast<std::size_t>(exit_slices[quarter * exit_slices.size() / 4])));
    for (const Index first : steps)
      if (first > 0) add_scaled((middle >= middle[first]).cast<double>());
  }

  std::vector<Index> changes_;
  std::vector<Factor> factors_;
  std::vector<std::vector<Index>> columns_;
  Index standing_ = 0;
};

}  // namespace sojourn::dbn::detail
