#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/random.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_parametric.hpp>
#include <sojourn/stats/time_step.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Those who do not outlast their entry are never seen.
Sample seen_waits(int count, const std::function<Observation(Random&)>& draw) {
  Random random(31);
  std::vector<Observation> waits;
  while (std::ssize(waits) < count)
    if (const Observation wait = draw(random); wait.time > wait.entry) waits.push_back(wait);
  return Sample(std::move(waits));
}

/// Against a true cumulative hazard, for those who lasted to `from`, at the sample's own times.
double largest_error(const ErlangMixtureFit& fit, const Sample& waits,
                     const std::function<double(double)>& truth, double from = 0) {
  double error = 0.0;
  for (Index i = 0; i < waits.size(); i += 1 + waits.size() / 300)
    if (const double t = waits[i].time; t > from)
      error = std::max(error, std::abs(survival(fit.law, t) / survival(fit.law, from) -
                                       std::exp(truth(from) - truth(t))));
  return error;
}

/// The central difference of f at 0, in each of `size` variables.
template <class Function>
Vector<> differences_of(Index size, const Function& f) {
  Vector<> slopes(size);
  for (Index i = 0; i < size; ++i)
    slopes(i) = (f(1e-5 * Vector<>::Unit(size, i)) - f(-1e-5 * Vector<>::Unit(size, i))) / 2e-5;
  return slopes;
}

}  // namespace

TEST_CASE("the default mixture follows heavy tails, bathtubs and ages seen late") {
  // Kaplan-Meier's largest error is above 1.36 / sqrt(n) in one complete sample of twenty.
  const int count = GENERATE(300, 10'000);
  const double allowed = 1.36 / std::sqrt(count);
  const Sample heavy =
      seen_waits(count, [](Random& r) { return Observation{std::pow(r.exponential(), 4)}; });
  const ErlangMixtureFit wide = fit_erlang_mixture(heavy);
  CHECK(largest_error(wide, heavy, [](double t) { return std::pow(t, 0.25); }) < allowed);

  const Sample bathtub = seen_waits(count, [](Random& r) {
    const double early = 30 * std::pow(r.exponential(), 2);
    return Observation{std::min(early, 10 * std::pow(r.exponential(), 1 / 6.0))};
  });
  const ErlangMixtureFit bent = fit_erlang_mixture(bathtub);
  CHECK(largest_error(bent, bathtub,
                      [](double t) { return std::sqrt(t / 30) + std::pow(t / 10, 6); }) < allowed);

  const Sample ages = seen_waits(count, [](Random& r) {
    return Observation{.time = 10 * std::log1p(4000 * r.exponential()),
                       .entry = 55 + 10 * r.uniform()};
  });
  const ErlangMixtureFit late = fit_erlang_mixture(ages);
  CHECK(
      largest_error(late, ages, [](double t) { return std::expm1(t / 10) / 4000; }, 60) < allowed);
  CHECK((!late.identifies(0, 80) && late.identifies(60, 80) && !late.identifies_mean));
  for (const ErlangMixtureFit* fit : {&wide, &bent, &late}) {
    CHECK(fit->converged);
    for (const auto& warning : fit->warnings) CHECK_THAT(warning, !mentions("does not fit"));
  }
}

TEST_CASE("the default mixture finds the components of a true one, and gives an outlier its own") {
  const ErlangMixture truth({0.3, 0.7}, {1, 12}, {2.0, 3.0});
  const auto fit = fit_erlang_mixture(
      seen_waits(5000, [&](Random& r) { return Observation{sample(truth, r)}; }));
  REQUIRE(fit.law.shapes().size() == 2);
  CHECK((fit.law.shapes()[0] == 1 && std::abs(fit.law.shapes()[1] - 12) <= 1));

  const Sample clean = seen_waits(500, [](Random& r) { return Observation{r.exponential()}; });
  for (const double stray : {40.0, 99999.0}) {
    std::vector<Observation> waits(clean.begin(), clean.end());
    waits.push_back({.time = stray});
    CHECK(fit_erlang_mixture(Sample(waits)).gap < 0.05);
  }
}

TEST_CASE("times in whole years are intervals for every family, and meet Kaplan-Meier's curve") {
  const Sample years = seen_waits(4000, [](Random& r) {
    const double time = std::ceil(3 * std::pow(r.exponential(), 1 / 0.8));
    const double end = std::ceil(12 * r.uniform());
    return Observation{std::min(time, end), time <= end};
  });
  const double first_year = cdf(Weibull(0.8, 3), 1);
  const auto mixture = fit_erlang_mixture(years);
  CHECK((mixture.time_step == 1 && mixture.gap < 0.015));
  CHECK_THAT(cdf(mixture.law, 1), WithinAbs(first_year, 0.02));
  CHECK_THAT(mixture.log_likelihood, WithinRel(log_likelihood(mixture.law, years), 1e-10));
  CHECK_THAT(fit_weibull(years).law.shape(), WithinRel(0.8, 0.05));
  CHECK_THAT(fit_weibull(with_time_step(years, 1)).log_likelihood,
             WithinRel(fit_weibull(years).log_likelihood, 1e-12));
  CHECK(fit_weibull(with_time_step(years, 0)).law.shape() > 1);
}

TEST_CASE("a family that plainly does not fit says so with its gap, and the true one does not") {
  const auto time = [](Random& r) { return std::pow(r.exponential(), 2); };
  const Sample exact = seen_waits(3000, [&](Random& r) { return Observation{time(r)}; });
  // The exponential law of the same mean, 2, is furthest from 1 - exp(-sqrt t) near t = 0.4.
  const auto wrong = fit_law(exact, "exponential");
  CHECK_THAT(wrong.gap, WithinAbs(std::exp(-0.2) - std::exp(-std::sqrt(0.4)), 0.02));
  CHECK_THAT(wrong.warnings.back(), mentions("does not fit") && mentions("Kaplan-Meier"));
  CHECK(fit_weibull(exact).warnings.empty());

  const Sample visits = seen_waits(3000, [&](Random& r) {
    const double t = time(r);
    return Observation{.time = t * (0.5 + r.uniform() / 2), .upper = t * (1 + r.uniform())};
  });
  CHECK_THAT(fit_law(visits, "exponential").warnings.back(), mentions("Turnbull"));
  CHECK(fit_weibull(visits).warnings.empty());
}

TEST_CASE("an Erlang component's tails are the incomplete gamma function's") {
  const double k = GENERATE(1, 2, 30, 31, 2000);
  const Array<> x = 1 + Array<>::LinSpaced(9, -0.9, 8) / std::sqrt(k);
  const detail::ScaledTimes from{x, x.log()};
  const detail::ScaledTimes to{1.01 * x, (1.01 * x).log()};
  const detail::UnitErlang law(k);
  for (Index i = 0; i < x.size(); ++i) {
    const double left = boost::math::gamma_q(k, k * x(i));
    CHECK_THAT(std::exp(law.survival(from).value(i)), WithinRel(left, 1e-10));
    CHECK_THAT(std::exp(law.interval(from, to).value(i)),
               WithinRel(left - boost::math::gamma_q(k, k * to.x(i)), 1e-8));
  }
}

TEST_CASE("the mixture's gradient and Hessian, and those of least squares, match differences") {
  const Sample waits = seen_waits(80, [](Random& r) {
    Observation wait{.time = 0.2 + r.exponential(), .event = r.uniform() < 0.7, .exit = r.below(2)};
    if (wait.event && r.uniform() < 0.4) wait.upper = wait.time + r.uniform();
    wait.entry = r.uniform() < 0.5 ? r.uniform() : 0.0;
    return wait;
  });
  detail::MixtureLikelihood data(likelihood_of(waits));
  const detail::Mixture mixture{{{.exit = 0, .weight = 0.3, .shape = 1, .scale = 0.3},
                                 {.exit = 0, .weight = 0.2, .shape = 50, .scale = 0.2},
                                 {.exit = 1, .weight = 0.4, .shape = 4, .scale = 0.4},
                                 {.exit = detail::Component::never, .weight = 0.1}}};
  const auto value = [&](const Vector<>& step) {
    detail::Mixture moved = mixture;
    for (Index c = 0; c < 4; ++c) {
      moved[c].weight *= std::exp(step(c));
      moved[c].scale *= std::exp(step(4 + c));
    }
    return data.evaluate(moved);
  };
  const auto gradient = [&](const Vector<>& step) {
    value(step);
    return data.gradient();
  };
  CHECK(gradient(Vector<>::Zero(8)).isApprox(differences_of(8, value), 1e-7));
  const Matrix<> hessian = data.hessian(gradient(Vector<>::Zero(8)));
  CHECK(data.gradient().isApprox(data.scores().transpose() * data.weights()));
  for (Index i = 0; i < 8; ++i) {
    const Vector<> row = differences_of(8, [&](const Vector<>& step) { return gradient(step)(i); });
    CHECK((hessian.col(i) - row).norm() < 1e-7 * hessian.norm());
  }

  const Array<> times = Array<>::LinSpaced(20, 0.05, 1);
  const detail::CurveDistance distance(times, 1 - times, {1, 4}, 10);
  const Vector<> x{{0.5, 0.9, -1.0, -0.4}};
  Vector<> exact;
  Vector<> unused;
  distance(x, exact);
  CHECK(exact.isApprox(
      differences_of(4, [&](const Vector<>& step) { return distance(x + step, unused); }), 1e-7));
}

TEST_CASE(
    "on odd small samples the default mixture converges, and is no worse than an exponential") {
  Random random(32);
  for (int trial = 0; trial < 150; ++trial) {
    const double spread = std::exp(6 * random.uniform() - 4);
    const double late = random.uniform() < 0.4 ? random.uniform() : 0.0;
    const double coarse = random.uniform() < 0.3 ? random.uniform() : 0.0;
    const double weight = random.uniform() < 0.2 ? std::exp(8 * random.uniform() - 2) : 1.0;
    std::vector<Observation> waits(to_size(2 + random.below(trial + 1)));
    for (bool is_first = true; Observation& wait : waits) {
      wait = {std::exp(spread * random.normal()), is_first || random.uniform() < 0.7, weight};
      if (wait.event && random.uniform() < coarse) wait.upper = wait.time * (1 + spread);
      if (random.uniform() < 2 * late)
        wait.entry = wait.time * std::lerp(late, 1, random.uniform());
      is_first = false;
    }
    INFO("trial " << trial);
    const Sample sample(waits);
    const auto fit = fit_erlang_mixture(sample);
    CHECK(fit.converged);
    CHECK_THAT(fit.log_likelihood, WithinRel(log_likelihood(fit.law, sample), 1e-7));
    CHECK(fit.log_likelihood > fit_law(sample, "exponential").log_likelihood - 1e-3);
  }
}

TEST_CASE("many people seen at visits give a smooth law, with no peak between the cells") {
  Random random(33);
  const Weibull truth(2, 2);
  std::vector<Observation> waits(50'000);
  const bool only_once = GENERATE(true, false);
  for (Observation& wait : waits) {
    const double time = sample(truth, random);
    wait.upper = (only_once ? 4 : 0.5) * random.uniform();
    while (wait.upper < time)
      wait = {.time = wait.upper, .upper = only_once ? infinity : wait.upper + random.uniform()};
  }
  const auto fit = fit_erlang_mixture(Sample(waits));
  for (int tenths = 2; tenths < 35; ++tenths)
    CHECK_THAT(pdf(fit.law, tenths / 10.0), WithinAbs(pdf(truth, tenths / 10.0), 0.08));
}
