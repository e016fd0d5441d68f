#pragma once
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

struct ConfidenceInterval {
  double lower = undefined;
  double upper = undefined;
};

namespace detail {

/// The probability that an interval of this level leaves out on each side.
[[nodiscard]] inline double tail_beyond(double level) {
  require(level > 0 && level < 1, "a confidence level must lie between 0 and 1, not ", level);
  return (1 - level) / 2;
}

/// How many standard errors a normal interval of this level reaches on each side.
[[nodiscard]] inline double normal_margin(double level) {
  return std::numbers::sqrt2 * boost::math::erfc_inv(2 * tail_beyond(level), MathPolicy());
}

}  // namespace detail
}  // namespace sojourn
