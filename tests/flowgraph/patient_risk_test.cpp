#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/prognosis.hpp>

#include "fitted_risks.hpp"
#include "support/catch.hpp"
#include "support/cohorts.hpp"

using namespace sojourn;

namespace {

using RateOfThree = std::function<double(double a, double b, double x)>;

/// Constant hazards, under two flags and a standard normal number.
FlowgraphFit fit_to_three(const RateOfThree& rate, const EffectOptions& effects = {}) {
  cohorts::Rows rows({{.name = "a"}, {.name = "b"}, {.name = "x"}});
  Random random(8);
  for (int i = 0; i < 6000; ++i) {
    const double a = i % 2, b = i % 4 < 2 ? 0 : 1, x = random.normal();
    rows.next_subject();
    rows.add("well", "dead", 0, random.exponential() / rate(a, b, x), 8, {a, b, x});
  }
  return fit_flowgraph(rows.histories(), {.covariates = {"a", "b", "x"}, .effects = effects});
}

void check_risks_of_three(const RateOfThree& rate) {
  const FlowgraphFit fit = fit_to_three(rate);
  for (const double a : {0.0, 1.0})
    for (const double b : {0.0, 1.0})
      for (const double x : {-1.2, 0.0, 1.2})
        CHECK_THAT(risk_by(fit, 4, {.patient = {{"a", a}, {"b", b}, {"x", x}}}),
                   WithinAbs(-std::expm1(-4 * rate(a, b, x)), 0.045));
}

}  // namespace

TEST_CASE("a patient's risk follows a threshold in a covariate") {
  const auto rate = [](double x) { return x > 0.25 ? 0.5 : 0.1; };
  const FlowgraphFit fit =
      fit_flowgraph(cohorts::with_covariate(
                        4000, 1, [&](double x, Random& r) { return r.exponential() / rate(x); }),
                    {.covariates = {"x"}});
  for (const double x : {-1.0, -0.25, 0.75, 1.5})
    CHECK_THAT(risk_by(fit, 3, {.patient = {{"x", x}}}),
               WithinAbs(-std::expm1(-3 * rate(x)), 0.05));
}

TEST_CASE("a patient's risk follows a marker that spans orders of magnitude") {
  cohorts::Rows rows({{.name = "marker"}});
  Random random(3);
  const auto rate = [](double marker) { return std::pow(marker, 0.4) / 8; };
  for (int i = 0; i < 8000; ++i) {
    const double marker = std::exp(1.8 * random.normal());
    rows.next_subject();
    rows.add("well", "dead", 0, random.exponential() / rate(marker), 8, {marker});
  }
  const FlowgraphFit fit = fit_flowgraph(rows.histories(), {.covariates = {"marker"}});
  for (const double marker : {0.1, 1.0, 6.0, 20.0, 60.0})
    CHECK_THAT(risk_by(fit, 4, {.patient = {{"marker", marker}}}),
               WithinAbs(-std::expm1(-4 * rate(marker)), 0.03));
}

TEST_CASE("colon's two patients without a positive node give its effect no hook") {
  const FlowgraphFit fit =
      fit_flowgraph(example_cohort("colon"), {.covariates = {"nodes"}, .semi_markov = true});
  const auto risk = [&](double nodes) {
    return cdf(first_passage(fit, "disease_free", "recurrence", {.patient = {{"nodes", nodes}}}),
               5);
  };
  CHECK(risk(0) < risk(2));
}

TEST_CASE("a hazard ratio of three survives a bathtub") {
  cohorts::Rows rows({{.name = "x"}});
  Random random(1);
  for (int i = 0; i < 4000; ++i) {
    const double ratio = i % 2 == 0 ? 1 : 3;
    const double infant = cohorts::weibull_time(random, 0.4, 2000, ratio);
    rows.next_subject();
    rows.add("well", "dead", 0, std::min(infant, cohorts::weibull_time(random, 6, 70, ratio)), 100,
             {i % 2 * 1.0});
  }
  const FlowgraphFit fit = fit_flowgraph(rows.histories(), {.covariates = {"x"}});
  const double cumulative = std::pow(20 / 2000.0, 0.4) + std::pow(20 / 70.0, 6);
  CHECK_THAT(risk_by(fit, 20, {.patient = {{"x", 0.0}}}),
             WithinAbs(-std::expm1(-cumulative), 0.015));
  CHECK_THAT(risk_by(fit, 20, {.patient = {{"x", 1.0}}}),
             WithinAbs(-std::expm1(-3 * cumulative), 0.025));
  CHECK_THROWS_WITH(graph_for(fit, {{"age", 60.0}}), mentions("no covariate 'age'"));
}

TEST_CASE("a patient's risk follows covariates that interact") {
  SECTION("a treatment and a marker") {
    check_risks_of_three([](double a, double, double x) { return std::exp((0.6 - a) * x) / 6; });
  }
  SECTION("a marker that bends in one group only") {
    check_risks_of_three([](double a, double, double x) { return std::exp(0.5 * a * x * x) / 8; });
  }
  SECTION("three at once") {
    check_risks_of_three([](double a, double b, double x) { return std::exp(a * b * x) / 6; });
  }
}

TEST_CASE("an interaction is reported with its ratio, and only where there is one") {
  const auto synergy = [](double a, double b, double x) { return std::exp(x / 2 - a * b) / 5; };
  const std::vector<Effect> effects = fit_to_three(synergy).effects;
  REQUIRE(effects.size() == 4);
  CHECK(effects[3].regressor == "a × b");
  CHECK_THAT(effects[3].estimate, WithinAbs(-1, 3 * effects[3].standard_error));
  CHECK_THAT(effects[0].estimate, WithinAbs(-0.5, 3 * effects[0].standard_error));
  CHECK((effects[0].interacts && effects[1].interacts && !effects[2].interacts));

  CHECK(fit_to_three(synergy, {.proportional = true}).effects.size() == 3);
  CHECK(fit_to_three(synergy, {.shared = {{"a", {}}}}).effects.size() == 3);
  CHECK(fit_to_three([](double a, double b, double x) {
          return std::exp(x / 2 - a + b) / 5;
        }).effects.size() == 3);
}

TEST_CASE("a treatment may help only after a late relapse, however the patient is asked about") {
  const auto rate = [](double arm, double entry) { return 0.5 / (1 + arm * entry); };
  cohorts::Rows rows({{.name = "arm"}});
  Random random(6);
  for (int i = 0; i < 5000; ++i) {
    const double arm = i % 2, entry = 5 * random.uniform();
    rows.next_subject();
    rows.add("well", "ill", 0, entry, 20, {arm});
    rows.add("ill", "dead", entry, entry + random.exponential() / rate(arm, entry), 20, {arm});
  }
  const std::string saved = model_text(fit_flowgraph(rows.histories(), {.covariates = {"arm"}}));
  const FlowgraphFit fit = read_flowgraph_fit(ModelFile(saved, "saved", flowgraph_format));
  const PrognosticModel model = prognostic_model(fit);
  for (const double arm : {0.0, 1.0}) {
    const Patient patient{{"arm", arm}};
    const auto among_rows = [&](const PatientRow& row) {
      return patient_risks(model, std::array{row}, {"dead"}, {3})(0, 0);
    };
    for (const double entry : {0.5, 4.0}) {
      const double alone =
          cdf(first_passage(fit, "ill", "dead", {.entered = entry, .patient = patient}), 3);
      CHECK_THAT(alone, WithinAbs(-std::expm1(-3 * rate(arm, entry)), 0.04));
      PatientRow row = patient_row(model, "ill", patient);
      row.entered = entry;
      CHECK_THAT(among_rows(row), WithinAbs(alone, 3e-4));
    }
    CHECK_THAT(among_rows(patient_row(model, "well", patient)),
               WithinAbs(risk_by(fit, 3, {.patient = patient}), 3e-4));
  }
}
