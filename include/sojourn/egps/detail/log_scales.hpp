#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/detail/decimals.hpp>
#include <sojourn/egps/measures.hpp>

// Which measures are skewed enough for a log scale. The status has no part in this.
namespace sojourn::egps::detail {

[[nodiscard]] inline bool has_logarithms(const std::vector<Measure>& measures) {
  return std::ranges::any_of(measures, &Measure::is_logarithmic);
}

/// The rows, with each measure on the scale that faces and the trend take it on.
[[nodiscard]] inline Matrix<> on_scales(const std::vector<Measure>& measures, Matrix<> rows) {
  for (Index j = 0; const Measure& measure : measures) {
    if (measure.is_logarithmic())
      for (double& value : rows.col(j)) value = measure.on_scale(value);
    ++j;
  }
  return rows;
}

[[nodiscard]] inline double skewness(const Array<>& x) {
  const Array<> z = (x - x.mean()) / deviation(x.matrix());
  return z.cube().mean();
}

/// The log scale of a column with a long upper tail that it mostly removes; or else none. A column
/// with zeros is shifted by the power of ten at or below a tenth of its other values. In a positive
/// column the floor is about half of the least value, as for a result below the limit of detection.
[[nodiscard]] inline LogScale scale_for(const VectorView& column) {
  using Constants = LogScaleConstants;
  if ((column.array() < 0).any()) return {};
  Array<> values = known_values(thinned(column, Constants::most_rows));
  const double skew = values.size() < Constants::least_values ? 0.0 : skewness(values);
  if (!(skew > Constants::least_skewness)) return {};

  std::ranges::sort(values);
  const Index last = values.size() - 1;
  if ((values.tail(last) > values.head(last)).count() + 1 < Constants::least_values) return {};
  const double least = column.array().isNaN().select(infinity, column.array()).minCoeff();
  const Index zeros = (values == 0).count();
  LogScale scale{.floor = to_digits(least / 2, 1)};
  if (scale.floor == 0)
    scale.shift = times_power_of_ten(1, decade(values[zeros + (last - zeros) / 10]));
  for (double& value : values) value = scale(value);
  return std::abs(skewness(values)) < Constants::skewness_left * skew ? scale : LogScale{};
}

}  // namespace sojourn::egps::detail
