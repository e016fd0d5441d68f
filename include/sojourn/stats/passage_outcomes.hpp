#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/detail/ties.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/sample.hpp>

// A passage through many states as one wait with two exits.
namespace sojourn {

struct PassageOutcomeOptions {
  double elapsed = 0.0;  ///< Only those who stayed longer count, and from then on.
  /// Whether the clock of a subject who was first watched later starts only then.
  bool from_late_entry = false;
};

struct PassageOutcomes {
  /// Exit 0 is a target. Exit 1 is a state from which nobody's moves lead to one.
  Sample sample;
  std::vector<StayPlace> stays;  ///< The one in which each wait began,
  std::vector<Index> records;    ///< and the record whose covariates held then.
};

namespace detail {

/// For each state, the exit that entering it is, or -1 if the passage goes on.
[[nodiscard]] inline std::vector<Index> passage_exits(const Histories& histories,
                                                      const std::vector<std::string>& targets) {
  require(!targets.empty(), "a passage needs at least one target state");
  std::vector<Index> arrivals;
  arrivals.reserve(targets.size());
  for (const std::string& name : targets) arrivals.push_back(histories.states().index(name));
  std::vector<Arc> moves;
  for (const Stay& stay : histories.stays())
    if (stay.to != Stay::censored) moves.push_back({stay.from, stay.to});
  std::vector<Index> exits;
  for (const bool leads :
       reachable(histories.states().size(), moves, arrivals, Direction::backward))
    exits.push_back(leads ? -1 : 1);
  for (const Index target : arrivals) exits[to_size(target)] = 0;
  return exits;
}

/// The record whose covariates hold at a time in one of the cohort's stays.
[[nodiscard]] inline Index record_in_force(const Histories& histories, const Stay& stay,
                                           double time) {
  Index record = stay.record;
  for (const CovariateChange& change : std::ranges::equal_range(
           histories.changes(), &stay - histories.stays().data(), {}, &CovariateChange::stay))
    if (change.time <= time) record = change.record;
  return record;
}

}  // namespace detail

/// Each subject's wait, from first entering `from` until they reach any of `targets`, or can no
/// longer do so.
[[nodiscard]] inline PassageOutcomes passage_outcomes(const Histories& histories,
                                                      std::string_view from,
                                                      const std::vector<std::string>& targets,
                                                      const PassageOutcomeOptions& options = {}) {
  require(options.elapsed >= 0 && std::isfinite(options.elapsed),
          "the time elapsed must be finite and not negative, but is ", options.elapsed);
  const std::vector<Index> exits = detail::passage_exits(histories, targets);
  const auto ends = [&](const Stay& stay) {
    return stay.to != Stay::censored && exits[to_size(stay.to)] >= 0;
  };
  std::vector<Observation> waits;
  std::vector<StayPlace> places;
  std::vector<Index> records;
  detail::TiedDifferences times(2 * to_size(histories.subjects()));
  for (Index previous = -1;
       const StayPlace place : histories.places_in(histories.states().index(from))) {
    const Stay& first = histories.stays()[place.stay];
    if (std::exchange(previous, place.subject) == place.subject) continue;
    if (options.elapsed > 0 && first.duration <= options.elapsed) continue;
    const Stay* last = &first;
    while (!ends(*last) && last != &histories.stays(place.subject).back()) ++last;

    const double asked = first.began() + options.elapsed, watched = std::max(asked, first.entry);
    const double began = options.from_late_entry ? watched : asked;
    records.push_back(detail::record_in_force(histories, first, watched));
    places.push_back(place);
    waits.push_back({.event = ends(*last), .exit = ends(*last) ? exits[to_size(last->to)] : 0});
    times.add(began, std::max(last->exit, watched));
    times.add(began, watched);
  }
  times.settle();
  for (std::size_t i = 0; i < waits.size(); ++i) {
    waits[i].time = times[2 * i];
    waits[i].entry = std::min(times[2 * i + 1], waits[i].time);
  }
  return {Sample(std::move(waits)), std::move(places), std::move(records)};
}

}  // namespace sojourn
