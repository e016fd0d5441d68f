#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn {

namespace detail {

/// The first of `count` states at which the running sum of `weight` passes `u`, without a branch
/// to mispredict. If rounding leaves `u` past the end, it is the last state with any weight.
template <std::invocable<std::size_t> Weight>
[[nodiscard]] std::uint32_t pick(std::size_t count, const Weight& weight, double u) {
  std::uint32_t state = 0;
  double sum = 0;
  for (std::size_t k = 0; k + 1 < count; ++k) {
    sum += weight(k);
    state += sum <= u ? 1 : 0;
  }
  while (weight(state) == 0 && state > 0) --state;
  return state;
}

}  // namespace detail

/// The states of every node in slices 0 to `steps`, drawn from the network.
[[nodiscard]] inline Evidence sample_trajectory(const Network& network, Index steps,
                                                Random& random) {
  const Nodes& nodes = network.nodes();
  detail::check_horizon(network, steps, nodes.size());
  Evidence trajectory(nodes);
  std::vector<std::uint32_t> before(nodes.size()), now(nodes.size());
  for (Index t = 0; t <= steps; ++t, before.swap(now))
    for (const std::size_t node : network.order(slice_at(t))) {
      const Table& table = network.table(slice_at(t), node);
      const std::size_t width = nodes.state_count(node);
      const double* const row =
          &table.probabilities[table.start(t) +
                               width * detail::row_index(nodes, table, [&](const Parent& parent) {
                                 return (parent.previous ? before : now)[parent.node];
                               })];
      now[node] = detail::pick(width, [&](std::size_t k) { return row[k]; }, random.uniform());
      trajectory.observe(t, node, now[node]);
    }
  return trajectory;
}

struct TrajectoryOptions {
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

[[nodiscard]] inline std::vector<Evidence> sample_trajectories(
    const Network& network, Index count, Index steps, const TrajectoryOptions& options = {}) {
  require(count >= 0, "the number of trajectories must be 0 or more, not ", count);
  require<LimitError>(to_size(count) <= most_entries / 10, "trajectories are limited to ",
                      most_entries / 10, " at a time");
  detail::check_horizon(network, steps, to_size(count) * network.nodes().size() / 4);
  std::vector<Evidence> trajectories(to_size(count), Evidence(network.nodes()));
  parallel_for(count,
               [&](Index i) {
                 Random random(options.seed, to_size(i));
                 trajectories[to_size(i)] = sample_trajectory(network, steps, random);
               },
               {.threads = options.threads, .progress = options.progress});
  return trajectories;
}

}  // namespace sojourn::dbn
