#pragma once
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn {

struct ChiSquareOptions {
  bool yates = false;  ///< The continuity correction, which only a 2 x 2 table may ask for.
};

namespace detail {

inline void check_counts(const Eigen::Ref<const Matrix<>>& counts, const char* what) {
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
  const double total = table.sum();
  if (total == 0) return {};
  const Vector<> rows = table.rowwise().sum(), columns = table.colwise().sum();
  const Index df = ((rows.array() > 0).count() - 1) * ((columns.array() > 0).count() - 1);
  require(!options.yates || df <= 1,
          "chi_square_test: Yates's correction is for 2 x 2 tables, and this one is ", table.rows(),
          " x ", table.cols());
  const Matrix<> expected = rows / total * columns.transpose();
  const auto misses = ((table - expected).array().abs() - (options.yates ? 0.5 : 0.0)).max(0.0);
  const double statistic =
      (expected.array() > 0).select(misses.square() / expected.array(), 0.0).sum();
  return chi_square_tail(statistic, static_cast<double>(df));
}

/// Pearson's test that counts fall in the given shares, which sum to 1.
[[nodiscard]] inline TestResult goodness_of_fit_test(const Vector<>& counts,
                                                     const Vector<>& shares) {
  require(counts.size() == shares.size(), "goodness_of_fit_test: there are ", counts.size(),
          " counts but ", shares.size(), " shares");
  detail::check_counts(counts, "goodness_of_fit_test: the count");
  detail::check_counts(shares, "goodness_of_fit_test: the share");
  const double total = counts.sum(), whole = shares.sum();
  require(std::abs(whole - 1) <= 1e-6, "goodness_of_fit_test: the shares sum to ", whole,
          ", not 1");
  if (total == 0) return {};
  const Array<> expected = total / whole * shares;
  const auto is_used = expected > 0 || counts.array() > 0;
  const double statistic =
      is_used.select((counts.array() - expected).square() / expected, 0.0).sum();
  return chi_square_tail(statistic, static_cast<double>(is_used.count() - 1));
}

}  // namespace sojourn
