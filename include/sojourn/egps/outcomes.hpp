#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/stats/sample.hpp>

// Every analysis takes `states`, the state of each row, and leaves out the rows that are
// `unassigned`. For valid tests, assign only rows that the learner did not see, one for a subject.
namespace sojourn::egps {

/// How long a subject was followed after a sample, and how that ended.
struct FollowUp {
  static constexpr Index censored = -1;

  double time = undefined;  ///< `undefined` if there is no record.
  Index exit = censored;    ///< An index into `Outcomes::exits`.
};

inline constexpr Index most_subtypes = 200;

/// What else is known of the samples. Each list is empty, or has an entry for every row.
struct Outcomes {
  std::vector<FollowUp> follow_up{};
  Labels exits{};                ///< The ways that follow-up ends, such as death.
  std::vector<Index> subtype{};  ///< An index into `subtypes`, or -1 if unknown.
  Labels subtypes{};
  std::vector<double> visit{};  ///< When each sample was taken, on its subject's clock.
};

namespace detail {

inline void check_states(const Configuration& configuration, std::span<const Index> states,
                         Index rows) {
  require(std::ssize(states) == rows, rows, " rows have ", states.size(), " states");
  for (const Index state : states)
    require(state >= unassigned && state < configuration.size(), "there is no state ", state);
}

inline void check_outcomes(const Outcomes& outcomes, Index rows) {
  for (const std::size_t size :
       {outcomes.follow_up.size(), outcomes.subtype.size(), outcomes.visit.size()})
    require(size == 0 || size == to_size(rows), rows, " rows have ", size, " outcomes");
  for (Index row = 1; const FollowUp& record : outcomes.follow_up) {
    require(!(record.time < 0) && !std::isinf(record.time), "row ", row, ": the follow-up time is ",
            record.time);
    require(record.exit >= FollowUp::censored && record.exit < outcomes.exits.size(), "row ", row++,
            ": there is no exit ", record.exit);
  }
  for (const Index subtype : outcomes.subtype)
    require(subtype >= -1 && subtype < outcomes.subtypes.size(), "there is no subtype ", subtype);
}

[[nodiscard]] inline std::vector<Index> rows_in(std::span<const Index> states, Index state) {
  return indices_where(std::ssize(states), [&](Index i) { return states[to_size(i)] == state; });
}

[[nodiscard]] inline std::vector<Index> assigned_rows(std::span<const Index> states) {
  return indices_where(std::ssize(states), [&](Index i) { return states[to_size(i)] >= 0; });
}

/// Those of `rows` that have a record of follow-up.
[[nodiscard]] inline std::vector<Index> followed(const Outcomes& outcomes,
                                                 std::vector<Index> rows) {
  std::erase_if(rows, [&](Index row) {
    return outcomes.follow_up.empty() || std::isnan(outcomes.follow_up[to_size(row)].time);
  });
  return rows;
}

/// The waits of followed rows until any exit.
[[nodiscard]] inline Sample waits(const Outcomes& outcomes, std::span<const Index> rows) {
  std::vector<Observation> observations;
  for (const Index row : rows) {
    const FollowUp& record = outcomes.follow_up[to_size(row)];
    observations.push_back({.time = record.time, .event = record.exit != FollowUp::censored});
  }
  return Sample(std::move(observations));
}

}  // namespace detail

/// The same states with every row unassigned but `rows`.
[[nodiscard]] inline std::vector<Index> only_rows(std::span<const Index> states,
                                                  std::span<const Index> rows) {
  std::vector<Index> kept(states.size(), unassigned);
  for (const Index row : rows) {
    require(row >= 0 && row < std::ssize(states), "there is no row ", row);
    kept[to_size(row)] = states[to_size(row)];
  }
  return kept;
}

}  // namespace sojourn::egps
