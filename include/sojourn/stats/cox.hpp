#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/indexed_risk_sets.hpp>
#include <sojourn/stats/regression.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/scatter.hpp>

namespace sojourn {

struct CoxOptions {
  ColumnBlocks blocks{};
  std::optional<Index> exit{};  ///< The one exit that counts as an event; by default all do.
};

namespace detail {

/// Efron takes tied events one by one: the k-th of d sees the risk R - f D, where f = k / d, and R
/// and D sum the risk scores of all at risk and of the tied. These are sums over k.
struct EfronSums {
  double log_risk = 0.0;    ///< log(R - f D)
  double hazard = 0.0;      ///< 1 / (R - f D)
  double spared = 0.0;      ///< f / (R - f D): the hazard that the tied are not exposed to
  double square = 0.0;      ///< 1 / (R - f D)^2
  double square_f = 0.0;    ///< f / (R - f D)^2
  double square_f_f = 0.0;  ///< f^2 / (R - f D)^2

  /// `events` is the weight of the `rows` that tie. Very heavy rows are taken in batches.
  EfronSums(double at_risk, double tied, double events, double rows) {
    const double whole = std::max(1.0, std::round(events));
    const double batches = std::min(whole, std::max(rows, 4096.0));
    const double weight = events / batches;
    for (int k = 0; k < static_cast<int>(batches); ++k) {
      const double f = (k + 0.5) / batches - 0.5 / whole;
      const double risk = std::max(at_risk, tied) - f * tied;
      const double share = weight / risk;
      log_risk += weight * std::log(risk);
      hazard += share;
      spared += f * share;
      square += share / risk;
      square_f += f * share / risk;
      square_f_f += f * f * share / risk;
    }
  }
};

/// Cox's partial likelihood, for a design whose rows are the members of the risk sets.
class PartialLikelihood {
 public:
  explicit PartialLikelihood(const IndexedRiskSets& sets)
      : sets_(&sets),
        weights_(sets.weights()),
        events_(sets.sum_of_events(weights_)),
        tied_rows_(sets.sum_of_events(Vector<>::Ones(weights_.size()))) {}

  Curvature operator()(const Matrix<>& design, const Vector<>& predictor) const {
    const Vector<> bounded = predictor.array().min(300.0).max(-300.0);  // squares stay finite
    const Vector<> risks = weights_.array() * bounded.array().exp();
    const Vector<> at_risk = sets_->sum_at_risk(risks);
    const Vector<> tied = sets_->sum_of_events(risks);

    // With S and E the sums of risk * x over all at risk and over the tied, the information loses
    // the sum over k of (S - f E)^2 / (R - f D)^2, which is square * (S - shift E)^2 + rest * E^2.
    const Index times = sets_->size();
    Vector<> hazard(times), spared(times), square(times), shift(times), rest(times);
    Curvature result;
    for (Index k = 0; k < times; ++k) {
      const EfronSums sums(at_risk[k], tied[k], events_[k], tied_rows_[k]);
      result.log_likelihood -= sums.log_risk;
      hazard[k] = sums.hazard;
      spared[k] = sums.spared;
      square[k] = sums.square;
      shift[k] = sums.square_f / sums.square;
      rest[k] = sums.square_f_f - shift[k] * sums.square_f;
    }

    Vector<> expected = sets_->sum_while_at_risk(hazard);
    Vector<> residuals(expected.size());
    for (Index i = 0; const auto& member : sets_->members()) {
      const auto event = static_cast<double>(member.event);
      expected[i] = risks[i] * (expected[i] - event * spared[member.end - 1]);
      residuals[i] = event * member.weight - expected[i];
      result.log_likelihood += event * member.weight * bounded[i];
      ++i;
    }
    result.score = design.transpose() * residuals;
    result.information = scatter(design, expected);

    const bool has_ties = (shift.array() > 0).any();
    Matrix<> of_all(times, design.cols());
    Matrix<> of_tied(has_ties ? times : 0, design.cols());
    for (Index j = 0; j < design.cols(); ++j) {
      const Vector<> values = risks.cwiseProduct(design.col(j));
      of_all.col(j) = sets_->sum_at_risk(values);
      if (!has_ties) continue;
      of_tied.col(j) = sets_->sum_of_events(values);
      of_all.col(j) -= shift.cwiseProduct(of_tied.col(j));
    }
    result.information -= scatter(of_all, square) + scatter(of_tied, rest);
    return result;
  }

 private:
  const IndexedRiskSets* sets_;
  Vector<> weights_;
  Vector<> events_;
  Vector<> tied_rows_;
};

}  // namespace detail

/// Cox regression with Efron's ties; a coefficient is a log hazard ratio. Weights count as repeated
/// rows, and left truncation is honoured. Rows with a missing covariate are left out and counted.
[[nodiscard]] inline RegressionFit fit_cox(const Sample& sample, const Matrix<>& covariates,
                                           const CoxOptions& options = {}) {
  const std::vector<Index> complete = detail::complete_rows(covariates, sample.size(), "fit_cox");
  const detail::IndexedRiskSets sets(sample, complete, options.exit, "fit_cox");
  std::vector<Index> rows;
  rows.reserve(sets.members().size());
  for (const auto& member : sets.members()) rows.push_back(member.row);

  RegressionFit fit =
      detail::Regression(covariates, rows, detail::PartialLikelihood(sets)).fit(options.blocks);
  fit.rows = std::count_if(complete.begin(), complete.end(),
                           [&](Index row) { return sample[row].weight > 0; });
  fit.incomplete_rows = sample.size() - std::ssize(complete);
  fit.converged = fit.converged && sets.size() > 0;
  return fit;
}

}  // namespace sojourn
