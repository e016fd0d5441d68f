#pragma once
#include <algorithm>

#include <sojourn/core/detail/pack.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// As many of a likelihood's terms as fill a pack.
struct TermPack {
  Pack time;
  Pack upper;  ///< 1 unless they are intervals.
  Pack weight;
  Terms::Kind kind = Terms::Kind::event;
  Index exit = 0;
};

/// Which term is in a lane of the pack that begins at `first`: the last one fills what is left.
[[nodiscard]] inline std::size_t term_in_lane(const Terms& terms, std::size_t first, Index lane) {
  return std::min(first + to_size(lane), terms.time.size() - 1);
}

/// The terms from `first` on. Lanes past the last have no weight.
[[nodiscard]] inline TermPack pack_of(const Terms& terms, std::size_t first) {
  TermPack pack{0.0, 1.0, 0.0, terms.kind, terms.exit};
  for (Index lane = 0; lane < Pack::size; ++lane) {
    const std::size_t i = term_in_lane(terms, first, lane);
    pack.time(lane) = terms.time[i];
    if (!terms.upper.empty()) pack.upper(lane) = terms.upper[i];
    if (i == first + to_size(lane)) pack.weight(lane) = terms.weight[i];
  }
  return pack;
}

}  // namespace sojourn::detail
