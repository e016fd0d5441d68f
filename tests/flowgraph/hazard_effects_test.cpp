#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/hazards.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/stats/cox.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/hazard_cohorts.hpp"

using namespace sojourn;

namespace {

Effect effect_on(const HazardFit& fit, const std::string& from, const std::string& to,
                 const std::string& regressor) {
  for (const Effect& e : hazard_ratios(fit.model))
    if (e.from == from && e.to == to && e.regressor.starts_with(regressor)) return e;
  FAIL("there is no effect of " << regressor << " from " << from << " to " << to);
  return {};
}

void check_near(const Effect& effect, double truth) {
  CHECK_THAT(effect.estimate, WithinAbs(truth, 3 * effect.standard_error));
}

}  // namespace

TEST_CASE("proportional effects agree with Cox's to a fifth of a standard error") {
  const Histories cohort = read_histories(in_repository("examples/data/rotterdam.csv"));
  const std::vector<std::string> names{"age", "meno", "grade", "nodes", "hormon", "chemo"};
  const HazardFit fit = fit_hazards(
      cohort,
      {.entry = EntryEffect::never, .covariates = names, .effects = {.proportional = true}});
  for (const BranchSummary& move : fit.moves) {
    const StateStays stays = stays_in(cohort, move.from);
    const Matrix<> x = Matrix<>::NullaryExpr(stays.sample.size(), 6, [&](Index i, Index k) {
      return cohort.covariate(names[to_size(k)]).values[to_size(stays.stays[to_size(i)]->record)];
    });
    const RegressionFit cox = fit_cox(stays.sample, x, {.exit = stays.exits.index(move.to)});
    for (std::size_t k = 0; k < names.size(); ++k) {
      const Effect ours = effect_on(fit, move.from, move.to, names[k]);
      CHECK_THAT(ours.estimate,
                 WithinAbs(cox.coefficients[k].estimate, cox.coefficients[k].standard_error / 5));
      CHECK_THAT(ours.standard_error, WithinRel(cox.coefficients[k].standard_error, 0.03));
      CHECK_FALSE((ours.bends || ours.drifts));
    }
  }
}

TEST_CASE("an effect bends or drifts where the truth does, and proportionality is tested") {
  const auto fit_to = [](const std::function<double(double, Random&)>& time_of,
                         bool proportional = false) {
    return fit_hazards(cohorts::with_covariate(3000, 5, time_of),
                       {.covariates = {"x"}, .effects = {.proportional = proportional}});
  };
  const HazardFit bent = fit_to(
      [](double x, Random& r) { return cohorts::weibull_time(r, 1.5, 8, std::exp(x * x / 2)); });
  REQUIRE(effect_on(bent, "well", "dead", "x").bends);
  const EffectCurve parabola = effect_curves(bent.model).at(0);
  for (std::size_t i = 0; i < parabola.x.size(); ++i)
    if (std::abs(parabola.x[i]) < 2)
      CHECK_THAT(std::log(parabola.hazard_ratio[i]),
                 WithinAbs(parabola.x[i] * parabola.x[i] / 2, 0.2));

  const auto stretched = [](double x, Random& r) { return std::exp(1.5 - x / 2 + r.normal() / 2); };
  CHECK(effect_on(fit_to(stretched), "well", "dead", "x").drifts);
  const Effect held = effect_on(fit_to(stretched, true), "well", "dead", "x");
  CHECK((!held.drifts && held.proportionality_p < 1e-6));

  const Effect plain = effect_on(
      fit_to([](double x, Random& r) { return cohorts::weibull_time(r, 0.7, 8, std::exp(x)); }),
      "well", "dead", "x");
  check_near(plain, 1);
  CHECK(plain.proportionality_p > 0.01);
}

TEST_CASE("a user chooses references, categories, interactions, and where effects act") {
  const Histories cohort = cohorts::with_effects({}, 3000, 1);
  const auto fit_with = [&](EffectOptions effects) {
    effects.proportional = true;
    return fit_hazards(cohort, {.covariates = {"dose", "arm"}, .effects = effects});
  };
  const HazardFit plain = fit_with({});
  check_near(effect_on(plain, "well", "ill", "dose"), 0.7);
  const Effect early = effect_on(plain, "well", "death", "arm"),
               late = effect_on(plain, "ill", "death", "arm");

  const Effect flipped = effect_on(fit_with({.coding = {.reference = {{"arm", "treated"}}}}), "ill",
                                   "death", "arm: control vs treated");
  CHECK_THAT(flipped.estimate, WithinAbs(-late.estimate, 1e-4));

  const HazardFit shared = fit_with({.moves = {{"dose", {{"well", "ill"}}}},
                                     .shared = {{"arm", {{"well", "death"}, {"ill", "death"}}}}});
  const Effect both = effect_on(shared, "ill", "death", "arm");
  const double a = std::pow(early.standard_error, -2), b = std::pow(late.standard_error, -2);
  CHECK(effect_on(shared, "well", "death", "arm").estimate == both.estimate);
  CHECK_THAT(both.estimate, WithinAbs((a * early.estimate + b * late.estimate) / (a + b), 0.005));
  CHECK_THAT(both.standard_error, WithinRel(1 / std::sqrt(a + b), 0.02));
  CHECK(std::ranges::count(hazard_ratios(shared.model), "dose", &Effect::regressor) == 1);
  CHECK_THROWS_WITH(fit_with({.moves = {{"dose", {{"ill", "well"}}}}}),
                    mentions("nobody was seen to move"));

  cohorts::Rows rows({{.name = "stage"}, {.name = "age"}});
  Random random(2);
  for (int i = 0; i < 4000; ++i) {
    const double stage = 1 + i % 3, age = 60 + 10 * random.normal();
    const double log_ratio = (stage == 2 ? 1 : 0) + (stage == 3 ? 0.05 * (age - 60) : 0);
    rows.next_subject();
    rows.add("well", "dead", 0, cohorts::weibull_time(random, 1, 5, std::exp(log_ratio)), 6,
             {stage, age});
  }
  const HazardFit crossed = fit_hazards(
      rows.histories(),
      {.covariates = {"stage", "age"},
       .effects = {.coding = {.categories = {"stage"}, .interactions = {{"stage", "age"}}}}});
  check_near(effect_on(crossed, "well", "dead", "stage: 2 vs 1"), 1);
  check_near(effect_on(crossed, "well", "dead", "stage: 3 vs 1"), 0);
  check_near(effect_on(crossed, "well", "dead", "stage: 3 vs 1 × age"), 0.05);
}

TEST_CASE("a covariate that changes within a stay acts from then on") {
  cohorts::Rows rows({{.name = "treated"}});
  Random random(6);
  for (int i = 0; i < 2000; ++i) {
    const double start = 3 * random.exponential(), untreated = 3 * random.exponential();
    rows.next_subject();
    if (!rows.add("well", "dead", 0, untreated, std::min(start, 9.0), {0}) && start < 9)
      rows.add("well", "dead", start, start + 9 * random.exponential(), 9, {1});
  }
  const Effect effect = effect_on(fit_hazards(rows.histories(), {.covariates = {"treated"}}),
                                  "well", "dead", "treated");
  check_near(effect, std::log(1 / 3.0));
  CHECK(effect.standard_error < 0.1);
}

TEST_CASE("collinear covariates are refused by name, and a stray code drags nothing") {
  const auto cohort_with = [](double stray) {
    cohorts::Rows rows({{.name = "kg"}, {.name = "age"}, {.name = "lb"}});
    Random random(7);
    for (int i = 0; i < 500; ++i) {
      const double kg = std::round(750 + 120 * random.normal()) / 10, age = 40 + i % 40;
      rows.next_subject();
      rows.add("well", "dead", 0, cohorts::weibull_time(random, 1, 5, std::exp((age - 60) / 20)), 6,
               {kg, i == 4 ? stray : age, std::round(22.046 * kg) / 10});
    }
    return rows.histories();
  };
  CHECK_THROWS_WITH(fit_hazards(cohort_with(44), {.covariates = {"kg", "age", "lb"}}),
                    mentions("'lb' follows from 'kg',"));
  const HazardFit fit = fit_hazards(cohort_with(99999), {.covariates = {"age"}});
  check_near(effect_on(fit, "well", "dead", "age"), 0.05);
  CHECK(effect_on(fit, "well", "dead", "age").standard_error < 0.01);
  CHECK_THAT(fit.warnings.at(0), mentions("record 5") && mentions("99999"));
}

TEST_CASE("repeated stays of frail subjects get the standard error that cohorts really show") {
  double sum = 0, squares = 0, errors = 0;
  constexpr int cohorts = 60;
  for (std::uint64_t seed = 0; seed < cohorts; ++seed) {
    cohorts::Rows rows({{.name = "arm"}});
    Random random(seed);
    for (int i = 0; i < 150; ++i) {
      const double rate = std::exp(0.8 * random.normal());
      rows.next_subject();
      for (double now = 0, next = 0; rows.add(
               "well", "well", now, next = now + random.exponential() / rate, 5, {i % 2 * 1.0});)
        now = next;
    }
    const HazardFit fit = fit_hazards(
        rows.histories(), {.family = "exponential", .covariates = {"arm"}, .threads = 1});
    const Effect effect = hazard_ratios(fit.model).at(0);
    sum += effect.estimate;
    squares += effect.estimate * effect.estimate;
    errors += effect.standard_error;
  }
  // Taking the stays as independent would give 0.06.
  CHECK_THAT(errors / cohorts,
             WithinRel(std::sqrt(squares / cohorts - std::pow(sum / cohorts, 2)), 0.25));
  CHECK(errors / cohorts > 0.12);
}
