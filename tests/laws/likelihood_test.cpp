#include <cmath>
#include <string>
#include <vector>

#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>
#include <sojourn/laws/fit_parametric.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Draws of every kind: exact, censored, in intervals, truncated and weighted.
template <Law L>
Sample mixed_sample(const L& law, int count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Observation> waits;
  while (std::ssize(waits) < count) {
    const double time = sample(law, random);
    const double entry = random.uniform() < 0.3 ? random.uniform() : 0.0;
    const double end = entry + 8 * random.uniform();
    if (time < entry) continue;
    Observation wait{std::min(time, end), time < end, 0.5 + random.uniform(), entry};
    if (entry == 0 && std::ceil(time) < end && random.uniform() < 0.3) {
      wait.time = std::floor(time);
      wait.upper = std::ceil(time);
    }
    waits.push_back(wait);
  }
  return Sample(waits);
}

Sample in_other_unit(const Sample& original, double factor) {
  std::vector<Observation> waits(original.begin(), original.end());
  for (Observation& wait : waits)
    for (double* time : {&wait.time, &wait.entry, &wait.upper}) *time *= factor;
  return Sample(waits);
}

/// No step of 0.1% in either parameter may raise the likelihood, taken from the law's own values.
template <Law L>
void check_maximum(const LawFit<L>& fit, const Sample& waits, double a, double b) {
  CHECK(fit.converged);
  CHECK_THAT(fit.log_likelihood, WithinRel(log_likelihood(L(a, b), waits), 1e-11));
  for (const double step : {0.999, 1.001}) {
    CHECK(log_likelihood(L(a * step, b), waits) < fit.log_likelihood);
    CHECK(log_likelihood(L(a, b * step), waits) < fit.log_likelihood);
  }
}

}  // namespace

TEST_CASE("the likelihood has a term for each kind of observation, solved on paper") {
  const Sample waits{{.time = 2, .weight = 3},
                     {.time = 4, .event = false, .entry = 1},
                     {.time = 1, .upper = 3},
                     {.time = 0},
                     {.time = 0, .event = false}};
  // At rate 1/2; the event at time 0 ended before 1, the shortest time recorded.
  const double expected = 3 * (std::log(0.5) - 1) - 1.5 +
                          std::log(std::exp(-0.5) - std::exp(-1.5)) + std::log(1 - std::exp(-0.5));
  CHECK_THAT(log_likelihood(Gamma(1, 0.5), waits), WithinRel(expected, 1e-14));
  CHECK(fit_erlang_mixture(waits).zero_length == 1);
}

TEST_CASE("condensing keeps the likelihood, in a few terms") {
  Random random(3);
  std::vector<double> times(50000);
  for (double& time : times) time = std::exp(random.normal());
  const Likelihood full = likelihood_of(Sample::of_events(times));
  const Likelihood few = condensed(full, 0.2);
  const detail::Mixture mixture{
      {{.weight = 0.4, .scale = 0.05}, {.weight = 0.6, .shape = 5, .scale = 0.02}}};
  CHECK(few.terms[0].time.size() < 150);
  CHECK_THAT(detail::MixtureLikelihood(few).evaluate(mixture),
             WithinAbs(detail::MixtureLikelihood(full).evaluate(mixture), 1e-3));
}

TEST_CASE("an exponential fit is events over exposure, even with an outlier past underflow") {
  std::vector<Observation> waits{{.time = 2, .weight = 5000, .entry = 1},
                                 {.time = 1e5, .event = false}};
  const auto fit = fit_erlang_mixture(Sample(waits), {.shapes = {1}});
  const double rate = 5000 / 105000.0;
  CHECK_THAT(fit.law.rates()[0], WithinRel(rate, 1e-6));
  CHECK_THAT(fit.log_likelihood, WithinRel(5000 * (std::log(rate) - 1), 1e-10));
  CHECK_THAT(log_likelihood(fit.law, Sample(waits)), WithinRel(fit.log_likelihood, 1e-10));
  CHECK_THAT(log_likelihood(Gamma(1, 1), {{.time = 900}, {.time = 900, .upper = 901}}),
             WithinRel(std::log(1 - std::exp(-1.0)) - 1800, 1e-12));
}

TEST_CASE("gamma, Weibull and lognormal fits are maxima, near the truth") {
  const double shape = GENERATE(0.6, 2.0, 25.0);
  const Sample gammas = mixed_sample(Gamma(shape, shape / 2), 1500, 1);
  const auto gamma = fit_gamma(gammas);
  check_maximum(gamma, gammas, gamma.law.shape(), gamma.law.rate());
  CHECK_THAT(gamma.law.shape(), WithinRel(shape, 0.15));

  const Sample weibulls = mixed_sample(Weibull(shape, 2.5), 1500, 2);
  const auto weibull = fit_weibull(weibulls);
  check_maximum(weibull, weibulls, weibull.law.shape(), weibull.law.scale());
  CHECK_THAT(weibull.law.shape(), WithinRel(shape, 0.1));

  const Sample lognormals = mixed_sample(Lognormal(0.9, 1 / shape), 1500, 3);
  const auto lognormal = fit_lognormal(lognormals);
  check_maximum(lognormal, lognormals, lognormal.law.mu(), lognormal.law.sigma());
  CHECK_THAT(lognormal.law.sigma(), WithinRel(1 / shape, 0.1));
}

TEST_CASE("a mixture's fit scores at least as well as the truth, in any unit of time") {
  const ErlangMixture truth({0.2, 0.5, 0.3}, {1, 3, 5}, {4.0, 0.8, 5.0});
  const Sample waits = mixed_sample(truth, 1000, GENERATE(1U, 2U, 3U));
  const auto fit = fit_erlang_mixture(waits, {.shapes = {1, 3, 5}});
  CHECK(fit.converged);
  CHECK(fit.log_likelihood > log_likelihood(truth, waits));
  CHECK_THAT(fit.log_likelihood, WithinRel(log_likelihood(fit.law, waits), 1e-11));

  constexpr double seconds = 365.25 * 86400;
  const auto rescaled = fit_erlang_mixture(in_other_unit(waits, seconds), {.shapes = {1, 3, 5}});
  for (const double t : {0.1, 1.0, 20.0})
    CHECK_THAT(cdf(rescaled.law, t * seconds), WithinRel(cdf(fit.law, t), 1e-9));
}

TEST_CASE("the shapes move to a sharp peak, but not onto a tie") {
  const auto peaked = fit_erlang_mixture(mixed_sample(Gamma(50, 20), 500, 4));
  CHECK_THAT(variance(peaked.law), WithinRel(0.125, 0.3));

  Random random(5);
  std::vector<double> heaped(600, 1.0);
  for (std::size_t i = 200; i < heaped.size(); ++i) heaped[i] = random.exponential();
  const auto fit = fit_erlang_mixture(Sample::of_events(heaped));
  CHECK(pdf(fit.law, 1.0) < 1);  // a third of the times are 1
}

TEST_CASE("a shape counts as a parameter exactly when the data chose it") {
  const Sample peaked = mixed_sample(Gamma(50, 20), 500, 4);
  const auto chosen = fit_erlang_mixture(peaked);
  const auto given = fit_erlang_mixture(peaked, {.shapes = chosen.law.shapes()});
  CHECK(given.parameters == 2 * std::ssize(chosen.law.shapes()) - 1);
  CHECK(chosen.parameters > given.parameters);

  // The exponential law has one score, by whichever family it is fitted.
  const double exponential = fit_erlang_mixture(peaked, {.shapes = {1}}).bic();
  CHECK_THAT(fit_erlang_shapes(peaked, {.phases = 1}).bic(), WithinAbs(exponential, 1e-4));
  CHECK_THAT(fit_coxian(peaked, {.phases = 1}).bic(), WithinAbs(exponential, 1e-4));
}

TEST_CASE("every fit warns where its law goes beyond the data") {
  const Sample cut_short{{.time = 1.2, .weight = 10, .entry = 1},
                         {.time = 1.9, .weight = 10, .entry = 1},
                         {.time = 2, .event = false, .weight = 80, .entry = 1}};
  // 20 events in 91 at risk: exp(-2 rate) = 0.64 of the mean is later, and 1 - exp(-rate) = 0.20.
  const std::vector<std::string> expected{
      "the mean is extrapolated: 64% of it comes after the last time seen (2)",
      "the median is extrapolated: it lies after the last time seen (2)",
      "20% of the law lies before the first entry (1), where the data say nothing"};
  CHECK(fit_erlang_mixture(cut_short, {.shapes = {1}}).warnings == expected);
  CHECK(fit_erlang_shapes(cut_short, {.phases = 1}).warnings == expected);
  CHECK(fit_coxian(cut_short, {.phases = 1}).warnings == expected);
  CHECK_THAT(fit_weibull(cut_short).warnings.at(0), mentions("extrapolated"));
  CHECK(fit_weibull(mixed_sample(Weibull(2, 1), 200, 1)).warnings.empty());
}

TEST_CASE("a thin interval counts as its length times the density") {
  const double share = GENERATE(1e-6, 1e-9, 1e-13);
  Random random(6);
  std::vector<Observation> exact, thin;
  double log_lengths = 0.0;
  for (int i = 0; i < 300; ++i) {
    const double time = random.exponential() + random.exponential();
    thin.push_back({.time = time, .upper = time * (1 + share)});
    exact.push_back({.time = (time + thin.back().upper) / 2});
    log_lengths += std::log(thin.back().upper - time);
  }
  CHECK_THAT(fit_coxian(Sample(thin), {.phases = 2}).log_likelihood - log_lengths,
             WithinAbs(fit_coxian(Sample(exact), {.phases = 2}).log_likelihood, 1e-4));
  CHECK_THAT(log_likelihood(Gamma(2, 1), Sample(thin)) - log_lengths,
             WithinAbs(log_likelihood(Gamma(2, 1), Sample(exact)), 1e-4));
  CHECK_THAT(fit_weibull(Sample(thin)).log_likelihood - log_lengths,
             WithinAbs(fit_weibull(Sample(exact)).log_likelihood, 1e-4));
}

TEST_CASE("a gamma fit follows times that differ by a thousandth") {
  Random random(7);
  std::vector<double> times(1000);
  for (double& time : times) time = 1000 + random.normal();
  const Sample waits = Sample::of_events(times);
  // So narrow, both laws are all but normal.
  CHECK_THAT(variance(fit_gamma(waits).law), WithinRel(variance(fit_lognormal(waits).law), 1e-3));
  CHECK_THAT(fit_erlang_mixture(waits).warnings.back(), mentions("stopped at 10000"));
}

TEST_CASE("weights that sum to 1, and waits with no lower limit, are named as the cause") {
  const Sample shares{
      {.time = 1, .weight = 0.2}, {.time = 2, .weight = 0.5}, {.time = 4, .weight = 0.3}};
  CHECK_THAT(fit_weibull(shares).warnings.at(0), mentions("3 rows count as only 1"));
  CHECK_THROWS_AS(fit_weibull({{.upper = 1}, {.upper = 2}}), NoEstimate);
}

TEST_CASE("one event gives a capped shape and a warning, and none gives no estimate") {
  const Sample one{{.time = 2}, {.time = 1, .event = false}};
  const auto mixture = fit_erlang_mixture(one);
  CHECK(mixture.law.shapes() == std::vector{1});
  CHECK_THAT(mean(mixture.law), WithinRel(3.0, 1e-5));
  CHECK_THAT(mixture.warnings.at(0), mentions("one event"));
  CHECK_THAT(fit_weibull(one).law.shape(), WithinRel(1.0, 1e-9));
  CHECK_THAT(fit_gamma(one).warnings.back(), mentions("capped"));
  CHECK_THROWS_WITH(fit_erlang_mixture({{.time = 1, .event = false}}),
                    mentions("no estimate exists"));
  CHECK_THROWS_WITH(fit_erlang_mixture(one, {.shapes = {0}}), mentions("shape"));
}

TEST_CASE("least squares recovers a mixture from its own quantiles, and reports its distance") {
  const ErlangMixture truth({0.3, 0.3, 0.4}, {1, 3, 5}, {5.0, 2.0, 0.7});
  std::vector<Observation> waits;
  for (int i = 1; i <= 200; ++i)
    waits.push_back({quantile(truth, std::min(i, 199) / 200.0), i < 200});
  const auto exact = fit_erlang_mixture(Sample(waits), {.method = FitMethod::least_squares});
  for (std::size_t c = 0; c < 3; ++c)
    CHECK_THAT(exact.law.rates()[c], WithinRel(truth.rates()[c], 1e-4));

  const auto rough =
      fit_erlang_mixture(Sample(waits), {.shapes = {2}, .method = FitMethod::least_squares});
  double sum = 0.0;
  for (std::size_t i = 0; i < 199; ++i)
    sum += std::pow(cdf(rough.law, waits[i].time) - cdf(truth, waits[i].time), 2);
  CHECK_THAT(rough.sum_of_squares, WithinRel(sum, 1e-7));
}

TEST_CASE("ages at death, seen only from 60 on, give the law of the rest of life") {
  const Weibull truth(9, 85);
  const int count = GENERATE(500, 3000);
  const bool one_child = GENERATE(false, true);
  Random random(GENERATE(1U, 2U, 3U));
  std::vector<Observation> lives;
  if (one_child) lives.push_back({.time = 10, .event = false, .entry = 0.5});
  while (std::ssize(lives) < count) {
    const double age = sample(truth, random), entry = 60 + 20 * random.uniform();
    const double end = entry + 5 + 15 * random.uniform();
    if (age > entry)
      lives.push_back({.time = std::min(age, end), .event = age < end, .entry = entry});
  }
  const Sample cohort(lives);
  const ErlangMixtureFit fit = fit_erlang_mixture(cohort);
  CHECK_THAT(fit.log_likelihood, WithinRel(log_likelihood(fit.law, cohort), 1e-9));
  CHECK(fit.log_likelihood > log_likelihood(truth, cohort) - 0.01 * count);
  CHECK_THAT(survival(fit.law, 80) / survival(fit.law, 60),
             WithinAbs(survival(truth, 80) / survival(truth, 60), 0.08));
  CHECK_THAT(median(fit.law), WithinAbs(median(truth), 4));
  CHECK_THAT(fit.warnings.at(0), mentions("first entry") || mentions("few or none were watched"));
}

TEST_CASE("a stretch of time with nobody at risk is named") {
  std::vector<Observation> waits;
  for (int i = 0; i < 40; ++i) {
    waits.push_back({.time = 10, .event = false});
    waits.push_back({.time = 61.0 + i, .entry = 60});
  }
  CHECK_THAT(fit_erlang_mixture(Sample(waits)).warnings.back(), mentions("watched from 10 to 60"));
}

TEST_CASE("the default mixture follows a narrow peak, seen exactly, in bands or at one visit") {
  Random random(4);
  std::vector<Observation> exact, banded, current_status;
  for (int i = 0; i < 1500; ++i) {
    const double days = 280 + 9 * random.normal(), visit = 250 + 60 * random.uniform();
    const double band = 14 * std::floor(days / 14);
    exact.push_back({.time = days});
    banded.push_back({.time = band, .upper = band + 14});
    current_status.push_back(days < visit ? Observation{.time = 0, .upper = visit}
                                          : Observation{.time = visit, .event = false});
  }
  for (const auto& waits : {exact, banded, current_status}) {
    const ErlangMixture<> law = fit_erlang_mixture(Sample(waits)).law;
    CHECK_THAT(cdf(law, 271), WithinAbs(0.1587, 0.05));
    CHECK_THAT(cdf(law, 289), WithinAbs(0.8413, 0.05));
  }
}

TEST_CASE("the default mixture gives each of four peaks a component") {
  Random random(GENERATE(1U, 2U));
  std::vector<Observation> waits(1000);
  for (Observation& wait : waits)
    wait.time = 3 * std::exp2(static_cast<double>(random.below(4)) + 0.1 * random.normal());
  const ErlangMixture<> law = fit_erlang_mixture(Sample(waits)).law;
  for (const double peak : {3.0, 6.0, 12.0, 24.0})
    CHECK_THAT(cdf(law, 1.25 * peak) - cdf(law, 0.8 * peak), WithinAbs(0.25, 0.05));
}
