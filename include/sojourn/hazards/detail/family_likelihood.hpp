#pragma once
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/hazards/detail/move_data.hpp>
#include <sojourn/laws/families.hpp>

namespace sojourn::detail {

/// The log-likelihood of a parametric hazard that is multiplied by r = exp(x' beta).
///
/// An episode counts -r (H(stop) - H(start)). An event at a known time adds log(r h(stop)). One in
/// (lower, upper] stops at `lower`, and adds log(1 - exp(-r (H(upper) - H(lower)))).
class FamilyLikelihood {
 public:
  FamilyLikelihood(const MoveHazard& move, const MoveData& data)
      : family_(move.family),
        design_(std::make_shared<const Design>(move, data)),
        weights_(data.weights()),
        unit_(move.unit) {
    const auto is_interval = [&](const Episode& e) { return e.to == data.to && e.upper > e.lower; };
    times_.resize(data.size(), 3);
    times_ << data.column([](const Episode& e) { return e.start; }),
        data.column([&](const Episode& e) { return is_interval(e) ? e.lower : e.stop; }),
        data.column([&](const Episode& e) { return is_interval(e) ? e.upper : 0.0; });
    times_ /= unit_;
    is_exact_ = data.is_event() * (times_.col(upper) == 0).cast<double>();
  }

  [[nodiscard]] const Array<>& weights() const { return weights_; }
  void set_weights(Array<> weights) { weights_ = std::move(weights); }

  /// The information's rows of the family's own parameters come from differences of the gradient.
  /// Where it is not concave in those, their curvatures are reflected, so that Newton's step
  /// climbs.
  [[nodiscard]] Quadratic operator()(const Vector<>& theta) const {
    constexpr double step = 1e-5;
    const Index k = family_->size(), p = design_->fixed;
    Quadratic at = Quadratic::zero(theta.size());
    if (!is_allowed(theta)) return {undefined, at.gradient, at.information};
    const Terms terms = terms_at(theta, 0, weights_.size());
    at.value = terms.value;
    at.gradient = gradient_of(terms);
    if (!std::isfinite(at.value)) return at;

    Matrix<> columns(theta.size(), k);
    for (Index j = 0; j < k; ++j) {
      const Vector<> move = step * Vector<>::Unit(theta.size(), j);
      columns.col(j) = (gradient_of(terms_at(theta - move, 0, weights_.size())) -
                        gradient_of(terms_at(theta + move, 0, weights_.size()))) /
                       (2 * step);
    }
    at.information.leftCols(k) = columns;
    at.information.bottomRightCorner(p, p) =
        weighted_gram(design_->columns.rightCols(p), terms.curvature.matrix());
    if (!at.information.allFinite()) return {undefined, at.gradient, at.information};
    const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(at.information);
    at.information = eigen.eigenvectors() * eigen.eigenvalues().cwiseAbs().asDiagonal() *
                     eigen.eigenvectors().transpose();
    return at;
  }

  /// The share of the gradient of each of `count` episodes from the `first`.
  [[nodiscard]] Matrix<> scores(const Vector<>& theta, Index first, Index count) const {
    const Terms terms = terms_at(theta, first, count);
    Matrix<> scores(count, theta.size());
    scores << terms.by_family, terms.by_ratio.matrix().asDiagonal() *
                                   design_->columns.block(first, 1, count, design_->fixed);
    return scores;
  }

  /// What the log-likelihood gains when densities are per unit of the data's time.
  [[nodiscard]] double gain_at_exact_times(const MoveHazard& /*move*/,
                                           const MoveData& /*data*/) const {
    return -std::log(unit_) * (weights_ * is_exact_).sum();
  }

 private:
  enum Column { start, stop, upper };

  /// For each episode: the derivatives by the family's parameters, and by log r, and minus the
  /// second derivative by log r.
  struct Terms {
    double value;
    Matrix<> by_family;
    Array<> by_ratio, curvature;
  };

  [[nodiscard]] bool is_allowed(const Vector<>& theta) const {
    for (Index j = 0; const FamilyParameter& parameter : family_->parameters()) {
      if (!(theta[j] >= parameter.lower && theta[j] <= parameter.upper)) return false;
      ++j;
    }
    return true;
  }

  /// The family's values at the times that are positive, and 0 at the others.
  [[nodiscard]] Hazards hazards_at(const Vector<>& theta, const Array<>& times) const {
    if ((times > 0).all()) return family_->hazards(theta, HazardTimes(times));
    std::vector<Index> positive;
    for (Index i = 0; i < times.size(); ++i)
      if (times[i] > 0) positive.push_back(i);
    Hazards all(times.size(), theta.size());
    all.log_hazard = all.cumulative.setZero();
    all.log_hazard_gradient = all.cumulative_gradient.setZero();
    if (positive.empty()) return all;
    const Hazards some = family_->hazards(theta, HazardTimes(times(positive)));
    all.log_hazard(positive) = some.log_hazard;
    all.cumulative(positive) = some.cumulative;
    all.log_hazard_gradient(positive, Eigen::indexing::all) = some.log_hazard_gradient;
    all.cumulative_gradient(positive, Eigen::indexing::all) = some.cumulative_gradient;
    return all;
  }

  [[nodiscard]] Terms terms_at(const Vector<>& theta, Index first, Index count) const {
    constexpr double huge = 1e7;  // a difference of such cumulative hazards has lost its digits
    const Vector<> own = theta.head(family_->size());
    const auto times = times_.middleRows(first, count);
    const Hazards from = hazards_at(own, times.col(start)), to = hazards_at(own, times.col(stop));
    const Hazards by = hazards_at(own, times.col(upper));
    const Array<> log_ratio =
        design_->columns.block(first, 1, count, design_->fixed) * theta.tail(design_->fixed);
    const Array<> ratio = bounded_exp(log_ratio), exact = is_exact_.segment(first, count);
    const Array<> expected = ratio * (to.cumulative - from.cumulative);

    Array<> values = (exact > 0).select(to.log_hazard + log_ratio, 0.0) - expected;
    Terms terms{.value = 0.0,
                .by_family = exact.matrix().asDiagonal() * to.log_hazard_gradient -
                             ratio.matrix().asDiagonal() *
                                 (to.cumulative_gradient - from.cumulative_gradient),
                .by_ratio = exact - expected,
                .curvature = expected};
    for (Index i = 0; i < count; ++i) {
      if (times(i, upper) == 0) continue;
      const double y = ratio[i] * (by.cumulative[i] - to.cumulative[i]);
      const double slope = 1 / std::expm1(y);  // of log(1 - exp(-y))
      values[i] += std::log(-std::expm1(-y));
      terms.by_family.row(i) +=
          slope * ratio[i] * (by.cumulative_gradient.row(i) - to.cumulative_gradient.row(i));
      terms.by_ratio[i] += slope * y;
      terms.curvature[i] += slope * y * (y + slope * y - 1);
    }
    const Array<> weights = weights_.segment(first, count);
    terms.value = (ratio * from.cumulative > huge).any() ? undefined : (weights * values).sum();
    terms.by_family.array().colwise() *= weights;
    terms.by_ratio *= weights;
    terms.curvature *= weights;
    return terms;
  }

  [[nodiscard]] Vector<> gradient_of(const Terms& terms) const {
    Vector<> gradient(family_->size() + design_->fixed);
    gradient << terms.by_family.colwise().sum().transpose(),
        design_->columns.rightCols(design_->fixed).transpose() * terms.by_ratio.matrix();
    return gradient;
  }

  const LawFamily* family_;
  std::shared_ptr<const Design> design_;
  Array<> weights_;
  double unit_;
  Eigen::ArrayXXd times_;  ///< By `Column`; `upper` is 0 unless the event is in an interval.
  Array<> is_exact_;
};

}  // namespace sojourn::detail
