#pragma once
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// One waiting time. All its times are on one clock, which starts when the wait does.
struct Observation {
  double time = 0.0;
  bool event = true;         ///< False when the wait was still going on at `time`.
  double weight = 1.0;       ///< How many such waits this stands for.
  double entry = 0.0;        ///< Left truncation: it was seen only because it outlasted this.
  double upper = undefined;  ///< Interval censoring: the event fell in (time, upper].
  Index exit = 0;            ///< Which of several competing events ended it.

  [[nodiscard]] bool is_interval() const { return event && upper > time; }
};

/// What is wrong with an observation, or nothing.
[[nodiscard]] inline std::string fault(const Observation& wait) {
  if (!std::isfinite(wait.time)) return text("the time is ", wait.time);
  if (wait.time < 0) return text("the time is negative (", wait.time, ")");
  if (!std::isfinite(wait.weight) || wait.weight < 0)
    return text("the weight is ", wait.weight, "; it must be finite and not negative");
  if (!(wait.entry >= 0 && wait.entry <= wait.time))
    return text("the entry (", wait.entry, ") must lie between 0 and the time (", wait.time, ")");
  if (wait.upper < wait.time)
    return text("the upper limit (", wait.upper, ") is below the time (", wait.time, ")");
  if (!wait.event && wait.upper > wait.time && std::isfinite(wait.upper))
    return "it is marked as censored, yet has an upper limit for its event";
  return wait.exit < 0 ? "the exit is negative" : "";
}

/// Waiting times that have been checked. An event with an infinite upper limit is censored.
class Sample {
 public:
  explicit Sample(std::vector<Observation> observations) : observations_(std::move(observations)) {
    for (Index row = 1; auto& wait : observations_) {
      const std::string problem = fault(wait);
      require(problem.empty(), "observation ", row++, ": ", problem);
      if (wait.upper == infinity) wait.event = false;
    }
  }
  Sample(std::initializer_list<Observation> observations)
      : Sample(std::vector<Observation>(observations)) {}

  /// Waits that were all seen to end.
  [[nodiscard]] static Sample of_events(std::span<const double> times) {
    std::vector<Observation> observations;
    observations.reserve(times.size());
    for (const double time : times) observations.push_back({.time = time});
    return Sample(std::move(observations));
  }

  [[nodiscard]] Index size() const { return std::ssize(observations_); }
  [[nodiscard]] const Observation& operator[](Index i) const { return observations_[to_size(i)]; }
  [[nodiscard]] auto begin() const { return observations_.begin(); }
  [[nodiscard]] auto end() const { return observations_.end(); }

 private:
  std::vector<Observation> observations_;
};

}  // namespace sojourn
