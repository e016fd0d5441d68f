#pragma once
#include <cmath>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The scale on which an estimate is about normal and has no bounds. For a risk it is
/// log(-log(1 - value / most)), the log of a cumulative hazard. A share that is not a risk has its
/// log odds, and a value with no upper bound its log.
struct LimitScale {
  double most = infinity;
  bool is_risk = false;

  [[nodiscard]] double to(double value) const {
    if (most == infinity) return std::log(value);
    const double share = value / most;
    if (share > 1 - 1e-9) return infinity;  // what is left is rounding
    return is_risk ? std::log(-std::log1p(-share)) : std::log(share / (1 - share));
  }

  [[nodiscard]] double from(double x) const {
    if (most == infinity) return std::exp(x);
    return most * (is_risk ? -std::expm1(-std::exp(x)) : 1 / (1 + std::exp(-x)));
  }
};

}  // namespace sojourn::detail
