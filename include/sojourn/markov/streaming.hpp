#pragma once
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// Bin k counts the values from first + k width up to the next bin.
struct BinnedCounts {
  double first = 0;
  double width = 0;
  std::vector<Index> counts{};
};

namespace detail {

/// Welford's (1962) running mean and deviation of each entry of a matrix.
class RunningMoments {
 public:
  void add(const Eigen::Ref<const Matrix<>>& x) {
    if (++count_ == 1) mean_ = squares_ = Matrix<>::Zero(x.rows(), x.cols());
    squares_.array() += (1 - 1 / count_) * (x - mean_).array().square();
    mean_ += (1 / count_) * (x - mean_);
  }

  [[nodiscard]] const Matrix<>& mean() const { return mean_; }
  /// Undefined for one value.
  [[nodiscard]] Matrix<> sd() const { return (squares_ / (count_ - 1)).cwiseSqrt(); }

 private:
  double count_ = 0;
  Matrix<> mean_, squares_;
};

/// A histogram of chances in bounded memory: its bins double in width when there would be too many.
class RunningHistogram {
 public:
  void add(double chance) {
    ++bins_[static_cast<std::int64_t>(chance / width_)];
    while (bins_.rbegin()->first - bins_.begin()->first >= most_bins) {
      for (const auto& bin : std::exchange(bins_, {})) bins_[bin.first / 2] += bin.second;
      width_ *= 2;
    }
  }

  [[nodiscard]] BinnedCounts counts() const {
    const std::int64_t first = bins_.begin()->first;
    std::vector<Index> counts(to_size(bins_.rbegin()->first - first + 1));
    for (const auto& bin : bins_) counts[to_size(bin.first - first)] = bin.second;
    return {static_cast<double>(first) * width_, width_, std::move(counts)};
  }

 private:
  static constexpr std::int64_t most_bins = 40;

  double width_ = 0x1p-30;
  std::map<std::int64_t, Index> bins_;
};

}  // namespace detail
}  // namespace sojourn
