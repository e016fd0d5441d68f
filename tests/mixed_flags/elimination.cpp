#include <sojourn/core/dense_elimination.hpp>

#include "mixed_flags/parts.hpp"

/// A fair walk from 50 until it reaches 0 or 150. Node i is the position i + 1.
double steps_to_ruin() {
  using namespace sojourn;
  constexpr Index nodes = 149;
  const DenseElimination<> walk(nodes, [](Index i, double* row) {
    row[i > 0 ? i - 1 : nodes] = 0.5;
    row[i + 1] = 0.5;
  });
  RowMatrix<> steps = RowMatrix<>::Ones(nodes, 1);
  walk.solve(steps);
  return steps(49, 0);
}
