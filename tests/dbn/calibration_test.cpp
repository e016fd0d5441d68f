#include "leukaemia/calibration.hpp"

#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

Network lasting_illness(const Parameters& p) {
  return NetworkBuilder()
      .node("Ill", {"no", "yes"}, {1, 0},
            given({previous("Ill")}, {1 - p["onset"], p["onset"], 0, 1}))
      .build();
}

Target prevalence(double value, Index slice, double scale = 0) {
  return {text("ill at ", slice), value,
          [=](const Engine& e) { return predict(e, slice)("Ill", "yes")[slice]; }, scale};
}

}  // namespace

TEST_CASE("calibration recovers the six risks of the leukaemia network") {
  const Calibration fit = leukaemia::calibration();
  CHECK(fit.converged);
  CHECK(fit.misses.cwiseAbs().maxCoeff() < 1e-6);
  // The stored risks have five decimals, and meet the targets to 0.02%.
  const leukaemia::Risks stored;
  for (Index i = 0;
       const double risk : {stored.transformation, stored.death_transformation, stored.infection,
                            stored.death_infection, stored.cancer, stored.death_cancer})
    CHECK_THAT(fit.parameters.values[i++], WithinAbs(risk, 1e-5));
}

TEST_CASE("the leukaemia patient ages by Gompertz's law") {
  const Network network = leukaemia::network({}, leukaemia::Ageing::yearly);
  const Evidence man(network, {{0, "Sex", "male"}, {0, "Age", "over65"}});
  const Vector<> spared = filter(network, man, {.steps = 50})("DeathOtherCauses", "no");
  const double growth = std::exp2(1. / 9),
               half_years = 2 * (std::pow(growth, 25) - 1) / (growth - 1);
  CHECK_THAT(spared[50], WithinRel(std::pow(1 - 0.02807, half_years), 1e-11));
}

TEST_CASE("calibration meets a target of any size, from any start") {
  for (const double value : {1e-7, 1e-5, 0.3, 0.999})
    for (const double start : {1e-9, 0.1, 0.99})
      for (const double lower : {0.0, 1e-9}) {
        CAPTURE(value, start, lower);
        const Calibration fit =
            calibrate(lasting_illness, {{"onset", start, lower}}, {prevalence(value, 25)});
        CHECK(fit.converged);
        CHECK_THAT(fit.parameters["onset"], WithinRel(convert_interval(value, 25, 1), 2e-5));
      }
}

TEST_CASE("calibration meets a rare and a common target, past parameters that make no network") {
  const auto family = [](const Parameters& p) {
    return NetworkBuilder()
        .node("End", {"a", "b", "c"}, {p["a"], p["b"], 1 - p["a"] - p["b"]})
        .build();
  };
  const auto share = [](const char* state, double value) {
    return Target{state, value, [=](const Engine& e) { return predict(e, 0)("End", state)[0]; }};
  };
  const Calibration fit =
      calibrate(family, {{"a", 0.4}, {"b", 0.4}}, {share("a", 1e-6), share("c", 0.01)});
  CHECK_THAT(fit.parameters["b"], WithinRel(0.99 - 1e-6, 1e-7));
}

TEST_CASE("calibration fails plainly on targets that it cannot meet, unless asked to compromise") {
  const std::vector<Parameter> bounded{{"onset", 0.1, 0.02}};
  CHECK_THROWS_WITH(calibrate(lasting_illness, bounded, {prevalence(0.3, 50)}),
                    mentions("'onset' is at its bound 0.02, and 'ill at 50' is 0.63"));
  const Calibration held =
      calibrate(lasting_illness, bounded, {prevalence(0.3, 50)}, {.largest_miss = infinity});
  CHECK(held.converged);
  CHECK_THAT(held.parameters["onset"], WithinRel(0.02, 1e-9));

  const std::vector<Target> both{prevalence(0.1, 1, 0.02), prevalence(0.15, 1, 0.04)};
  CHECK_THROWS_AS(calibrate(lasting_illness, {{"onset", 0.5}}, both), TargetsNotMet);
  const Calibration mean = calibrate(lasting_illness, {{"onset", 0.5}}, both, {.largest_miss = 2});
  CHECK(mean.converged);
  CHECK_THAT(mean.parameters["onset"], WithinRel(0.11, 1e-6));  // weighted 4 to 1
  CHECK_FALSE(calibrate(lasting_illness, {{"onset", 0.5}}, both,
                        {.max_iterations = 1, .largest_miss = infinity, .restarts = 0})
                  .converged);
  CHECK_THROWS_WITH(calibrate(lasting_illness, {{"onset", 2}}, both), mentions("'onset'"));
}
