#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/model.hpp>

// Normal priors on a hazard's coefficients, and the choice of their deviations.
namespace sojourn::detail {

/// Of each coefficient. It is 0 in a term that is left out.
[[nodiscard]] inline Array<> prior_deviations(const MoveHazard& move) {
  Array<> deviations = Array<>::Constant(move.size(), HazardRules::flat_sd);
  if (move.family == nullptr) {
    deviations.segment(1, 2) = HazardRules::shape_sd;
    deviations.segment(SmoothBaseline::parametric_size, move.smooth.spline.size()) = move.smooth_sd;
  }
  for (Index first = move.baseline_size(); const HazardTerm& term : move.terms) {
    deviations.segment(first, move.size_of(term)) = term.prior_sd;
    first += move.size_of(term);
  }
  return deviations;
}

/// A coefficient that is left out is held at 0 by a precision that no data can match.
[[nodiscard]] inline Vector<> prior_precisions(const MoveHazard& move) {
  return prior_deviations(move).max(1e-12).square().inverse();
}

/// Adds the log of the prior's density, less its constant.
[[nodiscard]] inline Quadratic with_prior(Quadratic at, const Vector<>& theta,
                                          const Vector<>& precisions) {
  at.value -= theta.dot(precisions.cwiseProduct(theta)) / 2;
  at.gradient -= precisions.cwiseProduct(theta);
  at.information.diagonal() += precisions;
  return at;
}

/// What a log-likelihood says of one block of coefficients, when the others are integrated out over
/// their priors. Near its maximum it is b' theta - theta' I theta / 2, and so in the block it is
/// q' theta - theta' S theta / 2, where S and q are the Schur complements of I and b.
class BlockEvidence {
 public:
  BlockEvidence(const Quadratic& at, const Vector<>& theta, const Array<>& deviations, Index first,
                Index size) {
    std::vector<Index> others, block(to_size(size));
    std::ranges::iota(block, first);
    for (Index i = 0; i < theta.size(); ++i)
      if (deviations[i] > 0 && (i < first || i >= first + size)) others.push_back(i);
    const Vector<> b = at.gradient + at.information * theta;
    Matrix<> of_others = at.information(others, others);
    of_others.diagonal().array() += deviations(others).square().inverse();
    const Eigen::LLT<Eigen::Ref<Matrix<>>> root(of_others);
    const Matrix<> crossed = root.matrixL().solve(Matrix<>(at.information(others, block)));
    information_ = at.information(block, block) - crossed.transpose() * crossed;
    score_ = b(block) - crossed.transpose() * root.matrixL().solve(Vector<>(b(others)));
  }

  /// The score test that the block's first coefficient is 0.
  [[nodiscard]] double chi_square_of_first() const {
    return information_(0, 0) > 1e-9 ? score_[0] * score_[0] / information_(0, 0) : undefined;
  }

  struct Choice {
    double deviation = 0.0;
    double evidence = -infinity;  ///< The log marginal likelihood, over that without the block.
  };

  /// The deviation s that maximises evidence + power log s. In the eigenvectors of S,
  ///     evidence = sum of [q^2 v / (1 + v S) - log(1 + v S)] / 2, with v = s^2.
  /// It lies on a lattice of log s, and stays at `present` unless it gains, so that a search ends.
  [[nodiscard]] Choice best_deviation(double present, double power) const {
    constexpr double least_gain = 0.01;
    constexpr int lowest = -64, highest = 24, coarse = 8;  // in eighths of log s
    const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(information_);
    const Array<> curvatures = eigen.eigenvalues().cwiseMax(0.0);
    const Array<> squares = (eigen.eigenvectors().transpose() * score_).array().square();
    const auto choice = [&](double deviation) -> Choice {
      const Array<> spread = 1 + deviation * deviation * curvatures;
      return {deviation, (deviation * deviation * squares / spread - spread.log()).sum() / 2};
    };
    const auto worth = [&](const Choice& c) { return c.evidence + power * std::log(c.deviation); };
    const auto on_lattice = [&](int k) { return choice(std::exp(k / 8.0)); };
    const auto best_of = [&](int from, int to, int stride) {
      std::pair best(-infinity, from);
      for (int k = from; k <= to; k += stride) best = std::max(best, {worth(on_lattice(k)), k});
      return best.second;
    };
    const int near = best_of(lowest, highest, coarse / 2);
    const Choice best = on_lattice(best_of(near - coarse / 2, near + coarse / 2, 1));
    return present > 0 && worth(best) < worth(choice(present)) + least_gain ? choice(present)
                                                                            : best;
  }

 private:
  Matrix<> information_;  ///< S
  Vector<> score_;        ///< q
};

}  // namespace sojourn::detail
