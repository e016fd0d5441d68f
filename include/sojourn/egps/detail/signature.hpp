#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/decimals.hpp>
#include <sojourn/egps/detail/design.hpp>

// In a wide table, a direction fitted in all the measures parts the training rows perfectly, signal
// or none. So one penalised direction, the signature, is fitted beforehand, and the search sees
// each row at the projection given by a fit that left its fold out.
namespace sojourn::egps::detail {

/// Fits along a path of penalties, with a column for each penalty.
struct PenaltyPath {
  Matrix<> out_of_fold{};  ///< Each row's prediction by the fit without its fold.
  Matrix<> weights{};      ///< On the columns of Z, from all rows.
};

/// Fit f learns from the rows outside fold f, and the last fit from them all. Below, C centres
/// values over the rows that a fit learns from and makes the others zero, and y is C response.
class FoldFits {
 public:
  FoldFits(const Design& design, const Vector<>& response)
      : design_(design), masks_(Matrix<>::Ones(design.rows(), fits)), responses_(masks_) {
    for (Index i = 0; i < design.rows(); ++i) masks_(i, design.fold(i)) = 0.0;
    for (Index f = 0; f < fits; ++f) responses_.col(f) = confined(response, f);
  }

  /// Ridge regression, with the weights Z' B c, where B spans a Krylov space of K = Z Z' that
  /// serves every penalty. With S = C K B, c minimises |y - S c|^2 + penalty c' B' S c.
  [[nodiscard]] PenaltyPath ridge() const {
    const std::array<KrylovSpace, fits> spaces = krylov_spaces();
    PenaltyPath path{.out_of_fold = Matrix<>(design_.rows(), std::ssize(Wide::ridge_penalties))};
    for (Index f = 0; const auto& [basis, image] : spaces) {
      const Matrix<> seen = confined(image, f);
      const Matrix<> scatter = gram(seen);
      const Matrix<> norms = static_cast<double>(design_.measures()) * (basis.transpose() * seen);
      const Vector<> right = seen.transpose() * responses_.col(f);
      Matrix<> c(basis.cols(), path.out_of_fold.cols());
      for (Index k = 0; const double penalty : Wide::ridge_penalties)
        c.col(k++) = with_ridge(scatter + penalty * norms, 1e-12 * scatter.trace()).solve(right);
      if (f == whole)
        path.weights = design_.standard().transpose() * (basis * c);
      else
        record(path, f, image, c);
      ++f;
    }
    return path;
  }

  /// The elastic net, over the measures that each fit finds most correlated.
  [[nodiscard]] PenaltyPath elastic_net() const {
    constexpr Index penalties = std::ssize(Wide::lasso_penalties);
    const Matrix<> covariances = design_.standard().transpose() * responses_;
    PenaltyPath path{.out_of_fold = Matrix<>(design_.rows(), penalties),
                     .weights = Matrix<>::Zero(design_.measures(), penalties)};
    for (Index f = 0; f < fits; ++f) {
      const std::vector<Index> chosen = largest_entries(covariances.col(f), Wide::lasso_measures);
      Matrix<> table(design_.rows(), std::ssize(chosen));
      for (Index k = 0; const Index j : chosen) table.col(k++) = design_.standard().col(j);
      const Matrix<> weights =
          net_path(confined(table, f), responses_.col(f), std::abs(covariances(chosen.front(), f)));
      if (f == whole)
        path.weights(chosen, every) = weights;
      else
        record(path, f, table, weights);
    }
    return path;
  }

 private:
  using Wide = WideTableConstants;
  static constexpr Index whole = Wide::folds;
  static constexpr Index fits = whole + 1;

  struct KrylovSpace {
    Matrix<> basis;  ///< B: orthonormal columns, and zero ones once the space is exhausted.
    Matrix<> image;  ///< K B.
  };

  /// C table.
  [[nodiscard]] Matrix<> confined(const MatrixView& table, Index fit) const {
    const auto mask = masks_.col(fit);
    const Eigen::RowVectorXd means = mask.transpose() * table / std::max(1.0, mask.sum());
    return mask.asDiagonal() * (table.rowwise() - means);
  }

  /// Keeps the predictions table * weights for the rows that a fit left out.
  void record(PenaltyPath& path, Index fit, const Matrix<>& table, const Matrix<>& weights) const {
    const std::vector<Index> rows =
        indices_where(design_.rows(), [&](Index i) { return design_.fold(i) == fit; });
    path.out_of_fold(rows, every) = Matrix<>(table(rows, every)) * weights;
  }

  /// Lanczos's process from each y, for all fits at once, so that they share the products with K.
  [[nodiscard]] std::array<KrylovSpace, fits> krylov_spaces() const {
    const Matrix<> empty = Matrix<>::Zero(design_.rows(), Wide::krylov_steps);
    std::array<KrylovSpace, fits> spaces;
    spaces.fill({.basis = empty, .image = empty});
    Matrix<> next = responses_;
    for (Index t = 0; t < Wide::krylov_steps; ++t) {
      for (Index f = 0; KrylovSpace& space : spaces) {
        Vector<> fresh = confined(next.col(f), f);
        const double before = fresh.squaredNorm();
        for (const auto earlier : space.basis.leftCols(t).colwise())
          fresh -= earlier.dot(fresh) * earlier;
        if (fresh.squaredNorm() > 1e-12 * before) space.basis.col(t) = fresh.normalized();
        next.col(f++) = space.basis.col(t);
      }
      next = design_.kernel_times(next);
      for (Index f = 0; KrylovSpace& space : spaces) space.image.col(t) = next.col(f++);
    }
    return spaces;
  }

  /// For each penalty, the w that minimises |y - X w|^2 / 2 + ridge |w|^2 / 2 + penalty |w|_1, by
  /// coordinate descent. `residual` starts as y, and the penalties are shares of `greatest`.
  [[nodiscard]] static Matrix<> net_path(const Matrix<>& x, Vector<> residual, double greatest) {
    const double ridge = Wide::net_ridge * static_cast<double>(x.rows());
    Matrix<> path(x.cols(), std::ssize(Wide::lasso_penalties));
    Vector<> w = Vector<>::Zero(x.cols());
    for (Index k = 0; const double share : Wide::lasso_penalties) {
      const double penalty = share * greatest;
      for (Index step = 0; step < Wide::lasso_sweeps * x.cols(); ++step) {
        const Index j = step % x.cols();
        const double gradient = x.col(j).dot(residual);
        if (w[j] == 0 && std::abs(gradient) <= penalty) continue;
        const double curvature = x.col(j).squaredNorm();
        const double alone = gradient + curvature * w[j];
        const double shrunk = std::copysign(std::max(0.0, std::abs(alone) - penalty), alone);
        const double weight = shrunk / (curvature + ridge);
        residual -= (weight - w[j]) * x.col(j);
        w[j] = weight;
      }
      path.col(k++) = w;
    }
    return path;
  }

  const Design& design_;
  Matrix<> masks_;      ///< A column for each fit, with 1 for the rows that it learns from.
  Matrix<> responses_;  ///< Each fit's y.
};

struct Signature {
  Vector<> normal{};       ///< On the measures' scales, and rounded.
  Vector<> projections{};  ///< Of the training rows along it, out of fold.
};

/// The ridge or elastic-net fit that correlates best with the response out of fold.
[[nodiscard]] inline std::optional<Signature> fit_signature(const Design& design,
                                                            const Vector<>& response) {
  const FoldFits fits(design, response);
  const Vector<> unit_response = (response.array() - response.mean()).matrix().normalized();
  Vector<> weights;
  Vector<> predictions;
  double best = -infinity;
  const auto consider = [&](const PenaltyPath& path, double least) {
    for (Index k = 0; k < path.weights.cols(); ++k) {
      // The correlation, times the root of the number of rows.
      const auto predicted = path.out_of_fold.col(k);
      const double z = predicted.dot(unit_response) / deviation(predicted);
      if (!std::isfinite(z) || z <= std::max(best, least) || nonzeros(path.weights.col(k)) < 2)
        continue;
      best = z;
      weights = path.weights.col(k);
      predictions = predicted;
    }
  };
  consider(fits.ridge(), -infinity);
  consider(fits.elastic_net(),
           std::min(WideTableConstants::strong_z, best + WideTableConstants::lead_in_z));
  if (best == -infinity) return std::nullopt;

  Vector<> normal = design.normal(indices_below(design.measures()), weights);
  for (double& weight : normal) weight = to_digits(weight, RoundingConstants::digits_of_many);
  const double stretch = design.weights(normal).dot(weights) / weights.squaredNorm();
  return Signature{.normal = normal,
                   .projections = normal.dot(design.means()) + stretch * predictions.array()};
}

}  // namespace sojourn::egps::detail
