#pragma once

#include <sojourn/core/types.hpp>

namespace sojourn {

/// An edge between numbered nodes.
struct Arc {
  Index from = 0;
  Index to = 0;
};

}  // namespace sojourn
