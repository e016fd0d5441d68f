#include <cmath>
#include <string>

#include <boost/math/special_functions/expint.hpp>

#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/passage.hpp>

#include "support/catch.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_wider_models_test {

using namespace panel_cohorts;

TEST_CASE("a panel fit finds that deaths follow age, and not the time in a state") {
  const auto draw = [](Random& random) {
    const double onset = 7 * random.exponential(),
                 death = 4 * std::log1p(12 * random.exponential());
    return onset < death ? Path{{0.0, 0}, {onset, 1}, {death, 2}} : Path{{0.0, 0}, {death, 2}};
  };
  const Visits visits = followed(draw, 1500, 1).visits();
  const PanelFit fit = fit_panel(visits);
  for (const double t : {3.0, 7.0, 9.5})
    CHECK_THAT(summarise_passage(fit.model, {.from = "well", .to = {"dead"}, .times = {t}}).cdf[0],
               WithinAbs(-std::expm1(-std::expm1(t / 4) / 12), 0.025));
  // The mean of 4 log(1 + 12 E), for a standard exponential E, is 4 exp(1/12) E1(1/12).
  CHECK_THAT(mean_stays(fit.model)[1].mean.estimate,
             WithinRel(-4 * std::exp(1.0 / 12) * boost::math::expint(-1.0 / 12), 0.08));
  CHECK(hazard_ratios(fit.model).size() == 1);
  CHECK_THAT(fit.warnings.back(), mentions("the rates change with time"));
  CHECK(fit_panel(visits, {.time = {.seek_trend = false}}).model.clock.is_constant());
  CHECK(fit_panel(followed(illness(weibull_stay(1, 8), weibull_stay(1, 4)), 1500, 1).visits())
            .model.clock.is_constant());
}

TEST_CASE("a panel fit finds effects that bend or interact") {
  const auto check = [](double (*log_ratio)(double, double), bool is_skewed,
                        const std::string& added) {
    Clinic clinic{illness_states, {{.name = "a"}, {.name = "x"}}};
    Random random(14);
    const auto value = [&](double z) { return is_skewed ? std::exp(z) : z; };
    for (int subject = 0; subject < 2000; ++subject) {
      const double a = subject % 2, z = random.normal();
      const double onset = 6 * random.exponential() / std::exp(log_ratio(a, z));
      clinic.observe({{0.0, 0}, {onset, 1}, {onset + 4 * random.exponential(), 2}},
                     every(1)(random), {a, value(z)});
    }
    const PanelModel model = fit_panel(clinic.visits(), {.covariates = {"a", "x"}}).model;
    CHECK(model.regressors.back().name == added);
    for (const double z : {-1.2, 0.0, 1.2}) {
      const PassageQuestion question{
          .from = "well", .to = {"ill"}, .times = {3}, .patient = {{"a", 1.0}, {"x", value(z)}}};
      CHECK_THAT(summarise_passage(model, question).cdf[0],
                 WithinAbs(-std::expm1(-std::exp(log_ratio(1, z)) / 2), 0.045));
    }
  };
  check([](double a, double z) { return (z - a) / 2; }, false, "x");
  check([](double, double z) { return 0.4 * z * z; }, false, "x × x");
  check([](double a, double z) { return (0.5 - a) * z; }, false, "a × x");
  check([](double, double z) { return 0.6 * z; }, true, "log x");
}

}  // namespace panel_wider_models_test
