#include "support/hard_laws.hpp"

#include <cmath>
#include <numbers>
#include <vector>

#include <sojourn/laws/any_law.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

PhaseType<> hard_phase_type(const nlohmann::json& hard) {
  if (hard.contains("erlang"))
    return to_phase_type(Gamma<>(hard["erlang"]["shape"], hard["erlang"]["rate"]));
  const Index order = std::ssize(hard["alpha"]);
  Vector<> alpha(order);
  Matrix<> generator(order, order);
  for (Index i = 0; i < order; ++i) {
    alpha[i] = hard["alpha"][to_size(i)];
    for (Index j = 0; j < order; ++j) generator(i, j) = hard["T"][to_size(i)][to_size(j)];
  }
  return {alpha, generator};
}

/// The reference writes 0 for what a double cannot hold to full precision.
auto ten_digits_of(const nlohmann::json& truth) {
  return WithinAbs(truth.get<double>(), 1e-10 * std::abs(truth.get<double>()) + 2.3e-308);
}

void check_hard_law(const AnyLaw<>& law, const nlohmann::json& hard) {
  const auto values = values_over(law, hard["t"].get<std::vector<double>>());
  for (std::size_t i = 0; i < values.size(); ++i) {
    CAPTURE(hard["t"][i]);
    CHECK_THAT(values[i].cdf, ten_digits_of(hard["cdf"][i]));
    CHECK_THAT(values[i].pending, ten_digits_of(hard["survival"][i]));
    CHECK_THAT(values[i].density, ten_digits_of(hard["pdf"][i]));
    CHECK_THAT(values[i].hazard, ten_digits_of(hard["hazard"][i]));
    CHECK_THAT(-values[i].cumulative_hazard, ten_digits_of(hard["log_survival"][i]));
  }
  for (std::size_t i = 0; i < hard["p"].size(); ++i)
    CHECK_THAT(quantile(law, hard["p"][i]), ten_digits_of(hard["quantile"][i]));
  for (std::size_t i = 0; i < hard["q"].size(); ++i)
    CHECK_THAT(upper_quantile(law, hard["q"][i]), ten_digits_of(hard["survival_quantile"][i]));
  for (int order = 1; order <= 4; ++order)
    CHECK_THAT(moment(law, order), ten_digits_of(hard["moments"][to_size(order - 1)]));
  CHECK_THAT(variance(law), ten_digits_of(hard["variance"]));
}

}  // namespace

TEST_CASE("stiff, peaked and nearly degenerate phase-type laws are right to 1e-10") {
  const auto cases = reference("hard_cases.json")["phase_type"];
  REQUIRE(cases.size() == 7);
  for (const auto& hard : cases) {
    CAPTURE(hard["name"]);
    check_hard_law(hard_phase_type(hard), hard);
    if (hard.contains("erlang"))
      check_hard_law(ErlangMixture<>({1}, {hard["erlang"]["shape"].get<int>()},
                                     {hard["erlang"]["rate"].get<double>()}),
                     hard);
  }
}

TEST_CASE("Weibull and lognormal transforms are right at complex points") {
  const auto cases = reference("hard_cases.json")["transform"];
  REQUIRE(cases.size() == 6);
  for (const auto& hard : cases) {
    const AnyLaw<> law = hard_case_law(hard["law"]);
    for (std::size_t i = 0; i < hard["s"].size(); ++i) {
      CAPTURE(hard["law"], i);
      const Complex<> s(hard["s"][i][0], hard["s"][i][1]);
      const Complex<> truth(hard["value"][i][0], hard["value"][i][1]);
      CHECK(std::abs(laplace(law, s) - truth) < 2e-15);
      CHECK(laplace(law, std::conj(s)) == std::conj(laplace(law, s)));
      const Transform<> last = laplace_along(law, {s.real(), s.imag() / 100, 101}).back();
      CHECK(std::abs(last.value - truth) < 3e-15);
      CHECK(std::abs(last.complement - (1.0 - truth)) < 3e-15);
    }
  }
}

TEST_CASE("a transform keeps its complement near 0, and is infinite where it diverges") {
  for (const AnyLaw<>& law : {AnyLaw<>(Gamma(2.5, 1)), AnyLaw<>(Weibull(0.5, 1)),
                              AnyLaw<>(Lognormal(0, 2)), AnyLaw<>(to_phase_type(Gamma(3, 1)))}) {
    CHECK_THAT(laplace_along(law, {1e-20}).front().complement.real(),
               WithinRel(1e-20 * mean(law), 1e-13));
    CHECK(laplace(law, 0) == 1);
    CHECK(laplace(law, -1.5) == infinity);
  }
  CHECK_THAT(laplace(to_phase_type(Gamma(60, 1)), -0.9), WithinRel(1e60, 1e-12));
  // For Rayleigh's law, L(s) = 1 - s sqrt(pi) / 2 exp(s^2 / 4) erfc(s / 2).
  CHECK_THAT(
      laplace(Weibull(2, 1), -20),
      WithinRel(1 + 10 * std::sqrt(std::numbers::pi) * std::exp(100) * std::erfc(-10), 1e-12));
}
