#include <cmath>
#include <string>
#include <vector>

#include <boost/math/quadrature/gauss_kronrod.hpp>

#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/flowgraph.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/passage.hpp>
#include <sojourn/panel/prognosis.hpp>
#include <sojourn/prognosis/course_rewards.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/rewards.hpp>

#include "support/catch.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_questions_test {

using namespace panel_cohorts;

const PanelModel& with_phases() {
  static const PanelModel model = [] {
    PanelOptions options = five_options(StayLaw::smooth);
    options.covariates = {"treated"};
    return fit_panel(five(300, 3).visits(), options).model;
  }();
  return model;
}

/// One move, whose rate is 0.02 exp(0.1 (age - 70)) and whose log has a standard error of 0.1.
PanelModel gompertz() {
  return {.states = {"alive", "dead"},
          .stays = {{}, {.exact = true}},
          .moves = {{.from = 0, .to = 1, .rates = 0, .effects = {1}}},
          .regressors = {{.covariate = "age", .name = "age", .range = {60, 70, 90}, .mean = 70}},
          .clock = {.age = 0, .step = 1, .follow_up = 10},
          .coefficients = Eigen::Vector2d(std::log(0.02), 0.1),
          .covariance = Eigen::Vector2d(0.01, 0).asDiagonal()};
}

TEST_CASE("a panel model's answers are those of its flowgraph") {
  const std::string target = GENERATE("dead", "critical", "moderate");
  const PassageQuestion question{.from = "moderate",
                                 .to = {target},
                                 .times = {0.5, 3, 12},
                                 .elapsed = 1.5,
                                 .occupation = true,
                                 .patient = {{"treated", 1.0}}};
  PassageSummary ours = summarise_passage(with_phases(), question);
  PassageSummary theirs =
      summarise_passage(to_flowgraph(with_phases(), question.patient), question);
  CHECK(ours.has_other_ends == theirs.has_other_ends);
  const std::vector<double*> expected = theirs.estimates();
  for (std::size_t k = 0; const double* value : ours.estimates()) {
    CAPTURE(target, k);
    CHECK_THAT(*value, WithinRel(*expected[k++], 1e-5));
  }
}

TEST_CASE("draws of a panel model spread its risk as its limits do") {
  const PrognosticModel model = prognostic_model(with_phases());
  const PatientRow row = patient_row(model, "mild", {{"treated", 0.0}});
  const CourseQuestion question{.times = {6}, .targets = target_states(model, {"dead"})};
  const auto log_hazard = [&](const Vector<>& draw) {
    return std::log(-std::log1p(-course_of(model, row, question, draw).risk[0]));
  };
  double variance = 0.0;
  for (Index k = 0; k < model.directions; ++k)
    variance += std::pow(
        (log_hazard(1e-5 * Vector<>::Unit(model.directions, k)) - log_hazard({})) / 1e-5, 2);
  const PassageAnswer answer = answer_passage(
      with_phases(), {.from = "mild", .to = {"dead"}, .times = {6}, .patient = {{"treated", 0.0}}});
  CHECK_THAT(
      answer.upper.value_or(PassageSummary{}).cdf.at(0),
      WithinRel(-std::expm1(-std::exp(log_hazard({}) + 1.959964 * std::sqrt(variance))), 1e-4));
}

TEST_CASE("a panel course takes outside hazard ratios, and times far ahead") {
  PanelModel constant = gompertz();
  constant.clock = {.follow_up = 10};
  const PrognosticModel model = prognostic_model(constant);
  const Course course =
      course_of(model, patient_row(model, "alive"),
                {.times = {0, 1, 4, 9, 1e9}, .changes = {{.ratio = 3, .begins = 2, .ends = 5}}});
  CHECK(course.occupation(0, 0) == 1);
  CHECK_THAT(course.occupation(2, 0), WithinRel(std::exp(-0.02 * (2 + 3 * 2)), 1e-12));
  CHECK_THAT(course.moves(3, 0), WithinRel(-std::expm1(-0.02 * (6 + 3 * 3)), 1e-12));
  const double mean = -std::expm1(-0.04) / 0.02 - std::exp(-0.04) * std::expm1(-0.18) / 0.06 +
                      std::exp(-0.22) / 0.02;
  CHECK_THAT(course.time_in_state(4, 0), WithinRel(mean, 1e-9));
  CHECK_THAT(course.occupation(4, 1), WithinAbs(1, 1e-12));
  CHECK_THROWS_WITH(life_expectancy(constant, {.ages = {70}}), mentions("do not change"));
}

TEST_CASE("life expectancy and risk follow Gompertz's law as age advances") {
  const auto hazard = [](double age) { return 0.02 * std::exp(0.1 * (age - 70)); };
  const auto survival = [&](double age, double t) {
    return std::exp(-(hazard(age + t) - hazard(age)) / 0.1);
  };
  const std::vector<LifeExpectancy> rows = life_expectancy(gompertz());
  REQUIRE(rows.size() == 7);
  for (const LifeExpectancy& left : rows) {
    const double mean = boost::math::quadrature::gauss_kronrod<double, 31>::integrate(
        [&](double t) { return survival(left.age, t); }, 0, 80);
    CHECK_THAT(left.total.estimate, WithinRel(mean, 2e-3));
    CHECK((left.total.lower < 0.95 * mean && left.total.upper > 1.05 * mean));
  }
  const PassageAnswer answer = answer_passage(
      gompertz(),
      {.from = "alive", .to = {"dead"}, .times = {0.1, 7.5}, .patient = {{"age", 80.0}}});
  CHECK_THAT(answer.estimate.cdf[0], WithinRel(1 - survival(80, 0.1), 1e-4));
  CHECK_THAT(answer.estimate.cdf[1], WithinRel(1 - survival(80, 7.5), 1e-3));
  CHECK_THAT(answer.estimate.hazard[1], WithinRel(hazard(87.5), 1e-9));
  CHECK_THAT(survival(80, answer.estimate.median), WithinAbs(0.5, 1e-3));
  CHECK_THAT(answer.estimate.mean_given_arrival, WithinRel(rows[4].total.estimate, 1e-9));
  CHECK_THAT(answer.upper.value_or(PassageSummary{}).cdf.at(1),
             WithinRel(1 - std::pow(survival(80, 7.5), std::exp(0.1959964)), 1e-3));
}

TEST_CASE("a panel model whose parts do not fit together is refused") {
  PanelModel model = gompertz();
  model.moves[0].effects = {2};
  CHECK_THROWS_WITH(prognostic_model(model), mentions("move 1"));
  model = gompertz();
  model.stays[0].phases = 2;
  CHECK_THROWS_WITH(to_flowgraph(model), mentions("phases of 'alive'"));
}

TEST_CASE("a life table takes a panel patient's age as it is, whatever the clock says") {
  PanelModel constant = gompertz();
  constant.coefficients[1] = 0;
  const PrognosticModel model = prognostic_model(constant);
  PatientRow row = patient_row(model, "alive", {{"age", 68.0}});
  row.entered = GENERATE(-0.5, 8.0, 2015.0);
  const Mortality table{.table = LifeTable({{0, 0.0}, {70, 0.18}}), .age_covariate = "age"};
  const double life = -std::expm1(-0.04) / 0.02 + std::exp(-0.04) / 0.2;
  for (const std::size_t patients : {1U, 2U})
    CHECK_THAT(value_rewards(reward_model(model, std::vector(patients, row)), {},
                             {.mortality = table, .draws = 0})["life_years"]
                   .value,
               WithinRel(life, 1e-4));
}

TEST_CASE("a passage needs the follow-up of a panel model that was built by hand") {
  PanelModel model = gompertz();
  model.clock = {};
  CHECK_THROWS_WITH(summarise_passage(model, {.from = "alive", .to = {"dead"}, .times = {1}}),
                    mentions("a positive follow_up"));
}

}  // namespace panel_questions_test
