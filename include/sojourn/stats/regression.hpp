#pragma once
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/significance.hpp>

// What Cox and logistic regression share: the result, with its three tests.
namespace sojourn {

/// Sets of columns, counted from 0. Each is tested as a whole, allowing for all other columns.
using ColumnBlocks = std::vector<std::vector<Index>>;

struct Coefficient {
  double estimate = undefined;
  double standard_error = undefined;  ///< Withheld under separation, with what follows from it.
  double z = undefined;
  double p = undefined;
  double log_p = undefined;
  bool aliased = false;  ///< The column is constant, or a combination of earlier ones: no estimate.
};

/// Tests that the coefficients of a block are all zero.
struct BlockTests {
  TestResult wald{};   ///< From the full fit; withheld under separation.
  TestResult score{};  ///< At the fit without the block.
  TestResult likelihood_ratio{};
};

struct RegressionFit {
  std::vector<Coefficient> coefficients{};  ///< One for each column.
  Coefficient intercept{};                  ///< A Cox model has none.
  Matrix<> covariance{};                    ///< Of the coefficients, and last any intercept.
  double log_likelihood = undefined;
  double null_log_likelihood = undefined;  ///< With no column.
  BlockTests overall{};                    ///< Of all columns together.
  std::vector<BlockTests> blocks{};        ///< Of the blocks asked for.
  Index rows = 0;                          ///< Rows used.
  Index incomplete_rows = 0;               ///< Rows left out for a missing value.
  bool converged = false;  ///< Checked at the estimates: another Newton step would gain nothing.
  bool separated = false;  ///< The likelihood keeps rising as some coefficient goes to infinity.
};

}  // namespace sojourn
