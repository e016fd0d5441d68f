#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/nnls.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_likelihood.hpp>
#include <sojourn/laws/detail/fitting/mixture_resolution.hpp>
#include <sojourn/laws/detail/fitting/mixture_tuning.hpp>

// The two steps of Wang's constrained Newton method (2007): the gradient over a dictionary says
// which component to add, and non-negative least squares gives the weights.
namespace sojourn::detail {

/// Erlang laws of every exit, on a grid of shapes and means, as far as the data can resolve them.
class ErlangDictionary {
 public:
  ErlangDictionary(const MixtureLikelihood& data, const Resolution& resolution) {
    using Tuning = MixtureTuning;
    for (Index exit = 0; exit < data.likelihood().exits(); ++exit) {
      if (!resolution.affords(exit, 2)) continue;
      const double first = resolution.first_event(exit) / Tuning::overhang;
      for (int shape = 1; shape <= greatest_fitted_shape; shape *= Tuning::shape_ratio) {
        const double ratio = std::exp(Tuning::mean_spacing / std::sqrt(shape));
        Component entry = Component{.exit = exit, .scale = first}.with_shape(shape);
        for (; entry.scale < Tuning::overhang; entry.scale *= ratio)
          if (resolution.resolves(entry)) entries_.push_back(entry);
      }
    }
    terms_.resize(data.weights().size(), std::ssize(entries_));
    for (Index j = 0; const Component& entry : entries_)
      terms_.col(j++) = exp_or_zero(data.log_terms(entry));
  }

  /// The entries that promise most to the mixture last evaluated, the best first. Each has the
  /// weight at which it would hold the root of its exit's events.
  ///
  /// With r_ij = p_ij / p_i, the gradient by entry j's weight is d_j = sum of w_i r_ij. It promises
  /// d_j^2 / 2 v_j, where v_j is the variance of r_j that the mixture's own scores do not explain.
  [[nodiscard]] std::vector<Component> candidates(const MixtureLikelihood& data,
                                                  const std::vector<bool>& is_open,
                                                  double least_gain) const {
    if (entries_.empty()) return {};
    const Vector<> w = data.weights();
    const Vector<> inverse = (-data.log_totals()).min(200.0).exp();
    const Vector<> root = w.cwiseMax(0.0).cwiseSqrt();
    const Matrix<> scores = root.asDiagonal() * data.scores();
    const Matrix<> ratios = root.cwiseProduct(inverse).asDiagonal() * terms_;
    const Array<> gradient = terms_.transpose() * w.cwiseProduct(inverse);
    const Array<> seen = terms_.transpose() * (-w).cwiseMax(0.0).cwiseProduct(inverse);
    const Matrix<> explained = gram_factor(scores).matrixL().solve(scores.transpose() * ratios);
    const Array<> variance = ratios.colwise().squaredNorm() - explained.colwise().squaredNorm();
    const Array<> gain = gradient.max(0.0).square() / (2 * variance.max(1e-300));

    // Neighbours promise the same thing, so each shape of each exit offers only its best.
    std::vector<Index> best;
    Index steepest = -1;
    for (Index j = 0; j < gain.size(); ++j) {
      if (!is_open[to_size(entry(j).exit)] || !(seen(j) > 0)) continue;
      if (gradient(j) > MixtureTuning::outlier_gradient * seen(j) &&
          (steepest < 0 || gradient(j) / seen(j) > gradient(steepest) / seen(steepest)))
        steepest = j;
      if (!(gain(j) > least_gain)) continue;
      if (best.empty() || entry(best.back()).shape != entry(j).shape ||
          entry(best.back()).exit != entry(j).exit)
        best.push_back(j);
      if (gain(j) > gain(best.back())) best.back() = j;
    }
    std::ranges::stable_sort(best, [&](Index a, Index b) { return gain(a) > gain(b); });
    best.resize(std::min(best.size(), MixtureTuning::tries));
    // The quadratic promise is far too low for an entry that would explain a few outliers.
    if (steepest >= 0 && !std::ranges::contains(best, steepest)) best.push_back(steepest);

    std::vector<Component> chosen;
    for (const Index j : best)
      chosen.emplace_back(entry(j)).weight =
          std::sqrt(data.likelihood().events[to_size(entry(j).exit)]) / seen(j);
    return chosen;
  }

  /// Cholesky's factor of A'A, with a ridge for columns that repeat or are 0.
  [[nodiscard]] static Eigen::LLT<Matrix<>> gram_factor(const Matrix<>& a) {
    Matrix<> square = gram(a);
    square.diagonal().array() = square.diagonal().array() * (1 + 1e-6) + 1e-12;
    return square.llt();
  }

 private:
  [[nodiscard]] const Component& entry(Index j) const { return entries_[to_size(j)]; }

  std::vector<Component> entries_;
  Matrix<> terms_;  ///< The p_ij.
};

/// One Newton step in the weights alone, as factors u >= 0 on them. Let R hold the shares r_ic. The
/// log-likelihood of the ends is -|sqrt(w) (R u - 2)|^2 / 2 to second order. That of the entries,
/// whose w_i are negative, is convex, and so lies above its tangent, the sum of w_i r_i'u.
/// Together they are b'u - |L'u|^2 / 2, whose maximum has the least |L'u - L^-1 b|.
[[nodiscard]] inline Mixture with_nnls_weights(MixtureLikelihood& data, const Mixture& mixture) {
  const double before = data.evaluate(mixture);
  const Vector<> w = data.weights();
  const Vector<> ends = w.cwiseMax(0.0);
  const Matrix<> shares = data.scores().leftCols(mixture.size());
  const auto factor = ErlangDictionary::gram_factor(ends.cwiseSqrt().asDiagonal() * shares);
  const Vector<> target = factor.matrixL().solve(shares.transpose() * (w + ends));
  if (!target.allFinite()) return mixture;
  const Vector<> u = nnls(Matrix<>(factor.matrixU()), target).x;
  // The step stops short of 0, from which no weight would recover.
  for (const double length : {0.9, 0.45}) {
    Mixture trial = mixture;
    for (Index c = 0; c < mixture.size(); ++c) trial[c].weight *= std::lerp(1.0, u(c), length);
    if (data.evaluate(trial, false) > before) return trial;
  }
  return mixture;
}

}  // namespace sojourn::detail
