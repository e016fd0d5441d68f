#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/design_effect.hpp>
#include <sojourn/egps/detail/long_table.hpp>
#include <sojourn/egps/detail/ridge_logistic.hpp>
#include <sojourn/egps/detail/state_risks.hpp>
#include <sojourn/egps/detail/trend_regression.hpp>
#include <sojourn/egps/membership.hpp>

// States give a risk that is level within each, and constant if none is pure enough to be found.
// A penalised logistic regression, the trend, grades what they leave. It takes no part in choosing
// or certifying them.
namespace sojourn::egps::detail {

struct TrendFit {
  Trend trend{};        ///< Without its weight.
  Vector<> log_odds{};  ///< Of the training rows; out of fold in a wide table.
  double cost = 0.0;    ///< Twice its effective parameters.
};

/// From the rows that the search looks at.
[[nodiscard]] inline TrendFit trend_in_all_measures(const Training& training,
                                                    const Vector<>& status) {
  const TrendRegression regression(training.design(), search_sample(training), status);
  return {regression.trend(), regression.log_odds(), regression.cost()};
}

/// Along a wide table's signature. Noise can make it seem to run backwards out of fold, so the
/// slope b is the likeliest under a prior proportional to b, for b > 0. From an estimate w of
/// variance v, that is (w + sqrt(w^2 + 4 v)) / 2.
[[nodiscard]] inline TrendFit trend_along(const Signature& signature, const Samples& samples,
                                          const Vector<>& status) {
  Vector<> z = signature.projections;
  const auto map = sojourn::detail::standardise(z);
  if (!map.varies[0]) return {};
  const RidgeLogistic model(z, status);
  const double effect = design_effect(samples, z, status.array() - model.chances());
  const double w = model.weights()[0];
  const double b = (w + std::sqrt(w * w + 4 * effect * model.variances()[0])) / 2;
  return {.trend = {.slopes = b / map.scale[0] * signature.normal,
                    .intercept = model.intercept() - b * map.centre[0] / map.scale[0]},
          .log_odds = model.intercept() + b * z.array(),
          .cost = 2 * Costs::weight};
}

[[nodiscard]] inline TrendFit fit_trend(const Training& training) {
  const Vector<> status = training.response();
  if (!training.design().is_wide()) return trend_in_all_measures(training, status);
  const auto signature =
      training.signature() ? training.signature() : fit_signature(training.design(), status);
  return signature ? trend_along(*signature, training.design().given(), status) : TrendFit{};
}

/// Over the training counts.
[[nodiscard]] inline double deviance_of_counts(const Configuration& configuration) {
  double sum = 0.0;
  for (Index s = 0; const double p : state_risks(configuration)) {
    const Tally& rows = configuration[s++].training;
    sum -= 2 * (static_cast<double>(rows.positives) * std::log(p) +
                static_cast<double>(rows.negatives) * std::log1p(-p));
  }
  return sum;
}

/// Over the rows `judged`. A row whose state is in doubt has the mean of the risks that it might
/// have.
[[nodiscard]] inline double deviance_of_states(const Configuration& configuration,
                                               const Design& design,
                                               std::span<const Index> judged) {
  std::vector<Index> rows = spread_over(std::ssize(judged), MissingValueConstants::most_rows);
  for (Index& row : rows) row = judged[to_size(row)];
  const Samples sample = select_rows(design.given(), rows);
  double sum = 0.0;
  for (Index i = 0; const double p : risk(configuration, sample, {.softness = 0}))
    sum -= 2 * std::log(sample.status(i++) == Status::positive ? p : 1 - p);
  return sum * static_cast<double>(judged.size()) / static_cast<double>(rows.size());
}

/// The states with a trend fitted to all of `training`; they were learned from its rows `seen`.
/// The log odds of the trend's weight rise by its lead in deviance there, costs included, in
/// units of both costs: so it is near 3/4 when chance could explain the lead, and else near 0 or 1.
///
/// If subjects repeat, the deviances are divided by the design effect. The costs of faces then say
/// little of how the states flatter their own rows, so any other rows judge instead, and there a
/// state costs only its risk, and the odds start even.
[[nodiscard]] inline Configuration with_trend(Configuration configuration, const Training& training,
                                              const TrendFit& fit, std::span<const Index> seen) {
  const Design& design = training.design();
  const Vector<> status = training.response();
  bool counts_stand = std::isnan(configuration[0].fitted_risk);
  double effect = 1.0, cost_of_states = 0.0, even_odds = TrendConstants::even_odds;
  for (const State& state : configuration.states()) cost_of_states += cost_of_faces(state);
  std::vector<Index> unseen;
  if (design.given().has_repeats()) {
    unseen =
        indices_where(design.rows(), [&](Index i) { return !std::ranges::binary_search(seen, i); });
    effect = design_effect_of_states(configuration, design);
    configuration = with_risks_for_repeats(configuration, design, unseen, effect);
  }
  if (!unseen.empty()) {
    counts_stand = false;
    even_odds = 1.0;
    cost_of_states = Costs::weight * static_cast<double>(configuration.size());
  }
  const std::span<const Index> judged = unseen.empty() ? seen : std::span<const Index>(unseen);

  Trend trend;
  if (nonzeros(fit.trend.slopes) > 0) {
    const Vector<> signs = 2 * status(judged).array() - 1;
    const Matrix<> intercept = Matrix<>::Ones(signs.size(), 1);  // no derivative is wanted
    const double deviance = -2 * logistic_likelihood(signs, intercept, fit.log_odds(judged)).value;
    const double of_states = counts_stand ? deviance_of_counts(configuration)
                                          : deviance_of_states(configuration, design, judged);
    const double lead = of_states / effect + cost_of_states - deviance / effect - fit.cost;
    trend = fit.trend;
    trend.weight = 1 / (1 + std::exp(-lead / (cost_of_states + fit.cost)) / even_odds);
  }
  return {configuration.measures(), configuration.states(), design.scales(), std::move(trend),
          std::ssize(seen) == design.rows() ? configuration.population() : design.population()};
}

}  // namespace sojourn::egps::detail
