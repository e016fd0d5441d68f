#pragma once
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/law.hpp>

// What is checked of a law that a user wrote, when it compiles and when it is used.
namespace sojourn::detail {

template <class L>
inline constexpr int law_members = [] {
  const bool mean = requires(L& law) { law.mean(); };
  const bool variance = requires(L& law) { law.variance(); };
  const bool sample = requires(L& law, Random& random) { law.sample(random); };
  const bool laplace = requires(L& law) { law.laplace(1.0); };
  return int{mean} + int{variance} + int{sample} + int{laplace};
}();

/// A type that has enough of a law's members to be meant as one, and is not one.
template <class L>
concept IncompleteLaw = law_members<L> >= 2 && !BranchLaw<L>;

template <IncompleteLaw L>
constexpr void name_missing_members() {
  static_assert(HasMean<L>, "this law needs a member `double mean() const`");
  if constexpr (HasMean<L>) {  // whose type the others are judged by
    static_assert(HasVariance<L>, "this law needs a member `double variance() const`");
    static_assert(HasSample<L>, "this law needs a member `double sample(sojourn::Random&) const`");
    static_assert(HasLaplace<L> || HasLaplaceAlong<L>,
                  "this law needs a member "
                  "`std::complex<double> laplace(std::complex<double>) const`");
  }
}

/// With mean m and r = E T^2 / m, every law of a time has
///     (m / r) (1 - exp(-s r)) <= 1 - L(s) <= 1 - exp(-s m)    for s > 0.
/// Both bounds tend to s m, so a small s tests the mean, and a larger one a variance that is too
/// low. An infinite variance leaves no lower bound; but (1 - L(s)) / s rises to the mean as s
/// falls.
template <BranchLaw L>
void check_moments_against_transform(const L& law) {
  using Real = RealOf<L>;
  using std::abs, std::expm1;
  const Real mean = law.mean(), variance = law.variance();
  require(mean >= 0 && variance >= 0, "a law's mean and variance must be 0 or more, not ", mean,
          " and ", variance);
  const auto complement = [&](const Real& s) -> Real {
    return 1 - law.laplace(Complex<Real>(s)).real();
  };
  const auto require_agreement = [&](bool agrees, const Real& s) {
    require(agrees, "this law's mean (", mean, ") and variance (", variance,
            ") contradict its transform: (1 - laplace(s)) / s, which tends to the mean, is ",
            Real(complement(s) / s), " at s = ", s);
  };
  const Real slack = 1e-3, rounding = 1e-10;  // for a mean typed to four digits; for 1 - L(s)
  if (mean == 0) return require_agreement(abs(complement(1)) <= rounding, 1);

  if (variance == endless<Real>()) {
    Real s = 1e30;
    while (s > Real(1e-100) && !(complement(s) < Real(1e-6))) s /= 10;
    const Real seen = complement(s) / s;
    const bool has_settled = abs(complement(10 * s) / (10 * s) - seen) < seen * slack / 100;
    return require_agreement(
        has_settled ? abs(seen / mean - 1) < slack : !(seen > mean * (1 + slack)), s);
  }
  const Real r = mean + variance / mean;
  for (const double size : {1e-3, 0.1, 1.0}) {
    const Real s = size / r;
    require_agreement(complement(s) >= -mean / r * expm1(-s * r) * (1 - slack) - rounding &&
                          complement(s) <= -expm1(-s * mean) * (1 + slack) + rounding,
                      s);
  }
}

}  // namespace sojourn::detail
