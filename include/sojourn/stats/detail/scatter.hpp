#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <sojourn/core/detail/column_products.hpp>
#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>

// Scatter matrices and their inverses, for tests and regressions whose columns may be collinear.
// Nearly every module includes this, so it has loops where Eigen expressions would compile slowly.
namespace sojourn::detail {

/// The sum over rows of weight * row' row.
[[nodiscard]] inline Matrix<> scatter(const Matrix<>& rows, const Vector<>& weights) {
  return column_products(rows, rows, weights.data());
}

}  // namespace sojourn::detail
