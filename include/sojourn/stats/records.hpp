#pragma once
#include <functional>
#include <string>
#include <string_view>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// One stay of one subject, as a user writes it. Times are on the subject's own clock.
struct Record {
  std::string_view id{};
  std::string_view from{};
  std::string_view to{};  ///< Empty when follow-up ended first.
  double entry = 0.0;
  double exit = 0.0;
};

/// Names record i in a message: by its number, or by its file and line.
using RecordPlace = std::function<std::string(Index)>;

/// A stay whose states are indices into `Histories::states()`.
/// Times count from the subject's start.
struct Stay {
  static constexpr Index censored = -1;

  Index from = 0;
  Index to = censored;
  double entry = 0.0;
  double exit = 0.0;
  double duration = 0.0;  ///< How long the subject had been in the state on leaving it.
  Index record = 0;       ///< Its place among the records given, and so among a covariate's values.
  bool truncated = false;  ///< It began at 0, but was only watched from `entry`.

  [[nodiscard]] double began() const { return truncated ? 0.0 : entry; }
};

/// A later record that was joined to a stay. From `time` on, the stay's covariates are its.
struct CovariateChange {
  Index stay = 0;     ///< Among `Histories::stays()`.
  double time = 0.0;  ///< On the clock of `Stay::entry`.
  Index record = 0;
};

}  // namespace sojourn
