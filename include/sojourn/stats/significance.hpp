#pragma once
#include <algorithm>
#include <cmath>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/detail/gamma_tail_ratio.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/confidence.hpp>

namespace sojourn {

enum class Alternative { two_sided, less, greater };

/// The outcome of a test. Where the data leave nothing to test, `p` is undefined.
struct TestResult {
  double statistic = undefined;
  double df = 0.0;           ///< Degrees of freedom; 0 for exact and permutation tests.
  double p = undefined;      ///< Underflows to 0 below about 1e-308.
  double log_p = undefined;  ///< Its natural logarithm, which does not.
};

namespace detail {

/// Below this a probability from Boost.Math may have lost digits, and its logarithm is summed.
inline constexpr double smallest_direct_tail = 1e-250;

[[nodiscard]] inline TestResult test_result(double statistic, double df, double log_p) {
  return {.statistic = statistic, .df = df, .p = std::exp(log_p), .log_p = log_p};
}

/// log Q(a, x), the regularised upper incomplete gamma function.
[[nodiscard]] inline double log_gamma_tail(double a, double x) {
  if (x == infinity) return -infinity;
  const double direct = boost::math::gamma_q(a, x, MathPolicy());
  if (direct > smallest_direct_tail) return std::log(direct);
  return (a - 1) * std::log(x) - x - boost::math::lgamma(a, MathPolicy()) +
         std::log(gamma_tail_ratio(a, x));
}

}  // namespace detail

/// A statistic set against the upper tail of the chi-square law.
[[nodiscard]] inline TestResult chi_square_tail(double statistic, double df) {
  if (!(df > 0) || std::isnan(statistic)) return {.df = df};
  statistic = std::max(statistic, 0.0);
  return detail::test_result(statistic, df, detail::log_gamma_tail(df / 2, statistic / 2));
}

}  // namespace sojourn
