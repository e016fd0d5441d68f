#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/sweep.hpp>

namespace sojourn::dbn::detail {

/// Adds the use of each table entry by a sequence with no gaps, which needs no inference.
inline void count_complete(const Network& network, const Evidence& sequence, Counts& counts) {
  const Nodes& nodes = network.nodes();
  for (Index t = 0; t <= sequence.last_slice(); ++t) {
    const auto before = sequence.states(t - 1), now = sequence.states(t);
    const auto state_of = [&](const Parent& p) { return (p.previous ? before : now)[p.node]; };
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const Table& table = network.table(slice_at(t), node);
      const std::size_t entry =
          table.start(t) + row_index(nodes, table, state_of) * nodes.state_count(node) + now[node];
      if (table.probabilities[entry] == 0) refuse_impossible(sequence, t);
      counts[slice_at(t)][node][entry] += 1;
    }
  }
}

/// Calls visit(slice, node, entry) for each entry of each table.
template <class Visit>
void for_each_entry(const Counts& counts, const Visit& visit) {
  for (const Slice slice : both_slices)
    for (std::size_t node = 0; node < counts[slice].size(); ++node)
      for (std::size_t i = 0; i < counts[slice][node].size(); ++i) visit(slice, node, i);
}

/// The sum of counts * log(probabilities).
[[nodiscard]] inline double log_score(const Network& network, const Counts& counts) {
  double sum = 0;
  for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
    if (counts[slice][node][i] > 0)
      sum += counts[slice][node][i] * std::log(network.table(slice, node).probabilities[i]);
  });
  return sum;
}

/// The E step: adds the expected counts of the `chosen` sequences, and returns their
/// log-likelihood. They are split into batches by their lengths alone, so the number of threads
/// changes nothing.
inline double add_expected_counts(const Engine& engine, std::span<const Evidence> sequences,
                                  std::span<const std::size_t> chosen, int threads,
                                  Counts& counts) {
  std::size_t slices = 0;
  for (const std::size_t i : chosen) slices += to_size(sequences[i].last_slice()) + 1;
  const std::size_t batches =
      std::clamp<std::size_t>(slices / 1000, 1, std::min<std::size_t>(chosen.size(), 32));
  std::vector<Counts> parts(batches, zero_counts(engine.network()));
  std::vector<double> log_likelihoods(batches);

  const auto run_batch = [&]<Scalar S>(std::size_t batch, S) {
    Worker<S> worker(engine);
    double sum = 0;
    for (std::size_t k = batch; k < chosen.size(); k += batches)
      naming_record("sequence", chosen[k], [&] {
        Forward<S> forward(worker, sequences[chosen[k]]);
        forward_backward<S>(worker, forward, {.counts = true}, {}, [](Index) {});
        sum += forward.log_probability() + forward.evidence().log_scale();
      });
    worker.add_counts(parts[batch]);
    log_likelihoods[batch] = sum;
  };
  parallel_for(to_index(batches),
               [&](Index batch) {
                 with_enough_range([&](auto scalar) { run_batch(to_size(batch), scalar); });
               },
               {.threads = threads});

  for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
    for (const Counts& part : parts) counts[slice][node][i] += part[slice][node][i];
  });
  return std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0);
}

}  // namespace sojourn::dbn::detail
