#pragma once
#include <algorithm>
#include <utility>

#include <unsupported/Eigen/Splines>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Some combinations of cubic B-splines, which are constant beyond their outer knots.
class SplineBasis {
 public:
  static constexpr Index degree = 3;

  /// No functions.
  SplineBasis() = default;

  /// The B-splines themselves: two more than there are knots.
  explicit SplineBasis(const Vector<>& knots)
      : SplineBasis(knots, Matrix<>::Identity(knots.size() + 2, knots.size() + 2)) {}

  /// Each column of `combinations` holds one function's coefficients.
  SplineBasis(const Vector<>& knots, Matrix<> combinations)
      : combinations_(std::move(combinations)) {
    const Index count = knots.size();
    require(count >= 2 && knots.allFinite() &&
                (knots.tail(count - 1).array() > knots.head(count - 1).array()).all(),
            "a spline needs two or more knots, in rising order");
    require(combinations_.rows() == count + 2, "a spline with ", count, " knots has ", count + 2,
            " coefficients, not ", combinations_.rows());
    padded_.resize(count + 2 * degree);
    padded_ << Knots::Constant(degree, knots[0]), knots.transpose().array(),
        Knots::Constant(degree, knots[count - 1]);
    taylor_.resize(degree + 1, (degree + 1) * (count - 1));
    for (Index k = 0; k + 1 < count; ++k) {
      const Eigen::Matrix4d derivatives =
          Cubic::BasisFunctionDerivatives(knots[k], degree, degree, padded_).matrix();
      taylor_.middleCols<degree + 1>((degree + 1) * k) =
          derivatives.transpose() * Eigen::Vector4d(1, 1, 1.0 / 2, 1.0 / 6).asDiagonal();
    }
  }

  [[nodiscard]] Index size() const { return combinations_.cols(); }
  [[nodiscard]] const Matrix<>& combinations() const { return combinations_; }
  [[nodiscard]] Vector<> knots() const {
    if (padded_.size() == 0) return {};
    return padded_.segment(degree, padded_.size() - 2 * degree).transpose();
  }

  /// A row for each x, and a column for each function.
  [[nodiscard]] Matrix<> at(const Array<>& x) const {
    Matrix<> values(x.size(), size());
    for (Index i = 0; i < x.size() && size() > 0; ++i) {
      const auto [first, weights] = splines_at(x[i]);
      values.row(i).noalias() = weights.lazyProduct(combinations_.middleRows<degree + 1>(first));
    }
    return values;
  }

  /// at(x) times the coefficients.
  [[nodiscard]] Array<> sum_at(const Array<>& x, const Vector<>& coefficients) const {
    if (size() == 0) return Array<>::Zero(x.size());
    const Vector<> of_splines = combinations_ * coefficients;
    return x.unaryExpr([&](double value) {
      const auto [first, weights] = splines_at(value);
      return weights.dot(of_splines.segment<degree + 1>(first));
    });
  }

 private:
  using Cubic = Eigen::Spline<double, 1, degree>;
  using Knots = Cubic::KnotVectorType;

  /// The first of the four B-splines that are not 0 at x, and their values.
  [[nodiscard]] std::pair<Index, Eigen::RowVector4d> splines_at(double x) const {
    x = std::clamp(x, padded_[0], padded_[padded_.size() - 1]);
    const Index first = Cubic::Span(x, degree, padded_) - degree;
    const double u = x - padded_[first + degree];
    const auto powers = taylor_.middleCols<degree + 1>((degree + 1) * first);
    return {first, (powers.col(0) + u * (powers.col(1) + u * (powers.col(2) + u * powers.col(3))))
                       .transpose()};
  }

  Knots padded_;  ///< With each outer knot repeated.
  /// For each stretch between knots, its B-splines (rows) in powers of the distance from its start.
  Eigen::Matrix<double, degree + 1, Eigen::Dynamic> taylor_;
  Matrix<> combinations_;
};

}  // namespace sojourn
