#pragma once
#include <cmath>
#include <cstddef>
#include <limits>

#include <sojourn/core/types.hpp>

// Eight doubles as one number, and exponentials and logarithms of arrays that are right at the ends
// of the range. Eigen 3.4's exp(-1000) is 5.6e-309, and its log is wrong for subnormal numbers.
namespace sojourn::detail {

inline constexpr Index lane_count = 8;

/// Several registers at once hide each one's latency. It is not aligned, so that its layout is the
/// same under any vector flags.
using Lanes = Eigen::Array<double, lane_count, 1, Eigen::DontAlign>;

/// What a column of Eigen's is evaluated into.
template <class Column>
using PlainColumn =
    Eigen::Array<double, Column::RowsAtCompileTime, 1,
                 Column::RowsAtCompileTime == Eigen::Dynamic ? Eigen::AutoAlign : Eigen::DontAlign>;

/// log(x), as std::log gives it for 0 and for subnormal numbers.
template <class Column>
[[nodiscard]] PlainColumn<Column> safe_log(const Eigen::ArrayBase<Column>& x) {
  PlainColumn<Column> y = x;
  if (y.size() == 0 || y.minCoeff() >= std::numeric_limits<double>::min())
    y = y.log();
  else
    for (double& entry : y) entry = std::log(entry);
  return y;
}

/// exp(x) for x held within +-600, so that products stay clear of subnormal numbers, which are
/// slow.
template <class Column>
[[nodiscard]] PlainColumn<Column> bounded_exp(const Eigen::ArrayBase<Column>& x) {
  return x.max(-600.0).min(600.0).exp();
}

/// log(x) for x held above 1e-300, and so always finite.
template <class Column>
[[nodiscard]] PlainColumn<Column> bounded_log(const Eigen::ArrayBase<Column>& x) {
  return x.max(1e-300).log();
}

}  // namespace sojourn::detail
