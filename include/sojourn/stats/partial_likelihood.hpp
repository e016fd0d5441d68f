#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/buffer.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/regression.hpp>
#include <sojourn/stats/risk_sets.hpp>
#include <sojourn/stats/scatter.hpp>
#include <sojourn/stats/sums.hpp>

namespace sojourn::detail {

/// The events at one time, which are consecutive rows of the design.
struct Tie {
  int first = 0;
  int end = 0;
  double events = 0.0;  ///< Their weight.
};

/// Efron takes tied events one by one: the k-th of d sees the risk R - f D, where f = k / d, and R
/// and D sum the risk scores of all at risk and of the tied. These are sums over k.
struct EfronSums {
  double hazard = 0.0;      ///< 1 / (R - f D)
  double spared = 0.0;      ///< f / (R - f D): the hazard that the tied are not exposed to
  double square = 0.0;      ///< 1 / (R - f D)^2
  double square_f = 0.0;    ///< f / (R - f D)^2
  double square_f_f = 0.0;  ///< f^2 / (R - f D)^2

  /// Adds the sum of log(R - f D) to `log_risks`.
  [[gnu::always_inline]] EfronSums(double at_risk, double tied_risk, const Tie& tie,
                                   SumOfLogs& log_risks) {
    at_risk = std::max(at_risk, tied_risk);
    if (tie.events < 1.5) {
      log_risks.add(tie.events, at_risk);
      const double inverse = 1 / at_risk;
      hazard = tie.events * inverse;
      square = hazard * inverse;
      return;
    }
    // Very heavy rows are taken in batches, each at its mean f.
    const double whole = std::round(tie.events);
    const double batches = std::min<double>(whole, std::max(tie.end - tie.first, 4096));
    const double weight = tie.events / batches;
    const double width = 1 / batches;
    const double least = (width - 1 / whole) / 2;
    for (int k = 0; k < static_cast<int>(batches); ++k) {
      const double f = least + k * width;
      log_risks.add(weight, at_risk - f * tied_risk);
      const double inverse = 1 / (at_risk - f * tied_risk);
      const double share = weight * inverse;
      hazard += share;
      spared += f * share;
      square += share * inverse;
      square_f += f * share * inverse;
      square_f_f += f * f * share * inverse;
    }
  }
};

/// Cox's partial likelihood. The design has a row for each change of the risk set, in order: a late
/// entrant has a second one, of negative weight, so that every pass reads memory in order.
///
/// With S and E the sums of risk * x over all at risk and over the tied, the information is the sum
/// over rows of expected events * x x', less that over events of (S - f E)^2 / (R - f D)^2.
class PartialLikelihood {
 public:
  PartialLikelihood(Buffer<Change> changes, Index spells) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      count += to_size(opens_tie(changes, i));
      has_entries_ = has_entries_ || changes[i].is_entry();
    }
    const auto exposures = has_entries_ ? exposures_of(changes, spells) : Buffer<Exposure>();
    rows_.reserve(changes.size());
    spells_.reserve(changes.size());
    ties_ = Buffer<Tie>(count + 1);
    int times = 0;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Change& change = changes[i];
      const int opens = opens_tie(changes, i);
      times += opens;
      const auto [first, end] = has_entries_ ? exposures[to_size(change.spell)] : Exposure{};
      if (times == 0 || first == (change.is_entry() ? end : times)) continue;  // never exposed
      Tie& tie = ties_[to_size(times - 1)];
      tie.first += opens * static_cast<int>(rows_.size());
      tie.end = std::max(tie.end, tie.first) + static_cast<int>(change.is_event());
      tie.events += change.event_weight();
      rows_.push_back({change.weight, first, times});
      spells_.push_back(change.spell);
    }
    ties_.back().first = static_cast<int>(rows_.size());
    changes = Buffer<Change>();  // the rest can use its memory
    risks_.resize(std::ssize(rows_));
    hazards_ = Buffer<CompensatedSum>(ties_.size());
    spared_.resize(times);
  }

  /// The spell of each row of the design.
  [[nodiscard]] const std::vector<Index>& spells() const { return spells_; }

  Curvature operator()(const Matrix<>& design, const Vector<>& predictor) {
    Curvature result(design.cols());
    has_entries_ ? sweep_back<CompensatedSum>(design, predictor, result)
                 : sweep_back<double>(design, predictor, result);
    add_rows(design, result);
    mirror_lower_half(result.information);
    return result;
  }

 private:
  static constexpr int block = 512;  ///< Of event times or of rows: it stays in the cache.

  /// The event times first .. end - 1.
  struct Exposure {
    int first = 0;
    int end = 0;
  };

  struct Row {
    double weight;
    int first;  ///< It is exposed to the event times first .. end - 1, which for an entry are none.
    int end;
  };

  /// 1 for the first event at each time, and otherwise 0.
  [[nodiscard]] static int opens_tie(const Buffer<Change>& changes, std::size_t i) {
    return static_cast<int>(opens_time(changes, i)) * static_cast<int>(changes[i].is_event());
  }

  [[nodiscard]] static Buffer<Exposure> exposures_of(const Buffer<Change>& changes, Index spells) {
    Buffer<Exposure> exposures(to_size(spells));
    int times = 0;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      Exposure& exposure = exposures[to_size(changes[i].spell)];
      (changes[i].is_entry() ? exposure.first : exposure.end) = times += opens_tie(changes, i);
    }
    return exposures;
  }

  /// Keeps the squares of the risks finite.
  [[nodiscard]] static double bounded(double predictor) {
    return std::max(-300.0, std::min(predictor, 300.0));
  }

  /// Finds the risks and hazards, and puts the event times' terms in `result`.
  template <class Sum>
  void sweep_back(const Matrix<>& design, const Vector<>& predictor, Curvature& result) {
    const int most = std::min(block, static_cast<int>(ties_.size()));
    Matrix<> sums(2 * most + 8, design.cols());  // S at each time of a block, then each tie's E
    Vector<> weights(2 * most);
    Vector<> at_risk(most);
    Buffer<Sum> running(to_size(design.cols()));
    Sum running_risk{};
    SumOfLogs log_risks;
    double log_likelihood = 0.0;
    for (int end = static_cast<int>(ties_.size()) - 1; end > 0; end -= block) {
      const int first = std::max(0, end - block);
      for (int i = ties_[to_size(end)].first - 1; i >= ties_[to_size(first)].first; --i) {
        const Row& row = rows_[to_size(i)];
        running_risk += risks_[i] = row.weight * std::exp(bounded(predictor[i]));
        at_risk[row.end - 1 - first] = static_cast<double>(running_risk);
      }
      sum_columns_back(design, first, end, running, sums);

      Index count = end - first;
      for (int k = first; k < end; ++k) {
        const Tie& tie = ties_[to_size(k)];
        double tied_risk = 0.0;
        for (int i = tie.first; i < tie.end; ++i) {
          tied_risk += risks_[i];
          log_likelihood += rows_[to_size(i)].weight * bounded(predictor[i]);
        }
        const EfronSums efron(at_risk[k - first], tied_risk, tie, log_risks);
        hazards_[to_size(k + 1)].sum = efron.hazard;
        spared_[k] = efron.spared;
        weights[k - first] = -efron.square;
        if (efron.spared == 0) continue;
        const double shift = efron.square_f / efron.square;  // completes the square in S and E
        for (Index j = 0; j < design.cols(); ++j) {
          sums(count, j) =
              dot_product(&risks_[tie.first], &design(tie.first, j), tie.end - tie.first);
          sums(k - first, j) -= shift * sums(count, j);
        }
        weights[count++] = shift * efron.square_f - efron.square_f_f;
      }
      add_scatter(result.information, sums, 0, weights.data(), count);
    }
    result.log_likelihood = log_likelihood - log_risks.total();
  }

  /// Carries S back over the event times first .. end - 1, four columns at once, and notes it in
  /// `sums` at each. Every row writes to its time's place, which is quicker than asking who is
  /// last.
  template <class Sum>
  void sum_columns_back(const Matrix<>& design, int first, int end, Buffer<Sum>& running,
                        Matrix<>& sums) const {
    for (Index j = 0; j < design.cols(); j += 4) {
      const auto column = [&](Index c) { return std::min(j + c, design.cols() - 1); };
      Sum sum[4];
      const double* from[4];
      double* to[4];
#pragma GCC unroll 4
      for (int c = 0; c < 4; ++c) {
        sum[c] = running[to_size(column(c))];
        from[c] = &design(0, column(c));
        to[c] = &sums(0, column(c));
      }
      for (Index i = ties_[to_size(end)].first - 1; i >= ties_[to_size(first)].first; --i) {
        const double risk = risks_[i];
        const Index place = rows_[to_size(i)].end - 1 - first;
#pragma GCC unroll 4
        for (int c = 0; c < 4; ++c) {
          sum[c] += risk * from[c][i];
          to[c][place] = static_cast<double>(sum[c]);
        }
      }
#pragma GCC unroll 4
      for (int c = 0; c < 4; ++c) running[to_size(column(c))] = sum[c];
    }
  }

  /// Puts the rows' terms in `result`. A row expects its risk times the hazard that it met.
  void add_rows(const Matrix<>& design, Curvature& result) {
    CompensatedSum total;
    for (CompensatedSum& hazard : hazards_) {
      total += hazard.sum;
      hazard = total;
    }
    constexpr double zero_or_one[] = {0.0, 1.0};  // a branch would be mispredicted
    double expected[block];
    double residuals[block];
    for (Index first = 0; first < design.rows(); first += block) {
      const Index count = std::min<Index>(block, design.rows() - first);
      for (Index i = 0; i < count; ++i) {
        const Row& row = rows_[to_size(first + i)];
        const double is_event = zero_or_one[first + i < ties_[to_size(row.end - 1)].end ? 1 : 0];
        const double met = hazards_[to_size(row.end)] - hazards_[to_size(row.first)];
        expected[i] = risks_[first + i] * (met - is_event * spared_[row.end - 1]);
        residuals[i] = is_event * row.weight - expected[i];
      }
      result.add_rows(design, first, residuals, expected, count);
    }
  }

  Buffer<Row> rows_;
  std::vector<Index> spells_;
  Buffer<Tie> ties_;  ///< One for each event time, and one that marks the end of the rows.
  bool has_entries_ = false;
  Vector<> risks_;
  Buffer<CompensatedSum> hazards_;  ///< At the event time before each, and then summed.
  Vector<> spared_;
};

}  // namespace sojourn::detail
