#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/detail/pack.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Where a walk is at time t if it starts in phase 0 and leaves phase j for j + 1 at rate[j]: the
/// first row of P = exp(Q t), with its gradient in the logarithms of the rates.
///
/// The row comes from uniformisation at t / 2^s and s squarings. As Q P = P Q, a row of P gives the
/// next one:
///     P(i + 1, j) = rate[j - 1] / rate[i] P(i, j - 1) + (1 - rate[j] / rate[i]) P(i, j),
/// so a squaring costs n^2, not n^3. The rates must not rise; then nothing is subtracted, and every
/// entry keeps its relative accuracy whether rates are equal or far apart.
class SeriesOfPhases {
 public:
  void set_rates(const Vector<>& rates) {
    rates_.assign(rates.begin(), rates.end());
    size_ = rates_.size();
    ratios_.resize(size_ * size_);
    gaps_.resize(size_ * size_);
    for (std::size_t i = 0; i < size_; ++i) {
      const double inverse = rates_[i] > 0 ? 1 / rates_[i] : 0.0;
      for (std::size_t j = i; j < size_; ++j) {
        ratios_[i * size_ + j] = rates_[j] * inverse;
        gaps_[i * size_ + j] = (rates_[i] - rates_[j]) * inverse;
      }
    }
    paths_.assign(size_, {});
    paths_[0][0] = 1.0;
    for (std::size_t k = 0; k < idle_jumps; ++k)
      for (std::size_t j = 1; j < size_; ++j)
        paths_[j][k] =
            ratios_[j - 1] * paths_[j - 1][k] + (k > 0 ? gaps_[j] * paths_[j][k - 1] : 0);
    poisson_.resize(size_ + idle_jumps);
    spare_.resize(2 * size_ + 1);
  }

  /// The chance of being in each phase, valid until the next call. Against underflow it is
  /// multiplied by exp(lift); that spoils, but leaves finite, any last phase whose rate is below
  /// lift / time.
  std::span<const Pack> occupation(const Pack& times, const Pack& lift) {
    std::frexp(std::max(rates_[0] * times.greatest() / 2, 0.5), &squarings_);
    step_ = times * std::ldexp(1.0, -squarings_);
    lift_ = lift * std::ldexp(1.0, -squarings_);
    rows_.resize(std::max(rows_.size(), to_size(squarings_ + 1) * size_));
    tables_.resize(std::max(tables_.size(), to_size(squarings_) * table_size()));
    uniformise();
    for (int level = 0; level < squarings_; ++level) square(level);
    return {row(squarings_), size_};
  }

  /// Adds to `slopes` the gradient of sum(adjoint * occupation) at the last times.
  /// Spoils `adjoint`.
  void add_slopes(std::span<Pack> adjoint, std::span<Pack> slopes) {
    for (int level = squarings_ - 1; level >= 0; --level)
      unsquare(level, adjoint.data(), slopes.data());
    std::array<Pack, idle_jumps> onward;  // the adjoint of paths_[j + 1]
    onward.fill(0.0);
    for (std::size_t j = size_; j-- > 0;) {
      Pack idle = 0.0;  // that of paths_[j][k + 1]
      Pack slope = 0.0;
      for (std::size_t k = idle_jumps; k-- > 0;) {
        slope += paths_[j][k] * (onward[k] - idle);
        idle = poisson_[j + k] * adjoint[j] + ratios_[j] * onward[k] + gaps_[j] * idle;
        onward[k] = idle;
      }
      slopes[j] += ratios_[j] * slope;
    }
  }

 private:
  /// A step holds 2 jumps on average at most, so more that move nowhere have a chance below 1e-13.
  static constexpr std::size_t idle_jumps = 20;

  [[nodiscard]] std::size_t table_size() const { return size_ * (size_ + 1) / 2; }
  Pack* row(int level) { return rows_.data() + to_size(level) * size_; }

  /// Row i of the level's P, indexed by the column, from i on.
  Pack* table(int level, std::size_t i) {
    return tables_.data() + to_size(level) * table_size() + i * size_ - i * (i + 1) / 2;
  }

  [[gnu::flatten]] void uniformise() {
    const Pack mean = rates_[0] * step_;
    poisson_[0] = bounded_exp(lift_ - mean);
    for (std::size_t m = 1; m < poisson_.size(); ++m)
      poisson_[m] = poisson_[m - 1] * (mean * (1 / static_cast<double>(m)));
    for (std::size_t j = 0; j < size_; ++j) {
      Pack sum = 0.0;
      for (std::size_t k = 0; k < idle_jumps; ++k) sum += paths_[j][k] * poisson_[j + k];
      rows_[j] = sum;
    }
  }

  [[gnu::flatten]] void square(int level) {
    const std::size_t size = size_;
    const Pack* const first = row(level);
    Pack* const result = row(level + 1);
    for (std::size_t i = 0; i < size; ++i) {
      // Squaring doubles the error of the diagonal, so that is renewed now and then.
      Pack& stay = table(level, i)[i];
      if (level % 8 == 0) {
        stay = bounded_exp((lift_ - rates_[i] * step_).min(0.0) * std::ldexp(1.0, level));
      } else {
        stay = table(level - 1, i)[i] * table(level - 1, i)[i];
      }
      result[i] = first[i] * stay;
    }
    for (std::size_t j = 1; j < size; ++j) result[j] += first[0] * (table(level, 0)[j] = first[j]);
    for (std::size_t i = 1; i < size; ++i) {
      const Pack* const above = table(level, i - 1);
      Pack* const entries = table(level, i);
      const double* const ratios = &ratios_[(i - 1) * size];
      const double* const gaps = &gaps_[(i - 1) * size];
      const Pack start = first[i];
      for (std::size_t j = i + 1; j < size; ++j) {
        const Pack entry = ratios[j - 1] * above[j - 1] + gaps[j] * above[j];
        entries[j] = entry;
        result[j] += start * entry;
      }
    }
  }

  /// `square` in reverse: turns the adjoint of its result into that of its first row.
  [[gnu::flatten]] void unsquare(int level, Pack* adjoint, Pack* slopes) {
    const std::size_t size = size_;
    const Pack time = step_ * std::ldexp(1.0, level);
    Pack* const direct = spare_.data();  // through the row's own factor in each product
    Pack* const below = direct + size;   // the adjoint of P(i + 1, j), and then of P(i, j)
    below[size] = 0.0;
    for (std::size_t i = size; i-- > 0;) {
      const Pack* const entries = table(level, i);
      const double* const ratios = &ratios_[i * size];
      const double* const gaps = &gaps_[i * size];
      const Pack start = row(level)[i];
      Pack sum = entries[i] * adjoint[i];
      Pack loss = rates_[i] * time * start * sum;
      below[i] = 0.0;
      for (std::size_t j = i + 1; j < size; ++j) {
        const Pack flow = ratios[j] * entries[j] * (below[j + 1] - below[j]);
        sum += entries[j] * adjoint[j];
        loss += flow;
        slopes[j] += flow;
        below[j] = start * adjoint[j] + gaps[j] * below[j] + ratios[j] * below[j + 1];
      }
      direct[i] = sum;
      slopes[i] -= loss;
    }
    for (std::size_t j = 0; j < size; ++j) adjoint[j] = direct[j] + below[j];
  }

  std::size_t size_ = 0;
  std::vector<double> rates_;
  std::vector<double> ratios_;                         ///< rate[j] / rate[i], by rows.
  std::vector<double> gaps_;                           ///< 1 - that.
  std::vector<std::array<double, idle_jumps>> paths_;  ///< The chance of phase j after j + k jumps.

  // What the last call of `occupation` leaves for `add_slopes`.
  int squarings_ = 0;
  Pack step_ = 0.0;
  Pack lift_ = 0.0;
  std::vector<Pack> poisson_;
  std::vector<Pack> rows_;
  std::vector<Pack> tables_;
  std::vector<Pack> spare_;
};

}  // namespace sojourn::detail
