#pragma once
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/staging.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::egps {

namespace detail {

/// Those that were `seen` of the states, by rising risk, and then of the exits, which are dated.
[[nodiscard]] inline VisitOptions ordered_states(const Configuration& configuration,
                                                 const Labels& exits, const Labels& seen) {
  const Labels names = configuration.names();
  VisitOptions options{.detect_exact = false};
  for (const Index state : ascending(state_risks(configuration)))
    if (seen.find(names[state])) options.states.push_back(names[state]);
  for (const std::string& exit : exits)
    if (seen.find(exit)) options.exact.push_back(options.states.emplace_back(exit));
  options.final = options.exact;
  return options;
}

}  // namespace detail

/// The states of repeated samples as panel data, with times in multiples of `unit`. A subject's
/// rows run from their first sample that has a state. A later one that has none is "alive", as is
/// the end of a censored follow-up, and exits are dated exactly. The states go by rising p(+|s).
[[nodiscard]] inline Visits panel_visits(const Configuration& configuration,
                                         std::span<const Index> states, const Samples& samples,
                                         const Outcomes& outcomes, double unit = 1.0) {
  detail::check_states(configuration, states, samples.size());
  require(!outcomes.visit.empty(), "panel data need the time of each visit");
  require(unit > 0 && unit < infinity, "the unit of time must be positive, not ", unit);
  const Labels names = configuration.names();
  detail::check_exit_names(outcomes.exits, names);
  require(!outcomes.exits.find("alive"),
          "an exit is called 'alive', which in visits stands for any living state; rename it");
  const auto rows_of = visits_by_subject(samples, outcomes);
  std::vector<std::string> ids(rows_of.size());
  std::vector<Visit> visits;
  Labels seen;
  for (std::size_t subject = 0; subject < rows_of.size(); ++subject) {
    const std::size_t first = visits.size();
    const auto add = [&](double time, const std::string* state) {
      visits.push_back({ids[subject], time / unit, "alive"});
      if (state == nullptr) return;
      seen.add(*state);
      visits.back().state = *state;
    };
    ids[subject] = std::to_string(subject + 1);
    for (const Index row : rows_of[subject])
      if (const Index state = states[to_size(row)]; state != unassigned || visits.size() > first)
        add(outcomes.visit[to_size(row)], state == unassigned ? nullptr : &names[state]);
    if (visits.size() == first || outcomes.follow_up.empty()) continue;
    const std::size_t last = to_size(rows_of[subject].back());
    const auto [time, exit] = outcomes.follow_up[last];
    if (time > 0 || (time == 0 && exit >= 0))
      add(outcomes.visit[last] + time, exit >= 0 ? &outcomes.exits[exit] : nullptr);
  }
  return Visits(visits, {}, detail::ordered_states(configuration, outcomes.exits, seen));
}

}  // namespace sojourn::egps
