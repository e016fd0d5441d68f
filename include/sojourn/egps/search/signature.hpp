#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/polytope.hpp>
#include <sojourn/egps/search/design.hpp>

// In a wide table, a direction fitted in all the measures parts the training rows perfectly, signal
// or none. So one penalised direction, the signature, is fitted beforehand, and the search sees
// each row at the height given by a fit that left its fold out.
namespace sojourn::egps::detail {

/// Fits along a path of penalties, with a column for each penalty.
struct PenaltyPath {
  Matrix<> out_of_fold{};  ///< Each row's prediction by the fit without its fold.
  Matrix<> weights{};      ///< On the columns of Z, from all rows.
};

/// Fit f learns from the rows outside fold f; the last fit, f = folds, learns from them all.
class FoldFits {
 public:
  static constexpr Index fits = Design::folds + 1;

  FoldFits(const Design& design, const Vector<>& response)
      : design_(design), masks_(design.rows(), fits), responses_(design.rows(), fits) {
    for (Index f = 0; f < fits; ++f) {
      for (Index i = 0; i < design.rows(); ++i) masks_(i, f) = design.fold(i) == f ? 0.0 : 1.0;
      responses_.col(f) = restricted(response, f);
    }
  }

  /// Ridge regression within the Krylov space of Z Z', which serves every penalty at once.
  [[nodiscard]] PenaltyPath ridge() const {
    constexpr std::array penalties{25.0, 6.0, 1.5, 0.4, 0.1};  // times the number of measures
    std::vector<Matrix<>> bases(fits, Matrix<>::Zero(design_.rows(), krylov_steps));
    std::vector<Matrix<>> images = bases;
    span_krylov_spaces(bases, images);

    PenaltyPath path = empty_path(std::ssize(penalties));
    for (Index f = 0; f < fits; ++f) {
      const Matrix<>& basis = bases[to_size(f)];
      const Matrix<>& image = images[to_size(f)];
      Matrix<> seen = image;
      for (Index t = 0; t < krylov_steps; ++t) seen.col(t) = restricted(image.col(t), f);
      const Matrix<> scatter = inner_products(seen, seen);
      const Matrix<> norms = inner_products(basis, seen) * static_cast<double>(design_.measures());
      const Vector<> right = inner_products(seen, Vector<>(responses_.col(f)));
      for (Index k = 0; const double penalty : penalties) {
        const Vector<> mix = ridge_solve(scatter + penalty * norms, 1e-12 * scatter.trace(), right);
        record(path, f, k, heights(mix, image));
        if (f == Design::folds)
          path.weights.col(k) = inner_products(design_.standard(), heights(mix, basis));
        ++k;
      }
    }
    return path;
  }

  /// The elastic net, by coordinate descent over the measures that each fit finds most correlated.
  [[nodiscard]] PenaltyPath elastic_net() const {
    constexpr std::array penalties{0.7, 0.5, 0.35, 0.22, 0.12};  // times the greatest covariance
    constexpr Index screened = 64;
    const Matrix<> covariances = inner_products(design_.standard(), responses_);
    const std::vector<Index> every_row = indices_below(design_.rows());

    PenaltyPath path = empty_path(std::ssize(penalties));
    for (Index f = 0; f < fits; ++f) {
      const std::vector<Index> chosen = largest_entries(covariances.col(f), screened);
      const Matrix<> columns = submatrix(design_.standard(), every_row, chosen);
      Matrix<> seen = columns;
      for (Index j = 0; j < seen.cols(); ++j) seen.col(j) = restricted(columns.col(j), f);
      Vector<> weights = Vector<>::Zero(seen.cols());
      Vector<> residual = responses_.col(f);
      for (Index k = 0; const double penalty : penalties) {
        descend(seen, penalty * std::abs(covariances(chosen.front(), f)), weights, residual);
        record(path, f, k, heights(weights, columns));
        for (Index j = 0; f == Design::folds && j < weights.size(); ++j)
          path.weights(chosen[to_size(j)], k) = weights[j];
        ++k;
      }
    }
    return path;
  }

 private:
  static constexpr Index krylov_steps = 10;

  /// Centred over the rows that a fit learns from, and zero elsewhere.
  [[nodiscard]] Vector<> restricted(const Vector<>& values, Index fit) const {
    const auto mask = masks_.col(fit);
    return mask.array() * (values.array() - mask.dot(values) / std::max(1.0, mask.sum()));
  }

  [[nodiscard]] PenaltyPath empty_path(Index penalties) const {
    return {.out_of_fold = Matrix<>::Zero(design_.rows(), penalties),
            .weights = Matrix<>::Zero(design_.measures(), penalties)};
  }

  void record(PenaltyPath& path, Index fit, Index penalty, const Vector<>& predictions) const {
    for (Index i = 0; i < design_.rows(); ++i)
      if (design_.fold(i) == fit) path.out_of_fold(i, penalty) = predictions[i];
  }

  /// Lanczos's process for all fits at once: orthonormal bases, and their images under Z Z'.
  void span_krylov_spaces(std::vector<Matrix<>>& bases, std::vector<Matrix<>>& images) const {
    Matrix<> next = responses_;
    for (Index t = 0; t < krylov_steps; ++t) {
      for (Index f = 0; f < fits; ++f) {
        Matrix<>& basis = bases[to_size(f)];
        Vector<> fresh = restricted(next.col(f), f);
        const double before = fresh.norm();
        fresh -= heights(inner_products(basis, fresh), basis);
        if (fresh.norm() > 1e-6 * before) basis.col(t) = fresh / fresh.norm();
        next.col(f) = basis.col(t);
      }
      next = design_.kernel_times(next);
      for (Index f = 0; f < fits; ++f) images[to_size(f)].col(t) = next.col(f);
    }
  }

  static void descend(const Matrix<>& columns, double penalty, Vector<>& weights,
                      Vector<>& residual) {
    constexpr int sweeps = 4;
    const auto rows = static_cast<double>(columns.rows());
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Index j = 0; j < columns.cols(); ++j) {
        const double slope = columns.col(j).dot(residual);
        if (weights[j] == 0 && std::abs(slope) <= penalty) continue;
        const double curvature = columns.col(j).squaredNorm();
        const double pull = slope + curvature * weights[j];
        const double weight =
            std::copysign(std::max(0.0, std::abs(pull) - penalty), pull) / (curvature + 0.2 * rows);
        residual -= (weight - std::exchange(weights[j], weight)) * columns.col(j);
      }
    }
  }

  const Design& design_;
  Matrix<> masks_;
  Matrix<> responses_;
};

struct Signature {
  Vector<> normal{};   ///< In the measures' own units.
  Vector<> heights{};  ///< Of the training rows along it, out of fold.
};

/// The ridge or elastic-net fit that correlates best with the response out of fold.
[[nodiscard]] inline std::optional<Signature> fit_signature(const Design& design,
                                                            const Vector<>& response) {
  const FoldFits fits(design, response);
  const Vector<> centred = response.array() - response.mean();
  Vector<> weights;
  Vector<> predictions;
  double best = -infinity;
  const auto consider = [&](const PenaltyPath& path, double least) {
    for (Index k = 0; k < path.weights.cols(); ++k) {
      // The correlation, times the root of the number of rows.
      const double z = path.out_of_fold.col(k).dot(centred) /
                       (deviation(path.out_of_fold.col(k)) * centred.norm());
      const bool oblique = (path.weights.col(k).array() != 0).count() > 1;
      if (!oblique || !std::isfinite(z) || z <= std::max(best, least)) continue;
      best = z;
      weights = path.weights.col(k);
      predictions = path.out_of_fold.col(k);
    }
  };
  consider(fits.ridge(), -infinity);
  consider(fits.elastic_net(), 4.5);  // a weak sparse fit is more often luck
  if (best == -infinity) return std::nullopt;

  Vector<> normal = design.normal(indices_below(design.measures()), weights);
  const double stretch = design.weights(normal).norm() / weights.norm();
  const double middle = heights(normal, design.samples().values()).mean();
  return Signature{.normal = std::move(normal), .heights = middle + stretch * predictions.array()};
}

}  // namespace sojourn::egps::detail
