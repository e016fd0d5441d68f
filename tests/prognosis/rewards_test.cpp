#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/rewards.hpp>
#include <sojourn/flowgraph/simulate.hpp>
#include <sojourn/markov/continuous_simulation.hpp>
#include <sojourn/markov/rewards.hpp>
#include <sojourn/prognosis/cost_effectiveness.hpp>

#include "support/catch.hpp"
#include "support/reward_models.hpp"

namespace rewards_test {
using namespace sojourn;

constexpr double falls_ill = 0.3, dies_well = 0.1, dies_ill = 0.7;

ContinuousChain<> illness_death() {
  return {{"well", "ill", "dead"},
          Matrix<>{{0, falls_ill, dies_well}, {0, 0, dies_ill}, {0, 0, 0}}};
}

/// That model as a chain, as a graph, and as competing hazards.
std::vector<RewardModel> three_forms() {
  const CompetingHazards hazards({{"well", "ill", Exponential(falls_ill)},
                                  {"well", "dead", Exponential(dies_well)},
                                  {"ill", "dead", Exponential(dies_ill)}});
  return {reward_model(illness_death(), "well"),
          reward_model(to_flowgraph(illness_death()), "well"), reward_model(hazards, "well")};
}

std::vector<Reward> qalys_and_costs() {
  return {{.name = "qaly", .from = "well", .value = 0.9},
          {.name = "qaly", .from = "ill", .value = 0.6},
          {.name = "cost", .from = "well", .to = "ill", .value = 5000.0},
          {.name = "cost", .from = "*", .to = "dead", .value = 1000.0},
          {.name = "cost", .from = "(start)", .value = 70.0}};
}

/// The integral of exp(-rate t) from 0 to the horizon.
double annuity(double rate, double horizon) { return -std::expm1(-rate * horizon) / rate; }

struct Truth {
  Truth(double force, double horizon, double background = 0)
      : well(annuity(force + background + falls_ill + dies_well, horizon)),
        ill(falls_ill * (well - annuity(force + background + dies_ill, horizon)) /
            (dies_ill - falls_ill - dies_well)),
        qaly(0.9 * well + 0.6 * ill),
        cost(70 + 5000 * falls_ill * well +
             1000 * (dies_well * well + dies_ill * ill + background * (well + ill))) {}
  double well, ill, qaly, cost;
};

TEST_CASE("rewards of an illness-death model have their closed forms") {
  for (const RewardModel& model : three_forms())
    for (const double rate : {0.0, 1e-7, 0.035, 0.9})
      for (const double horizon : {0.01, 4.0, 300.0, infinity}) {
        CAPTURE(rate, horizon);
        const Valuation found =
            value_rewards(model, qalys_and_costs(), {.discount = rate, .horizon = horizon});
        const Truth truth(std::log1p(rate), horizon);
        CHECK_THAT(found["qaly"].value, WithinRel(truth.qaly, 1e-10));
        CHECK_THAT(found["cost"].value, WithinRel(truth.cost, 1e-10));
        CHECK_THAT(found["life_years"].value, WithinRel(truth.well + truth.ill, 1e-10));
        CHECK(found.warnings.empty());
      }
}

TEST_CASE("rewards of gamma stays that loop, from part way through one, have their closed forms") {
  const double s = std::log(1.05), up = std::pow(1 + s / 0.8, -2),
               down = std::pow(1 + s / 40, -0.3);
  const Flowgraph graph({{"well", "ill", 0.9, Gamma(2, 0.8)},
                         {"ill", "well", 0.75, Gamma(0.3, 40)},
                         {"ill", "dead", 0.25, Gamma(0.3, 40)}});
  const std::vector<Reward> rewards{
      {.name = "well", .from = "well", .value = 1.0},
      {.name = "relapses", .from = "well", .to = "ill", .value = 1.0}};
  const double entries = 1 / (1 - 0.9 * up * 0.75 * down);
  const Valuation fresh = value_rewards(reward_model(graph, "well"), rewards, {.discount = 0.05});
  CHECK_THAT(fresh["well"].value, WithinRel(entries * (1 - 0.9 * up) / s, 1e-12));
  CHECK_THAT(fresh["relapses"].value, WithinRel(entries * 0.9 * up, 1e-12));

  // After 3 units, the stay is in its first phase, in its second, or will never end.
  const double first = 0.9 * std::exp(-2.4), second = first * 2.4;
  const double ends = (first * up + second * std::sqrt(up)) / (first + second + 0.1);
  const Valuation later =
      value_rewards(reward_model(graph, "well", {3.0}), rewards, {.discount = 0.05});
  CHECK_THAT(later["relapses"].value,
             WithinRel(ends * (1 + 0.75 * down * fresh["relapses"].value), 1e-12));

  const Valuation plain = value_rewards(reward_model(graph, "well"), rewards);
  CHECK(plain["well"].value == infinity);
  CHECK_THAT(plain["relapses"].value, WithinRel(0.9 / (1 - 0.9 * 0.75), 1e-12));
  CHECK_THAT(plain.warnings.at(0), mentions("earned for ever"));
}

TEST_CASE("the reference model has its value, as hazards and as a graph") {
  const RewardOptions options{.discount = std::expm1(0.03), .horizon = 30};
  const CompetingHazards model = reference_reward_hazards();
  const double direct =
      value_rewards(reward_model(model, "well"), reference_utilities(), options)["qaly"].value;
  CHECK_THAT(direct, WithinAbs(5.259117, 1e-6));
  CHECK_THAT(value_rewards(reward_model(to_flowgraph(model), "well"), reference_utilities(),
                           options)["qaly"]
                 .value,
             WithinAbs(5.259117, 1e-5));
}

TEST_CASE("a lone hazard is its law, however peaked, singular or heavy") {
  for (const AnyLaw<>& law :
       {AnyLaw<>(Weibull(0.3, 2)), AnyLaw<>(Gamma(200, 25)), AnyLaw<>(Lognormal(0, 2)),
        AnyLaw<>(LogLogistic(1.5, 3)), AnyLaw<>(Gompertz(-0.2, 0.3))})
    for (const double elapsed : {0.0, 2.0}) {
      const RewardModel model =
          reward_model(CompetingHazards({{"ill", "dead", law}}), "ill", {elapsed});
      const AnyLaw<> rest = remaining_time(law, elapsed);
      CAPTURE(mean(law), elapsed);
      const auto life = [&](double rate, double horizon) {
        return value_rewards(model, {}, {.discount = rate, .horizon = horizon})["life_years"].value;
      };
      CHECK_THAT(life(0, 7.5), WithinRel(restricted_mean(rest, 7.5), 1e-9));
      CHECK_THAT(life(0, infinity), WithinRel(mean(rest), 1e-9));
      CHECK_THAT(life(0.04, infinity),
                 WithinRel((1 - laplace(rest, std::log(1.04))) / std::log(1.04), 1e-9));
    }
}

TEST_CASE("a life table and a hazard ratio give the same rewards in every form of a model") {
  const Mortality constant{.table = LifeTable({{0, 0.2}}), .age = 50};
  Mortality rising{.age = 61.3, .sex = "f"};
  for (int age = 0; age <= 100; ++age) {
    rising.table.add({static_cast<double>(age), 1e-4 * std::exp(0.09 * age), "f"});
    rising.table.add({static_cast<double>(age), 1, "m"});
  }
  const RewardOptions both{
      .discount = 0.03,
      .changes = {{.from = "ill", .to = "dead", .value = 0.4, .begins = 0.5, .until = 3.3}},
      .mortality = rising};
  const Valuation exact = value_rewards(three_forms()[0], qalys_and_costs(), both);
  const double force = std::log(1.03), treated = force + 0.5 * falls_ill + dies_well;
  for (double tolerance = 1e-11; const RewardModel& model : three_forms()) {
    const Valuation aged =
        value_rewards(model, qalys_and_costs(), {.horizon = 9, .mortality = constant});
    CHECK_THAT(aged["qaly"].value, WithinRel(Truth(0, 9, 0.2).qaly, tolerance));
    CHECK_THAT(aged["cost"].value, WithinRel(Truth(0, 9, 0.2).cost, tolerance));

    const std::vector<ModelChange> for_two{{.from = "well", .to = "ill", .value = 0.5, .until = 2}};
    const Valuation halved =
        value_rewards(model, qalys_and_costs(), {.discount = 0.03, .changes = for_two});
    CHECK_THAT(halved["qaly"].parts[0].value / 0.9,
               WithinRel(annuity(treated, 2) + std::exp(-2 * treated) * Truth(force, infinity).well,
                         tolerance));
    const Valuation for_life = value_rewards(
        model, qalys_and_costs(), {.changes = {{.from = "ill", .to = "dead", .value = 0.5}}});
    CHECK_THAT(for_life["life_years"].value, WithinRel(2.5 + 0.75 * 2 / dies_ill, tolerance));
    CHECK_THAT(value_rewards(model, qalys_and_costs(), both)["cost"].value,
               WithinRel(exact["cost"].value, tolerance));
    CHECK_THAT(value_rewards(model, qalys_and_costs(), both)["qaly"].value,
               WithinRel(exact["qaly"].value, tolerance));
    tolerance = 1e-5;  // the other two are solved in time
  }
}

TEST_CASE("those who are cured live as the life table says") {
  const Mortality table{.table = LifeTable({{40, 0.01}, {70, 0.05}, {85, 0.25}}), .age = 62.5};
  const double life =
      annuity(0.01, 7.5) + std::exp(-0.075) * (annuity(0.05, 15) + std::exp(-0.75) / 0.25);
  const ContinuousChain chain({"ill", "cured"}, Matrix<>{{0, 2}, {0, 0}});
  const std::vector<Reward> rewards{{.name = "qaly", .from = "cured", .value = 1.0}};
  for (const RewardModel& model :
       {reward_model(chain, "ill"), reward_model(to_flowgraph(chain), "ill")}) {
    CHECK_THAT(value_rewards(model, rewards, {.mortality = table})["life_years"].value,
               WithinRel(life, 1e-7));
    CHECK_THAT(value_rewards(model, rewards, {.discount = 0.03}).warnings.at(0),
               mentions("nobody leaves 'cured'"));
  }
}

TEST_CASE("rewards in days equal those in years, and a unit that is left out is noticed") {
  const ContinuousChain<> daily(illness_death().states(), illness_death().dense() / 365.25);
  const RewardModel model = reward_model(daily, "well");
  const Valuation told = value_rewards(
      model, qalys_and_costs(), {.discount = 0.03, .horizon = 3652.5, .time_unit = 1 / 365.25});
  CHECK_THAT(told["qaly"].value, WithinRel(Truth(std::log(1.03), 10).qaly, 1e-12));
  CHECK_THAT(told["cost"].value, WithinRel(Truth(std::log(1.03), 10).cost, 1e-12));
  CHECK(told.warnings.empty());
  CHECK_THAT(value_rewards(model, qalys_and_costs(), {.discount = 0.03}).warnings.at(0),
             mentions("may not be a year"));

  RewardModel fitted = model;
  fitted.follow_up = 2000;
  CHECK_THROWS_WITH(value_rewards(fitted, qalys_and_costs(), {.discount = 0.03}),
                    mentions("not in years"));
  CHECK_THROWS_WITH(value_rewards(model, qalys_and_costs(), {.discount = 3}),
                    mentions("0.03 for 3%"));
}

TEST_CASE("rewards may end early, and have their own discount") {
  const std::vector<Reward> rewards{{.name = "drug", .from = "well", .value = 1.0, .until = 2},
                                    {.name = "qaly", .from = "well", .value = 1.0}};
  for (const RewardModel& model : three_forms()) {
    const Valuation found =
        value_rewards(model, rewards, {.discount = 0.04, .discounts = {{"qaly", 0.015}}});
    CHECK_THAT(found["drug"].value, WithinRel(Truth(std::log(1.04), 2).well, 1e-10));
    CHECK_THAT(found["qaly"].value, WithinRel(Truth(std::log(1.015), infinity).well, 1e-10));
  }
}

TEST_CASE("rewards that do not fit the model are refused with their place") {
  const RewardModel model = three_forms()[1];
  const auto value = [&](const Reward& reward) {
    return value_rewards(model, {{.name = "c", .from = "ill", .value = 1.0}, reward});
  };
  CHECK_THROWS_WITH(value({.name = "c", .from = "Well", .place = "r.csv, line 3"}),
                    mentions("r.csv, line 3: there is no state 'Well'"));
  CHECK_THROWS_WITH(value({.name = "c", .from = "ill", .to = "well", .value = 1.0}),
                    mentions("no move from 'ill' to 'well'"));
  CHECK_THROWS_WITH(value({.name = "c", .from = "ill", .value = 2.0, .strategy = "drug"}),
                    mentions("given twice"));
  CHECK_THROWS_WITH(
      value_rewards(model, {}, {.changes = {{.from = "ill", .to = "dead", .parameter = "scale"}}}),
      mentions("it has 'rate'"));
  CHECK_THROWS_WITH(value_rewards(model, {}, {.draws = 10}), mentions("nothing to draw"));
}

TEST_CASE("a fit's rewards have the limits of its events, and say what lies beyond follow-up") {
  const Flowgraph truth({{"ill", "dead", 1.0, Exponential(0.2)}});
  const Histories cohort =
      simulate_histories(truth, "ill", {.subjects = 400, .censoring = [](Random&) { return 4.0; }});
  const FlowgraphFit fit = fit_flowgraph(cohort, {.family = "exponential"});
  const double rate = 1 / mean(fit.graph.branches()[0].law), force = std::log(1.03);
  const double error =
      rate / (rate + force) / std::sqrt(static_cast<double>(fit.branches[0].events));
  const Valuation found =
      value_rewards(reward_model(fit, "ill"), {}, {.discount = 0.03, .draws = 400});
  const RewardValue& life = found["life_years"];
  CHECK_THAT(life.value, WithinRel(1 / (rate + force), 1e-6));
  CHECK_THAT(life.beyond_follow_up, WithinRel(life.value * std::exp(-4 * (rate + force)), 1e-5));
  CHECK_THAT(std::log(life.upper / life.value), WithinRel(1.96 * error, 0.02));
  CHECK_THAT(life.summary.sd, WithinRel(life.value * error, 0.12));
  CHECK_THAT(value_rewards(reward_model(fit, "ill"), {})["life_years"].value,
             WithinRel(1 / rate, 1e-6));

  // Strategies that rest on one fit share its draws.
  const Valuation twins = value_rewards(
      {{"a", reward_model(fit, "ill")}, {"b", reward_model(fit, "ill")}}, {}, {.draws = 20});
  CHECK(twins.strategies[1].differences[0].summary.sd == 0);
  CHECK(twins.strategies[1].differences[0].upper == 0);
}

TEST_CASE("each draw of a typed model has the value of the model with those numbers") {
  RewardOptions options{.discount = std::expm1(0.03),
                        .horizon = 30,
                        .changes = reference_uncertain_scales(),
                        .draws = 6,
                        .threads = 1};
  const RewardModel model = reward_model(reference_reward_hazards(), "well");
  const Valuation drawn = value_rewards(model, reference_utilities(), options);
  options.threads = 3;
  CHECK(value_rewards(model, reference_utilities(), options)["qaly"].draws == drawn["qaly"].draws);
  options.draws = 0;
  for (Index d = 0; d < drawn.draws; ++d) {
    for (Index k = 0; ModelChange& change : options.changes) change.value = drawn.inputs(d, k++);
    CHECK_THAT(drawn["qaly"].draws[d],
               WithinRel(value_rewards(model, reference_utilities(), options)["qaly"].value, 1e-6));
  }
  CHECK_THROWS_AS(value_rewards(model, {},
                                {.changes = reference_uncertain_scales(),
                                 .progress = [](double) { return false; }}),
                  Cancelled);
}

TEST_CASE("a branch's probability can be set, and the others take the rest") {
  const std::vector<ModelChange> changes{
      {.from = "well", .to = "ill", .parameter = "probability", .value = 0.5}};
  CHECK_THAT(value_rewards(three_forms()[1], {}, {.changes = changes})["life_years"].value,
             WithinRel(2.5 + 0.5 / dies_ill, 1e-12));
}

TEST_CASE("uncertain values have their means and deviations") {
  for (const auto& [value, sd] : {std::pair{Uncertain::normal(-2, 3), 3.0},
                                  {Uncertain::gamma(900, 300), 300},
                                  {Uncertain::beta(0.8, 0.1), 0.1},
                                  {Uncertain::lognormal_with_mean(5, 2), 2},
                                  {Uncertain::uniform(1, 4), std::sqrt(0.75)}}) {
    Random random(5);
    Vector<> draws(20'000);
    for (double& x : draws) x = value.draw(random);
    CHECK_THAT(draws.mean(), WithinAbs(value.centre(), 0.03 * sd));
    CHECK_THAT(detail::summarise_draws(draws, 0.95).sd, WithinRel(sd, 0.03));
  }
  CHECK_THROWS_WITH(Uncertain::beta(0.9, 0.5), mentions("an sd below 0.3"));
}

TEST_CASE("strategies are ranked on the frontier, and accepted as often as a normal cost allows") {
  std::vector<Reward> rewards{
      {.name = "care_cost", .from = "well", .value = Uncertain::gamma(500, 400)}};
  const auto add = [&](const std::string& name, const Uncertain& cost, double gain) {
    rewards.push_back({.name = "cost", .from = "(start)", .value = cost, .strategy = name});
    rewards.push_back({.name = "qaly", .from = "(start)", .value = gain, .strategy = name});
  };
  add("drug", Uncertain::normal(1000, 100), 0.5);
  const CostEffectiveness two = cost_effectiveness(
      value_rewards(three_forms()[0], rewards, {.draws = 2000}), {.thresholds = {2000, 2200}});
  CHECK(two.strategies[0].name == "base case");
  CHECK_THAT(two.strategies[1].icer, WithinRel(2000.0, 1e-12));
  CHECK_THAT(two.strategies[1].incremental_cost.summary.sd,
             WithinRel(100, 0.06));  // care is drawn once for both
  CHECK_THAT(two.acceptability.probability(1, 1), WithinAbs(0.8413, 0.03));
  CHECK_THAT(two.acceptability.information_value[0], WithinRel(39.89, 0.1));

  add("weak", 900.0, 0.1);
  add("bad", 1500.0, 0.4);
  add("strong", 4000.0, 1);
  const CostEffectiveness five = cost_effectiveness(
      value_rewards(three_forms()[0], rewards,
                    {.strategies = {"none", "drug", "weak", "bad", "strong"}, .draws = 0}));
  CHECK(five.strategies[1].standing == Standing::efficient);
  CHECK(five.strategies[2].standing == Standing::extendedly_dominated);
  CHECK(five.strategies[3].standing == Standing::dominated);
  CHECK_THAT(five.strategies[4].frontier_icer, WithinRel(6000.0, 1e-12));
}

TEST_CASE("a life table adds the time of entry to the age, for a cohort as for one patient") {
  PrognosticModel model =
      prognostic_model(to_flowgraph(ContinuousChain({"ill", "dead"}, Matrix<>{{0, 0.02}, {0, 0}})));
  model.regressors = {{.covariate = "age", .name = "age"}};
  const PatientRow row{.entered = 8, .x = Vector<>::Constant(1, 60)};
  model.solver = [solver = model.solver](Index from, const CourseQuestion& question) {
    return [own = solver(from, question)](std::span<const PatientRow> rows, const Vector<>& draw) {
      return own(std::vector<PatientRow>(rows.size()), draw);  // the age has no effect
    };
  };
  const Mortality table{.table = LifeTable({{0, 0.0}, {70, 0.18}}), .age_covariate = "age"};
  for (const std::size_t patients : {1U, 2U})
    CHECK_THAT(value_rewards(reward_model(model, std::vector(patients, row)), {},
                             {.mortality = table})["life_years"]
                   .value,
               WithinRel(annuity(0.02, 2) + std::exp(-0.04) / 0.2, 1e-4));
}

TEST_CASE("patients who are alike keep their weight in a cohort's rewards") {
  const PrognosticModel model = prognostic_model(to_flowgraph(
      ContinuousChain({"well", "ill", "dead"}, Matrix<>{{0, 0, 0.1}, {0, 0, 0.5}, {0, 0, 0}})));
  const std::vector<PatientRow> cohort{{.from = 0}, {.from = 1}, {.from = 0, .weight = 2}};
  CHECK_THAT(value_rewards(reward_model(model, cohort), {}, {.horizon = 20})["life_years"].value,
             WithinRel(0.75 * annuity(0.1, 20) + 0.25 * annuity(0.5, 20), 1e-4));
}

}  // namespace rewards_test
