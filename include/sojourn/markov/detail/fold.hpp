#pragma once
#include <concepts>
#include <condition_variable>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>

namespace sojourn::detail {

/// Calls merge(make(0)), merge(make(1)), ... in that order, with the making done in parallel. The
/// outcome is the same for any number of threads, and only a few results are held at a time.
template <std::invocable<Index> Make, std::invocable<std::invoke_result_t<Make, Index>> Merge>
void fold_in_order(Index count, const Make& make, const Merge& merge,
                   const ParallelOptions& options) {
  const Index window = Index{8} * thread_count(options.threads);
  struct Slot {
    std::invoke_result_t<Make, Index> result{};
    bool ready = false;
  };
  std::vector<Slot> waiting(to_size(window));
  const auto slot = [&](Index i) -> auto& { return waiting[to_size(i % window)]; };
  std::mutex mutex;
  std::condition_variable advanced;
  Index merged = 0;
  bool failed = false;

  const auto task = [&](Index i) {
    try {
      auto result = make(i);
      std::unique_lock lock(mutex);
      advanced.wait(lock, [&] { return failed || i < merged + window; });
      if (failed) return;
      slot(i) = {std::move(result), true};
      for (; slot(merged).ready; slot(merged++) = Slot()) merge(std::move(slot(merged).result));
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failed = true;
      advanced.notify_all();
      throw;
    }
    advanced.notify_all();
  };
  parallel_for(count, task, options);
}

}  // namespace sojourn::detail
