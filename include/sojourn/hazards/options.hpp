#pragma once
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/regressors.hpp>

namespace sojourn {

struct Move {
  std::string from{};
  std::string to{};

  friend auto operator<=>(const Move&, const Move&) = default;
};

/// The time on which a hazard depends.
enum class Clock {
  reset,    ///< Since the state was entered.
  forward,  ///< Since the subject's start.
};

[[nodiscard]] inline const char* clock_name(Clock clock) {
  return clock == Clock::reset ? "reset" : "forward";
}

/// Whether a hazard also depends on when its state was entered.
enum class EntryEffect { where_supported, always, never };

/// How covariates act on the moves.
struct EffectOptions {
  bool proportional = false;  ///< Every effect is linear, and constant in time.
  CodingOptions coding{};
  /// The only moves on which a covariate acts; by default all.
  std::map<std::string, std::vector<Move>> moves{};
  /// The moves that have one constant, linear effect of a covariate between them; all, if empty.
  std::map<std::string, std::vector<Move>> shared{};
};

/// The name of the default family of hazards. The others are those of `law_families()`.
inline constexpr const char* smooth_family = "smooth";

struct HazardOptions {
  std::string family = smooth_family;
  std::map<Move, std::string> families{};  ///< The moves that have another.
  /// By default it resets, unless a smooth hazard has a lower AIC on the forward clock.
  std::optional<Clock> clock{};
  EntryEffect entry = EntryEffect::where_supported;
  std::vector<std::string> covariates{};
  EffectOptions effects{};
  std::string weights{};  ///< The covariate that holds each row's sampling weight.
  /// Event times are rounded up to multiples of this; 0 if exact. By default it is detected.
  double time_step = undefined;
  int threads = 0;
  Progress progress{};
};

}  // namespace sojourn
