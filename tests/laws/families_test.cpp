#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/special_functions/expint.hpp>

#include <sojourn/laws/families.hpp>
#include <sojourn/laws/fit_parametric.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Vector<> as_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector<>>(values.data(), std::ssize(values));
}

/// The two samples of tests/reference/law_families.R.
std::pair<Sample, Sample> late_and_banded_samples() {
  std::vector<Observation> late, banded;
  for (int i = 1; i <= 400; ++i) {
    const auto spread = [&](double step) { return std::fmod(i * step, 1.0); };
    const double life = 3 * std::pow(quantile(Gamma(2, 1), spread(std::numbers::phi)), 0.8);
    const double u = spread(std::numbers::sqrt2);
    const double entry = spread(std::numbers::sqrt3) < 0.7 ? 2 * u : 0.0;
    const double end = entry + 12 * spread(std::sqrt(5.0));
    if (life > entry)
      late.push_back({std::min(life, end), life < end, 0.5 + spread(std::sqrt(7.0)), entry});
    banded.push_back({.time = life * u, .upper = life + 1 - u});
  }
  return {Sample(late), Sample(banded)};
}

/// Ages at death, watched for 15 years from an age of 50 to 85.
Sample ages_seen_late(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Observation> lives;
  while (lives.size() < count) {
    const double age = sample(Weibull(8, 82), random), entry = 50 + 35 * random.uniform();
    if (age > entry) lives.push_back({std::min(age, entry + 15), age < entry + 15, 1.0, entry});
  }
  return Sample(lives);
}

/// The integral of g(t) f(t) over the law's bulk, in log time, between its quantiles.
template <std::invocable<double> Function>
double expectation(const AnyLaw<>& law, const Function& g) {
  std::vector<double> knots;
  for (const double p : {1e-16, 1e-8, 1e-4, 0.01, 0.1, 0.4}) {
    knots.push_back(std::log(quantile(law, p * reach(law))));
    knots.push_back(std::log(upper_quantile(law, p * reach(law))));
  }
  std::ranges::sort(knots);
  const auto integrand = [&](double y) {
    return g(std::exp(y)) * std::exp(y) * pdf(law, std::exp(y));
  };
  double sum = 0.0;
  for (std::size_t i = 1; i < knots.size(); ++i)
    sum += boost::math::quadrature::gauss_kronrod<double, 31>::integrate(integrand, knots[i - 1],
                                                                         knots[i], 8, 1e-12);
  return sum;
}

}  // namespace

TEST_CASE("each family's laws and fits agree with flexsurv's") {
  const auto peer = reference("law_families.json");
  const std::vector<double> times = peer["times"];
  const auto [late, banded] = late_and_banded_samples();
  for (const LawFamily& family : law_families()) {
    INFO(family.name());
    const auto& known = peer["families"].at(std::string(family.name()));
    for (const auto& row : known["laws"]) {
      const AnyLaw<> law = family.with_values(as_vector(row["values"]));
      CHECK(family_of(law)->family == &family);
      CHECK(family_of(law)->values == as_vector(row["values"]));
      for (std::size_t i = 0; i < times.size(); ++i) {
        CHECK_THAT(pdf(law, times[i]), WithinRel(row["density"][i].get<double>(), 1e-10));
        CHECK_THAT(survival(law, times[i]), WithinRel(row["survival"][i].get<double>(), 1e-10));
      }
    }
    for (const auto& [design, waits] : {std::pair{"late", late}, {"banded", banded}}) {
      const auto fit = fit_law(waits, family.name());
      CHECK(fit.converged);
      CHECK_THAT(fit.log_likelihood,
                 WithinAbs(known[design]["log_likelihood"].get<double>(), 1e-7));
      CHECK(family_of(fit.law)->values.isApprox(as_vector(known[design]["values"]), 1e-4));
    }
  }
  CHECK(&law_family("log-logistic") == &law_family("log_logistic"));
  CHECK_THROWS_WITH(law_family("weibul"), mentions("'weibull', 'lognormal'"));
}

TEST_CASE("a family's hazards are those of its law, and their gradients match differences") {
  const HazardTimes times(Array<>{{1e-6, 0.01, 0.4, 0.7, 1.0, 3.0}});
  const double sd = GENERATE(0.05, 0.6, 3.0), shift = GENERATE(0.0, -0.9995, -1.6);
  for (const LawFamily& family : law_families()) {
    INFO(family.name() << ", spread " << sd << ", shift " << shift);
    Vector<> theta = family.start({.mean = -0.3, .sd = sd});
    theta[family.size() - 1] += shift;  // Q = 1, nearly 0, and negative
    const Hazards at = family.hazards(theta, times);
    for (Index i = 0; i < times.size(); ++i) {
      const auto values = values_at(family.law(theta, 7), 7 * times.values()[i]);
      if (values.cdf < 1e-290) continue;
      CHECK_THAT(at.cumulative[i], WithinRel(values.cumulative_hazard, 1e-9));
      CHECK_THAT(std::exp(at.log_hazard[i]), WithinRel(7 * values.hazard, 1e-9));
      for (Index j = 0; j < family.size(); ++j) {
        const Vector<> step = 1e-6 * Vector<>::Unit(family.size(), j);
        const Hazards high = family.hazards(theta + step, times);
        const Hazards low = family.hazards(theta - step, times);
        const double of_log = (high.log_hazard[i] - low.log_hazard[i]) / 2e-6;
        const double of_sum = (high.cumulative[i] - low.cumulative[i]) / 2e-6;
        CHECK_THAT(at.log_hazard_gradient(i, j), WithinAbs(of_log, 1e-5 * (1 + std::abs(of_log))));
        CHECK_THAT(at.cumulative_gradient(i, j), WithinAbs(of_sum, 1e-5 * (1 + std::abs(of_sum))));
      }
    }
  }
}

TEST_CASE("Gompertz, log-logistic and generalised gamma laws have the whole vocabulary") {
  const std::vector<AnyLaw<>> laws{Exponential(3),
                                   Gompertz(0.1, 2e-5),
                                   Gompertz(0.01, 2),
                                   Gompertz(0, 2),
                                   Gompertz(-0.5, 0.3),
                                   Gompertz(-0.1, 2),
                                   LogLogistic(0.4, 2),
                                   LogLogistic(2.5, 1),
                                   LogLogistic(60, 3),
                                   GeneralisedGamma(1, 0.5, 3),
                                   GeneralisedGamma(0, 2, -1.5),
                                   GeneralisedGamma(0, 0.02, -4),
                                   GeneralisedGamma(0, 0.3, 1e-5),
                                   GeneralisedGamma(-1, 1.5, 0.4)};
  Random random(1);
  for (int number = 0; const AnyLaw<>& law : laws) {
    INFO("law " << number++);
    const double middle = quantile(law, reach(law) / 2);
    for (const double s : {0.01 / middle, 1 / middle, 8 / middle})
      CHECK_THAT(laplace(law, s),
                 WithinRel(expectation(law, [&](double t) { return std::exp(-s * t); }), 1e-10));
    for (const double p : {0.001, 0.3, 0.99}) {
      const double t = quantile(law, p * reach(law));
      CHECK_THAT(cdf(by_euler(law), t), WithinRel(p * reach(law), 1e-8));
      CHECK_THAT(survival(remaining_time(law, t), t / 50),
                 WithinRel(survival(law, 1.02 * t) / survival(law, t), 1e-8));
    }
    const double lost = expectation(law, [&](double t) { return std::max(middle - t, 0.0); });
    CHECK_THAT(restricted_mean(law, middle), WithinRel(middle - lost, 1e-7));
    int below = 0;
    for (int i = 0; i < 4000; ++i) below += sample(law, random) <= middle ? 1 : 0;
    CHECK_THAT(below / 4000.0, WithinAbs(reach(law) / 2, 0.03));
    const AnyLaw<> ending = given_arrival(law);
    if (moment(ending, 6) == infinity) continue;
    const double centre = expectation(ending, [](double t) { return t; });
    CHECK_THAT(mean(ending), WithinRel(centre, 1e-8));
    CHECK_THAT(
        variance(ending),
        WithinRel(expectation(ending, [&](double t) { return std::pow(t - centre, 2); }), 1e-6));
  }
  CHECK_THAT(mean(Gompertz(2, 1)),
             WithinRel(std::exp(0.5) * boost::math::expint(1, 0.5) / 2, 1e-13));
  CHECK(mean(LogLogistic(1, 1)) == infinity);
  CHECK(variance(GeneralisedGamma(0, 0.5, -1)) == infinity);
  CHECK(to_phase_type(AnyLaw<>(Exponential(2))).phases() == 1);
}

TEST_CASE("a generalised gamma law is lognormal, Weibull or gamma, to the ends of its tails") {
  const std::vector<std::pair<AnyLaw<>, AnyLaw<>>> pairs{
      {GeneralisedGamma(1, 0.1, 0), Lognormal(1, 0.1)},
      {GeneralisedGamma(0, 0.5, 1), Weibull(2, 1)},
      {GeneralisedGamma(0, 1, 1), Gamma(1, 1)},
      {GeneralisedGamma(0, 10, 10), Gamma(0.01, 0.01)},
      {GeneralisedGamma(0, 5e-4, 5e-4), Gamma(4e6, 4e6)}};
  for (const auto& [general, special] : pairs) {
    CHECK_THAT(pdf(general, 0), WithinRel(pdf(special, 0), 1e-13));
    CHECK_THAT(variance(general), WithinRel(variance(special), 1e-8));
    for (const double t : {1e-100, 0.2, 0.995, 1.0003, 1.01, 3.0, 40.0, 1e6}) {
      CHECK_THAT(hazard(general, t), WithinRel(hazard(special, t), 1e-8));
      CHECK_THAT(cumulative_hazard(general, t), WithinRel(cumulative_hazard(special, t), 1e-8));
    }
  }
}

TEST_CASE("what remains of a heavy tail has only the moments that the law has") {
  CHECK(mean(remaining_time(LogLogistic(1, 1), 2)) == infinity);
  CHECK(variance(remaining_time(GeneralisedGamma(0, 1, -1.5), 2)) == infinity);
  const LogLogistic barely(1.001, 1);
  CHECK_THAT(mean(remaining_time(barely, 2)),
             WithinRel((mean(barely) - restricted_mean(barely, 2)) / survival(barely, 2), 1e-8));
}

TEST_CASE("the newer families work in long double") {
  using Long = long double;
  for (const AnyLaw<Long>& law : std::vector<AnyLaw<Long>>{
           Gompertz<Long>(0.5, 0.2), LogLogistic<Long>(2, 1), GeneralisedGamma<Long>(0, 1, -0.5)})
    CHECK(std::abs(cdf(by_euler(law), 1) - cdf(law, 1)) <
          1000 * std::numeric_limits<Long>::epsilon());
}

TEST_CASE("a Gompertz law of negative shape may never end") {
  const Gompertz law(-2, 1);
  CHECK_THAT(reach(law), WithinRel(1 - std::exp(-0.5), 1e-15));
  CHECK(mean(law) == infinity);
  CHECK(median(law) == infinity);
  CHECK_THAT(hazard(given_arrival(law), 1e4), WithinRel(2.0, 1e-13));
  CHECK_THAT(cdf(given_arrival(law), 1), WithinRel(cdf(law, 1) / reach(law), 1e-14));
  CHECK(!family_of(given_arrival(law)));
  // Only exp(-100) never end, but after a long wait they are most of those who are left.
  const AnyLaw<> nearly_sure = Gompertz(-1, 100);
  CHECK_THAT(hazard(nearly_sure, 5), WithinRel(100 * std::exp(-5.0), 1e-12));
  CHECK_THAT(reach(remaining_time(nearly_sure, 5)),
             WithinRel(-std::expm1(-100 * std::exp(-5.0)), 1e-12));
}

TEST_CASE("every family fits ages seen late, for any seed, and no worse than those within it") {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    const Sample lives = ages_seen_late(seed % 2 == 0 ? 200 : 30, seed);
    for (const LawFamily& family : law_families()) {
      if (seed > 4 && family.name() != "weibull") continue;
      INFO(family.name() << ", seed " << seed);
      const auto fit = fit_law(lives, family);
      CHECK(fit.converged);
      CHECK_THAT(fit.log_likelihood, WithinAbs(log_likelihood(fit.law, lives), 1e-8));
      for (const NestedFamily& nested : family.nested())
        CHECK(fit.log_likelihood > fit_law(lives, nested.name).log_likelihood - 1e-7);
      if (family.name() == "weibull")
        CHECK(fit.log_likelihood > log_likelihood(Weibull(8, 82), lives));
    }
  }
}

TEST_CASE("the hazard before entry costs no digits, however large it is") {
  Random random(2);
  std::vector<Observation> waits(50);
  double exposure = 0.0;
  for (Observation& wait : waits) {
    wait.entry = 0x1p39;
    wait.time = wait.entry + std::ceil(8 * random.exponential()) / 8;
    exposure += wait.time - wait.entry;
  }
  waits.push_back({.time = 0x1p40, .event = false, .entry = 0x1p40 - 1});
  const double rate = 50 / (exposure + 1);
  const auto fit = fit_law<ExponentialFamily>(Sample(waits));
  CHECK_THAT(fit.law.rate(), WithinRel(rate, 1e-6));
  CHECK_THAT(fit.log_likelihood, WithinRel(50 * (std::log(rate) - 1), 1e-12));
  CHECK_THAT(log_likelihood(Exponential(rate), Sample(waits)),
             WithinRel(50 * (std::log(rate) - 1), 1e-12));
  CHECK_THROWS_WITH(fit_weibull({{.time = 1, .entry = 1}, {.time = 2, .entry = 2}}),
                    mentions("no time is spent at risk"));
}

namespace {

/// An exponential law of rate 2, with whatever moments its author states.
struct StatedMoments {
  double stated_mean;
  double stated_variance;

  [[nodiscard]] static std::complex<double> laplace(std::complex<double> s) {
    return 2.0 / (2.0 + s);
  }
  [[nodiscard]] double mean() const { return stated_mean; }
  [[nodiscard]] double variance() const { return stated_variance; }
  [[nodiscard]] static double sample(Random& random) { return random.exponential() / 2; }
};

}  // namespace

TEST_CASE("a user's law whose moments contradict its transform is refused") {
  CHECK_THAT(median(AnyLaw(StatedMoments{0.5, 0.25})), WithinRel(std::numbers::ln2 / 2, 1e-10));
  for (const StatedMoments wrong : {StatedMoments{2, 0.25},
                                    {0.49, 0.25},
                                    {0.51, 0.25},
                                    {0.5, 0.1},
                                    {0.0, 0.0},
                                    {infinity, infinity},
                                    {5.0, infinity}})
    CHECK_THROWS_WITH(AnyLaw<>(wrong), mentions("contradict its transform"));
  CHECK_THROWS_WITH(AnyLaw<>(StatedMoments{0.5, -1}), mentions("0 or more"));
}
