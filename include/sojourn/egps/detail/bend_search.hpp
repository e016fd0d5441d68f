#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>

namespace sojourn::egps::detail {

/// The bends that one measure can have: a further slope between any two of its knots.
class BendSearch {
 public:
  /// The knots are quantiles of the `values`, or each of them if they are few. A blank is
  /// undefined.
  explicit BendSearch(Vector<> values) : values_(std::move(values)) {
    constexpr Index enough = 1000, few_levels = 13;  // which the most bends can all part
    constexpr std::array shares{0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975};
    const Vector<> known = known_values(values_);
    if (known.size() == 0) return;
    Vector<> sorted = thinned(known, enough);
    std::ranges::sort(sorted);
    knots_.push_back(known.minCoeff());
    std::ranges::unique_copy(sorted, std::back_inserter(knots_));
    if (std::ssize(knots_) > 1 + few_levels) {
      knots_.resize(1);
      for (const double share : shares)
        knots_.push_back(sorted[static_cast<Index>(share * static_cast<double>(sorted.size()))]);
    }
    knots_.push_back(known.maxCoeff());
    sojourn::detail::drop_repeats(knots_);
    present_ = Matrix<>::Zero(std::ssize(knots_), 2);
    present_(0, 0) = 1;
    present_.col(1).tail(segments()).setOnes();
  }

  struct Offer {
    double chi_square = 0;
    Index first = 0, last = 0;  ///< Knots.
  };

  /// By Rao's test, beside the measure's line and its present bends. A bend is a sum of the columns
  /// of X, which has a 1 and then each row's way through each segment; so X' r and X' W X serve
  /// all.
  [[nodiscard]] Offer best(const Array<>& residuals, const Array<>& weights) const {
    Offer found;
    if (segments() < 2) return found;
    const auto blank = values_.array().isNaN();
    const Array<> filled = blank.select(knots_[0], values_.array());
    Matrix<> x(values_.size(), knots_.size());
    x.col(0) = (!blank).cast<double>();
    for (Index k = 1; k < x.cols(); ++k) x.col(k) = between(k - 1, k).along(filled);
    Matrix<> information = weighted_gram(x, weights.matrix());
    Vector<> gradient = x.transpose() * residuals.matrix();
    const Matrix<> shared = present_.transpose() * information;
    const Matrix<> explained = (shared * present_).ldlt().solve(shared).transpose();
    gradient -= (explained * (present_.transpose() * gradient)).eval();
    information -= explained * shared;
    for (Index first = 0; first < segments(); ++first)
      for (Index last = first + 1; last <= segments(); ++last) {
        const auto own = Eigen::seq(first + 1, last);
        const double prior =
            TrendConstants::least_ridge * std::pow(between(first, last).width(), 2);
        const double chi_square =
            std::pow(gradient(own).sum(), 2) / (information(own, own).sum() + prior);
        if (chi_square > found.chi_square) found = {chi_square, first, last};
      }
    return found;
  }

  /// Its measure and its slope are left to the caller.
  [[nodiscard]] Bend between(Index first, Index last) const {
    return {.from = knots_[to_size(first)], .to = knots_[to_size(last)]};
  }

  void accept(const Offer& offer) {
    present_.conservativeResizeLike(Matrix<>::Zero(present_.rows(), present_.cols() + 1));
    present_(Eigen::seq(offer.first + 1, offer.last), present_.cols() - 1).setOnes();
  }

 private:
  [[nodiscard]] Index segments() const { return std::ssize(knots_) - 1; }

  Vector<> values_;
  std::vector<double> knots_;
  Matrix<> present_;  // the intercept, the line and each bend, as sums of the columns of X
};

}  // namespace sojourn::egps::detail
