#pragma once
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The chance of leaving in each cell (a row) by each move (a column). With the hazards' integrals
/// H_j over the cell, their sum H and the survival S until then, it is S (1 - exp(-H)) H_j / H.
[[nodiscard]] inline Matrix<> competing_flows(Matrix<> integrals) {
  Array<> factors = integrals.col(0);
  for (Index j = 1; j < integrals.cols(); ++j) factors += integrals.col(j).array();
  const Array<> stays = (-factors).max(-200.0).exp();
  double survival = 1.0;
  for (Index c = 0; c < factors.size(); ++c) {
    const double total = factors[c];
    factors[c] = survival * (total < 1e-4 ? 1 - total * (0.5 - total / 6) : (1 - stays[c]) / total);
    survival = survival > 1e-100 ? survival * stays[c] : 0.0;
  }
  integrals.array().colwise() *= factors;
  return integrals;
}

}  // namespace sojourn::detail
