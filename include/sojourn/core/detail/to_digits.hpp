#pragma once
#include <cmath>

namespace sojourn::detail {

/// `value` to so many significant digits.
[[nodiscard]] inline double to_digits(double value, int digits) {
  if (value == 0) return 0;
  const double decimals = digits - 1 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10.0, std::abs(decimals));
  if (!std::isfinite(scale)) return value;
  return decimals > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

}  // namespace sojourn::detail
