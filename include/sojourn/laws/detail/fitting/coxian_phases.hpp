#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Where a walk is at time t if it starts in phase 0 and leaves phase j for j + 1 at rate r[j]: the
/// first row p of P = exp(Q t), with its gradient in the log rates. It takes eight times at once.
///
/// The row comes from uniformisation at t / 2^s and s squarings. As Q P = P Q, each row of P gives
/// the next, so a squaring costs n^2 and not n^3. The rates must not rise. Then a(i, j) =
/// r[j] / r[i] is at most 1 for j >= i, nothing is subtracted, and every entry keeps its relative
/// accuracy whether rates are equal or far apart.
///
/// Scalars stand to the right of `Lanes`. On the left, clang passes them through memory on SSE2.
///
/// The gradient is by reverse differentiation. Below, x' is the derivative of the result in x.
class SeriesOfPhases {
 public:
  /// Each p[j] may have about this relative error, down to 1e-13. Rounding is held far below it,
  /// since noise would mislead a search.
  explicit SeriesOfPhases(double accuracy)
      : squarings_of_diagonal_(std::ilogb(std::max(accuracy / 1e-12, 0x1p8))) {
    for (double chance = std::exp(-2.0); idle_jumps_ < most_idle_jumps && chance > accuracy / 10;)
      chance *= 2 / static_cast<double>(++idle_jumps_);
  }

  void set_rates(const Eigen::Ref<const Vector<>>& rates) {
    rates_ = rates;
    size_ = rates.size();
    ratios_.resize(size_, size_);
    gaps_.resize(size_, size_);
    for (Index i = 0; i < size_; ++i) {
      const double inverse = rates[i] > 0 ? 1 / rates[i] : 0.0;
      ratios_.row(i) = rates * inverse;
      gaps_.row(i) = (rates[i] - rates.array()) * inverse;
    }
    paths_.setZero(size_, idle_jumps_);
    paths_(0, 0) = 1.0;
    for (Index k = 0; k < idle_jumps_; ++k)
      for (Index j = 1; j < size_; ++j)
        paths_(j, k) =
            ratios_(0, j - 1) * paths_(j - 1, k) + (k > 0 ? gaps_(0, j) * paths_(j, k - 1) : 0);
    poisson_.resize(to_size(size_ + idle_jumps_));
    work_.resize(to_size(2 * size_ + 1));
  }

  /// p at these times, valid until the next call. Against underflow it is multiplied by exp(lift);
  /// that spoils, but leaves finite, any last phase whose rate is below lift / time.
  std::span<const Lanes> occupation(const Lanes& times, const Lanes& lift) {
    std::frexp(std::max(rates_[0] * times.maxCoeff() / 2, 0.5), &squarings_);
    step_ = times * std::ldexp(1.0, -squarings_);
    lift_ = lift * std::ldexp(1.0, -squarings_);
    first_rows_.resize(std::max(first_rows_.size(), to_size((squarings_ + 1) * size_)));
    triangles_.resize(std::max(triangles_.size(), to_size(squarings_ * triangle_size())));
    uniformise();
    for (int level = 0; level < squarings_; ++level) square(level);
    return {first_row(squarings_), to_size(size_)};
  }

  /// Given p' at the last times, which it overwrites, adds (log r)' to `gradient`.
  void add_gradient(Lanes* adjoint, Lanes* gradient) {
    for (int level = squarings_ - 1; level >= 0; --level) square_adjoint(level, adjoint, gradient);
    uniformise_adjoint(adjoint, gradient);
  }

 private:
  /// A step holds 2 jumps on average at most, so more that move nowhere have a chance below 1e-13.
  static constexpr Index most_idle_jumps = 20;

  [[nodiscard]] Index triangle_size() const { return size_ * (size_ + 1) / 2; }

  /// p at the time step 2^level.
  Lanes* first_row(int level) { return first_rows_.data() + level * size_; }

  /// Row i of P at that time, indexed by the column, from i on.
  Lanes* row(int level, Index i) {
    return triangles_.data() + level * triangle_size() + i * size_ - i * (i + 1) / 2;
  }

  /// Jumps come at the rate r[0], and one moves on from phase j with probability a(0, j). So
  ///     u(j, k) = a(0, j - 1) u(j - 1, k) + (1 - a(0, j)) u(j, k - 1)
  /// is the probability of phase j after j + k jumps, and
  ///     p[j] = sum over k of u(j, k) Poisson(j + k).
  [[gnu::flatten]] void uniformise() {
    const Lanes mean = step_ * rates_[0];
    Lanes* const poisson = poisson_.data();
    Lanes chance = poisson[0] = bounded_exp(lift_ - mean);
    for (Index m = 1; m < size_ + idle_jumps_; ++m)
      poisson[m] = chance *= mean * (1 / static_cast<double>(m));
    for (Index j = 0; j < size_; ++j) {
      Lanes sum = Lanes::Zero();
      for (Index k = 0; k < idle_jumps_; ++k) sum += poisson[j + k] * paths_(j, k);
      first_row(0)[j] = sum;
    }
  }

  /// Any rate of jumps gives the same p, so it counts as a constant. Then
  ///     u'(j, k) = Poisson(j + k) p'[j] + a(0, j) u'(j + 1, k) + (1 - a(0, j)) u'(j, k + 1),
  ///     (log r[j])' = a(0, j) times the sum over k of u(j, k) (u'(j + 1, k) - u'(j, k + 1)).
  [[gnu::flatten]] void uniformise_adjoint(const Lanes* adjoint, Lanes* gradient) const {
    std::array<Lanes, most_idle_jumps> onward;  // u'(j + 1, k), and then u'(j, k)
    onward.fill(Lanes::Zero());
    for (Index j = size_ - 1; j >= 0; --j) {
      const double ratio = ratios_(0, j), gap = gaps_(0, j);
      Lanes idle = Lanes::Zero();  // u'(j, k + 1)
      Lanes sum = Lanes::Zero();
      for (Index k = idle_jumps_ - 1; k >= 0; --k) {
        sum += (onward[to_size(k)] - idle) * paths_(j, k);
        idle = poisson_[to_size(j + k)] * adjoint[j] + onward[to_size(k)] * ratio + idle * gap;
        onward[to_size(k)] = idle;
      }
      gradient[j] += sum * ratio;
    }
  }

  /// The first row q at twice the time t, from that at t:
  ///     P(0, j) = p[j],    P(i, i) = exp(-r[i] t),
  ///     P(i + 1, j) = a(i, j - 1) P(i, j - 1) + (1 - a(i, j)) P(i, j)    for j > i + 1,
  ///     q[j] = sum over i of p[i] P(i, j).
  [[gnu::flatten]] void square(int level) {
    const Index size = size_;
    const Lanes* const p = first_row(level);
    Lanes* const q = first_row(level + 1);
    for (Index i = 0; i < size; ++i) {
      Lanes& diagonal = row(level, i)[i];
      if (level % squarings_of_diagonal_ == 0) {
        diagonal = bounded_exp((lift_ - step_ * rates_[i]).min(0.0) * std::ldexp(1.0, level));
      } else {
        diagonal = row(level - 1, i)[i].square();
      }
      q[i] = p[i] * diagonal;
    }
    for (Index j = 1; j < size; ++j) q[j] += p[0] * (row(level, 0)[j] = p[j]);
    for (Index i = 1; i < size; ++i) {
      const Lanes* const above = row(level, i - 1);
      Lanes* const entries = row(level, i);
      const auto ratio = ratios_.row(i - 1), gap = gaps_.row(i - 1);
      const Lanes start = p[i];
      for (Index j = i + 1; j < size; ++j) {
        const Lanes entry = above[j - 1] * ratio[j - 1] + above[j] * gap[j];
        entries[j] = entry;
        q[j] += start * entry;
      }
    }
  }

  /// Turns q' into p', from the last row up. For j > i, with P' = 0 on and outside the diagonal,
  ///     P'(i, j) = p[i] q'[j] + (1 - a(i, j)) P'(i + 1, j) + a(i, j) P'(i + 1, j + 1),
  ///     (log a(i, j))' = a(i, j) P(i, j) (P'(i + 1, j + 1) - P'(i + 1, j)),
  /// which adds to (log r[j])' and takes from (log r[i])'. The diagonal takes
  /// r[i] t p[i] P(i, i) q'[i] more from that. Finally,
  ///     p'[i] = P'(0, i) + sum over j of P(i, j) q'[j].
  [[gnu::flatten]] void square_adjoint(int level, Lanes* adjoint, Lanes* gradient) {
    const Index size = size_;
    const Lanes time = step_ * std::ldexp(1.0, level);
    Lanes* const sums = work_.data();  // of P(i, j) q'[j]
    Lanes* const below = sums + size;  // P'(i + 1, j), and then P'(i, j)
    below[size].setZero();
    for (Index i = size - 1; i >= 0; --i) {
      const Lanes* const entries = row(level, i);
      const auto ratio = ratios_.row(i), gap = gaps_.row(i);
      const Lanes start = first_row(level)[i];
      Lanes sum = entries[i] * adjoint[i];
      Lanes taken = time * rates_[i] * start * sum;
      below[i].setZero();
      for (Index j = i + 1; j < size; ++j) {
        const Lanes of_ratio = entries[j] * ratio[j] * (below[j + 1] - below[j]);
        sum += entries[j] * adjoint[j];
        taken += of_ratio;
        gradient[j] += of_ratio;
        below[j] = start * adjoint[j] + below[j] * gap[j] + below[j + 1] * ratio[j];
      }
      sums[i] = sum;
      gradient[i] -= taken;
    }
    for (Index i = 0; i < size; ++i) adjoint[i] = sums[i] + below[i];
  }

  Index idle_jumps_ = 0;
  int squarings_of_diagonal_;  ///< Each doubles its error, so it is renewed after this many.
  Index size_ = 0;
  Vector<> rates_;
  RowMatrix<double> ratios_;  ///< a(i, j).
  RowMatrix<double> gaps_;    ///< 1 - a(i, j), from the difference of the rates.
  RowMatrix<double> paths_;   ///< u(j, k).

  // What the last call of `occupation` leaves for `add_gradient`.
  int squarings_ = 0;
  Lanes step_ = Lanes::Zero();
  Lanes lift_ = Lanes::Zero();
  std::vector<Lanes> poisson_;
  std::vector<Lanes> first_rows_;
  std::vector<Lanes> triangles_;
  std::vector<Lanes> work_;
};

}  // namespace sojourn::detail
