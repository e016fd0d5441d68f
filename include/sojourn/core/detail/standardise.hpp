#pragma once
#include <cmath>
#include <limits>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// A standardised value is (x - centre) / scale, for each column.
struct Standardisation {
  Vector<> centre{};
  Vector<> scale{};                                ///< 1 for a constant column.
  Eigen::Array<bool, Eigen::Dynamic, 1> varies{};  ///< By more than its own rounding.
};

/// Gives each column of finite values mean 0 and mean square 1, in place. A constant one becomes 0.
inline Standardisation standardise(Eigen::Ref<Matrix<>> columns) {
  using Limits = std::numeric_limits<double>;
  Standardisation units{Vector<>::Zero(columns.cols()), Vector<>::Ones(columns.cols()), {}};
  units.varies.setConstant(columns.cols(), false);
  for (Index j = 0; j < columns.cols() && columns.rows() > 0; ++j) {
    auto x = columns.col(j).array();
    const double first = units.centre(j) = x(0);
    const double range = (x - first).abs().maxCoeff();
    units.varies(j) = range > 4 * Limits::epsilon() * std::abs(first) + Limits::min();
    if (!units.varies(j)) {
      x.setZero();
      continue;
    }
    x = (x - first) * (1 / range);  // no sum or square can now overflow
    const double mean = x.mean();
    const double deviation = std::sqrt((x - mean).square().mean());
    x = (x - mean) * (1 / deviation);
    units.centre(j) = first + range * mean;
    units.scale(j) = range * deviation;
  }
  return units;
}

}  // namespace sojourn::detail
