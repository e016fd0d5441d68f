#include <sojourn/core/nnls.hpp>

#include "mixed_flags/parts.hpp"

/// 12 copies of a problem that leaves a squared residual of 1.5.
double least_squares_residual() {
  const sojourn::Matrix<> a{{1, 0}, {1, 1}, {0, 1}};
  const sojourn::Vector<> b{{2, 1, -1}};
  return sojourn::nnls(a.replicate(12, 1), b.replicate(12, 1)).residual;
}
