#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/structure/cloud.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>
#include <sojourn/dbn/learning.hpp>

// The log-likelihood of slices with gaps, which counts do not give.
namespace sojourn::dbn::detail {

[[nodiscard]] inline Evidence subject_evidence(const Nodes& nodes, const CodedSlices& slices,
                                               std::size_t subject) {
  Evidence evidence(nodes);
  for (std::size_t row = slices.starts[subject]; row < slices.starts[subject + 1]; ++row)
    for (std::size_t node = 0; node < slices.states.size(); ++node)
      if (const Code state = slices.states[node][row]; state != Variable::missing)
        evidence.observe(to_index(row - slices.starts[subject]), node, state);
  return evidence;
}

/// Exact EM with no prior, from tables that are already near the maximum. Nothing if exact
/// inference on every subject would be slow.
[[nodiscard]] inline std::optional<double> greatest_log_likelihood(const Network& network,
                                                                   const CodedSlices& slices,
                                                                   int threads) {
  constexpr double most_work = 1e9, bytes_per_entry = 16;  // entries of products, for one E step
  constexpr double enough = 0.05, slices_in_all = 1e5;     // a gain; and the work of all E steps
  const auto size = static_cast<double>(slices.size());
  std::vector<Evidence> subjects;
  subjects.reserve(slices.subjects());
  for (std::size_t subject = 0; subject < slices.subjects(); ++subject)
    subjects.push_back(subject_evidence(network.nodes(), slices, subject));
  try {
    return learn(network, subjects,
                 {.prior = 0,
                  .tolerance = enough / size,
                  .max_iterations = static_cast<int>(std::clamp(slices_in_all / size, 1.0, 100.0)),
                  .threads = threads,
                  .engine = {.memory_limit = bytes_per_entry * std::min(most_work / size, 2e4)},
                  .restarts = 0,
                  .no_other_absorbing = true})
        .log_likelihood;
  } catch (const TooLarge&) {
    return {};
  }
}

/// A particle filter's estimate, at the network's own tables. The outcome, if any, is its last
/// node.
[[nodiscard]] inline double simulated_log_likelihood(const Network& network,
                                                     const CodedSlices& slices, std::uint64_t seed,
                                                     int threads) {
  const std::size_t draws = std::clamp<std::size_t>(2'000'000 / slices.size(), 100, 5000);
  std::optional<std::size_t> outcome;
  if (!slices.endings.empty()) outcome = slices.states.size();
  Vector<> terms = Vector<>::Zero(to_index(slices.subjects()));
  const auto follow = [&](Index i) {
    const Evidence evidence = subject_evidence(network.nodes(), slices, to_size(i));
    Cloud cloud(network, outcome, draws, Random(seed, to_size(i)));
    for (Index t = 0; to_size(t) < slices.starts[to_size(i) + 1] - slices.starts[to_size(i)]; ++t) {
      if (t > 0 && outcome) terms[i] += std::log(cloud.pass()[0]);
      terms[i] += std::log(cloud.advance(evidence.states(t)));
    }
    if (!outcome) return;
    const auto [exit, share] = slices.endings[to_size(i)];
    terms[i] += std::log(exit == Outcome::censored ? cloud.lasting(share) : cloud.pass()[exit + 1]);
  };
  parallel_for(terms.size(), follow, {.threads = threads});
  return terms.sum();
}

}  // namespace sojourn::dbn::detail
