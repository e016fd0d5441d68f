#pragma once
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/sample.hpp>

// What the analyses share: checks of their arguments, and choices of rows.
namespace sojourn::egps::detail {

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

/// Those of `rows` that have each of these measures.
[[nodiscard]] inline std::vector<Index> complete_in(const Samples& samples, std::vector<Index> rows,
                                                    std::span<const Index> measures) {
  std::erase_if(rows, [&](Index row) { return samples.values()(row, measures).hasNaN(); });
  return rows;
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

}  // namespace sojourn::egps::detail
