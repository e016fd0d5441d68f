#pragma once
#include <algorithm>
#include <cmath>

#include <boost/math/special_functions/beta.hpp>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/detail/beta_tail.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>
#include <sojourn/stats/detail/two_groups.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn {

struct TTestOptions {
  bool pooled = false;  ///< Student's test, which assumes equal variances, in place of Welch's.
  double level = 0.95;
};

struct TTest : TestResult {
  double difference = undefined;  ///< The first mean less the second.
  ConfidenceInterval interval{};
};

/// The statistic is T^2, and `df` the number of measures that are not collinear.
struct HotellingTest : TestResult {
  double f = undefined;
  double denominator_df = 0.0;
};

namespace detail {

/// The mean, and the sum of squares about it, which is exactly 0 for a constant.
struct MeanAndSquares {
  explicit MeanAndSquares(const Array<>& x)
      : mean(x(0) + (x - x(0)).mean()), squares((x - mean).square().sum()) {}

  double mean;
  double squares;
};

}  // namespace detail

/// The two-sided test of equal means. It is undefined when neither group varies.
[[nodiscard]] inline TTest t_test(const Vector<>& first, const Vector<>& second,
                                  const TTestOptions& options = {}) {
  const double tail = detail::tail_beyond(options.level);
  detail::check_group(first, "t_test", "first");
  detail::check_group(second, "t_test", "second");
  int exponent = 0;  // a power of two as the unit keeps the squares in range, and rounds nothing
  std::frexp(std::max(first.cwiseAbs().maxCoeff(), second.cwiseAbs().maxCoeff()), &exponent);
  const double unit = std::ldexp(1.0, exponent - 1);
  const detail::MeanAndSquares x(first / unit), y(second / unit);
  const auto m = static_cast<double>(first.size());
  const auto n = static_cast<double>(second.size());
  const double difference = (x.mean - y.mean) * unit;

  double variance = (x.squares + y.squares) / (m + n - 2) * (1 / m + 1 / n);
  double df = m + n - 2;
  if (variance == 0) return {{}, difference};
  if (!options.pooled) {
    const double of_first = x.squares / (m * (m - 1));
    variance = of_first + y.squares / (n * (n - 1));
    const double share = of_first / variance;
    df = 1 / (share * share / (m - 1) + (1 - share) * (1 - share) / (n - 1));
  }
  const double t = (x.mean - y.mean) / std::sqrt(variance);
  // t^2 / (df + t^2) follows the beta(1/2, df/2) law.
  const double critical = boost::math::ibetac_inv(0.5, df / 2, 2 * tail, MathPolicy());
  const double margin = unit * std::sqrt(variance * df * critical / (1 - critical));
  return {detail::test_result(t, df, detail::log_f_tail(t * t, 1, df)),
          difference,
          {.lower = difference - margin, .upper = difference + margin}};
}

/// Hotelling's test of equal mean vectors, with a pooled covariance. Rows are samples.
[[nodiscard]] inline HotellingTest hotelling_test(const Matrix<>& first, const Matrix<>& second) {
  const detail::TwoGroups groups(first, second, "hotelling_test");
  const auto inverse =
      detail::partial_inverse(groups.total_scatter, detail::indices_below(first.cols()));
  if (inverse.rank() == 0) return {};
  // R^2 of the labels on the measures: unlike the pooled covariance it survives a measure that is
  // constant within each group, for which T^2 is infinite.
  const double explained =
      groups.contrast_weight() * inverse.quadratic_form(groups.difference(groups.labels));
  const double odds = explained < 1 - 1e-14 ? explained / (1 - explained) : infinity;
  const auto df = static_cast<double>(inverse.rank());
  const double denominator_df = groups.size() - 1 - df;
  const double f = odds * denominator_df / df;
  const double log_p = std::isinf(f) ? -infinity : detail::log_f_tail(f, df, denominator_df);
  return {detail::test_result(odds * (groups.size() - 2), df, log_p), f, denominator_df};
}

}  // namespace sojourn
