#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/scatter.hpp>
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

/// The rows with no missing value. An infinite one is refused.
[[nodiscard]] inline std::vector<Index> complete_rows(const Matrix<>& covariates,
                                                      Index observations, const char* method) {
  constexpr Index most_columns = 5000;
  require(covariates.rows() == observations, method, ": there are ", observations,
          " observations but ", covariates.rows(), " rows of covariates");
  require<LimitError>(covariates.cols() <= most_columns, method, ": the limit is ", most_columns,
                      " covariates, and there are ", covariates.cols());
  if (std::isfinite(covariates.sum())) return indices_below(observations);
  std::vector<Index> rows;
  for (Index i = 0; i < observations; ++i) {
    bool complete = true;
    for (Index j = 0; j < covariates.cols(); ++j) {
      if (std::isfinite(covariates(i, j))) continue;
      require(std::isnan(covariates(i, j)), method, ": the covariate in row ", i + 1, ", column ",
              j + 1, " is infinite");
      complete = false;
    }
    if (complete) rows.push_back(i);
  }
  return rows;
}

/// A log-likelihood with its gradient and its negated Hessian.
struct Curvature {
  double log_likelihood = 0.0;
  Vector<> score{};
  Matrix<> information{};
};

/// A concave log-likelihood of the linear predictor, design * coefficients.
class Regression {
 public:
  using Model = std::function<Curvature(const Matrix<>& design, const Vector<>& predictor)>;

  /// An intercept comes after the columns; `null_intercept` is its estimate without them.
  Regression(const Matrix<>& covariates, const std::vector<Index>& rows, Model model,
             double null_intercept = undefined)
      : model_(std::move(model)), columns_(covariates.cols()) {
    const bool has_intercept = !std::isnan(null_intercept);
    design_.resize(std::ssize(rows), columns_ + (has_intercept ? 1 : 0));
    for (Index j = 0; j < columns_; ++j)
      for (Index i = 0; const Index row : rows) design_(i++, j) = covariates(row, j);
    if (has_intercept) design_.col(columns_).setZero();
    units_ = standardise(design_);
    null_.coefficients.setZero(design_.cols());
    if (has_intercept) {
      design_.col(columns_).setOnes();
      null_.coefficients[columns_] = null_intercept;
    }
    null_.at = model_(design_, null_predictor());
  }

  [[nodiscard]] RegressionFit fit(const ColumnBlocks& blocks) const {
    const Maximum full = maximise(estimable(indices_below(columns_)));
    RegressionFit fit = in_original_units(full);
    fit.overall = test(indices_below(columns_), full);
    for (const auto& block : blocks) fit.blocks.push_back(test(block, full));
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
  [[nodiscard]] std::vector<Index> estimable(std::vector<Index> columns) const {
    if (design_.cols() > columns_) columns.insert(columns.begin(), columns_);
    const double noise = 1e-13 * std::abs(null_.at.log_likelihood);
    return partial_inverse(null_.at.information, columns, noise).columns;
  }

  /// Moves along `step`, halved until the likelihood does not fall. False if it always does.
  bool advance(Maximum& point, Vector<> step, Vector<>& predictor, Vector<>& change,
               double rounding) const {
    for (int halving = 0; halving < 30; ++halving) {
      predictor += change;
      Curvature at = model_(design_, predictor);
      if (at.log_likelihood >= point.at.log_likelihood - rounding) {
        point.coefficients += step;
        point.at = std::move(at);
        return true;
      }
      predictor.noalias() = design_ * point.coefficients;
      step /= 2;
      change /= 2;
    }
    return false;
  }

  /// Newton's method. Near a finite maximum its steps vanish quadratically; under separation each
  /// one still moves some predictor by about 1 when the likelihood has nothing left to gain.
  [[nodiscard]] Maximum maximise(std::vector<Index> free) const {
    Maximum point = null_;
    point.free = std::move(free);
    if (std::ssize(point.free) <= design_.cols() - columns_) return point;
    const double negligible = 1e-11 * (1 + std::abs(null_.at.log_likelihood));
    Vector<> predictor = null_predictor();
    Vector<> change;
    double moved = infinity;
    for (int iteration = 0, flat = 0; iteration < 100 && flat < 3 && moved > 2e-5; ++iteration) {
      const PartialInverse inverse = partial_inverse(point.at.information, point.free);
      if (inverse.columns != point.free) break;
      const Vector<> step = inverse.times(point.at.score);
      change.noalias() = design_ * step;
      moved = change.cwiseAbs().maxCoeff();
      if (step.dot(point.at.score) < negligible) ++flat;
      if (!advance(point, step, predictor, change, negligible)) break;
    }
    point.separated = moved > 1e-2;
    return point;
  }

  [[nodiscard]] Vector<> null_predictor() const {
    return Vector<>::Constant(design_.rows(), null_.coefficients.sum());
  }

  [[nodiscard]] BlockTests test(const std::vector<Index>& block, const Maximum& full) const {
    std::vector<Index> order = indices_below(columns_);
    for (const Index column : block) {
      require(std::erase(order, column) == 1, "a block names column ", column,
              ", which is repeated or is not among the ", columns_, " (counted from 0)");
    }
    const Maximum without = maximise(estimable(order));
    // With the block last, it loses a degree of freedom for each column that the others explain.
    order.insert(order.end(), block.begin(), block.end());
    const std::vector<Index> free = estimable(order);
    const std::vector<Index> tested(free.begin() + std::ssize(without.free), free.end());
    const bool same =
        std::is_permutation(free.begin(), free.end(), full.free.begin(), full.free.end());
    const Maximum with = same ? full : maximise(free);

    const Matrix<> covariance = partial_inverse(with.at.information, free).matrix;
    const double wald = partial_inverse(covariance, tested).quadratic_form(with.coefficients);
    const double score =
        partial_inverse(without.at.information, free).quadratic_form(without.at.score);
    const double ratio = 2 * (with.at.log_likelihood - without.at.log_likelihood);
    const auto df = static_cast<double>(tested.size());
    return {.wald = chi_square_tail(with.separated ? undefined : wald, df),
            .score = chi_square_tail(score, df),
            .likelihood_ratio = chi_square_tail(ratio, df)};
  }

  [[nodiscard]] RegressionFit in_original_units(const Maximum& full) const {
    const Index size = design_.cols();
    Matrix<> map = Matrix<>::Identity(size, size);  // column j gives coefficient j
    for (Index j = 0; j < columns_; ++j) {
      map(j, j) = 1 / units_.scale[j];
      if (size > columns_) map(j, columns_) = -units_.centre[j] / units_.scale[j];
    }
    RegressionFit fit{.coefficients = std::vector<Coefficient>(to_size(size), {.aliased = true}),
                      .covariance = Matrix<>::Constant(size, size, undefined),
                      .log_likelihood = full.at.log_likelihood,
                      .null_log_likelihood = null_.at.log_likelihood,
                      .converged = !full.separated,
                      .separated = full.separated};
    const PartialInverse inverse = partial_inverse(full.at.information, full.free);
    for (const Index j : full.free) {
      const Vector<> spread = inverse.times(map.col(j));
      for (const Index i : full.free)
        fit.covariance(i, j) = full.separated ? undefined : map.col(i).dot(spread);
      const double estimate = map.col(j).dot(full.coefficients);
      const double error = std::sqrt(fit.covariance(j, j));
      const TestResult wald = chi_square_tail(std::pow(estimate / error, 2), 1);
      fit.coefficients[to_size(j)] = {estimate, error, estimate / error, wald.p, wald.log_p};
    }
    if (size > columns_) fit.intercept = fit.coefficients.back();
    fit.coefficients.resize(to_size(columns_));
    return fit;
  }

  Model model_;
  Index columns_;
  Matrix<> design_;  ///< Standardised, so that no tolerance depends on the units.
  Standardisation units_;
  Maximum null_;
};

}  // namespace detail
}  // namespace sojourn
