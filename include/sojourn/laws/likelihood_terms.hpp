#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/term_lists.hpp>
#include <sojourn/laws/terms.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

struct LikelihoodOptions {
  double shortest = 0.0;  ///< What waits of length 0 ended before; 0 takes the sample's shortest.
};

/// Weights, right and interval censoring and left truncation, in one form. An event at time 0
/// is taken to have happened before the shortest positive time recorded.
[[nodiscard]] inline Likelihood likelihood_of(const Sample& sample,
                                              const LikelihoodOptions& options = {}) {
  auto [shortest, longest] = detail::time_range(sample);
  if (options.shortest > 0) shortest = std::min(shortest, options.shortest);
  require<NoEstimate>(sample.size() > 0, "there are no observations");
  require<NoEstimate>(shortest < infinity, "no observation lasts any time");
  longest = std::max(longest, shortest);
  Likelihood likelihood{.unit = longest, .shortest = shortest / longest};

  std::size_t exits = 0;
  for (const Observation& wait : sample)
    if (wait.event) exits = std::max(exits, to_size(wait.exit) + 1);
  likelihood.events = std::vector<double>(exits);
  std::vector<std::vector<detail::Term>> events(exits), intervals(exits);
  std::vector<detail::Term> survivors, entries, starts;
  double exact_events = 0.0;
  for (const Observation& wait : sample) {
    if (wait.weight == 0 || (!wait.event && wait.time == wait.entry)) continue;
    ++likelihood.rows;
    likelihood.observations += wait.weight;
    likelihood.first_entry = std::min(likelihood.first_entry, wait.entry / longest);
    if (wait.entry == 0 && !starts.empty()) {
      starts.back().weight -= wait.weight;
    } else {
      (wait.entry > 0 ? entries : starts).push_back({wait.entry, 0.0, -wait.weight});
    }
    if (!wait.event) {
      survivors.push_back({wait.time, 0.0, wait.weight});
      continue;
    }
    const std::size_t exit = to_size(wait.exit);
    likelihood.events[exit] += wait.weight;
    if (wait.is_interval() && wait.upper - wait.time < detail::thin_interval * wait.time) {
      events[exit].push_back({(wait.time + wait.upper) / 2, 0.0, wait.weight});
      likelihood.to_user_unit += wait.weight * std::log((wait.upper - wait.time) / longest);
    } else if (wait.is_interval()) {
      intervals[exit].push_back({wait.time, wait.upper, wait.weight});
    } else if (wait.time == 0) {
      intervals[exit].push_back({0.0, shortest, wait.weight});
      likelihood.zero_length += wait.weight;
    } else {
      events[exit].push_back({wait.time, 0.0, wait.weight});
      exact_events += wait.weight;
    }
  }
  likelihood.to_user_unit -= exact_events * std::log(longest);

  using Kind = Terms::Kind;
  const auto append = [&](Terms::Kind kind, std::size_t exit, std::vector<detail::Term>& list) {
    detail::append_terms(likelihood, {.kind = kind, .exit = to_index(exit)}, std::move(list));
  };
  for (std::size_t exit = 0; exit < events.size(); ++exit) {
    append(Kind::event, exit, events[exit]);
    append(Kind::interval, exit, intervals[exit]);
  }
  append(Kind::survival, 0, survivors);
  const bool is_truncated = !entries.empty();
  append(Kind::survival, 0, entries);
  append(Kind::start, 0, starts);
  if (is_truncated) likelihood.unwatched = detail::longest_unwatched(likelihood);
  likelihood.resolution = detail::least_gap(likelihood);
  return likelihood;
}

}  // namespace sojourn
