#include <vector>

#include <sojourn/stats/cox.hpp>

#include "mixed_flags/parts.hpp"

/// Pairs that are at risk alone. In 30 of each column's 40, the one exposed to it dies first.
double cox_z() {
  using namespace sojourn;
  constexpr Index columns = 5, pairs = 40 * columns;
  std::vector<Observation> waits;
  Matrix<> exposed = Matrix<>::Zero(2 * pairs, columns);
  for (Index pair = 0; pair < pairs; ++pair) {
    const auto start = static_cast<double>(pair);
    waits.push_back({.time = start + 0.5, .entry = start});
    waits.push_back({.time = start + 0.5, .event = false, .entry = start});
    exposed(2 * pair + (pair % 40 < 30 ? 0 : 1), pair / 40) = 1;
  }
  return fit_cox(Sample(waits), exposed).coefficients.back().z;
}
