#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn {

struct ChiSquareOptions {
  bool yates = false;  ///< The continuity correction, which applies to 2 x 2 tables only.
};

namespace detail {

inline void check_counts(const Matrix<>& counts, const char* what) {
  for (Index j = 0; j < counts.cols(); ++j)
    for (Index i = 0; i < counts.rows(); ++i)
      require(std::isfinite(counts(i, j)) && counts(i, j) >= 0, what, " in row ", i + 1,
              ", column ", j + 1, " is ", counts(i, j), "; it must be finite and not negative");
}

}  // namespace detail

/// Pearson's test that rows and columns are independent. Empty ones add no degrees of freedom.
[[nodiscard]] inline TestResult chi_square_test(const Matrix<>& table,
                                                const ChiSquareOptions& options = {}) {
  detail::check_counts(table, "chi_square_test: the count");
  const Vector<> rows = table.rowwise().sum();
  const Vector<> columns = table.colwise().sum().transpose();
  const double total = rows.sum();
  if (total == 0) return {};
  const Index df = ((rows.array() > 0).count() - 1) * ((columns.array() > 0).count() - 1);
  const double correction = options.yates && df == 1 ? 0.5 : 0.0;
  double statistic = 0.0;
  for (Index j = 0; j < table.cols(); ++j) {
    for (Index i = 0; i < table.rows(); ++i) {
      const double expected = rows[i] * columns[j] / total;
      const double miss = std::max(0.0, std::abs(table(i, j) - expected) - correction);
      if (expected > 0) statistic += miss * miss / expected;
    }
  }
  return chi_square_tail(statistic, static_cast<double>(df));
}

/// Pearson's test that counts fall in the given shares, which sum to 1.
[[nodiscard]] inline TestResult goodness_of_fit_test(const Vector<>& counts,
                                                     const Vector<>& shares) {
  require(counts.size() == shares.size(), "goodness_of_fit_test: there are ", counts.size(),
          " counts but ", shares.size(), " shares");
  detail::check_counts(counts, "goodness_of_fit_test: the count");
  detail::check_counts(shares, "goodness_of_fit_test: the share");
  require(std::abs(shares.sum() - 1) <= 1e-6, "goodness_of_fit_test: the shares sum to ",
          shares.sum(), ", not 1");
  const double scale = counts.sum() / shares.sum();
  if (scale == 0) return {};
  double statistic = 0.0;
  double df = -1.0;
  for (Index i = 0; i < counts.size(); ++i) {
    const double expected = scale * shares[i];
    if (expected == 0 && counts[i] == 0) continue;
    statistic += (counts[i] - expected) * (counts[i] - expected) / expected;
    ++df;
  }
  return chi_square_tail(statistic, df);
}

}  // namespace sojourn
