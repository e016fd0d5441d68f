#pragma once
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/samples.hpp>

// Which columns go with the status by more than chance explains.
namespace sojourn::egps::detail {

/// The status, centred and of length 1. It is 0 where unknown.
[[nodiscard]] inline Vector<> unit_status(std::span<const Status> status) {
  const Vector<> positive = ones_where(status, Status::positive);
  const Vector<> negative = ones_where(status, Status::negative);
  return (negative.sum() * positive - positive.sum() * negative).normalized();
}

/// Whether chi-square for one of p columns, n times its squared correlation with the status, is
/// above the cost of a face along an axis. A column that tells less cannot pay for a state.
[[nodiscard]] inline bool tells(const VectorView& column, const Vector<>& unit_status, Index p) {
  const double spread = deviation(column);
  return spread > 0 &&
         std::pow(column.dot(unit_status) / spread, 2) > Costs::threshold + 2 * std::log(p);
}

/// The measures whose being missing goes with the status.
[[nodiscard]] inline std::vector<Index> telling_gaps(const Matrix<>& values,
                                                     const Vector<>& unit_status) {
  return indices_where(values.cols(), [&](Index j) {
    return tells(Vector<>(values.col(j).array().isNaN().cast<double>()), unit_status,
                 values.cols());
  });
}

}  // namespace sojourn::egps::detail
