#pragma once
#include <cstdint>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

struct PermutationOptions {
  Index permutations = 999;  ///< The least p-value is 1 / (permutations + 1).
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

}  // namespace sojourn
