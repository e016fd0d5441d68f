#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/markov/detail/estimation/gap_fit.hpp>

// How much the visits say of each probability, as a number of fully seen steps.
namespace sojourn::detail {

/// The negative Hessian of the log posterior in theta, where row i of the matrix is
/// softmax(theta_i), for the `rows` in turn. It is the central difference of the exact gradient,
/// E(i, j) - P(i, j) sum_j E(i, j), where E holds the expected counts and the prior's.
[[nodiscard]] inline Matrix<> softmax_information(const GapLikelihood& likelihood,
                                                  const Matrix<>& p, const std::vector<Index>& rows,
                                                  double prior) {
  constexpr double step = 1e-4;
  const Index n = p.rows(), parameters = n * std::ssize(rows);
  const auto gradient = [&](Index parameter, double shift) -> Vector<> {
    Matrix<> moved = p;
    moved(rows[to_size(parameter / n)], parameter % n) *= std::exp(shift);
    moved = likelihood.normalised(moved);
    const Matrix<> counts = moved.cwiseProduct(likelihood(moved).gradient).array() + prior;
    const Matrix<> score = counts - counts.rowwise().sum().asDiagonal() * moved;
    return score.transpose()(Eigen::indexing::all, rows).reshaped();
  };
  Matrix<> information(parameters, parameters);
  for (Index k = 0; k < parameters; ++k)
    information.col(k) = (gradient(k, -step) - gradient(k, step)) / (2 * step);
  return information;
}

/// p (1 - p) / Var p for each entry, from the observed information at a `maximum`: the number of
/// binomial trials that would give the same variance (Korn and Graubard, 1998). Without gaps it is
/// the row's count. A weak prior moves the maximum off 0, where there is no such variance, and its
/// own counts are taken off again. Nothing if that is too much work, or finds no strict maximum.
[[nodiscard]] inline std::optional<Matrix<>> effective_steps(const GapLikelihood& likelihood,
                                                             const Matrix<>& maximum) {
  constexpr double most_products = 5e9;  // for the Hessian: a second or two
  const Index n = likelihood.size();
  const auto size = static_cast<double>(n);
  if (2 * size * size * likelihood.cost() > most_products) return std::nullopt;
  const double prior = 1 / size;  // one step for each row
  const Matrix<> inside =
      em_step(likelihood, likelihood.normalised(maximum.array() + 1e-6), prior).next;
  const std::optional<EmPoint> mode = maximise_by_em(likelihood, inside, prior);
  if (!mode) return std::nullopt;

  const std::vector<Index> rows = members(!likelihood.absorbing());
  Matrix<> information = softmax_information(likelihood, mode->matrix, rows, prior);
  // A constant added to a row of theta changes nothing, so any curvature will do that way.
  for (Index k = 0; k < information.rows(); k += n) information.block(k, k, n, n).array() += 1;
  const Eigen::LLT<Matrix<>> factor(information);
  if (factor.info() != Eigen::Success) return std::nullopt;

  Matrix<> steps = Matrix<>::Zero(n, n);
  for (Index first = 0; const Index i : rows) {
    const Vector<> p = mode->matrix.row(i);
    Matrix<> jacobian = Matrix<>::Zero(information.rows(), n);
    jacobian.middleRows(first, n) = Matrix<>(p.asDiagonal()) - p * p.transpose();
    const Array<> variance = factor.matrixL().solve(jacobian).colwise().squaredNorm();
    steps.row(i) = (p.array() * (1 - p.array()) / variance - size * prior).max(0);
    first += n;
  }
  return steps;
}

}  // namespace sojourn::detail
