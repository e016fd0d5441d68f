#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The places of the largest and smallest of some numbers that change one at a time. It is a
/// tournament on the pairs (x, -x), with each index in the lowest bits of its x, so that one vector
/// maximum at each level finds both winners, without a branch.
class Extremes {
 public:
  struct Places {
    Index largest = 0, smallest = 0;
  };

  explicit Extremes(Index size)
      : leaves_(std::bit_ceil(to_size(size))), tree_(2 * leaves_, Pair::Constant(-infinity)) {}

  [[gnu::always_inline]] Places set(Index index, double value) {
    Pair* const tree = tree_.data();
    const std::uint64_t mask = leaves_ - 1;
    const std::uint64_t key = (std::bit_cast<std::uint64_t>(value) & ~mask) | to_size(index);
    Pair best(std::bit_cast<double>(key), -std::bit_cast<double>(key));
    for (std::size_t node = leaves_ + to_size(index); node > 1; node /= 2) {
      tree[node] = best;
      best = best.max(tree[node ^ 1]);
    }
    return {to_index(std::bit_cast<std::uint64_t>(best[0]) & mask),
            to_index(std::bit_cast<std::uint64_t>(best[1]) & mask)};
  }

 private:
  using Pair = Eigen::Array2d;

  std::size_t leaves_;
  std::vector<Pair> tree_;
};

/// One run of the randomised search of Newton and others (2012), which brings the residual
/// r = v A - wanted down. A step changes only two entries of r, so r is updated and not recomputed.
class ResidualSearch {
 public:
  /// `a` may lack columns that stay zero; `wanted` is v without them. A row with v = 0 cannot mend
  /// the residual, and is left alone unless `every_row` is set.
  ResidualSearch(Matrix<> a, const Vector<>& v, const Vector<>& wanted, double step_size,
                 bool every_row, Random random)
      : a_(std::move(a)),
        v_(v),
        wanted_(wanted),
        step_size_(step_size),
        every_row_(every_row),
        random_(random),
        extremes_(a_.cols()) {
    refresh();
  }

  [[nodiscard]] Matrix<>& matrix() { return a_; }
  [[nodiscard]] Index steps() const { return steps_; }

  /// Recomputes the residual, free of the rounding that updates gather, and returns its norm.
  double refresh() {
    r_.noalias() = a_.transpose() * v_;
    r_ -= wanted_;
    for (Index j = 0; j < r_.size(); ++j) places_ = extremes_.set(j, r_[j]);
    square_ = refreshed_ = r_.squaredNorm();
    return std::sqrt(square_);
  }

  /// Steps until the updated residual is down to `level`, or `max_steps` have been taken in all.
  void descend(double level, Index max_steps) {
    if (level * level < 1e-6 * refreshed_) refresh();
    Random random = random_;
    Extremes::Places at = places_;
    double square = square_;
    Index steps = steps_;
    for (const double step_size = step_size_; square > level * level && steps < max_steps;
         ++steps) {
      const Index row = random.below(a_.rows()), high = at.largest, low = at.smallest;
      if (v_[row] == 0 && !every_row_) continue;
      const double delta = std::min(step_size * std::sqrt(square), a_(row, high));
      a_(row, high) -= delta;
      a_(row, low) += delta;
      const double shift = v_[row] * delta, lowered = r_[high] - shift, raised = r_[low] + shift;
      square += 2 * shift * (raised - r_[high]);
      extremes_.set(high, r_[high] = lowered);
      at = extremes_.set(low, r_[low] = raised);
    }
    random_ = random;
    places_ = at;
    square_ = square;
    steps_ = steps;
  }

  /// As `descend`, for the true residual, whose norm it returns.
  double converge(double level, Index max_steps) {
    while (refresh(), square_ > level * level && steps_ < max_steps) descend(level, max_steps);
    return std::sqrt(square_);
  }

 private:
  Matrix<> a_;
  const Vector<>& v_;
  const Vector<>& wanted_;
  double step_size_;
  bool every_row_;
  Random random_;
  Vector<> r_;
  Extremes extremes_;
  Extremes::Places places_;
  double square_ = 0, refreshed_ = 0;  ///< |r|^2 now, and when it was last recomputed.
  Index steps_ = 0;
};

}  // namespace sojourn::detail
