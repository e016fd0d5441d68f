#pragma once
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <sojourn/plot/text.hpp>

namespace sojourn::cli {

[[nodiscard]] inline bool errors_go_to_terminal() {
#if __has_include(<unistd.h>)
  return isatty(STDERR_FILENO) != 0;
#else
  return false;
#endif
}

/// A bar on standard error, if that is a terminal and the work is not over at once.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_) std::cerr << '\r' << std::string(width + 8, ' ') << '\r';
  }

  void show(double share) {
    if (!terminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    shown_ = true;
    share = share > 0 ? std::min(share, 1.0) : 0.0;
    const auto filled = static_cast<std::size_t>(share * width);
    std::cerr << "\r[" + std::string(filled, '#') + std::string(width - filled, '.') + "] " +
                     plot::percent(share, 0) + "  ";
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t width = 40;

  bool terminal_ = errors_go_to_terminal();
  bool shown_ = false;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(300);
};

}  // namespace sojourn::cli
