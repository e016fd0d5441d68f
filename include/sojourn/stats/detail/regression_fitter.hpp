#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>
#include <sojourn/stats/regression.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn::detail {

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
    if (std::isfinite(covariates.col(j).sum())) continue;
    for (Index i = 0; i < observations; ++i) {
      require(!std::isinf(covariates(i, j)), method, ": the covariate in row ", i + 1, ", column ",
              j + 1, " is infinite");
      if (std::isnan(covariates(i, j))) incomplete[to_size(i)] = 1;
    }
  }
  return incomplete;
}

/// A likelihood takes so many rows at a time, which stay in the cache.
inline constexpr Index row_block = 512;

/// A number for each row of a block.
/// Eigen rounds differently before the first aligned entry, so a block is aligned for any vector
/// width. Otherwise the last digits would vary with the address of the stack.
struct alignas(64) BlockColumn
    : Eigen::Array<double, Eigen::Dynamic, 1, Eigen::DontAlign, row_block, 1> {
  using Array::Array;
  using Array::operator=;
};

/// Adds X' residuals to the gradient, and X' diag(weights) X to the information.
inline void add_rows(Quadratic& sum, const MatrixView& x, const BlockColumn& residuals,
                     const BlockColumn& weights) {
  add_weighted_gram(sum.information, x, weights.matrix());  // first: it hides the fetching of X
  sum.gradient.noalias() += x.transpose() * residuals.matrix();
}

/// Each is a share of the null log-likelihood, or is on the scale of the standardised columns.
struct RegressionRules {
  /// The rounding in an entry of the information.
  static constexpr double noise = 1e-13;
  /// Newton's method has converged when a step would gain less.
  static constexpr double negligible_gain = 5e-12;
  /// A few more steps then bring each coefficient within this, if the maximum is finite.
  static constexpr double negligible_step = 1e-10;
  static constexpr int final_steps = 3;
  /// Under separation, each of them still moves some row's predictor by about 1.
  static constexpr double separating_move = 1e-2;
  /// The information that is left in rows which a separating fit has all but explained.
  static constexpr double spent_information = 1e-7;
};

/// Maximises model(design, design * coefficients), a concave log-likelihood, and tests its columns.
template <std::invocable<const Matrix<>&, const Vector<>&> Model>
class RegressionFitter {
 public:
  /// An intercept comes after the columns; `null_intercept` is its estimate without them.
  RegressionFitter(const Matrix<>& covariates, const std::vector<Index>& rows, Model& model,
                   double null_intercept = undefined)
      : model_(model),
        columns_(covariates.cols()),
        design_(std::ssize(rows), columns_ + (std::isnan(null_intercept) ? 0 : 1)) {
    const Eigen::Map<const Array<Index>> used(rows.data(), design_.rows());
    design_.leftCols(columns_) = covariates(used, Eigen::indexing::all);
    units_ = standardise(design_.leftCols(columns_));
    null_.coefficients.setZero(design_.cols());
    if (has_intercept()) {
      design_.col(columns_).setOnes();
      null_.coefficients(columns_) = null_intercept;
    }
    predictor_.setConstant(design_.rows(), has_intercept() ? null_intercept : 0.0);
    null_.at = likelihood();
    size_ = 1 + std::abs(null_.at.value);
  }

  [[nodiscard]] RegressionFit fit(const ColumnBlocks& blocks) {
    const Maximum full = maximise(estimable(indices_below(columns_)));
    RegressionFit fit = in_original_units(full);
    fit.overall = test(indices_below(columns_), full);
    for (const std::vector<Index>& block : blocks) fit.blocks.push_back(test(block, full));
    return fit;
  }

 private:
  using Rules = RegressionRules;

  struct Maximum {
    std::vector<Index> free{};  ///< The columns fitted. The others have the coefficient 0.
    Vector<> coefficients{};
    Quadratic at{};  ///< In all the columns.
    bool converged = true;
    bool separated = false;
  };

  [[nodiscard]] bool has_intercept() const { return design_.cols() > columns_; }

  /// At the present predictor.
  [[nodiscard]] Quadratic likelihood() {
    Quadratic at = model_(design_, predictor_);
    at.information = Matrix<>(at.information.selfadjointView<Eigen::Lower>());
    return at;
  }

  /// Any intercept, then each of `columns` that the earlier ones do not explain.
  [[nodiscard]] std::vector<Index> estimable(std::vector<Index> columns) const {
    if (has_intercept()) columns.insert(columns.begin(), columns_);
    return partial_inverse(null_.at.information, columns, Rules::noise * size_).columns;
  }

  [[nodiscard]] Maximum maximise(const std::vector<Index>& free) {
    Maximum result = null_;
    result.free = free;
    if (std::ssize(free) <= design_.cols() - columns_) return result;
    const auto within_free = [&](const Quadratic& at) {
      return Quadratic{at.value, at.gradient(free), at.information(free, free)};
    };
    const auto predict = [&](const Vector<>& x) -> const Vector<>& {
      result.coefficients(free) = x;
      return predictor_.noalias() = design_ * result.coefficients;
    };
    Vector<> evaluated = null_.coefficients(free);  // where `result.at` belongs
    const auto objective = [&](const Vector<>& x) {
      predict(evaluated = x);
      return within_free(result.at = likelihood());
    };

    NewtonMaximum top = newton_maximum(objective, evaluated, within_free(null_.at),
                                       {.tolerance = Rules::negligible_gain * size_});
    result.converged = top.converged;
    const auto has_settled = [&] {
      return (top.next_step.array().abs() <= Rules::negligible_step).all();
    };
    for (int step = 0; step < Rules::final_steps && !has_settled(); ++step)
      top = newton_maximum(objective, top.x, top.at, {.tolerance = 0.0, .max_steps = 1});
    if (evaluated != top.x) objective(top.x);  // the last step was refused

    result.separated =
        !has_settled() && !(predict(top.next_step).array().abs() <= Rules::separating_move).all();
    result.converged = result.converged && !result.separated;
    result.coefficients(free) = has_settled() ? Vector<>(top.x + top.next_step) : top.x;
    return result;
  }

  [[nodiscard]] BlockTests test(const std::vector<Index>& block, const Maximum& full) {
    std::vector<char> in_block(to_size(design_.cols()));
    for (const Index column : block) {
      require(column >= 0 && column < columns_ && in_block[to_size(column)] == 0,
              "a block names column ", column, ", which is repeated or is not among the ", columns_,
              " (counted from 0)");
      in_block[to_size(column)] = 1;
    }
    const auto is_tested = [&](Index column) { return in_block[to_size(column)] != 0; };
    std::vector<Index> order = indices_below(columns_);
    std::erase_if(order, is_tested);
    const Maximum without = maximise(estimable(order));
    // With the block last, it loses a degree of freedom for each column that the others explain.
    order.append_range(block);
    const std::vector<Index> free = estimable(order);
    std::vector<Index> tested = free;
    std::erase_if(tested, [&](Index column) { return !is_tested(column); });
    const Maximum with = std::ranges::is_permutation(free, full.free) ? full : maximise(free);

    // Wald: b' V^-1 b within the block. Score: g' I^-1 g, at the fit without it.
    const Matrix<> covariance = partial_inverse(with.at.information, free).matrix;
    const double wald = partial_inverse(covariance, tested).quadratic_form(with.coefficients);
    // If the other columns separate the rows, they may leave the block nothing to explain.
    const double spent = without.separated ? Rules::spent_information * size_ : 0.0;
    const PartialInverse inverse = partial_inverse(without.at.information, free, spent);
    const auto score_df = static_cast<double>(std::ranges::count_if(inverse.columns, is_tested));
    const auto df = static_cast<double>(tested.size());
    return {.wald = chi_square_tail(with.converged ? wald : undefined, df),
            .score = chi_square_tail(inverse.quadratic_form(without.at.gradient), score_df),
            .likelihood_ratio = chi_square_tail(2 * (with.at.value - without.at.value), df)};
  }

  /// The given columns' coefficients are T b, with the covariance T V T'. T divides each slope by
  /// its column's scale, and takes slope times centre from the intercept.
  [[nodiscard]] RegressionFit in_original_units(const Maximum& full) const {
    const Index size = design_.cols();
    const auto transformed = [&](Matrix<> standard) {
      standard.topRows(columns_).array().colwise() /= units_.scale.array();
      if (has_intercept())
        standard.row(columns_) -= units_.centre.transpose() * standard.topRows(columns_);
      return standard;
    };
    const Vector<> estimates = transformed(full.coefficients);
    const Matrix<> covariance = transformed(
        transformed(partial_inverse(full.at.information, full.free).matrix).transpose());

    RegressionFit fit{.coefficients = std::vector<Coefficient>(to_size(size), {.aliased = true}),
                      .covariance = Matrix<>::Constant(size, size, undefined),
                      .log_likelihood = full.at.value,
                      .null_log_likelihood = null_.at.value,
                      .converged = full.converged,
                      .separated = full.separated};
    if (full.converged) fit.covariance(full.free, full.free) = covariance(full.free, full.free);
    for (const Index j : full.free) {
      const double error = std::sqrt(fit.covariance(j, j)), z = estimates(j) / error;
      const TestResult wald = chi_square_tail(z * z, 1);
      fit.coefficients[to_size(j)] = {estimates(j), error, z, wald.p, wald.log_p};
    }
    if (has_intercept()) {
      fit.intercept = fit.coefficients.back();
      fit.coefficients.pop_back();
    }
    return fit;
  }

  Model& model_;
  Index columns_;
  Matrix<> design_;  ///< Standardised, so that no tolerance depends on the units.
  Standardisation units_;
  Vector<> predictor_;
  Maximum null_;
  double size_ = 1.0;  ///< Of the null log-likelihood.
};

}  // namespace sojourn::detail
