#pragma once
#include <span>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// An edge between numbered nodes.
struct Arc {
  Index from = 0;
  Index to = 0;
};

namespace detail {

inline void require_arcs_within(std::span<const Arc> arcs, Index nodes) {
  for (const Arc& arc : arcs)
    require(arc.from >= 0 && arc.from < nodes && arc.to >= 0 && arc.to < nodes, "the arc from ",
            arc.from, " to ", arc.to, " is not within a graph of ", nodes, " nodes");
}

}  // namespace detail

}  // namespace sojourn
