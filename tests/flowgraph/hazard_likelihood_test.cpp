#include <cmath>
#include <string>
#include <vector>

#include <sojourn/hazards.hpp>

#include "support/catch.hpp"
#include "support/hazard_cohorts.hpp"

using namespace sojourn;

namespace {

/// Late entry, weights, a covariate that changes, and one stay of no length.
Histories awkward_cohort() {
  cohorts::Rows rows({{.name = "x"}, {.name = "w"}});
  Random random(3);
  for (int i = 0; i < 300; ++i) {
    const double entry = i % 3 == 0 ? random.uniform() : 0.0, x = random.normal(), w = 1 + i % 2;
    const double exit =
        i == 1 ? 0.0 : entry + cohorts::weibull_time(random, 1.3, 3, std::exp(x / 2));
    rows.next_subject();
    const double change = i % 4 == 0 ? (entry + std::min(exit, 6.0)) / 2 : entry;
    if (change > entry) rows.add("well", "dead", entry, infinity, change, {x - 1, w});
    rows.add("well", "dead", change, exit, 6, {x, w});
  }
  return rows.histories(LateEntry::truncated);
}

}  // namespace

TEST_CASE("a hazard's gradient, information and scores agree with differences of its likelihood") {
  using Kind = HazardTerm::Kind;
  const std::string family = GENERATE("smooth", "weibull", "generalised_gamma");
  const Histories cohort = awkward_cohort();
  const HazardOptions options{
      .family = family, .covariates = {"x"}, .effects = {.proportional = true}, .weights = "w"};
  MoveHazard move = fit_hazards(cohort, options).model.moves.at(0);
  const detail::HazardCohort checked(cohort, options);
  const detail::Exposure exposure = checked.exposure(0, Clock::reset);
  const detail::MoveData data{&exposure, &checked.coded().rows, 1};
  if (family == "smooth") {
    const Index fitted = move.size();
    move.drift = detail::drift_basis(Array<>::LinSpaced(500, 0.01, 0.9));
    move.terms.push_back(
        {Kind::bend, 0,
         detail::bend_basis(Array<>::LinSpaced(500, -2, 2), Vector<>{{-4, -0.7, 0.7, 4}}), 1.0});
    move.terms.push_back({Kind::drift, 0, {}, 1.0});
    move.coefficients.conservativeResize(move.size());
    move.coefficients.tail(move.size() - fitted).setConstant(0.03);
  }
  const detail::MoveLikelihood likelihood(move, data);
  const Vector<>& theta = move.coefficients;
  const detail::Quadratic at = likelihood(theta);
  const Vector<> of_scores = likelihood.scores(theta, 0, data.size()).colwise().sum();
  for (Index j = 0; j < theta.size(); ++j) {
    const Vector<> step = 1e-5 * Vector<>::Unit(theta.size(), j);
    const detail::Quadratic above = likelihood(theta + step), below = likelihood(theta - step);
    CHECK_THAT(at.gradient[j], WithinAbs((above.value - below.value) / 2e-5, 1e-4));
    CHECK_THAT(of_scores[j], WithinAbs(at.gradient[j], 1e-8));
    // The smooth information is Fisher's, which leaves out the curvature within a cell.
    const Vector<> column = (below.gradient - above.gradient) / 2e-5;
    CHECK((at.information.col(j) - column).norm() <
          (j < 1 || j >= move.baseline_size() ? 1e-4 : 0.02) * column.norm());
  }
}

TEST_CASE("exponential hazards have their closed forms") {
  cohorts::Rows rows({{.name = "group"}});
  for (int i = 0; i < 60; ++i) {
    rows.next_subject();
    rows.add("a", "b", 0, (1 + i % 5) * (i < 20 ? 1 : 4), infinity,
             {i == 59  ? undefined
              : i < 20 ? 0.0
                       : 1.0});
  }
  const HazardFit fit = fit_hazards(
      rows.histories(), {.family = "exponential", .covariates = {"group"}, .time_step = 0});
  const Effect effect = hazard_ratios(fit.model).at(0);
  // The weak prior moves both by under a part in a hundred.
  CHECK_THAT(effect.estimate, WithinRel(std::log(3 * 39 / 460.0), 0.015));
  CHECK_THAT(effect.standard_error, WithinRel(std::sqrt(1.0 / 20 + 1.0 / 39), 0.01));
  CHECK_THAT(fit.moves[0].log_likelihood,
             WithinAbs(20 * std::log(1 / 3.0) + 39 * std::log(39 / 460.0) - 59, 0.005));
  CHECK((fit.states[0].stays == 59 && fit.states[0].incomplete == 1));
  CHECK_THAT(fit.warnings.at(0), mentions("record 60") && mentions("1 of the 60 stays"));
}

TEST_CASE("a parametric hazard takes whole years as intervals") {
  cohorts::Rows rows;
  Random random(4);
  for (int i = 0; i < 4000; ++i) {
    rows.next_subject();
    rows.add("well", "dead", 0, std::ceil(cohorts::weibull_time(random, 0.6, 3)), 8);
  }
  const HazardFit fit = fit_hazards(rows.histories(), {.family = "weibull"});
  const MoveHazard& move = fit.model.moves[0];
  const Vector<> values = *move.family->values_of(move.family->law(move.coefficients, move.unit));
  CHECK_THAT(fit.time_step, WithinRel(1.0, 1e-9));
  CHECK_THAT(values[0], WithinAbs(0.6, 0.03));
  CHECK_THAT(values[1], WithinAbs(3, 0.2));
}

TEST_CASE("AIC prefers the true family, and no family fits worse than one within it") {
  const auto rows = compare_families(cohorts::with_covariate(
      600, 2, [](double, Random& random) { return std::exp(1 + 0.8 * random.normal()); }));
  const auto of = [&](const char* family) {
    return *std::ranges::find(rows, family, &BranchSummary::family);
  };
  REQUIRE(rows.size() == 8);
  for (const char* other : {"exponential", "weibull", "gompertz", "gamma"})
    CHECK(of("lognormal").aic() < of(other).aic());
  for (const char* inner : {"weibull", "gamma", "lognormal"})
    CHECK(of("generalised_gamma").log_likelihood > of(inner).log_likelihood - 1e-4);
  CHECK_THAT(of("smooth").aic(), WithinAbs(of("lognormal").aic(), 8));
}
