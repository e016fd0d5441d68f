#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/markov/detail/residual.hpp>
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

/// Adds to z the multiple of w that makes w . max(z, 0) equal `total`. That is convex and piecewise
/// linear in the multiple, so Newton's method from above ends after a few exact steps.
inline void shift_to_total(double* z, const Vector<>& w, double total) {
  const Index n = w.size();
  double shift = (total - dot_entries(w.data(), z, n)) / dot_entries(w.data(), w.data(), n);
  for (Index before = n;;) {
    double sum = 0, slope = 0;
    Index positive = 0;
    for (Index i = 0; i < n; ++i) {
      if (z[i] + shift * w[i] <= 0) continue;
      sum += w[i] * z[i];
      slope += w[i] * w[i];
      ++positive;
    }
    if (positive == 0 || positive >= before) break;
    shift = (total - sum) / slope;
    before = positive;
  }
  add_entries(z, n, shift, w.data());
}

/// Both answers have a multiplier for each row and each column: A_ij = start_ij a_i b_j, or
/// max(0, start_ij + a_i + v_i b_j). They are found by making the rows and columns right in turn.
class Projection {
 public:
  Projection(Matrix<> start, Vector<> target, Nearness nearness)
      : z_(std::move(start)), v_(std::move(target)), scaling_(nearness == Nearness::max_entropy) {}

  void fit_rows() { scaling_ ? scale_rows() : shift_rows(); }

  void fit_columns() {
    const Index n = v_.size();
    for (Index j = 0; j < n; ++j) {
      if (!scaling_) {
        shift_to_total(&z_(0, j), v_, v_[j]);
      } else if (const double inflow = dot_entries(&z_(0, j), v_.data(), n); inflow > 0) {
        update_entries(&z_(0, j), n, [factor = v_[j] / inflow](auto& x) { x *= factor; });
      }
    }
  }

  [[nodiscard]] double entry(Index i, Index j) const { return std::max(z_(i, j), 0.0); }

  [[nodiscard]] double residual() const {
    if (scaling_) return residual_norm(z_, v_, v_);
    Matrix<> a = z_;
    for (Index k = 0; k < a.size(); ++k) a(k) = std::max(a(k), 0.0);
    return residual_norm(a, v_, v_);
  }

 private:
  void scale_rows() {
    const Index n = v_.size();
    Vector<> sums;
    sums.setZero(n);
    for (Index j = 0; j < n; ++j) add_entries(sums.data(), n, 1.0, &z_(0, j));
    for (Index j = 0; j < n; ++j)
      update_entries(&z_(0, j), n, [](auto& x, const auto& sum) { x /= sum; }, sums.data());
  }

  void shift_rows() {
    const Index n = v_.size();
    Vector<> ones, row(n);
    ones.setConstant(n, 1);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) row[j] = z_(i, j);
      shift_to_total(row.data(), ones, 1);
      for (Index j = 0; j < n; ++j) z_(i, j) = row[j];
    }
  }

  Matrix<> z_;
  Vector<> v_;
  bool scaling_;
};

struct Projected {
  Matrix<> matrix;
  Index iterations = 0;
  double residual = 0;
};

/// Rows that the target never visits are left as they are, and the others stay within the target.
[[nodiscard]] inline Projected project(Matrix<> start, const Vector<>& target,
                                       const NearestChainOptions& options) {
  const std::vector<Index> inside = positive_states(target);
  const Index n = std::ssize(inside);
  Matrix<> block(n, n);
  Vector<> shares(n), sums;
  sums.setZero(n);
  for (Index j = 0; j < n; ++j) {
    shares[j] = target[inside[to_size(j)]];
    for (Index i = 0; i < n; ++i)
      sums[i] += block(i, j) = start(inside[to_size(i)], inside[to_size(j)]);
  }
  if (options.nearness == Nearness::max_entropy && positive_states(sums).size() < inside.size()) {
    const double norm = residual_norm(start, target, target);
    return {std::move(start), 0, norm};
  }
  Projection projection(std::move(block), std::move(shares), options.nearness);
  Index iterations = 0;
  for (projection.fit_rows();
       projection.residual() > options.tolerance && iterations < options.max_iterations;
       ++iterations) {
    projection.fit_columns();
    projection.fit_rows();
  }
  for (Index column = 0, j = 0; column < start.cols(); ++column) {
    const bool kept = target[column] > 0;
    for (Index i = 0; i < n; ++i)
      start(inside[to_size(i)], column) = kept ? projection.entry(i, j) : 0;
    j += kept ? 1 : 0;
  }
  return {std::move(start), iterations, projection.residual()};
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
