#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/network.hpp>

// What the two routes of inference have in common. Each has its own numbering of the joint states
// that it carries from one slice to the next, and a worker with these members:
//   advance(weights, before, after)         after = before x tables x weights, summed, and scaled
//   revisit(weights, before)                makes a slice the one that was last advanced
//   look_back(weights, before, after, future, wanted)   on that slice
//   trace(weights, before, state, states)   on that slice: the likeliest way into a joint state
//   add_counts(counts)                      all that look_back was asked to count
namespace sojourn::dbn::detail {

/// P(joint state at t | evidence up to t). Before slice 0 there is a single state.
template <Scalar S>
struct Belief {
  Numbers<S> mass{S(1.0)};
  S scale{1.0};                           ///< P(evidence at t | evidence before t).
  std::vector<std::uint32_t> support{0};  ///< On the sparse route: in order; no others have mass.
};

/// What to compute from a slice's `future`: P(evidence after t | joint state at t), over
/// P(evidence after t | evidence up to t). An empty future stands for ones.
template <Scalar S>
struct Wanted {
  Numbers<S>* earlier_future = nullptr;  ///< That of slice t - 1; 0 where `before` has no mass.
  std::span<S> marginals{};  ///< For each state of each node, up to a factor for each node.
  bool counts = false;       ///< Add up the chance that each table entry is used.
};

/// A number for each entry of each table.
using Counts = BySlice<std::vector<std::vector<double>>>;

[[nodiscard]] inline Counts zero_counts(const Network& network) {
  Counts counts;
  for (const Slice slice : both_slices)
    for (const Table& table : network.tables()[slice])
      counts[slice].emplace_back(table.probabilities.size());
  return counts;
}

}  // namespace sojourn::dbn::detail
