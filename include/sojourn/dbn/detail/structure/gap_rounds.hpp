#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/structure/arc_rules.hpp>
#include <sojourn/dbn/detail/structure/gap_filler.hpp>
#include <sojourn/dbn/detail/structure/order_search.hpp>

// How often, and in what blocks, structural EM fills the gaps.
namespace sojourn::dbn::detail {

struct GapTuning {
  /// Completions of the gaps in each round. Their noise adds at most a quarter of what chance alone
  /// gives to a false arc, and the filled cells take more than that away.
  static constexpr std::size_t completions = 4;
  static constexpr std::size_t last_completions = 16;  ///< For the tables that are kept.
  static constexpr std::size_t many_slices = 20'000;   ///< From here on, half as many serve.
  /// EM's error falls by the share of missing information in each round. It is brought to exp(-4).
  static constexpr double log_reduction = 4;
  static constexpr int least_rounds = 12, most_rounds = 60;
  static constexpr int rounds_between_searches = 3;
  static constexpr int censoring_rounds = 3;       ///< With no gaps, only its weights need rounds.
  static constexpr std::size_t block_gaps = 2000;  ///< For one thread, from one random stream.
};

/// An arc is seen where both its ends are. EM is slowest in the row of a table that is least
/// seen.
[[nodiscard]] inline int rounds_needed(const CodedSlices& slices, std::span<const Gap> gaps,
                                       const BySlice<OrderedGraph>& graphs) {
  std::vector<double> missing(slices.states.size());
  for (const Gap& gap : gaps) missing[gap.node] += static_cast<double>(gap.end - gap.first);
  const double seen = 1 - std::ranges::max(missing) / static_cast<double>(slices.size());
  double unseen = 1 - seen * seen;
  for (const Slice slice : both_slices)
    for (const std::size_t node : graphs[slice].order)
      for (const Parent& parent : parents_of(graphs[slice].parents[node], missing.size()))
        for (const auto& [a, b] : {std::pair(node, parent.node), std::pair(parent.node, node)})
          if (missing[a] > 0)
            unseen = std::max(unseen, most_missing(slices.states[a], slices.states[b]));
  const double rounds = GapTuning::log_reduction / std::max(-std::log(unseen), 1e-9);
  return static_cast<int>(
      std::clamp<double>(rounds, GapTuning::least_rounds, GapTuning::most_rounds));
}

/// A block of gaps holds whole subjects.
inline void fill_gaps(const GapFiller& filler, std::span<const Gap> gaps, StateColumns& states,
                      std::uint64_t seed, const ParallelOptions& work) {
  std::vector<std::size_t> starts{0};
  for (std::size_t i = 1; i < gaps.size(); ++i)
    if (i >= starts.back() + GapTuning::block_gaps && gaps[i].subject != gaps[i - 1].subject)
      starts.push_back(i);
  starts.push_back(gaps.size());
  parallel_for(
      std::ssize(starts) - 1,
      [&](Index block) {
        const std::size_t first = starts[to_size(block)];
        Random random(seed, to_size(block));
        filler.fill({&gaps[first], starts[to_size(block) + 1] - first}, states, random);
      },
      work);
}

}  // namespace sojourn::dbn::detail
