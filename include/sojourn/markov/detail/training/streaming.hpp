#pragma once
#include <algorithm>
#include <array>

#include <sojourn/core/types.hpp>
#include <sojourn/markov/binned_counts.hpp>

namespace sojourn::detail {

/// Welford's (1962) running mean and deviation of each entry of a matrix or vector.
template <class Table>
class RunningMoments {
 public:
  void add(const Eigen::Ref<const Table>& x) {
    if (++count_ == 1) {
      mean_ = x;
      squares_.setZero(x.rows(), x.cols());
    }
    const double share = 1 / count_;
    for (Index j = 0; j < x.cols(); ++j) {  // a column stays in the cache for both updates
      const auto deviation = x.col(j) - mean_.col(j);
      squares_.col(j) += deviation.cwiseAbs2() * (1 - share);
      mean_.col(j) += deviation * share;
    }
  }

  [[nodiscard]] const Table& mean() const { return mean_; }
  /// Undefined for one value.
  [[nodiscard]] Table sd() const { return (squares_ / (count_ - 1)).cwiseSqrt(); }

 private:
  double count_ = 0;
  Table mean_, squares_;
};

/// A histogram of chances in bounded memory: its bins double in width when there would be too many.
class RunningHistogram {
 public:
  void add(double chance) {
    least_ = std::min(least_, chance);
    most_ = std::max(most_, chance);
    while (bin(most_) - bin(least_) >= most_bins) {
      Counts wider{};
      for (Index k = first_; k < first_ + most_bins; ++k) wider[slot(k / 2)] += counts_[slot(k)];
      counts_ = wider;
      first_ /= 2;
      width_ *= 2;
    }
    first_ = bin(least_);
    ++counts_[slot(bin(chance))];
  }

  [[nodiscard]] BinnedCounts counts() const {
    BinnedCounts result{static_cast<double>(first_) * width_, width_};
    for (Index k = first_; k <= bin(most_); ++k) result.counts.push_back(counts_[slot(k)]);
    return result;
  }

 private:
  static constexpr Index most_bins = 40;
  using Counts = std::array<Index, most_bins>;

  [[nodiscard]] Index bin(double chance) const { return static_cast<Index>(chance / width_); }
  /// The bins from `first_` on lie round a ring.
  [[nodiscard]] static std::size_t slot(Index bin) { return to_size(bin % most_bins); }

  double width_ = 0x1p-30, least_ = infinity, most_ = 0;
  Index first_ = 0;
  Counts counts_{};
};

}  // namespace sojourn::detail
