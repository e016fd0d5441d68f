#pragma once
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/long_table.hpp>
#include <sojourn/egps/detail/ridge_logistic.hpp>
#include <sojourn/egps/membership.hpp>

// States give a risk that is level within each, and constant if none is pure enough to be found.
// A penalised logistic regression, the trend, grades what they leave. It takes no part in choosing
// or certifying them.
namespace sojourn::egps::detail {

struct TrendFit {
  Vector<> slopes{};    ///< On the measures' scales.
  double intercept{};   ///< For those scales.
  Vector<> log_odds{};  ///< Of the training rows; out of fold in a wide table.
  double cost = 0.0;    ///< Twice its effective parameters.
};

/// In all the measures, from the rows that the search looks at.
[[nodiscard]] inline TrendFit trend_in_all_measures(const Training& training,
                                                    const Vector<>& status) {
  const Design& design = training.design();
  const std::vector<Index> rows = search_sample(training);
  RidgeLogistic model(design.expected()(std::span(rows), every), status(std::span(rows)));
  model.tune_ridge();
  const Vector<> slopes = design.slopes(model.weights());
  return {.slopes = slopes,
          .intercept = model.intercept() - slopes.dot(design.means()),
          .log_odds = model.intercept() + (design.expected() * model.weights()).array(),
          .cost = Costs::weight * (model.effective_weights() + 1)};
}

/// Along a wide table's signature. Noise can make it seem to run backwards out of fold, so the
/// slope b is the likeliest under a prior proportional to b, for b > 0. From an estimate w of
/// variance v, that is (w + sqrt(w^2 + 4 v)) / 2.
[[nodiscard]] inline TrendFit trend_along(const Signature& signature, const Vector<>& status) {
  Vector<> z = signature.projections;
  const auto map = sojourn::detail::standardise(z);
  if (!map.varies[0]) return {};
  const RidgeLogistic model(z, status);
  const double w = model.weights()[0];
  const double b = (w + std::sqrt(w * w + 4 * model.variances()[0])) / 2;
  return {.slopes = b / map.scale[0] * signature.normal,
          .intercept = model.intercept() - b * map.centre[0] / map.scale[0],
          .log_odds = model.intercept() + b * z.array(),
          .cost = 2 * Costs::weight};
}

[[nodiscard]] inline TrendFit fit_trend(const Training& training) {
  const Vector<> status = training.response();
  if (!training.design().is_wide()) return trend_in_all_measures(training, status);
  const auto signature =
      training.signature() ? training.signature() : fit_signature(training.design(), status);
  return signature ? trend_along(*signature, status) : TrendFit{};
}

/// Over the rows `seen`, which they were learned from. A row whose state is in doubt has the mean
/// of the risks that it might have.
[[nodiscard]] inline double deviance_of_states(const Configuration& configuration,
                                               const Design& design, std::span<const Index> seen) {
  double sum = 0.0;
  if (std::isnan(configuration[0].fitted_risk)) {
    for (Index s = 0; const double p : state_risks(configuration)) {
      const Tally& rows = configuration[s++].training;
      sum -= 2 * (static_cast<double>(rows.positives) * std::log(p) +
                  static_cast<double>(rows.negatives) * std::log1p(-p));
    }
    return sum;
  }
  std::vector<Index> rows = spread_over(std::ssize(seen), MissingValueConstants::most_rows);
  for (Index& row : rows) row = seen[to_size(row)];
  const Samples sample = select_rows(design.given(), rows);
  for (Index i = 0; const double p : risk(configuration, sample, {.softness = 0}))
    sum -= 2 * std::log(sample.status(i++) == Status::positive ? p : 1 - p);
  return sum * static_cast<double>(seen.size()) / static_cast<double>(rows.size());
}

/// The states with a trend fitted to all of `training`; they were learned from its rows `seen`.
/// The log odds of the trend's weight rise by its lead in deviance there, costs included, in
/// units of both costs: so it is near 3/4 when chance could explain the lead, and else near 0 or 1.
[[nodiscard]] inline Configuration with_trend(const Configuration& configuration,
                                              const Training& training, const TrendFit& fit,
                                              std::span<const Index> seen) {
  const Design& design = training.design();
  const Vector<> status = training.response();
  double cost_of_states = 0.0;
  for (const State& state : configuration.states())
    for (const Face& face : state.faces) cost_of_states += face.cost;
  Trend trend;
  if (nonzeros(fit.slopes) > 0) {
    const Vector<> signs = 2 * status(seen).array() - 1;
    const Matrix<> intercept = Matrix<>::Ones(signs.size(), 1);  // no derivative is wanted
    const double deviance = -2 * logistic_likelihood(signs, intercept, fit.log_odds(seen)).value;
    const double lead =
        deviance_of_states(configuration, design, seen) + cost_of_states - deviance - fit.cost;
    trend = {.slopes = fit.slopes,
             .intercept = fit.intercept,
             .weight = 1 / (1 + std::exp(-lead / (cost_of_states + fit.cost)) /
                                    TrendConstants::even_odds)};
  }
  return {configuration.measures(), configuration.states(), design.scales(), std::move(trend),
          std::ssize(seen) == design.rows() ? configuration.population() : design.population()};
}

}  // namespace sojourn::egps::detail
