#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/long_table.hpp>
#include <sojourn/egps/membership.hpp>

// States give a risk that is level within each, and constant if none is pure enough to be found.
// A penalised logistic regression, the trend, grades what they leave. It takes no part in choosing
// or certifying them.
namespace sojourn::egps::detail {

/// Less twice the log-likelihood of one status, 1 or 0.
[[nodiscard]] inline double deviance(double status, double log_odds) {
  return -2 * log_logistic(status > 0 ? log_odds : -log_odds);
}

/// Logistic regression on standardised columns and an intercept, with the penalty ridge |w|^2.
class RidgeLogistic {
 public:
  RidgeLogistic(const Matrix<>& columns, Vector<> status)
      : table_(zeros(columns.rows(), columns.cols() + 1)),
        status_(std::move(status)),
        coefficients_(zeros(table_.cols())) {
    std::copy_n(columns.data(), columns.size(), table_.data());
    std::ranges::fill(column(table_, columns.cols()), 1.0);
  }

  [[nodiscard]] Numbers weights() const { return numbers(coefficients_).first(to_size(last())); }
  [[nodiscard]] double intercept() const { return coefficients_[last()]; }
  [[nodiscard]] double variance(Index weight) const { return covariance_(weight, weight); }

  /// The effective number of weights.
  [[nodiscard]] double parameters() const {
    return static_cast<double>(last()) - ridge_ * (trace(covariance_) - variance(last()));
  }

  /// With `tune`, the ridge moves to the greatest marginal likelihood: it is the effective number
  /// of weights over their squared length (MacKay, 1992).
  void fit(bool tune) {
    constexpr int steps = 40;
    for (int step = 0; step < steps && newton_step() > 1e-4; ++step)
      if (tune)
        ridge_ = std::clamp(parameters() / (dot(weights(), weights()) + 1e-12), 0.1,
                            static_cast<double>(table_.rows()));
    newton_step();
  }

 private:
  [[nodiscard]] Index last() const { return table_.cols() - 1; }

  /// Returns the fall in deviance that the step expects.
  double newton_step() {
    const Vector<> log_odds = combination(table_, numbers(coefficients_));
    Vector<> residuals = status_;
    Vector<> curvatures(table_.rows());
    for (Index i = 0; i < table_.rows(); ++i) {
      const double chance = logistic(log_odds[i]);
      residuals[i] -= chance;
      // The floor keeps rows that are far on the wrong side from asking for an unbounded step.
      curvatures[i] = std::max(chance * (1 - chance), std::abs(residuals[i]) / 8);
    }
    Matrix<> information = sojourn::detail::scatter(table_, curvatures);
    Vector<> score = inner_products(table_, numbers(residuals));
    for (Index j = 0; j < last(); ++j) {
      information(j, j) += ridge_;
      score[j] -= ridge_ * coefficients_[j];
    }
    covariance_ = ridge_inverse(std::move(information), 0.0);
    const Vector<> step = combination(covariance_, numbers(score));
    add_to(numbers(coefficients_), 1.0, numbers(step));
    return dot(numbers(step), numbers(score));
  }

  Matrix<> table_;
  Vector<> status_;
  Vector<> coefficients_;
  Matrix<> covariance_;
  double ridge_ = 1.0;
};

struct TrendFit {
  Vector<> slopes{};    ///< In the measures' own units.
  double intercept{};   ///< For those units.
  Vector<> log_odds{};  ///< Of the training rows; out of fold in a wide table.
  double cost = 0.0;    ///< Twice its effective parameters.
};

/// In all the measures, from the rows that the search looks at.
[[nodiscard]] inline TrendFit trend_in_all_measures(const Training& training, Numbers status) {
  const Design& design = training.design();
  std::vector<Index> rows = search_sample(training);
  if (rows.empty()) rows = indices_below(design.rows());
  RidgeLogistic model(submatrix(design.standard(), rows, indices_below(design.measures())),
                      gathered(status, rows));
  model.fit(true);
  TrendFit fit{.slopes = design.slopes(model.weights()), .cost = 2 * (model.parameters() + 1)};
  const Vector<> height = egps::heights(fit.slopes, design.samples().values());
  fit.intercept = model.intercept() - mean(numbers(height));
  fit.log_odds = scaled(1.0, numbers(height), fit.intercept);
  return fit;
}

/// Along a wide table's signature. Noise can make it seem to run backwards out of fold, so the
/// slope b is the likeliest under a prior proportional to b, for b > 0.
[[nodiscard]] inline TrendFit trend_along(const Signature& signature, Numbers status) {
  const Numbers height = numbers(signature.heights);
  const double spread = deviation(height);
  if (spread == 0) return {};
  Matrix<> standard = zeros(std::ssize(height), 1);
  add_to(column(standard, 0), 1 / spread, height, -mean(height) / spread);
  RidgeLogistic model(standard, scaled(1.0, status));
  model.fit(false);
  const double weight = model.weights().front();
  const double slope = (weight + std::sqrt(weight * weight + 4 * model.variance(0))) / 2 / spread;
  const double intercept = model.intercept() - slope * mean(height);
  return {.slopes = scaled(slope, numbers(signature.normal)),
          .intercept = intercept,
          .log_odds = scaled(slope, height, intercept),
          .cost = 4.0};
}

/// The states with a trend fitted to all of `training`; they were learned from its rows `seen`.
/// The trend's weight is the logistic function of its lead in deviance there, costs included, in
/// units of both costs: near a half when chance could explain the lead, and else near 0 or 1.
[[nodiscard]] inline Configuration with_trend(const Configuration& configuration,
                                              const Training& training,
                                              std::span<const Index> seen) {
  const Design& design = training.design();
  const Vector<> status = training.response();
  TrendFit fit;
  if (!design.is_wide())
    fit = trend_in_all_measures(training, numbers(status));
  else if (const auto signature =
               training.signature() ? training.signature() : fit_signature(design, numbers(status)))
    fit = trend_along(*signature, numbers(status));
  if (nonzeros(numbers(fit.slopes)) == 0) return configuration;

  double lead = 0.0;
  double cost = 0.0;
  for (const Index row : seen) lead -= deviance(status[row], fit.log_odds[row]);
  for (Index s = 0; const double chance : state_risks(configuration)) {
    const State& state = configuration[s++];
    lead -= 2 * (static_cast<double>(state.training.positives) * std::log(chance) +
                 static_cast<double>(state.training.negatives) * std::log1p(-chance));
    for (const Face& face : state.faces) cost += face.cost;
  }
  return {configuration.measures(), configuration.states(), configuration.scales(),
          Trend{.slopes = std::move(fit.slopes),
                .intercept = fit.intercept,
                .weight = logistic((lead + cost - fit.cost) / (cost + fit.cost))}};
}

}  // namespace sojourn::egps::detail
