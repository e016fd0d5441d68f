#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/polytope.hpp>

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

  FoldFits(const Design& design, Numbers response)
      : design_(design), masks_(zeros(design.rows(), fits)), responses_(masks_) {
    for (Index f = 0; f < fits; ++f) {
      for (Index i = 0; i < design.rows(); ++i) masks_(i, f) = design.fold(i) == f ? 0.0 : 1.0;
      add_to(column(responses_, f), 1.0, response);
      confine(column(responses_, f), f);
    }
  }

  /// Ridge regression within the Krylov space of Z Z', which serves every penalty at once.
  [[nodiscard]] PenaltyPath ridge() const {
    constexpr std::array penalties{25.0, 6.0, 1.5, 0.4, 0.1};  // times the number of measures
    std::array<Matrix<>, fits> bases;
    bases.fill(zeros(design_.rows(), krylov_steps));
    std::array<Matrix<>, fits> images = bases;
    span_krylov_spaces(bases, images);

    PenaltyPath path = empty_path(std::ssize(penalties));
    Matrix<> duals = path.out_of_fold;
    for (Index f = 0; f < fits; ++f) {
      const Matrix<> seen = confined(images[to_size(f)], f);
      const Matrix<> scatter = inner_products(seen, seen);
      const Matrix<> norms = inner_products(bases[to_size(f)], seen);
      const Vector<> right = inner_products(seen, column(responses_, f));
      for (Index k = 0; const double penalty : penalties) {
        Matrix<> system = scatter;
        for (Index t = 0; t < krylov_steps; ++t)
          add_to(column(system, t), penalty * static_cast<double>(design_.measures()),
                 column(norms, t));
        const Vector<> mix = ridge_solve(system, 1e-12 * trace(scatter), right);
        record(path, f, k, combination(images[to_size(f)], numbers(mix)));
        if (f == Design::folds)
          add_to(column(duals, k), 1.0, numbers(combination(bases[to_size(f)], numbers(mix))));
        ++k;
      }
    }
    path.weights = inner_products(design_.standard(), duals);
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
      const std::vector<Index> chosen = largest_entries(column(covariances, f), screened);
      const Matrix<> table = submatrix(design_.standard(), every_row, chosen);
      const Matrix<> seen = confined(table, f);
      Vector<> weights = zeros(seen.cols());
      Vector<> residual = scaled(1.0, column(responses_, f));
      for (Index k = 0; const double penalty : penalties) {
        descend(seen, penalty * std::abs(covariances(chosen.front(), f)), weights, residual);
        record(path, f, k, combination(table, numbers(weights)));
        for (Index j = 0; f == Design::folds && j < weights.size(); ++j)
          path.weights(chosen[to_size(j)], k) = weights[j];
        ++k;
      }
    }
    return path;
  }

 private:
  static constexpr Index krylov_steps = 10;

  /// Centres values over the rows that a fit learns from, and makes the others zero.
  void confine(std::span<double> values, Index fit) const {
    const Numbers mask = column(masks_, fit);
    const double middle = dot(mask, values) / std::max(1.0, dot(mask, mask));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = mask[i] * (values[i] - middle);
  }

  [[nodiscard]] Matrix<> confined(Matrix<> table, Index fit) const {
    for (Index j = 0; j < table.cols(); ++j) confine(column(table, j), fit);
    return table;
  }

  [[nodiscard]] PenaltyPath empty_path(Index penalties) const {
    return {.out_of_fold = zeros(design_.rows(), penalties),
            .weights = zeros(design_.measures(), penalties)};
  }

  void record(PenaltyPath& path, Index fit, Index penalty, const Vector<>& predictions) const {
    for (Index i = 0; i < design_.rows(); ++i)
      if (design_.fold(i) == fit) path.out_of_fold(i, penalty) = predictions[i];
  }

  /// Lanczos's process for all fits at once: orthonormal bases, and their images under Z Z'.
  void span_krylov_spaces(std::span<Matrix<>> bases, std::span<Matrix<>> images) const {
    Matrix<> next = responses_;
    for (Index t = 0; t < krylov_steps; ++t) {
      for (Index f = 0; f < fits; ++f) {
        Matrix<>& basis = bases[to_size(f)];
        const std::span<double> fresh = column(next, f);
        confine(fresh, f);
        const double before = dot(fresh, fresh);
        for (Index s = 0; s < t; ++s)
          add_to(fresh, -dot(column(basis, s), fresh), column(basis, s));
        if (const double after = dot(fresh, fresh); after > 1e-12 * before)
          add_to(column(basis, t), 1 / std::sqrt(after), fresh);
        std::ranges::copy(column(basis, t), fresh.begin());
      }
      next = design_.kernel_times(next);
      for (Index f = 0; f < fits; ++f) add_to(column(images[to_size(f)], t), 1.0, column(next, f));
    }
  }

  static void descend(const Matrix<>& table, double penalty, Vector<>& weights,
                      Vector<>& residual) {
    constexpr int sweeps = 4;
    const double ridge = 0.2 * static_cast<double>(table.rows());
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Index j = 0; j < table.cols(); ++j) {
        const Numbers values = column(table, j);
        const double slope = dot(values, numbers(residual));
        if (weights[j] == 0 && std::abs(slope) <= penalty) continue;
        const double curvature = dot(values, values);
        const double pull = slope + curvature * weights[j];
        const double weight =
            std::copysign(std::max(0.0, std::abs(pull) - penalty), pull) / (curvature + ridge);
        add_to(numbers(residual), std::exchange(weights[j], weight) - weight, values);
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
                                                            Numbers response) {
  const FoldFits fits(design, response);
  const Vector<> centred = scaled(1.0, response, -mean(response));
  const double length = std::sqrt(dot(numbers(centred), numbers(centred)));
  Vector<> weights;
  Vector<> predictions;
  double best = -infinity;
  const auto consider = [&](const PenaltyPath& path, double least) {
    for (Index k = 0; k < path.weights.cols(); ++k) {
      // The correlation, times the root of the number of rows.
      const Numbers predicted = column(path.out_of_fold, k);
      const double z = dot(predicted, numbers(centred)) / (deviation(predicted) * length);
      if (nonzeros(column(path.weights, k)) < 2 || !std::isfinite(z) || z <= std::max(best, least))
        continue;
      best = z;
      weights = scaled(1.0, column(path.weights, k));
      predictions = scaled(1.0, predicted);
    }
  };
  consider(fits.ridge(), -infinity);
  // A sparse fit that is neither strong nor well ahead is more often luck.
  consider(fits.elastic_net(), std::min(4.5, best + 2.0));
  if (best == -infinity) return std::nullopt;

  Vector<> normal = design.normal(indices_below(design.measures()), weights);
  const double stretch = dot(numbers(design.weights(normal)), numbers(weights)) /
                         dot(numbers(weights), numbers(weights));
  const double middle = mean(numbers(heights(normal, design.samples().values())));
  return Signature{.normal = std::move(normal),
                   .heights = scaled(stretch, numbers(predictions), middle)};
}

}  // namespace sojourn::egps::detail
