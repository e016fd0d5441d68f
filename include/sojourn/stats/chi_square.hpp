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

/// The sum of counts or shares, each of which is checked.
[[nodiscard]] inline double checked_sum(const double* counts, Index rows, Index column,
                                        const char* what) {
  double sum = 0.0;
  for (Index i = 0; i < rows; ++i) {
    require(std::isfinite(counts[i]) && counts[i] >= 0, what, " in row ", i + 1, ", column ",
            column + 1, " is ", counts[i], "; it must be finite and not negative");
    sum += counts[i];
  }
  return sum;
}

}  // namespace detail

/// Pearson's test that rows and columns are independent. Empty ones add no degrees of freedom.
[[nodiscard]] inline TestResult chi_square_test(const Matrix<>& table,
                                                const ChiSquareOptions& options = {}) {
  Vector<> rows = Vector<>::Zero(table.rows());
  Vector<> columns(table.cols());
  double total = 0.0;
  for (Index j = 0; j < table.cols(); ++j) {
    const double* column = table.data() + j * table.rows();
    total += columns[j] =
        detail::checked_sum(column, table.rows(), j, "chi_square_test: the count");
    for (Index i = 0; i < table.rows(); ++i) rows[i] += column[i];
  }
  if (total == 0) return {};
  const auto freedom = [](const Vector<>& sums) {
    return sums.size() - std::count(sums.data(), sums.data() + sums.size(), 0.0) - 1;
  };
  const Index df = freedom(rows) * freedom(columns);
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
  const double total =
      detail::checked_sum(counts.data(), counts.size(), 0, "goodness_of_fit_test: the count");
  const double whole =
      detail::checked_sum(shares.data(), shares.size(), 0, "goodness_of_fit_test: the share");
  require(std::abs(whole - 1) <= 1e-6, "goodness_of_fit_test: the shares sum to ", whole,
          ", not 1");
  const double scale = total / whole;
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
