#pragma once
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

struct HistorySimulationOptions {
  Index subjects = 1000;
  /// Draws the time at which a subject's follow-up ends. Without it, each is followed to the end.
  std::function<double(Random&)> censoring{};
  std::uint64_t seed = 1;
};

/// The limits on a simulation's stays: for one subject, and in all.
inline constexpr Index most_simulated_stays_each = 1'000'000;
inline constexpr Index most_simulated_stays = 20'000'000;

namespace detail {

/// The states that no branch leaves, not even one of probability 0. Follow-up ends in them.
[[nodiscard]] inline std::vector<bool> final_states(const Flowgraph<>& graph) {
  std::vector<bool> is_final(to_size(graph.states().size()), true);
  for (const auto& branch : graph.branches())
    is_final[to_size(graph.states().index(branch.from))] = false;
  return is_final;
}

/// Refuses a graph in which a subject who is never censored might have no last stay that ends.
inline void require_an_end(const Flowgraph<>& graph, Index start,
                           const std::vector<bool>& is_final) {
  const Index states = graph.states().size();
  std::vector<Index> ends;
  for (Index state = 0; state < states; ++state)
    if (is_final[to_size(state)]) ends.push_back(state);
  const std::vector<Arc> arcs = arcs_of(network_of(graph), states);
  const std::vector<bool> visited = reachable(states, arcs, {start}, Direction::forward);
  const std::vector<bool> can_end = reachable(states, arcs, ends, Direction::backward);
  for (std::size_t i = 0; i < visited.size(); ++i)
    if (visited[i] && !is_final[i])
      require(can_end[i] && network_of(graph)[i].never == 0, "a subject in '",
              graph.states()[to_index(i)],
              "' might never reach a final state; give a censoring time");
}

}  // namespace detail

/// A simulated cohort that enters `from` at time 0. Subject i, named "i" from 1, has its own random
/// stream, so a larger cohort begins with the smaller one.
[[nodiscard]] inline Histories simulate_histories(const Flowgraph<>& graph, std::string_view from,
                                                  const HistorySimulationOptions& options = {}) {
  require(options.subjects > 0, "a simulation needs at least one subject, not ", options.subjects);
  require<LimitError>(options.subjects <= most_simulated_stays, "a simulation is limited to ",
                      most_simulated_stays, " subjects");
  const Labels& states = graph.states();
  const Index start = states.index(from);
  const std::vector<bool> is_final = detail::final_states(graph);
  require(!is_final[to_size(start)], "no branch leaves '", from,
          "', so there is nothing to simulate");
  if (!options.censoring) detail::require_an_end(graph, start, is_final);

  std::vector<std::string> ids(to_size(options.subjects));
  std::vector<Record> records;
  for (std::size_t subject = 0; subject < ids.size(); ++subject) {
    ids[subject] = std::to_string(subject + 1);
    Random random(options.seed, subject);
    const double end = options.censoring ? options.censoring(random) : infinity;
    require(end >= 0, "a censoring time must be 0 or more, not ", end);
    const Index most =
        std::min(std::ssize(records) + most_simulated_stays_each, most_simulated_stays);
    double now = 0;
    for (Index state = start; !is_final[to_size(state)];) {
      require<LimitError>(std::ssize(records) < most, "a simulation is limited to ",
                          most_simulated_stays_each, " stays for a subject and ",
                          most_simulated_stays, " in all; end follow-up sooner");
      const auto* exit = detail::network_of(graph)[to_size(state)].draw(random);
      const double leaves = exit != nullptr ? now + exit->law.sample(random) : infinity;
      require(std::min(leaves, end) < infinity, "subject ", ids[subject], " never leaves '",
              states[state], "', and is never censored");
      if (leaves > end) {
        records.push_back({ids[subject], states[state], {}, now, end});
        break;
      }
      records.push_back({ids[subject], states[state], states[exit->to], now, leaves});
      state = exit->to;
      now = leaves;
    }
  }
  return Histories(records);
}

}  // namespace sojourn
