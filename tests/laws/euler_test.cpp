#include <cmath>
#include <complex>
#include <numbers>

#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/euler.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/catch.hpp"
#include "support/flowgraphs.hpp"

using namespace sojourn;

namespace {

AnyLaw<> random_family(Random& random) {
  const auto between = [&](double low, double high) { return made_up::between(random, low, high); };
  const double shape = random.uniform(), scale = between(1e-9, 1e9);
  switch (random.below(4)) {
    case 0:
      return Gamma(0.1 * std::pow(1e4, shape), scale);
    case 1:
      return Weibull(0.2 * std::pow(100, shape), scale);
    case 2:
      return Lognormal(std::log(scale), 0.03 * std::pow(100, shape));
    default:
      return made_up::mixture(random, 1e6);
  }
}

}  // namespace

TEST_CASE("EULER inverts textbook transforms, within its own estimate of the error") {
  const auto check = [](const auto& transform, double t, double truth) {
    const auto [value, error] = invert_laplace(transform, t);
    CHECK(std::abs(value - truth) <= error);
    CHECK(error < 1e-11);
  };
  for (const double t : {0.3, 1.0, 7.0}) {
    check([](Complex<> s) { return 1.0 / (s + 1.0); }, t, std::exp(-t));
    check([](Complex<> s) { return 1.0 / (s * s + 1.0); }, t, std::sin(t));
    check([](Complex<> s) { return 1.0 / std::sqrt(s); }, t, 1 / std::sqrt(std::numbers::pi * t));
    check([](Complex<> s) { return std::exp(-std::sqrt(s)) / s; }, t,
          std::erfc(0.5 / std::sqrt(t)));
  }
  CHECK_THROWS_WITH(invert_laplace([](Complex<> s) { return s; }, 0), mentions("positive"));
}

TEST_CASE("EULER takes more terms for a peak, and owns up to a jump") {
  const auto evaluations = [](int shape) {
    Index count = 0;
    const auto [value, error] = invert_laplace(
        [&](Complex<> s) { return ++count, laplace(Gamma(shape, shape), s) / s; }, 1);
    CHECK_THAT(value, WithinAbs(cdf(Gamma(shape, shape), 1), 1e-12));
    return count;
  };
  CHECK(evaluations(2) < 200);
  CHECK(evaluations(5000) > 500);

  const auto step = invert_laplace([](Complex<> s) { return std::exp(-s) / s; }, 1.00001);
  CHECK(step.error > 1e-2);
}

TEST_CASE("values from a transform are within their errors, for any family, shape and unit") {
  Random random(11);
  for (int trial = 0; trial < 120; ++trial) {
    const AnyLaw<> law = random_family(random);
    std::vector<double> times;
    for (const double p : {1e-20, 1e-6, 0.01, 0.2, 0.4}) {
      times.push_back(quantile(law, p));
      times.push_back(upper_quantile(law, p));
    }
    const auto inverted = values_over(by_euler(law), times);
    for (std::size_t i = 0; i < times.size(); ++i) {
      CAPTURE(trial, i);
      const LawValues<> truth = values_at(law, times[i]);
      const LawValues<>& found = inverted[i];
      constexpr double slack = 1e-12;  // for the formulas' own rounding
      CHECK(std::abs(found.cdf - truth.cdf) <= found.cdf_error + slack * truth.cdf);
      CHECK(std::abs(found.pending - truth.pending) <= found.pending_error + slack * truth.pending);
      CHECK(std::abs(found.density - truth.density) <= found.density_error + slack * truth.density);
      CHECK(found.cdf_error < 1e-10);
    }
  }
}

TEST_CASE("a far heavy tail is reported as unknown, never as noise") {
  const AnyLaw<> law = by_euler(Lognormal(0, 1));
  const LawValues<> near = values_at(law, 50), far = values_at(law, 1e6);
  CHECK(near.accurate());
  CHECK_FALSE(far.accurate());
  CHECK(far.pending == 0);
  CHECK(far.density == 0);
  CHECK(far.pending_error >= pending(Lognormal(0, 1), 1e6));
  CHECK(std::isnan(far.hazard));
  CHECK(std::isnan(upper_quantile(law, 1e-30)));
}

TEST_CASE("the widest laws allowed are still inverted") {
  for (const AnyLaw<>& law : {AnyLaw<>(Lognormal(0, 20)), AnyLaw<>(Weibull(0.02, 1))})
    for (const double t : {1e-9, 1.0, 1e9, 1e40})
      CHECK_THAT(cdf(by_euler(law), t), WithinAbs(cdf(law, t), 1e-11));
}

TEST_CASE("a light tail keeps its hazard past underflow") {
  CHECK_THAT(hazard(by_euler(Gamma(2.5, 1)), 5000), WithinRel(hazard(Gamma(2.5, 1), 5000), 1e-8));
  CHECK_THAT(hazard(by_euler(Weibull(2, 1)), 15), WithinRel(30.0, 1e-10));
}

TEST_CASE("a transform that dies away and returns, as a lattice's does, is followed to its end") {
  // 400 stays, each of one or two units, and a unit is a gamma time of mean 1.
  static constexpr double stays = 400, shape = 2500;
  struct NearLattice {
    [[nodiscard]] static std::complex<double> laplace(std::complex<double> s) {
      const std::complex<double> unit = std::exp(-shape * detail::complex_log1p(s / shape));
      return std::pow((unit + unit * unit) / 2.0, stays);
    }
    [[nodiscard]] static double mean() { return 1.5 * stays; }
    [[nodiscard]] static double variance() { return stays / 4 + mean() / shape; }
    [[nodiscard]] static double sample(Random&) { return mean(); }
    [[nodiscard]] static Peakedness<> peakedness() { return {2 * stays * shape, shape}; }
  };
  const AnyLaw<> law = NearLattice();
  for (const double t : {590.5, 600.0, 611.25}) {
    double density = 0, chance = std::pow(0.5, stays);
    for (int twos = 0; twos <= stays; ++twos) {
      density += chance * pdf(Gamma(shape * (stays + twos), shape), t);
      chance *= (stays - twos) / (twos + 1);
    }
    CHECK_THAT(pdf(law, t), WithinRel(density, 1e-8));
  }
}
