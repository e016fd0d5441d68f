#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/network.hpp>

// What the two routes of inference have in common. Each numbers the joint states in its own way.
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
