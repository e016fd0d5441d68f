#pragma once
#include <utility>
#include <vector>

#include <sojourn/markov/detail/training/projections.hpp>
#include <sojourn/markov/sites.hpp>

namespace sojourn {

/// What "nearest to the start" means.
enum class Nearness {
  max_entropy,    ///< The least sum_i v_i sum_j A_ij log(A_ij / start_ij). Zeros stay zero.
  least_squares,  ///< The least sum of (A_ij - start_ij)^2.
};

struct NearestChainOptions {
  Nearness nearness = Nearness::max_entropy;
  double tolerance = 1e-13;  ///< On the Euclidean norm of the residual v (A - I).
  Index max_iterations = 10'000;
};

struct NearestChain {
  Chain<> chain;
  Index iterations = 0;
  double residual = 0;
  bool converged = false;  ///< By maximum entropy, the start's zeros can rule the target out.
};

namespace detail {

/// Rows that the target never visits are left as they are, and the others stay within the target.
[[nodiscard]] inline Projected project(Matrix<> start, const Vector<>& target,
                                       const NearestChainOptions& options) {
  const std::vector<Index> inside = members(target.array() > 0);
  Matrix<> block = start(inside, inside);
  const bool scaling = options.nearness == Nearness::max_entropy;
  if (scaling && ((block * Vector<>::Ones(block.cols())).array() == 0).any()) {
    const double residual = (start.transpose() * target - target).norm();
    return {std::move(start), 0, residual};  // no scaling brings such a row into the target
  }
  const Vector<> v = target(inside);
  const Projected found =
      scaling
          ? nearest_in_entropy(std::move(block), v, v, options.tolerance, options.max_iterations)
          : nearest_in_squares(std::move(block), v, options.tolerance, options.max_iterations);
  start(inside, members(target.array() == 0)).setZero();
  start(inside, inside) = found.matrix;
  return {std::move(start), found.iterations, found.residual};
}

}  // namespace detail

/// The chain nearest to `start` that has `target`, given as counts or shares, as a stationary law.
[[nodiscard]] inline NearestChain nearest_chain(const Chain<>& start, const Vector<>& target,
                                                const NearestChainOptions& options = {}) {
  const Vector<> shares = detail::to_shares(start.states(), target, "target");
  const detail::Projected found = detail::project(start.dense(), shares, options);
  return {Chain<>(start.states(), found.matrix), found.iterations, found.residual,
          found.residual <= options.tolerance};
}

}  // namespace sojourn
