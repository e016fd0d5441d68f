#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include <sojourn/core/grid.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {
namespace detail {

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
    if (steps > 16 && jumping < stepping && size() <= most_dense_states) return jump(v, steps);

    require<LimitError>(stepping <= 1e12, steps, " steps of a chain with ", matrix_.nonZeros(),
                        " transitions are past the limit of 10^12 products");
    stepped_ += steps;
    const bool dense = 4 * entries > n * n && stepped_ > 4;
    if (dense && powers_.empty()) powers_.push_back(to_dense<RowMatrix<Real>>(matrix_));
    for (Index k = 0; k < steps; ++k) dense ? apply(powers_[0], v) : step(v);
  }

 private:
  [[nodiscard]] Index size() const { return matrix_.rows(); }
  [[nodiscard]] Index squared() const { return keeps_powers() ? std::ssize(powers_) : 0; }
  [[nodiscard]] bool keeps_powers() const { return size() <= 700; }  // at most 250 MB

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

  /// Four rows at a time, which spares most of the stores.
  void apply(const RowMatrix<Real>& power, Vector<Real>& v) {
    next_.setZero();
    std::array<Index, 4> rows{};
    std::size_t count = 0;
    for (Index i = 0; i < size(); ++i) {
      if (v[i] >= std::numeric_limits<Real>::min()) rows[count++] = i;
      if (count < 4) continue;
      const auto add = [w = std::array{v[rows[0]], v[rows[1]], v[rows[2]], v[rows[3]]}](
                           auto& sum, const auto& a, const auto& b, const auto& c, const auto& d) {
        sum += (w[0] * a + w[1] * b) + (w[2] * c + w[3] * d);
      };
      update_entries(next_.data(), size(), add, &power(rows[0], 0), &power(rows[1], 0),
                     &power(rows[2], 0), &power(rows[3], 0));
      count = 0;
    }
    for (std::size_t k = 0; k < count; ++k)
      add_entries(next_.data(), size(), v[rows[k]], &power(rows[k], 0));
    v.swap(next_);
  }

  void jump(Vector<Real>& v, Index steps) {
    if (powers_.empty()) powers_.push_back(to_dense<RowMatrix<Real>>(matrix_));
    for (std::size_t level = 0; steps > 0; ++level, steps /= 2) {
      if (level == powers_.size()) {
        powers_.push_back(square(powers_.back()));
        if (!keeps_powers()) powers_[level - 1] = {};
      }
      if (steps % 2 == 1) apply(powers_[level], v);
    }
    if (!keeps_powers()) powers_.clear();
  }

  static RowMatrix<Real> square(const RowMatrix<Real>& power) {
    const Index n = power.rows();
    RowMatrix<Real> result;
    result.setZero(n, n);
    add_product(Grid(result), Grid(power), Grid(power), n, n, n);
    for (Index i = 0; i < n; ++i) normalise_entries(&result(i, 0), n);
    return result;
  }

  const SparseRows<Real>& matrix_;
  std::vector<RowMatrix<Real>> powers_;
  Vector<Real> next_;
  Index stepped_ = 0;  ///< A dense copy only pays after a few steps.
};

}  // namespace detail

/// The distribution after `steps` steps, start P^steps. The time is logarithmic in `steps`, except
/// for large sparse chains.
template <RealNumber Real>
[[nodiscard]] Vector<Real> evolve(const Chain<Real>& chain,
                                  const std::type_identity_t<Vector<Real>>& start, Index steps) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  Vector<Real> v = detail::checked_distribution(chain.states(), start);
  detail::Evolution<Real>(chain.matrix()).advance(v, steps);
  detail::normalise_entries(v.data(), v.size());
  return v;
}

/// Row k is the distribution after k steps, for k = 0 .. steps.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> evolution(const Chain<Real>& chain,
                                     const std::type_identity_t<Vector<Real>>& start, Index steps) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  require<LimitError>(steps < most_dense_states * most_dense_states / chain.size(),
                      "a table of every step is limited to 10^8 entries");
  Vector<Real> v = detail::checked_distribution(chain.states(), start);
  detail::Evolution<Real> stepper(chain.matrix());
  Matrix<Real> table(steps + 1, chain.size());
  for (Index k = 0; k <= steps; ++k) {
    if (k > 0) stepper.advance(v, 1);
    table.row(k) = v.transpose();
  }
  return table;
}

}  // namespace sojourn
