#pragma once
#include <cmath>

#include <boost/math/special_functions/beta.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/stats/significance.hpp>

// The beta law, in logarithms: the binomial, t and F tests all rest on it.
namespace sojourn::detail {

/// The logarithm of the beta(a, b) density at x, for 0 < x < 1.
[[nodiscard]] inline double log_beta_density(double a, double b, double x) {
  const double direct = boost::math::ibeta_derivative(a, b, x, MathPolicy());
  if (direct > smallest_direct_tail) return std::log(direct);
  const auto log_gamma = [](double z) { return boost::math::lgamma(z, MathPolicy()); };
  return (a - 1) * std::log(x) + (b - 1) * std::log1p(-x) + log_gamma(a + b) - log_gamma(a) -
         log_gamma(b);
}

/// The logarithm of the upper tail of the F law.
[[nodiscard]] inline double log_f_tail(double f, double numerator_df, double denominator_df) {
  const double a = denominator_df / 2;
  const double b = numerator_df / 2;
  const double x = a / (a + b * f);
  if (x == 0) return -infinity;
  const double rest = b * f / (a + b * f);  // 1 - x, without the cancellation
  const double direct = x < rest ? boost::math::ibeta(a, b, x, MathPolicy())
                                 : boost::math::ibetac(b, a, rest, MathPolicy());
  if (direct > smallest_direct_tail) return std::log(direct);
  // I_x(a, b) = density * x (1 - x) / a * 2F1(a + b, 1; a + 1; x).
  double sum = 0.0;
  for (double term = 1.0, k = 0.0; term > 1e-18 * sum; ++k) {
    sum += term;
    term *= (a + b + k) * x / (a + 1 + k);
  }
  return log_beta_density(a, b, x) + std::log(x) + std::log(rest * sum / a);
}

}  // namespace sojourn::detail
