#pragma once
#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/SparseCore>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/hazards/detail/move_fit.hpp>

// What concerns several moves at once: effects that they share, and subjects that they share.
namespace sojourn::detail {

/// The most coefficients that may have one joint covariance.
inline constexpr Index most_joint_coefficients = 1500;

/// The moves, by their places, that share each regressor's effect.
using SharedEffects = std::map<Index, std::vector<std::size_t>>;

/// Some moves as one model. Their coefficients, end to end, are T times the free ones.
class JointFit {
 public:
  explicit JointFit(std::span<MoveFit> fits, const SharedEffects& shared = {}) : fits_(fits) {
    for (const MoveFit& fit : fits) firsts_.push_back(firsts_.back() + fit.move.size());
    std::vector<Eigen::Triplet<double>> ones;
    std::map<Index, Index> column_of_shared;
    Index free = 0;
    for (std::size_t m = 0; m < fits.size(); ++m) {
      std::map<Index, Index> regressor_at = shared_coefficients(m, shared);
      for (Index i = 0; i < fits[m].move.size(); ++i) {
        Index column = free;
        if (regressor_at.contains(i))
          column = column_of_shared.emplace(regressor_at[i], free).first->second;
        free += column == free ? 1 : 0;
        ones.emplace_back(firsts_[m] + i, column, 1.0);
      }
    }
    tying_.resize(firsts_.back(), free);
    tying_.setFromTriplets(ones.begin(), ones.end());
  }

  /// Climbs from the moves' own fits to the mode at which the shared effects are equal.
  void maximise() {
    const Vector<> copies = tying_.transpose() * Vector<>::Ones(tying_.rows());
    const Vector<> start =
        tying_.transpose() * stacked([](const MoveFit& f) { return f.move.coefficients; });
    const Vector<> precisions = free_precisions();
    const auto objective = [&](const Vector<>& free) {
      const Vector<> theta = tying_ * free;
      for (std::size_t m = 0; m < fits_.size(); ++m) {
        MoveFit& fit = fits_[m];
        fit.move.coefficients = theta.segment(firsts_[m], fit.move.size());
        fit.mode.at = with_prior((*fit.likelihood)(fit.move.coefficients), fit.move.coefficients,
                                 prior_precisions(fit.move));
      }
      return with_prior(likelihood(), free, precisions);
    };
    const NewtonMaximum mode = newton_maximum(objective, start.cwiseQuotient(copies),
                                              {.tolerance = MoveLikelihood::usual_tolerance});
    if (!mode.converged) objective(mode.x);  // the last point tried was not the best
    for (MoveFit& fit : fits_) fit.mode.converged = mode.converged;
  }

  /// V, the inverse of the information with the prior's.
  ///
  /// If a subject's episodes may be dependent or weighted, the gradient's variance J is taken from
  /// the subjects' own shares of it, and the covariance is V (J + prior) V. With few events that
  /// errs on the small side, so in no direction is it allowed below V.
  [[nodiscard]] Matrix<> covariance(bool by_subject) const {
    const Matrix<> prior = free_precisions().asDiagonal();
    const Eigen::LLT<Matrix<>> information(likelihood().information + prior);
    const Matrix<> root =
        information.matrixU().solve(Matrix<>::Identity(prior.rows(), prior.rows()));
    Matrix<> factor = root;  // the covariance is factor factor'
    if (by_subject) {
      const Matrix<> spread = tying_.transpose() * score_variance() * tying_;
      const Eigen::SelfAdjointEigenSolver<Matrix<>> ratios(root.transpose() * (spread + prior) *
                                                           root);
      factor = root * ratios.eigenvectors() *
               ratios.eigenvalues().cwiseMax(1.0).cwiseSqrt().asDiagonal();
    }
    factor = tying_ * factor;
    const Matrix<> product = factor * factor.transpose();
    return product.selfadjointView<Eigen::Lower>();
  }

 private:
  /// The regressor at each of the move's coefficients that is shared.
  [[nodiscard]] std::map<Index, Index> shared_coefficients(std::size_t m,
                                                           const SharedEffects& shared) const {
    const MoveHazard& move = fits_[m].move;
    std::map<Index, Index> regressor_at;
    for (std::size_t k = 0; k < move.terms.size(); ++k)
      if (const auto moves = shared.find(move.terms[k].regressor);
          moves != shared.end() && std::ranges::contains(moves->second, m))
        regressor_at[move.offset(k)] = moves->first;
    return regressor_at;
  }

  template <std::invocable<const MoveFit&> Part>
  [[nodiscard]] Vector<> stacked(const Part& part) const {
    Vector<> all(firsts_.back());
    for (std::size_t m = 0; m < fits_.size(); ++m)
      all.segment(firsts_[m], fits_[m].move.size()) = part(fits_[m]);
    return all;
  }

  /// A shared coefficient has its prior once.
  [[nodiscard]] Vector<> free_precisions() const {
    const Vector<> sums =
        tying_.transpose() * stacked([](const MoveFit& fit) { return prior_precisions(fit.move); });
    return sums.cwiseQuotient(tying_.transpose() * Vector<>::Ones(tying_.rows()));
  }

  /// Of the free coefficients, at the moves' modes and without their priors.
  [[nodiscard]] Quadratic likelihood() const {
    Quadratic all = Quadratic::zero(firsts_.back());
    for (std::size_t m = 0; m < fits_.size(); ++m) {
      const MoveHazard& move = fits_[m].move;
      const Quadratic own =
          with_prior(fits_[m].mode.at, move.coefficients, -prior_precisions(move));
      all.value += own.value;
      all.gradient.segment(firsts_[m], move.size()) = own.gradient;
      all.information.block(firsts_[m], firsts_[m], move.size(), move.size()) = own.information;
    }
    return {all.value, tying_.transpose() * all.gradient,
            tying_.transpose() * all.information * tying_};
  }

  /// The sum over subjects of u u', where u is a subject's share of the gradient.
  [[nodiscard]] Matrix<> score_variance() const {
    constexpr Index batch = 1024;
    Index subjects = 0;
    for (const MoveFit& fit : fits_)
      subjects = std::max(subjects, fit.likelihood->data().episodes().back().subject + 1);
    Matrix<> sum = Matrix<>::Zero(firsts_.back(), firsts_.back());
    for (Index first = 0; first < subjects; first += batch) {
      Matrix<> shares = Matrix<>::Zero(std::min(batch, subjects - first), firsts_.back());
      for (std::size_t m = 0; m < fits_.size(); ++m) {
        const auto episodes = fits_[m].likelihood->data().episodes();
        const auto place_of = [&](Index subject) {
          return std::ranges::lower_bound(episodes, subject, {}, &Episode::subject) -
                 episodes.begin();
        };
        const Index begin = place_of(first), count = place_of(first + batch) - begin;
        if (count == 0) continue;
        const Matrix<> scores =
            fits_[m].likelihood->scores(fits_[m].move.coefficients, begin, count);
        for (Index i = 0; i < count; ++i)
          shares.row(episodes[to_size(begin + i)].subject - first)
              .segment(firsts_[m], scores.cols()) += scores.row(i);
      }
      sum += gram(shares);
    }
    return sum;
  }

  std::span<MoveFit> fits_;
  std::vector<Index> firsts_{0};
  Eigen::SparseMatrix<double> tying_;  ///< T
};

}  // namespace sojourn::detail
