#pragma once
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// The stays in one state, on the clock that starts when the state is entered.
struct StateStays {
  Labels exits;                    ///< The states moved to; an observation's `exit` indexes them.
  Sample sample;                   ///< One observation for each stay.
  std::vector<Index> subjects;     ///< Whose stay each one is.
  std::vector<const Stay*> stays;  ///< The stays themselves, inside the histories.
};

[[nodiscard]] inline StateStays stays_in(const Histories& histories, std::string_view state) {
  const auto places = histories.places_in(histories.states().index(state));
  std::vector<Index> subjects;
  std::vector<const Stay*> stays;
  subjects.reserve(places.size());
  stays.reserve(places.size());
  std::vector<Index> exit_of(to_size(histories.states().size()), -1);
  for (const StayPlace place : places) {
    const Stay& stay = histories.stays()[place.stay];
    subjects.push_back(place.subject);
    stays.push_back(&stay);
    if (stay.to != Stay::censored) exit_of[to_size(stay.to)] = 0;
  }
  Labels exits;
  for (Index to = 0; to < histories.states().size(); ++to)
    if (exit_of[to_size(to)] == 0) exit_of[to_size(to)] = exits.add(histories.states()[to]);

  std::vector<Observation> observations;
  observations.reserve(stays.size());
  for (const Stay* stay : stays) {
    const bool event = stay->to != Stay::censored;
    observations.push_back({.time = stay->duration,
                            .event = event,
                            .entry = stay->truncated ? std::min(stay->entry, stay->duration) : 0.0,
                            .exit = event ? exit_of[to_size(stay->to)] : 0});
  }
  return {std::move(exits), Sample(std::move(observations)), std::move(subjects), std::move(stays)};
}

/// The wait for one exit alone: the other exits count as censoring.
[[nodiscard]] inline Sample with_only_exit(const Sample& sample, Index exit) {
  std::vector<Observation> observations(sample.begin(), sample.end());
  for (Observation& wait : observations) {
    if (wait.exit != exit) wait = {wait.time, false, wait.weight, wait.entry};
    wait.exit = 0;
  }
  return Sample(std::move(observations));
}

}  // namespace sojourn
