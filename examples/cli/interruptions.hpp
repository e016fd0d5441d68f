#pragma once
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace sojourn::cli {

/// Lets Ctrl-C or `kill` end a run at once, without leaving a half-saved file behind.
class Interruptions {
 public:
  static void catch_signals() {
    catch_unless_ignored(SIGINT);
    catch_unless_ignored(SIGTERM);
#if __has_include(<unistd.h>)
    catch_unless_ignored(SIGHUP);
    catch_unless_ignored(SIGQUIT);
    std::signal(SIGXFSZ, SIG_IGN);  // these two then come as errors of writing
    std::signal(SIGPIPE, SIG_IGN);
#endif
  }

  /// For the short whiles in which drafts are made or renamed.
  static void postpone() { postponed = true; }

  /// From now on a signal, even one that was postponed, removes these files and ends the run.
  static void resume(std::vector<std::string> files) {
    drafts = std::move(files);
    postponed = false;
    if (waiting != 0) stop(waiting);
  }

 private:
  static void catch_unless_ignored(int signal) {
    if (std::signal(signal, stop) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }

  static void stop(int signal) {
    waiting = signal;
    if (postponed) return;
#if __has_include(<unistd.h>)
    for (const std::string& draft : drafts) unlink(draft.c_str());
    constexpr std::string_view message = "\nsojourn: cancelled\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
#else
    for (const std::string& draft : drafts) std::remove(draft.c_str());
#endif
    std::_Exit(128 + signal);
  }

  static inline std::atomic<bool> postponed = false;
  static inline std::atomic<int> waiting = 0;
  static inline std::vector<std::string> drafts;
};

}  // namespace sojourn::cli
