#pragma once
#include <cmath>
#include <initializer_list>

namespace sojourn::detail {

/// The least of 1, 2, 5, 10, 20... times a power of ten that reaches `least`.
[[nodiscard]] inline double round_step(double least) {
  const double decade = std::pow(10.0, std::floor(std::log10(least)));
  for (const double multiple : {1.0, 2.0, 5.0})
    if (multiple * decade >= least * (1 - 1e-9)) return multiple * decade;
  return 10 * decade;
}

}  // namespace sojourn::detail
