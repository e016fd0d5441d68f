#include <boost/math/differentiation/autodiff.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>

#include <sojourn/core/types.hpp>

#include "support/catch.hpp"

TEST_CASE("floating-point types are real numbers, and types that carry derivatives are not") {
  STATIC_REQUIRE(sojourn::RealNumber<long double>);
  STATIC_REQUIRE(sojourn::RealNumber<boost::multiprecision::cpp_bin_float_50>);
  STATIC_REQUIRE_FALSE(sojourn::RealNumber<int>);
  STATIC_REQUIRE_FALSE(sojourn::RealNumber<boost::math::differentiation::autodiff_fvar<double, 1>>);
}
