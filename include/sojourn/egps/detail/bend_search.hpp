#pragma once
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/bend_knots.hpp>
#include <sojourn/egps/detail/constants.hpp>

namespace sojourn::egps::detail {

/// The bends that one measure can have: a further slope between any two of its knots.
class BendSearch {
 public:
  /// A blank is undefined.
  explicit BendSearch(Vector<> values)
      : knots_(bend_knots(known_values(values))), ways_(std::move(values)) {
    if (segments() < 2) return;
    const auto inner = Array<>::Map(&knots_[1], segments() - 1);
    segment_.resize(to_size(ways_.size()));
    for (std::size_t i = 0; double& way : ways_) {
      const Index segment = std::isnan(way) ? segments() : (inner <= way).count();
      way -= knots_[to_size(segment)];
      segment_[i++] = static_cast<std::uint8_t>(segment);
    }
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
    auto [gradient, information] = derivatives(residuals, weights);
    const Matrix<> shared = present_.transpose() * information;
    const Matrix<> explained = (shared * present_).ldlt().solve(shared).transpose();
    gradient -= (explained * (present_.transpose() * gradient)).eval();
    information -= explained * shared;
    for (Index first = 0; first < segments(); ++first) {
      double score = 0, variance = 0;
      for (Index last = first + 1; last <= segments(); ++last) {
        score += gradient[last];
        variance +=
            2 * information.col(last)(Eigen::seq(first + 1, last)).sum() - information(last, last);
        const double prior =
            TrendConstants::least_ridge * std::pow(between(first, last).width(), 2);
        const double chi_square = score * score / (variance + prior);
        if (chi_square > found.chi_square) found = {chi_square, first, last};
      }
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

  /// X' r and X' W X. A row of X is that of its segment's first knot, plus its way from there in
  /// one column. So five sums for each segment give both.
  [[nodiscard]] std::pair<Vector<>, Matrix<>> derivatives(const Array<>& r,
                                                          const Array<>& w) const {
    const Index count = segments();
    Eigen::Matrix<double, Eigen::Dynamic, 5, Eigen::RowMajor> all(count + 1, 5);
    all.setZero();
    for (Index i = 0; const std::uint8_t segment : segment_) {
      const double way = ways_[i];
      all.row(segment) +=
          Eigen::RowVector<double, 5>(r[i], r[i] * way, w[i], w[i] * way, w[i] * way * way);
      ++i;
    }
    const Matrix<> sums = all.topRows(count);
    Matrix<> at_knots = Matrix<>::Zero(count + 1, count);
    at_knots.row(0).setOnes();
    for (Index k = 1; k < count; ++k)
      at_knots.row(k).tail(count - k).setConstant(between(k - 1, k).width());
    Vector<> gradient = at_knots * sums.col(0);
    gradient.tail(count) += sums.col(1);
    Matrix<> information = at_knots * sums.col(2).asDiagonal() * at_knots.transpose();
    const Matrix<> mixed = at_knots * sums.col(3).asDiagonal();
    information.rightCols(count) += mixed;
    information.bottomRows(count) += mixed.transpose();
    information.diagonal().tail(count) += sums.col(4);
    return {std::move(gradient), std::move(information)};
  }

  std::vector<double> knots_;
  Vector<> ways_;                      // from the first knot of each row's segment
  std::vector<std::uint8_t> segment_;  // of each row; blanks have one more
  Matrix<> present_;  // the intercept, the line and each bend, as sums of the columns of X
};

}  // namespace sojourn::egps::detail
