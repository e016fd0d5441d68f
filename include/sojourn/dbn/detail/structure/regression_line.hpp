#pragma once
#include <cstddef>

#include <sojourn/dbn/detail/structure/study.hpp>

namespace sojourn::dbn::detail {

/// One row of some completion, and the state that is to be foretold from it.
struct RegressionLine {
  const StateColumns* states = nullptr;
  std::size_t row = 0;
  Index period = 0, state = 0;
  double weight = 1;
};

}  // namespace sojourn::dbn::detail
