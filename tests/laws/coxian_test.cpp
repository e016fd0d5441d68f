#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/gompertz.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("an Erlang mixture is a Coxian law of the same phases") {
  const ErlangMixture mixture({0.2, 0.5, 0.3}, {4, 1, 30}, {0.5, 40.0, 3.0});
  const PhaseType<> coxian = detail::coxian_law(detail::coxian_form(mixture), 1.0);
  CHECK(coxian.phases() == 35);
  for (const double t : {0.001, 0.5, 10.0, 200.0}) {
    CHECK_THAT(pdf(coxian, t), WithinRel(pdf(mixture, t), 1e-11));
    CHECK_THAT(survival(coxian, t), WithinRel(survival(mixture, t), 1e-11));
  }
}

TEST_CASE("the default Coxian law has phases enough for ages at death that are seen late") {
  const Gompertz truth(0.1, 2e-5);
  Random random(GENERATE(1U, 2U));
  std::vector<Observation> lives;
  while (lives.size() < 600) {
    const double age = sample(truth, random), entry = 60 + 25 * random.uniform();
    if (age > entry) lives.push_back({std::min(age, entry + 10), age < entry + 10, 1.0, entry});
  }
  const Sample cohort(lives);
  const auto fit = fit_coxian(cohort);
  CHECK(fit.converged);
  CHECK(fit.phases > 30);
  CHECK(fit.law.phases() == fit.orders.back().phases);
  CHECK_THAT(fit.log_likelihood, WithinRel(log_likelihood(fit.law, cohort), 1e-9));
  for (const double age : {72.0, 80.0})  // two standard errors
    CHECK_THAT(survival(fit.law, age + 8) / survival(fit.law, age),
               WithinAbs(survival(truth, age + 8) / survival(truth, age), 0.06));
  CHECK(fit_coxian(cohort, {.max_phases = 20}).phases <= 20);
}

TEST_CASE("over many decades, leaving out far phases keeps the Coxian likelihood and gradient") {
  const double intervals = GENERATE(0.3, 0.0);
  Random random(3);
  std::vector<Observation> waits(200);
  for (Observation& wait : waits) {
    wait = {.time = std::exp(-50 * random.uniform()), .event = random.uniform() < 0.8};
    if (wait.event && random.uniform() < intervals) wait.upper = 2 * wait.time;
  }
  const Likelihood likelihood = likelihood_of(Sample(waits));
  const detail::CoxianForm form{Vector<>{{1e21, 1e17, 1e17, 1e12, 1e9, 1e5, 30, 2}},
                                Vector<>{{0.2, 0.0, 0.2, 0.1, 0.0, 0.2, 0.2, 0.1}}};
  detail::CoxianForm whole, part;
  const double value = detail::CoxianLikelihood(likelihood, 0.0)(form, &whole);
  CHECK_THAT(
      value + likelihood.to_user_unit,
      WithinRel(log_likelihood(detail::coxian_law(form, likelihood.unit), Sample(waits)), 1e-10));
  CHECK_THAT(detail::CoxianLikelihood(likelihood, 1e-6)(form, &part), WithinAbs(value, 1e-4));
  CHECK(part.rates.isApprox(whole.rates, 1e-4));
  CHECK(part.weights.isApprox(whole.weights, 1e-4));
}

TEST_CASE("Coxian phases that are long over still give the gradient of the likelihood") {
  Random random(4);
  std::vector<Observation> waits(120);
  for (Observation& wait : waits) {
    wait = {.time = std::exp(-20 * random.uniform()), .event = random.uniform() < 0.8};
    if (wait.event && random.uniform() < 0.3) wait.upper = 2 * wait.time;
  }
  detail::CoxianLikelihood likelihood(likelihood_of(Sample(waits)));
  const detail::CoxianForm form{Vector<>{{3e8, 2e6, 1.9e6, 4e4, 900, 300, 20, 2}},
                                Vector<>{{0.2, 0.0, 0.2, 0.1, 0.0, 0.2, 0.2, 0.1}}};
  detail::CoxianForm gradient;
  likelihood(form, &gradient);
  for (Index j = 0; j < form.order(); ++j) {
    detail::CoxianForm above = form, below = form;
    above.rates[j] *= std::exp(1e-5);
    below.rates[j] *= std::exp(-1e-5);
    CHECK_THAT(gradient.rates[j], WithinAbs((likelihood(above) - likelihood(below)) / 2e-5, 1e-6));
  }
}
