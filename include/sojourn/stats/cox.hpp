#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <vector>

#include <boost/sort/pdqsort/pdqsort.hpp>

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

/// The events at one time.
struct Tie {
  double events = 0.0;  ///< Their weight.
  double rows = 0.0;
  double risk = 0.0;

  void add(double event_weight, double member_risk) {
    const auto is_event = static_cast<double>(event_weight > 0);
    events += event_weight;
    rows += is_event;
    risk += is_event * member_risk;
  }
};

/// Efron takes tied events one by one: the k-th of d sees the risk R - f D, where f = k / d, and R
/// and D sum the risk scores of all at risk and of the tied. These are sums over k.
struct EfronSums {
  double log_risk = 0.0;    ///< log(R - f D)
  double hazard = 0.0;      ///< 1 / (R - f D)
  double spared = 0.0;      ///< f / (R - f D): the hazard that the tied are not exposed to
  double square = 0.0;      ///< 1 / (R - f D)^2
  double square_f = 0.0;    ///< f / (R - f D)^2
  double square_f_f = 0.0;  ///< f^2 / (R - f D)^2

  EfronSums(double at_risk, const Tie& tie) {
    at_risk = std::max(at_risk, tie.risk);
    if (tie.events < 1.5) {
      add(tie.events, 0.0, at_risk);
      return;
    }
    // Very heavy rows are taken in batches, each at its mean f.
    const double whole = std::round(tie.events);
    const double batches = std::min(whole, std::max(tie.rows, 4096.0));
    for (int k = 0; k < static_cast<int>(batches); ++k) {
      const double f = (k + 0.5) / batches - 0.5 / whole;
      add(tie.events / batches, f, at_risk - f * tie.risk);
    }
  }

  void add(double weight, double f, double risk) {
    const double inverse = 1 / risk;
    const double share = weight * inverse;
    log_risk += weight * std::log(risk);
    hazard += share;
    spared += f * share;
    square += share * inverse;
    square_f += f * share * inverse;
    square_f_f += f * f * share * inverse;
  }
};

/// Cox's partial likelihood, for a design whose rows are the members of the risk sets.
///
/// With S and E the sums of risk * x over all at risk and over the tied, the information is the sum
/// over members of expected events * x x', less that over events of (S - f E)^2 / (R - f D)^2.
class PartialLikelihood {
 public:
  explicit PartialLikelihood(const IndexedRiskSets& sets)
      : weights_(sets.weights()),
        event_weights_(weights_.size()),
        starts_(to_size(sets.size()) + 1, weights_.size()),
        hazards_(sets.size()),
        spared_(sets.size()) {
    for (Index i = weights_.size() - 1; i >= 0; --i) {
      const auto& member = sets.members()[to_size(i)];
      event_weights_[i] = static_cast<double>(member.event) * member.weight;
      starts_[to_size(member.end - 1)] = i;
      if (member.first > 0) late_.push_back({member.first, i});
    }
    boost::sort::pdqsort_branchless(late_.begin(), late_.end(),
                                    [](const Late& a, const Late& b) { return a.first > b.first; });
  }

  Curvature operator()(const Matrix<>& design, const Vector<>& predictor) {
    risks_ = predictor.array().min(300.0).max(-300.0);  // so that squares stay finite
    Curvature result{.log_likelihood = event_weights_.dot(risks_),
                     .information = Matrix<>::Zero(design.cols(), design.cols())};
    risks_ = weights_.array() * risks_.array().exp();
    // Going back in time only late entrants are ever subtracted, and a wider type covers for them.
    late_.empty() ? sweep_back<double>(design, result) : sweep_back<long double>(design, result);
    to_expected_events();
    result.information += scatter(design, risks_);
    risks_ = event_weights_ - risks_;
    result.score = design.transpose() * risks_;
    return result;
  }

 private:
  struct Late {
    Index first;  ///< Its first event time at risk.
    Index member;
  };

  /// Takes the event times' terms from `result`, and notes their hazards.
  template <std::floating_point Sum>
  void sweep_back(const Matrix<>& design, Curvature& result) {
    const Index columns = design.cols();
    std::vector<Sum> all(to_size(columns));
    Sum at_risk = 0;
    const auto add = [&](Index i, double risk) {
      at_risk += risk;
      for (Index j = 0; j < columns; ++j) all[to_size(j)] += risk * design(i, j);
    };
    ScatterSum means(columns);
    Vector<> tied(columns);
    auto late = late_.begin();
    for (Index k = hazards_.size() - 1; k >= 0; --k) {
      const Index first = starts_[to_size(k)];
      const Index end = starts_[to_size(k + 1)];
      Tie tie;
      for (Index i = first; i < end; ++i) {
        add(i, risks_[i]);
        tie.add(event_weights_[i], risks_[i]);
      }
      for (; late != late_.end() && late->first > k; ++late)
        add(late->member, -risks_[late->member]);

      const EfronSums sums(static_cast<double>(at_risk), tie);
      result.log_likelihood -= sums.log_risk;
      hazards_[k] = sums.hazard;
      spared_[k] = sums.spared;
      if (sums.spared == 0) {
        means.add(sums.square, [&](Index j) { return static_cast<double>(all[to_size(j)]); });
        continue;
      }
      tied.setZero();
      for (Index i = first; i < end; ++i)
        if (event_weights_[i] > 0) tied += risks_[i] * design.row(i).transpose();
      const double shift = sums.square_f / sums.square;  // completes the square in S and E
      means.add(sums.square,
                [&](Index j) { return static_cast<double>(all[to_size(j)]) - shift * tied[j]; });
      means.add(sums.square_f_f - shift * sums.square_f, [&](Index j) { return tied[j]; });
    }
    result.information -= means.total();
  }

  /// Multiplies each member's risk by the hazard that it was exposed to.
  void to_expected_events() {
    long double before = 0;
    auto late = late_.rbegin();
    missed_.setZero(late_.empty() ? 0 : risks_.size());
    for (Index k = 0; k < hazards_.size(); ++k) {
      for (; late != late_.rend() && late->first == k; ++late) missed_[late->member] = before;
      before += hazards_[k];
      for (Index i = starts_[to_size(k)]; i < starts_[to_size(k + 1)]; ++i) {
        const auto exposed = static_cast<double>(late_.empty() ? before : before - missed_[i]);
        risks_[i] *= exposed - static_cast<double>(event_weights_[i] > 0) * spared_[k];
      }
    }
  }

  Vector<> weights_;
  Vector<> event_weights_;
  std::vector<Index> starts_;  ///< Of the members whose last event time at risk is each.
  std::vector<Late> late_;     ///< The latest first.
  Vector<> hazards_;
  Vector<> spared_;
  Vector<> risks_;
  Vector<long double> missed_;  ///< The hazard before each member's entry.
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
  fit.rows = sets.rows();
  fit.incomplete_rows = sample.size() - std::ssize(complete);
  fit.converged = fit.converged && sets.size() > 0;
  return fit;
}

}  // namespace sojourn
