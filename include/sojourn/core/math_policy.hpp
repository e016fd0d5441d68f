#pragma once
#include <boost/math/policies/policy.hpp>

namespace sojourn {

/// The policy for every call into Boost.Math. Its default works in long double behind a double,
/// which is several times slower; overflow gives infinity.
using MathPolicy = boost::math::policies::policy<
    boost::math::policies::overflow_error<boost::math::policies::ignore_error>,
    boost::math::policies::promote_float<false>, boost::math::policies::promote_double<false>>;

}  // namespace sojourn
