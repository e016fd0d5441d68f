#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include <sojourn/markov/chain.hpp>

namespace sojourn::detail {

/// Moves distributions on by any number of steps of a stochastic matrix, which must outlive it.
/// Long jumps use the powers P^(2^k). Their rows are rescaled to sum to 1, which keeps an exit of
/// 1e-14 accurate over 1e14 steps.
template <RealNumber Real>
class Evolution {
 public:
  explicit Evolution(const SparseRows<Real>& matrix) : matrix_(matrix), next_(matrix.rows()) {}

  void advance(Vector<Real>& v, Index steps) {
    const auto n = static_cast<double>(size());
    const auto entries = static_cast<double>(matrix_.nonZeros());
    const auto levels = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(steps)));
    // Costs, in sparse products: those of a dense matrix product are some 20 times cheaper.
    const double stepping = static_cast<double>(steps) * (entries + n);
    const double jumping =
        static_cast<double>(levels) * n * n / 4 +
        static_cast<double>(std::max<Index>(levels - squared(), 0)) * n * n * n / 20;
    const bool jumps = steps > 16 && jumping < stepping && size() <= most_dense_states;
    require<LimitError>((jumps ? jumping : stepping) <= 5e10, steps, " steps of a chain with ",
                        matrix_.nonZeros(),
                        " transitions are past the limit of 5 x 10^10 products");
    if (jumps) return jump(v, steps, static_cast<double>(levels) * n * n <= most_kept_entries);

    stepped_ += steps;
    const bool dense = 4 * entries > n * n && stepped_ > 4;
    if (dense && powers_.empty()) powers_.emplace_back(matrix_);
    for (Index k = 0; k < steps; ++k) dense ? apply(powers_[0], v) : step(v);
  }

 private:
  static constexpr double most_kept_entries = 3e7;  ///< Of powers, for later jumps: 240 MB.

  [[nodiscard]] Index size() const { return matrix_.rows(); }
  [[nodiscard]] Index squared() const { return std::ssize(powers_); }

  void step(Vector<Real>& v) {
    next_.setZero();
    for (Index i = 0; i < size(); ++i) {
      const Real weight = v[i];
      if (weight < std::numeric_limits<Real>::min()) continue;  // subnormals are slow
      for (typename SparseRows<Real>::InnerIterator cell(matrix_, i); cell; ++cell)
        next_[cell.col()] += weight * cell.value();
    }
    v.swap(next_);
  }

  void apply(const RowMatrix<Real>& power, Vector<Real>& v) {
    const Real least = std::numeric_limits<Real>::min();  // subnormals are slow
    if (v.minCoeff() < least) v = (v.array() < least).select(Real(0), v);
    next_.noalias() = power.transpose() * v;
    v.swap(next_);
  }

  void jump(Vector<Real>& v, Index steps, bool keeps_powers) {
    if (powers_.empty()) powers_.emplace_back(matrix_);
    for (std::size_t level = 0; steps > 0; ++level, steps /= 2) {
      if (level == powers_.size()) {
        powers_.push_back(square(powers_.back()));
        if (!keeps_powers) powers_[level - 1] = {};
      }
      if (steps % 2 == 1) apply(powers_[level], v);
    }
    if (!keeps_powers) powers_.clear();
  }

  static RowMatrix<Real> square(const RowMatrix<Real>& power) {
    RowMatrix<Real> result = power * power;
    const Array<Real> sums = result.rowwise().sum();
    result.array().colwise() /= sums;
    return result;
  }

  const SparseRows<Real>& matrix_;
  std::vector<RowMatrix<Real>> powers_;
  Vector<Real> next_;
  Index stepped_ = 0;  ///< A dense copy only pays after a few steps.
};

}  // namespace sojourn::detail
