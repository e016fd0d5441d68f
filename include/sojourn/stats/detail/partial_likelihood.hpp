#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/efron.hpp>
#include <sojourn/stats/detail/regression_fitter.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/detail/sums.hpp>

namespace sojourn::detail {

/// Cox's partial likelihood. The design has a row for each change of the risk set, in order: a late
/// entrant has a second one, of negative weight, so that every pass reads memory in order.
///
/// A row's risk is its weight times exp(x'b). Let R and D sum the risks of all at risk at an event
/// time and of the tied events, S and E the same of risk * x, and f be Efron's share. A row expects
/// its risk times the hazards 1 / (R - f D) that it met. Then
///   log-likelihood = sum over events of x'b - log(R - f D),
///   gradient       = sum over rows of (events - expected) x,
///   information    = sum over rows of expected x x', less that over events of v v',
/// where v = (S - f E) / (R - f D) is the mean x of those at risk.
class PartialLikelihood {
 public:
  PartialLikelihood(std::vector<Change> changes, Index spells) {
    const bool has_entries =
        std::ranges::any_of(changes, [](const Change& change) { return change.is_entry(); });
    if (has_entries) drop_unexposed(changes, spells);
    std::size_t first = 0;  // earlier changes matter to no event
    while (first < changes.size() && !changes[first].is_event()) ++first;
    const std::size_t rows = changes.size() - first;
    spells_ = std::vector<Index>(rows);
    weights_.resize(to_index(rows));
    kinds_ = std::vector<Kind>(rows + 1);
    for (std::size_t row = 0, i = first; row < rows; ++row, ++i) {
      spells_[row] = changes[i].spell;
      weights_[to_index(row)] = changes[i].weight;
      kinds_[row] = static_cast<Kind>(static_cast<int>(changes[i].is_event()) *
                                      (opens_time(changes, i) ? first_event : further_event));
    }
    changes = std::vector<Change>();  // the rest can use its memory
    risks_.resize(to_index(rows));
    hazards_.resize(to_index(rows) + 1);
    missed_ = std::vector<CompensatedSum>(has_entries ? to_size(spells) : 0);
  }

  /// The spell of each row of the design.
  [[nodiscard]] const std::vector<Index>& spells() const { return spells_; }

  Quadratic operator()(const Matrix<>& design, const Vector<>& predictor) {
    if (predictor.size() == 0 || predictor.cwiseAbs().maxCoeff() <= greatest_predictor)
      return at(design, predictor);
    return at(design, within_range(predictor));
  }

 private:
  static constexpr Index block = row_block;
  static constexpr double greatest_predictor = 300;  ///< Keeps the squares of the risks finite.

  [[nodiscard]] Quadratic at(const Matrix<>& design, const Vector<>& predictor) {
    Quadratic result = Quadratic::zero(design.cols());
    missed_.empty() ? add_event_times<double>(design, predictor, result)
                    : add_event_times<CompensatedSum>(design, predictor, result);
    add_expected_events(design, result);
    return result;
  }

  /// Only differences matter, so they are taken from the median, which a stray value cannot drag.
  [[nodiscard]] static Vector<> within_range(const Vector<>& predictor) {
    Vector<> ranked = predictor;
    const auto median = ranked.begin() + ranked.size() / 2;
    std::nth_element(ranked.begin(), median, ranked.end());
    return (predictor.array() - *median).max(-greatest_predictor).min(greatest_predictor);
  }

  /// The events at one time are consecutive rows.
  enum Kind : std::uint8_t { no_event, further_event, first_event };

  /// Some rows, and the event times that begin among them, the latest first.
  struct Block {
    Index first = 0;
    Index end = 0;
    Index times = 0;
    Index next_time[block];    ///< For each row: the first of the times at which it counts.
    Index row[block];          ///< For each time: its first event,
    double at_risk[block];     ///< R,
    double weight[2 * block];  ///< and the weight of its row of `sums` in the information.
    Matrix<> sums;             ///< S for each time, and then E for each tie.
  };

  /// Leaves out the spells that fall between two event times. Their risks would only add noise.
  static void drop_unexposed(std::vector<Change>& changes, Index spells) {
    std::vector<int> met(to_size(spells));
    for (int events = 0; const Change& change : changes) {
      events += change.is_event() ? 1 : 0;
      met[to_size(change.spell)] += change.is_entry() ? -events : events;
    }
    std::erase_if(changes, [&](const Change& change) { return met[to_size(change.spell)] == 0; });
  }

  /// Goes back in time to find the risks and hazards, and puts the event times' terms in `result`.
  /// Its loops write before they know whether to, since a branch on events would be mispredicted.
  template <std::default_initializable Sum>
  void add_event_times(const Matrix<>& design, const Vector<>& predictor, Quadratic& result) {
    Block rows;
    rows.sums.resize(2 * std::min(block, design.rows()) + 8, design.cols());
    std::vector<Sum> totals(to_size(design.cols()) + 1);  // S, and last R
    hazards_[design.rows()] = 0.0;
    for (rows.end = design.rows(); rows.end > 0; rows.end = rows.first) {
      rows.first = std::max<Index>(0, rows.end - block);
      const auto these = Eigen::seqN(rows.first, rows.end - rows.first);
      risks_(these) = weights_(these).array() * predictor(these).array().exp();
      hazards_(these).setZero();
      sum_risks(rows, totals.back());
      sum_columns(rows, design, totals.data());
      result.value += add_lone_events(rows, predictor);
      Index count = rows.times;
      for (Index k = 0; k < rows.times; ++k)
        if (!is_lone(rows.row[k])) result.value += add_tie(rows, k, count, design, predictor);
      add_weighted_gram(result.information, rows.sums.topRows(count),
                        Vector<>::Map(rows.weight, count));
    }
  }

  template <std::default_initializable Sum>
  void sum_risks(Block& rows, Sum& total) const {
    Sum sum = total;
    Index times = 0;
    for (Index first = rows.first, i = rows.end - 1; i >= first; --i) {
      sum += risks_[i];
      rows.next_time[i - first] = times;
      rows.row[times] = i;
      rows.at_risk[times] = static_cast<double>(sum);
      times += kinds_[to_size(i)] == first_event ? 1 : 0;
    }
    total = sum;
    rows.times = times;
  }

  /// Takes `width` columns at once, or what is left of them.
  template <int width = 4, std::default_initializable Sum>
  void sum_columns(Block& rows, const Matrix<>& design, Sum* totals, Index j = 0) const {
    for (; j + width <= design.cols(); j += width) {
      Sum sum[width];
#pragma GCC unroll 4
      for (int c = 0; c < width; ++c) sum[c] = totals[j + c];
      for (Index i = rows.end - 1; i >= rows.first; --i) {
        const double risk = risks_[i];
#pragma GCC unroll 4
        for (int c = 0; c < width; ++c) {
          sum[c] += risk * design(i, j + c);
          rows.sums(rows.next_time[i - rows.first], j + c) = static_cast<double>(sum[c]);
        }
      }
#pragma GCC unroll 4
      for (int c = 0; c < width; ++c) totals[j + c] = sum[c];
    }
    if constexpr (width > 1) sum_columns<1>(rows, design, totals, j);
  }

  /// Whether an event is the only one at its time, and of weight 1.
  [[nodiscard]] bool is_lone(Index row) const {
    return kinds_[to_size(row + 1)] != further_event && weights_[row] == 1;
  }

  /// The usual case of `add_tie`, for all such times at once.
  double add_lone_events(Block& rows, const Vector<>& predictor) {
    SumOfLogs log_risks;
    double predictors = 0.0;
    for (Index k = 0; k < rows.times; ++k) {
      const Index i = rows.row[k];
      if (!is_lone(i)) continue;
      const double at_risk = std::max(rows.at_risk[k], risks_[i]);
      const double hazard = hazards_[i] = 1 / at_risk;
      rows.weight[k] = -hazard * hazard;
      predictors += predictor[i];
      log_risks.add(1, at_risk);
    }
    return predictors - log_risks.total();
  }

  /// Notes the hazard of the block's time k, and its terms of the information, which may take one
  /// more than the `count` rows of sums so far. Gives its log-likelihood.
  double add_tie(Block& rows, Index k, Index& count, const Matrix<>& design,
                 const Vector<>& predictor) {
    const Index first = rows.row[k];
    Index end = first;
    double events = 0.0, tied_risk = 0.0, predictors = 0.0;
    for (; end == first || kinds_[to_size(end)] == further_event; ++end) {
      events += weights_[end];
      tied_risk += risks_[end];
      predictors += weights_[end] * predictor[end];
    }
    const EfronSums efron = efron_sums(rows.at_risk[k], tied_risk, events, end - first);
    hazards_[first] += efron.hazard - efron.spared;
    hazards_[end] += efron.spared;
    rows.weight[k] = -efron.square;
    if (efron.spared > 0) {
      const double shift = efron.square_f / efron.square;  // completes the square in S and E
      rows.sums.row(count) = risks_.segment(first, end - first)
                                 .transpose()
                                 .lazyProduct(design.middleRows(first, end - first));
      rows.sums.row(k) -= shift * rows.sums.row(count);
      rows.weight[count++] = shift * efron.square_f - efron.square_f_f;
    }
    return predictors - efron.log_risk;
  }

  /// Puts the rows' terms in `result`. A row expects its risk times the hazard that it met.
  void add_expected_events(const Matrix<>& design, Quadratic& result) {
    constexpr double is_event[] = {0.0, 1.0, 1.0};
    CompensatedSum total;
    for (Index first = 0; first < design.rows(); first += block) {
      const Index count = std::min(block, design.rows() - first);
      BlockColumn expected(count), residuals(count);
      CompensatedSum hazard = total;
      for (Index i = first; i < first + count; ++i) {
        hazard += hazards_[i];
        auto met = static_cast<double>(hazard);
        if (!missed_.empty()) {
          CompensatedSum& missed = missed_[to_size(spells_[to_size(i)])];
          if (weights_[i] < 0) missed = hazard;
          met = hazard - missed;
        }
        expected[i - first] = risks_[i] * met;
        residuals[i - first] = is_event[kinds_[to_size(i)]] * weights_[i] - risks_[i] * met;
      }
      total = hazard;
      add_rows(result, design.middleRows(first, count), residuals, expected);
    }
  }

  std::vector<Index> spells_;
  Vector<> weights_;
  std::vector<Kind> kinds_;  ///< With one more at the end.
  Vector<> risks_;
  Vector<> hazards_;  ///< What each row meets beyond the hazard that the row before it met.
  std::vector<CompensatedSum> missed_;  ///< The hazard before each spell's entry, if any is late.
};

}  // namespace sojourn::detail
