#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// When one walk first met each target. The targets are the first of the states.
///
/// A stretch of the walk is read backwards and each step stamps its state, so that the earliest
/// stamp remains and nothing is compared. Stamps have 16 bits, which makes it cheap to merge them
/// with those of earlier stretches; so they count the steps within an epoch.
class FirstVisits {
 public:
  static constexpr int epoch = 1 << 14;

  FirstVisits(std::size_t states, std::size_t targets)
      : targets_(targets),
        stamps_(states + block),
        first_((targets + block - 1) / block * block),
        before_epoch_(Array<>::Zero(to_index(targets))) {
    restart();
  }

  void restart() {
    std::fill_n(stamps_.begin(), targets_, never);
    std::fill_n(first_.begin(), targets_, never);
    if (epochs_ > 0) before_epoch_.setZero();
    epochs_ = clock_ = 0;
    unseen_ = 0;
  }

  /// Notes `count` more steps, whose states lie `stride` apart. `count` is the same each time, a
  /// power of two from 8 to `epoch`.
  void stamp(const std::uint32_t* states, std::size_t stride, int count) {
    if (clock_ == epoch) begin_epoch();
    Stamp* const stamps = stamps_.data();
    const std::uint32_t* state = states + stride * to_size(count);
    for (int time = clock_ + count; time > clock_; time -= 8)
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k) stamps[*(state -= stride)] = static_cast<Stamp>(time - k);
    clock_ += count;
  }

  /// Takes in the last stamps, and says whether every target is now seen.
  bool merge() {
    Stamp* const earliest = first_.data();
    const Stamp* const stamps = stamps_.data();
    for (std::size_t j = 0, end = first_.size(); j < end; j += block) {
      Block first, fresh;
      std::memcpy(&first, earliest + j, sizeof(Block));
      std::memcpy(&fresh, stamps + j, sizeof(Block));
      for (std::size_t k = 0; k < block; ++k) first[k] = std::min(first[k], fresh[k]);
      std::memcpy(earliest + j, &first, sizeof(Block));
    }
    while (unseen_ < targets_ && seen(unseen_)) ++unseen_;
    return unseen_ == targets_;
  }

  [[nodiscard]] Index steps() const { return epochs_ * epoch + clock_; }
  [[nodiscard]] bool seen(std::size_t target) const { return first_[target] != never; }
  /// Writes the step of each first visit. Only those of targets that were seen mean anything.
  void write_times(Array<>& times) const {
    times = Array<Stamp>::Map(first_.data(), to_index(targets_)).cast<double>();
    if (epochs_ > 0) times += before_epoch_;
  }

 private:
  using Stamp = std::int16_t;
  static constexpr std::size_t block = 8;  // a loop of fixed length is one that compilers vectorise
  using Block = std::array<Stamp, block>;
  static constexpr Stamp never = 0x7f7f;  // equal bytes, for the quickest fill

  void begin_epoch() {
    for (std::size_t j = 0; j < targets_; ++j) {
      before_epoch_[to_index(j)] += seen(j) ? first_[j] : epoch;
      if (seen(j)) first_[j] = 0;
    }
    ++epochs_;
    clock_ = 0;
  }

  std::size_t targets_;
  std::size_t unseen_ = 0;  ///< The first target not yet seen.
  std::vector<Stamp> stamps_;
  std::vector<Stamp> first_;  ///< Padded with zeros to whole blocks.
  Array<> before_epoch_;
  Index epochs_ = 0;
  int clock_ = 0;
};

}  // namespace sojourn::detail
