#pragma once
#include <string_view>
#include <type_traits>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/transform.hpp>

// The checks of a law's parameters, and of the arguments of its vocabulary.
namespace sojourn::detail {

/// The type in which a law with these parameters works: integers and floats become double.
template <class... Parameters>
using Promoted = std::common_type_t<double, Parameters...>;

template <RealNumber Real>
void require_positive(const Real& value, std::string_view what) {
  require(value > 0 && value < endless<Real>(), what, " must be positive and finite, not ", value);
}

template <RealNumber Real>
void require_elapsed(const Real& elapsed) {
  require(elapsed >= 0 && elapsed < endless<Real>(),
          "the elapsed time must be finite and 0 or more, not ", elapsed);
}

template <RealNumber Real>
void require_quantile(const Real& p) {
  require(p >= 0 && p <= 1, "a quantile's probability must be from 0 to 1, not ", p);
}

inline void require_order(int order) {
  constexpr int most = 1000;
  require(order >= 0 && order <= most, "a moment's order must be from 0 to ", most, ", not ",
          order);
}

/// How far above 1 probabilities that were typed by hand may sum. They are then rescaled.
inline constexpr double rounded_sum = 1e-6;

/// 1 - sum for a sum of `count` probabilities, but 0 if they miss 1 only by a double's rounding.
template <RealNumber Real>
[[nodiscard]] Real shortfall(const Real& sum, Index count) {
  return 1 - sum > Real(count) * Real(epsilon<double>()) ? Real(1 - sum) : Real(0);
}

}  // namespace sojourn::detail
