#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/scatter.hpp>
#include <sojourn/stats/significance.hpp>

// What Cox and logistic regression share: the result, Newton's method and the three tests.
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
  bool converged = false;
  bool separated = false;  ///< The likelihood keeps rising as some coefficient goes to infinity.
};

namespace detail {

/// Whether each row has a missing value. An infinite one is refused.
[[nodiscard]] inline std::vector<char> incomplete_rows(const Matrix<>& covariates,
                                                       Index observations, const char* method) {
  constexpr Index most_columns = 5000;
  require(covariates.rows() == observations, method, ": there are ", observations,
          " observations but ", covariates.rows(), " rows of covariates");
  require<LimitError>(covariates.cols() <= most_columns, method, ": the limit is ", most_columns,
                      " covariates, and there are ", covariates.cols());
  std::vector<char> incomplete(to_size(observations));
  for (Index j = 0; j < covariates.cols(); ++j) {
    const double* column = covariates.data() + j * observations;
    if (std::isfinite(dot_entries(column, column, observations))) continue;
    for (Index i = 0; i < observations; ++i) {
      require(!std::isinf(column[i]), method, ": the covariate in row ", i + 1, ", column ", j + 1,
              " is infinite");
      if (std::isnan(column[i])) incomplete[to_size(i)] = 1;
    }
  }
  return incomplete;
}

/// A log-likelihood with its gradient and its negated Hessian.
struct Curvature {
  /// All zero.
  explicit Curvature(Index size = 0)
      : score(Vector<>::Zero(size)), information(Matrix<>::Zero(size, size)) {}

  /// Adds residual * x to the score and weight * x x' to the lower half of the information, for
  /// `count` rows of the design from the `first`.
  void add_rows(const Matrix<>& design, Index first, const double* residuals, const double* weights,
                Index count) {
    // The information comes first, since its arithmetic hides the fetching of the rows.
    add_column_products(information, design, design, first, weights, count);
    for (Index j = 0; j < design.cols(); ++j)
      score[j] += dot_entries(residuals, &design(first, j), count);
  }

  double log_likelihood = 0.0;
  Vector<> score;
  Matrix<> information;
};

/// Maximises model(design, predictor), a concave log-likelihood of design * coefficients.
template <std::invocable<const Matrix<>&, const Vector<>&> Model>
class Regression {
 public:
  /// An intercept comes after the columns; `null_intercept` is its estimate without them.
  Regression(const Matrix<>& covariates, const std::vector<Index>& rows, Model& model,
             double null_intercept = undefined)
      : model_(model),
        columns_(covariates.cols()),
        design_(std::ssize(rows), columns_ + (std::isnan(null_intercept) ? 0 : 1)),
        predictor_(Vector<>::Zero(design_.rows())) {
    for (Index j = 0; j < columns_; ++j)
      for (Index i = 0; const Index row : rows) design_(i++, j) = covariates(row, j);
    units_ = standardise(design_.leftCols(columns_));
    null_.coefficients = Vector<>::Zero(design_.cols());
    if (design_.cols() > columns_) {
      for (Index i = 0; i < design_.rows(); ++i) design_(i, columns_) = 1.0;
      null_.coefficients[columns_] = null_intercept;
      predict(null_.coefficients);
    }
    null_.at = model_(design_, predictor_);
  }

  [[nodiscard]] RegressionFit fit(const ColumnBlocks& blocks) {
    const Maximum full = maximise(estimable(indices_below(columns_)));
    RegressionFit fit = in_original_units(full);
    fit.overall = test(indices_below(columns_), full);
    fit.blocks = std::vector<BlockTests>(blocks.size());
    for (std::size_t b = 0; b < blocks.size(); ++b) fit.blocks[b] = test(blocks[b], full);
    return fit;
  }

 private:
  struct Maximum {
    std::vector<Index> free{};
    Vector<> coefficients{};
    Curvature at{};
    bool separated = false;
  };

  /// Any intercept, then each of `columns` that the earlier ones do not explain.
  [[nodiscard]] std::vector<Index> estimable(const std::vector<Index>& columns) const {
    std::vector<Index> order;
    if (design_.cols() > columns_) order.push_back(columns_);
    for (const Index column : columns) order.push_back(column);
    const double noise = 1e-13 * (1 + std::abs(null_.at.log_likelihood));
    return partial_inverse(null_.at.information, order, noise).columns;
  }

  /// Sets the predictor to design * coefficients, and gives the most that any row's moved.
  double predict(const Vector<>& coefficients) {
    constexpr Index block = 512;
    double moved = 0.0;
    for (Index first = 0; first < design_.rows(); first += block) {
      const Index count = std::min(block, design_.rows() - first);
      double next[block]{};
      for (Index j = 0; j < design_.cols(); ++j)
        if (coefficients[j] != 0) add_entries(next, count, coefficients[j], &design_(first, j));
      for (Index i = 0; i < count; ++i)
        moved = std::max(moved, std::abs(next[i] - std::exchange(predictor_[first + i], next[i])));
    }
    return moved;
  }

  /// Moves along `step`, halved until the likelihood does not fall. False if it always does.
  /// `moved` becomes the most that the whole step changes any predictor.
  bool advance(Maximum& point, const Vector<>& step, double rounding, double& moved) {
    for (int halving = 0; halving < 30; ++halving) {
      Vector<> next = point.coefficients;
      add_entries(next.data(), step.size(), std::ldexp(1.0, -halving), step.data());
      const double change = predict(next);
      if (halving == 0) moved = change;
      Curvature at = moved < 1e-9 ? point.at : model_(design_, predictor_);  // too slight to tell
      if (at.log_likelihood >= point.at.log_likelihood - rounding) {
        point.coefficients = std::move(next);
        point.at = std::move(at);
        return true;
      }
    }
    return false;
  }

  /// Newton's method. Near a finite maximum its steps vanish quadratically; under separation each
  /// one still moves some predictor by about 1 when the likelihood has nothing left to gain.
  [[nodiscard]] Maximum maximise(std::vector<Index> free) {
    Maximum point = null_;
    point.free = std::move(free);
    if (std::ssize(point.free) <= design_.cols() - columns_) return point;
    const double negligible = 1e-11 * (1 + std::abs(null_.at.log_likelihood));
    predict(point.coefficients);
    double moved = infinity;
    for (int iteration = 0, flat = 0; iteration < 100 && flat < 3 && moved > 2e-5; ++iteration) {
      const PartialInverse inverse = partial_inverse(point.at.information, point.free);
      if (inverse.columns.size() < point.free.size()) break;
      if (inverse.quadratic_form(point.at.score) < negligible) ++flat;
      if (!advance(point, inverse.times(point.at.score), negligible, moved)) break;
    }
    point.separated = moved > 1e-2;
    return point;
  }

  [[nodiscard]] BlockTests test(const std::vector<Index>& block, const Maximum& full) {
    std::vector<char> in_block(to_size(columns_));
    for (const Index column : block) {
      require(column >= 0 && column < columns_ && in_block[to_size(column)] == 0,
              "a block names column ", column, ", which is repeated or is not among the ", columns_,
              " (counted from 0)");
      in_block[to_size(column)] = 1;
    }
    std::vector<Index> order;
    for (Index column = 0; column < columns_; ++column)
      if (!in_block[to_size(column)]) order.push_back(column);
    const Maximum without = maximise(estimable(order));
    // With the block last, it loses a degree of freedom for each column that the others explain.
    for (const Index column : block) order.push_back(column);
    const std::vector<Index> free = estimable(order);
    std::vector<Index> tested;
    bool same = free.size() == full.free.size();
    for (const Index column : free) {
      if (column < columns_ && in_block[to_size(column)]) tested.push_back(column);
      same = same && std::count(full.free.begin(), full.free.end(), column) > 0;
    }
    const Maximum with = same ? full : maximise(free);

    const Matrix<> covariance = partial_inverse(with.at.information, free).matrix;
    const double wald = partial_inverse(covariance, tested).quadratic_form(with.coefficients);
    // If the other columns separate the rows, they may leave the block nothing to explain.
    const double spent = without.separated ? 1e-7 * (1 + std::abs(null_.at.log_likelihood)) : 0.0;
    const PartialInverse inverse = partial_inverse(without.at.information, free, spent);
    double score_df = 0.0;
    for (const Index column : tested) score_df += inverse.matrix(column, column) > 0 ? 1 : 0;
    const double ratio = 2 * (with.at.log_likelihood - without.at.log_likelihood);
    const auto df = static_cast<double>(tested.size());
    return {.wald = chi_square_tail(with.separated ? undefined : wald, df),
            .score = chi_square_tail(inverse.quadratic_form(without.at.score), score_df),
            .likelihood_ratio = chi_square_tail(ratio, df)};
  }

  [[nodiscard]] RegressionFit in_original_units(const Maximum& full) const {
    const Index size = design_.cols();
    // Coefficient j of the given columns, from any vector on the standardised ones.
    const auto original = [&](Index j, const double* standard) {
      if (j < columns_) return standard[j] / units_.scale[j];
      double intercept = standard[j];
      for (Index i = 0; i < columns_; ++i)
        intercept -= standard[i] * units_.centre[i] / units_.scale[i];
      return intercept;
    };
    RegressionFit fit{.coefficients = std::vector<Coefficient>(to_size(size), {.aliased = true}),
                      .covariance = Matrix<>::Constant(size, size, undefined),
                      .log_likelihood = full.at.log_likelihood,
                      .null_log_likelihood = null_.at.log_likelihood,
                      .converged = !full.separated,
                      .separated = full.separated};
    const PartialInverse inverse = partial_inverse(full.at.information, full.free);
    Vector<> spread(size);
    for (const Index j : full.free) {
      for (Index i = 0; i < size; ++i) spread[i] = original(j, &inverse.matrix(0, i));
      for (const Index i : full.free)
        fit.covariance(i, j) = full.separated ? undefined : original(i, spread.data());
      const double estimate = original(j, full.coefficients.data());
      const double error = std::sqrt(fit.covariance(j, j));
      const TestResult wald = chi_square_tail(std::pow(estimate / error, 2), 1);
      fit.coefficients[to_size(j)] = {estimate, error, estimate / error, wald.p, wald.log_p};
    }
    if (size > columns_) {
      fit.intercept = fit.coefficients.back();
      fit.coefficients.pop_back();
    }
    return fit;
  }

  Model& model_;
  Index columns_;
  Matrix<> design_;  ///< Standardised, so that no tolerance depends on the units.
  Vector<> predictor_;
  Standardisation units_;
  Maximum null_;
};

}  // namespace detail
}  // namespace sojourn
