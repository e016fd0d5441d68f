#pragma once
#include <algorithm>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// A sum of weighted logarithms of one kind, in order of time.
struct Terms {
  enum class Kind {
    event,     ///< weight x log f(time), of one exit.
    interval,  ///< weight x log(F(upper) - F(time)), of one exit.
    survival,  ///< weight x log S(time). Left truncation divides by S(entry): a negative weight.
    start,     ///< weight x log S(0), negative, for the waits not truncated. It is 0 for a law.
  };

  Kind kind = Kind::event;
  Index exit = 0;
  std::vector<double> time{};
  std::vector<double> upper{};  ///< For intervals only.
  std::vector<double> weight{};

  void append(const Terms& other, std::size_t i) {
    time.push_back(other.time[i]);
    weight.push_back(other.weight[i]);
    if (kind == Kind::interval) upper.push_back(other.upper[i]);
  }

  /// A term's time, or the middle of its interval.
  [[nodiscard]] double middle(std::size_t i) const {
    return upper.empty() ? time[i] : (time[i] + upper[i]) / 2;
  }

  [[nodiscard]] bool are_events_of(Index wanted) const {
    return exit == wanted && (kind == Kind::event || kind == Kind::interval);
  }
};

struct Stretch {
  double from = 0.0;
  double to = 0.0;
};

/// The log-likelihood of a sample, as the terms that every fit works from. Times are divided by
/// `unit`, so that no fit depends on the user's own; `to_user_unit` makes up for that.
struct Likelihood {
  std::vector<Terms> terms{};
  double unit = 1.0;              ///< The longest time recorded.
  double shortest = 1.0;          ///< The shortest positive time recorded, over `unit`.
  double resolution = 1.0;        ///< The least gap between distinct times, over `unit`.
  double first_entry = infinity;  ///< When the first wait came under observation, over `unit`.
  Stretch unwatched{};        ///< The longest that late entry leaves with few at risk, over `unit`.
  Index rows = 0;             ///< The observations that count.
  double observations = 0.0;  ///< Their total weight.
  std::vector<double> events{};  ///< The weight of each exit's events, exact or in intervals.
  double zero_length = 0.0;      ///< That of the events at time 0, which ended before `shortest`.
  double to_user_unit = 0.0;     ///< Add this to the sum of the terms.

  [[nodiscard]] Index exits() const { return std::ssize(events); }

  /// Only those can be ties, on which a narrow component would gain without limit.
  [[nodiscard]] bool has_exact_events(Index exit) const {
    return std::ranges::any_of(terms, [&](const Terms& some) {
      return some.kind == Terms::Kind::event && some.exit == exit;
    });
  }
};

}  // namespace sojourn
