#pragma once
#include <utility>

#include <unsupported/Eigen/Splines>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/last_below.hpp>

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
    if (size() == 0) return values;
    const Places places = places_of(x);
    for (Index k = 0; k < size(); ++k) values.col(k) = sum_of_splines(places, combinations_.col(k));
    return values;
  }

  /// at(x) times the coefficients.
  [[nodiscard]] Array<> sum_at(const Array<>& x, const Vector<>& coefficients) const {
    if (size() == 0) return Array<>::Zero(x.size());
    return sum_of_splines(places_of(x), combinations_ * coefficients);
  }

 private:
  using Cubic = Eigen::Spline<double, 1, degree>;
  using Knots = Cubic::KnotVectorType;

  /// The stretch between knots in which each x lies, and its distance from that stretch's start.
  struct Places {
    Eigen::ArrayXi stretch;
    Array<> distance;
  };

  [[nodiscard]] Index stretches() const { return padded_.size() - 2 * degree - 1; }

  [[nodiscard]] Places places_of(const Array<>& x) const {
    const auto starts = padded_.segment(degree, stretches());
    Places places{Eigen::ArrayXi(x.size()), x.max(padded_[0]).min(padded_[padded_.size() - 1])};
    for (Index i = 0; i < x.size(); ++i) {
      const Index k = detail::last_below(starts, places.distance[i]);
      places.stretch[i] = static_cast<int>(k);
      places.distance[i] -= starts[k];
    }
    return places;
  }

  /// The sum is one cubic in each stretch.
  [[nodiscard]] Array<> sum_of_splines(const Places& places, const Vector<>& weights) const {
    Eigen::Matrix4Xd cubics(degree + 1, stretches());
    for (Index k = 0; k < stretches(); ++k)
      cubics.col(k) = taylor_.middleCols<degree + 1>((degree + 1) * k).transpose() *
                      weights.segment<degree + 1>(k);
    return Array<>::NullaryExpr(places.distance.size(), [&](Index i) {
      const auto c = cubics.col(places.stretch[i]);
      const double u = places.distance[i];
      return c[0] + u * (c[1] + u * (c[2] + u * c[3]));
    });
  }

  Knots padded_;  ///< With each outer knot repeated.
  /// For each stretch between knots, its B-splines (rows) in powers of the distance from its start.
  Eigen::Matrix<double, degree + 1, Eigen::Dynamic> taylor_;
  Matrix<> combinations_;
};

}  // namespace sojourn
