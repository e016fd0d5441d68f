#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The places of the largest and the smallest of some numbers that sum to 0, and change two at a
/// time. One tournament is on x and one on -x. Numbers meet in groups of four, with each index in
/// the lowest bits of its number, so that a maximum finds a winner without a branch.
class Extremes {
 public:
  explicit Extremes(Index size)
      : leaves_(std::bit_ceil(to_size(size))), highs_(2 * leaves_, -infinity), lows_(highs_) {}

  [[nodiscard]] Index largest() const { return largest_; }
  [[nodiscard]] Index smallest() const { return smallest_; }

  void set(Index index, double value) { play(index, value, index, value); }

  /// Changes the largest and the smallest. One that keeps its sign cannot win the other's
  /// tournament, which then need not hear of the change.
  [[gnu::always_inline]] void replace(double lowered, double raised) {
    const Index high = largest_, low = smallest_;
    if (lowered <= 0 || raised >= 0) [[unlikely]]
      play(low, raised, high, lowered);
    play(high, lowered, low, raised);
  }

 private:
  /// Enters one number in the tournament for the largest, and one in that for the smallest.
  [[gnu::always_inline]] void play(Index high, double high_value, Index low, double low_value) {
    const std::uint64_t mask = leaves_ - 1;
    const auto key = [mask](double value, Index index) {
      return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) & ~mask) | to_size(index));
    };
    const auto meet = [](double* tree, std::size_t node, double best) {
      tree[node] = best;
      const double second = tree[node ^ 1], third = tree[node ^ 2], fourth = tree[node ^ 3];
      return std::max({second, third, fourth, best});
    };
    double highest = key(high_value, high), lowest = key(-low_value, low);
    double *const highs = highs_.data(), *const lows = lows_.data();
    for (std::size_t i = leaves_ + to_size(high), j = leaves_ + to_size(low); i > 1;
         i /= 4, j /= 4) {
      highest = meet(highs, i, highest);
      lowest = meet(lows, j, lowest);
    }
    largest_ = to_index(std::bit_cast<std::uint64_t>(highest) & mask);
    smallest_ = to_index(std::bit_cast<std::uint64_t>(lowest) & mask);
  }

  std::size_t leaves_;
  std::vector<double> highs_, lows_;  ///< The winner of the nodes 4 k .. 4 k + 3 is at node k.
  Index largest_ = 0, smallest_ = 0;
};

}  // namespace sojourn::detail
