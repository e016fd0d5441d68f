#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/likelihood.hpp>
#include <sojourn/panel/detail/prior.hpp>
#include <sojourn/panel/detail/rules.hpp>

// The mode of a panel model's posterior, which is not concave. Far from it, the curvature is the
// outer product of the scores; near it, BFGS refines that; and at it, the observed information is
// worked out once, to check the answer and to give its errors.
namespace sojourn::detail {

using PanelObjective = std::function<PanelValue(const Vector<>&, PanelOrder)>;

class PanelSearch {
 public:
  PanelSearch(PanelObjective objective, const PanelPrior& prior, Vector<> start)
      : objective_(std::move(objective)), mean_(prior.mean), precision_(prior.precision()) {
    restart(std::move(start));
  }

  [[nodiscard]] const Vector<>& theta() const { return at_.theta; }
  [[nodiscard]] const PanelValue& data() const { return at_.data; }
  [[nodiscard]] double value() const { return at_.value; }
  [[nodiscard]] const Matrix<>& precision() const { return precision_; }
  /// Minus the Hessian of the log posterior, or what stands in for it so far.
  [[nodiscard]] const Matrix<>& curvature() const { return curvature_; }

  void restart(Vector<> theta) {
    at_ = point(std::move(theta), PanelOrder::outer_product);
    take_outer_product();
  }

  /// The same search, from the same point, of another likelihood.
  [[nodiscard]] PanelSearch of(PanelObjective objective) const {
    PanelSearch other = *this;
    other.objective_ = std::move(objective);
    other.restart(at_.theta);
    return other;
  }

  /// Makes `data().products` the outer product at this point.
  void refresh() {
    if (at_.data.products.size() == 0) at_ = point(at_.theta, PanelOrder::outer_product);
  }

  /// Takes the outer product as it is, for the curvature at a mode.
  void take_information() {
    refresh();
    curvature_ = at_.data.products + precision_;
  }

  void set_prior(const PanelPrior& prior) {
    refresh();
    mean_ = prior.mean;
    precision_ = prior.precision();
    add_prior(at_);
    take_outer_product();
  }

  /// From now on, one coefficient is held at a value.
  void hold(Index place, double value) {
    held_ = place;
    Vector<> theta = at_.theta;
    theta[place] = value;
    restart(std::move(theta));
  }

  /// Climbs until a step promises no more than `tolerance`, and returns whether it got so far.
  bool climb(double tolerance, int most_steps = 400) {
    constexpr int most_far_steps = 30;
    constexpr double far_gain = 2.0;
    for (int steps = 0; steps < most_steps && std::isfinite(at_.value); ++steps) {
      const Vector<> step = curvature_.llt().solve(at_.gradient);
      const double gain = at_.gradient.dot(step) / 2;
      if (!(gain > tolerance)) return true;
      const bool is_far = gain > far_gain && steps < most_far_steps;
      const Point before = at_;
      if (!advance(step, is_far ? PanelOrder::outer_product : PanelOrder::gradient)) break;
      if (is_far)
        take_outer_product();
      else
        update_curvature(at_.theta - before.theta, before.gradient - at_.gradient);
    }
    return false;
  }

  /// Climbs to the mode and leaves the observed curvature. Returns whether it is a maximum.
  [[nodiscard]] bool finish(double tolerance) {
    constexpr int most_rounds = 6;
    for (int round = 0; round < most_rounds; ++round) {
      climb(tolerance);
      const Vector<> upward = observe_curvature();
      const double before = at_.value;
      if (upward.size() > 0 && advance(upward, PanelOrder::gradient) &&
          at_.value > before + PanelRules::converged_gain && round + 1 < most_rounds)
        continue;
      if (promised_gain() <= PanelRules::converged_gain)
        return at_.value <= before + PanelRules::converged_gain;
    }
    return false;
  }

  /// The same with the outer product for the curvature, which in a large cohort is the same.
  [[nodiscard]] bool finish_by_outer_product(double tolerance) {
    constexpr int most_rounds = 4;
    for (int round = 0; round < most_rounds; ++round) {
      climb(tolerance);
      take_information();
      if (promised_gain() <= PanelRules::converged_gain) return true;
    }
    return false;
  }

  /// Laplace's approximation to the log marginal likelihood.
  [[nodiscard]] double evidence() const {
    return at_.value +
           (log_determinant_of_positive(precision_) - log_determinant_of_positive(curvature_)) / 2;
  }

 private:
  struct Point {
    Vector<> theta{};
    PanelValue data{};
    double value = 0.0;  ///< With the prior, as is the gradient.
    Vector<> gradient{};
  };

  void add_prior(Point& at) const {
    const Vector<> pull = precision_ * (at.theta - mean_);
    at.value = at.data.value - pull.dot(at.theta - mean_) / 2;
    at.gradient = at.data.gradient - pull;
    if (held_ != no_place) at.gradient[held_] = 0;
  }

  [[nodiscard]] Point point(Vector<> theta, PanelOrder order) const {
    Point at{.data = objective_(theta, order)};
    at.theta = std::move(theta);
    add_prior(at);
    return at;
  }

  [[nodiscard]] double promised_gain() const {
    return at_.gradient.dot(curvature_.llt().solve(at_.gradient)) / 2;
  }

  /// In a small rate q the outer product is of order q^2, but the curvature of order q, as is the
  /// slope. Adding the slope's size mends that, and keeps a step in each coefficient to about 1.
  void take_outer_product() {
    curvature_ = at_.data.products + precision_;
    curvature_.diagonal() += at_.gradient.cwiseAbs();
    if (held_ == no_place) return;
    curvature_.row(held_).setZero();
    curvature_.col(held_).setZero();
    curvature_(held_, held_) = 1;
  }

  /// BFGS, damped as Powell does so that the curvature stays positive.
  void update_curvature(const Vector<>& step, Vector<> fall) {
    constexpr double least_share = 0.2;
    const Vector<> expected = curvature_ * step;
    const double bend = step.dot(expected);
    if (const double share = step.dot(fall) / bend; share < least_share)
      fall = expected + (1 - least_share) / (1 - share) * (fall - expected);
    curvature_ += fall * (fall / step.dot(fall)).transpose();
    curvature_ -= expected * (expected / bend).transpose();
  }

  /// Moves along a step, shortened to the top of a parabola until it gains.
  [[nodiscard]] bool advance(const Vector<>& step, PanelOrder order) {
    constexpr int most_tries = 12;
    constexpr double longest = 2.0, rounding = 1e-13;
    const double slope = at_.gradient.dot(step);
    double share = std::min(1.0, longest / step.cwiseAbs().maxCoeff());
    for (int tries = 0; tries < most_tries; ++tries) {
      Point next = point(at_.theta + share * step, order);
      const double gain = next.value - at_.value;
      if (gain > -rounding * std::abs(at_.value) && next.gradient.allFinite()) {
        at_ = std::move(next);
        return true;
      }
      share *= std::fmin(0.5, std::fmax(0.1, share * slope / (2 * (share * slope - gain))));
    }
    return false;
  }

  /// Differences the gradient along directions that the present curvature B = L L' makes of unit
  /// length, so that weak ones are as accurate as strong ones. Where the posterior is convex, the
  /// curvature's sign is turned, and the most convex direction is returned.
  [[nodiscard]] Vector<> observe_curvature() {
    constexpr double length = 2e-5, least_curvature = 1e-6;
    const Index size = at_.theta.size();
    const Matrix<> root = curvature_.llt().matrixL();
    const Matrix<> directions =
        root.transpose().triangularView<Eigen::Upper>().solve(Matrix<>::Identity(size, size));
    Matrix<> falls(size, size);
    for (Index k = 0; k < size; ++k) {
      const double h = length / directions.col(k).cwiseAbs().maxCoeff();
      const Point near = point(at_.theta + h * directions.col(k), PanelOrder::gradient);
      falls.col(k) = (at_.gradient - near.gradient) / h;
    }
    const Matrix<> relative = directions.transpose() * falls;
    if (!relative.allFinite()) return {};
    const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(
        Matrix<>((relative + relative.transpose()) / 2));
    const Matrix<> half =
        root * eigen.eigenvectors() *
        eigen.eigenvalues().cwiseAbs().cwiseMax(least_curvature).cwiseSqrt().asDiagonal();
    curvature_ = half * half.transpose();
    if (eigen.eigenvalues()[0] > 0) return {};
    const Vector<> upward = directions * eigen.eigenvectors().col(0);
    return upward * std::copysign(1 / upward.cwiseAbs().maxCoeff(), upward.dot(at_.gradient));
  }

  PanelObjective objective_;
  Vector<> mean_;
  Matrix<> precision_;
  Index held_ = no_place;
  Point at_;
  Matrix<> curvature_;
};

}  // namespace sojourn::detail
