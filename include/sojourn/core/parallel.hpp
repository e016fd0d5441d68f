#pragma once
#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

struct ParallelOptions {
  int threads = 0;  ///< 0 uses every core.
  Progress progress{};
};

/// The number of threads that the option `threads` stands for.
[[nodiscard]] inline int thread_count(int threads) {
  constexpr int most = 1024;
  require(threads >= 0 && threads <= most, "threads must be from 0 to ", most, ", not ", threads);
  return threads > 0 ? threads : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// Calls body(0) .. body(count - 1) in any order; each call should be worth a microsecond or more.
/// If some throw, the rest are skipped and the exception of the lowest index is rethrown.
inline void parallel_for(Index count, const std::function<void(Index)>& body,
                         const ParallelOptions& options = {}) {
  std::atomic<Index> next = 0;
  std::atomic<Index> done = 0;
  std::mutex failing;
  std::exception_ptr failure;
  Index failed_at = count;

  const auto work = [&](const Progress& progress) {
    for (Index i = next++; i < count; i = next++) {
      try {
        body(i);
        report_progress(progress, static_cast<double>(++done) / static_cast<double>(count));
      } catch (...) {
        next = count;
        const std::scoped_lock lock(failing);
        if (i > failed_at) return;
        failed_at = i;
        failure = std::current_exception();
      }
    }
  };
  {
    const Index threads = std::min<Index>(thread_count(options.threads), count);
    std::vector<std::future<void>> others;  // each is waited for as it is destroyed
    for (Index t = 1; t < threads; ++t)
      others.push_back(std::async(std::launch::async, work, Progress{}));
    work(options.progress);
  }
  if (failure) std::rethrow_exception(failure);
  report_progress(options.progress, 1.0);
}

}  // namespace sojourn
