#pragma once
#include <array>
#include <cstddef>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Asks for an entry that will be needed soon.
inline void prefetch([[maybe_unused]] const double* entry) {
#ifdef __GNUC__
  __builtin_prefetch(entry);
#endif
}

/// Additions to scattered entries of an array. Each is made a few calls late, when its entry has
/// arrived from memory.
class DelayedAdditions {
 public:
  void add(double* entries, Index place, double amount) {
    prefetch(entries + place);
    Addition& oldest = waiting_[count_++ % waiting_.size()];
    entries[oldest.place] += oldest.amount;
    oldest = {place, amount};
  }

  /// Makes all that are still waiting, in order.
  void settle(double* entries) {
    for (std::size_t k = 0; k < waiting_.size(); ++k) add(entries, 0, 0.0);
  }

 private:
  struct Addition {
    Index place = 0;
    double amount = 0;
  };

  std::array<Addition, 16> waiting_{};
  std::size_t count_ = 0;
};

}  // namespace sojourn::detail
