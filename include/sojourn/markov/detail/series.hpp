#pragma once
#include <algorithm>
#include <limits>
#include <optional>

#include <sojourn/core/types.hpp>
#include <sojourn/markov/classes.hpp>

namespace sojourn::detail {

/// N b = b + Q b + Q^2 b + ... for b >= 0, or nothing if `products` do not suffice. This is for
/// large sparse chains that mix quickly, which are the ones that elimination fills in.
///
/// Nothing is subtracted, and the series is closed once the chain has mixed, long before it leaks
/// away: N leak = 1, so if y = Q^k b lies between two multiples of z = Q^k leak, then the rest of
/// the series, N y, lies between the same multiples of w = Q^k 1.
template <RealNumber Real>
[[nodiscard]] std::optional<Vector<Real>> sum_series(const SparseRows<Real>& q,
                                                     const Vector<Real>& leaks,
                                                     const Vector<Real>& b, double products) {
  const Real gone = Real(1e-100);  // the walks from a state with less w have all left
  const Real tolerance = 64 * std::numeric_limits<Real>::epsilon();
  const Real unbounded = std::numeric_limits<Real>::infinity();

  // The steps are those of (I + Q) / 2, which has no period and twice the visits.
  Eigen::Matrix<Real, Eigen::Dynamic, 3, Eigen::RowMajor> terms(b.size(), 3), stepped;
  terms << b / Real(2), leaks / Real(2), Vector<Real>::Ones(b.size());
  const auto y = terms.col(0).array(), z = terms.col(1).array(), w = terms.col(2).array();
  Array<Real> sums = Array<Real>::Zero(b.size());
  for (; products > 0; products -= static_cast<double>(q.nonZeros() + b.size())) {
    Real low = unbounded, high = 0;
    for (Index i = 0; i < b.size(); ++i) {
      if (w[i] <= gone) continue;
      const Real ratio = z[i] > 0 ? Real(y[i] / z[i]) : unbounded;
      low = std::min(low, ratio);
      high = std::max(high, ratio);
    }
    if (high < unbounded) {
      const auto total = sums + (w > gone).select(high * w, Real(0));
      if ((w <= gone || Real(high - low) * w <= tolerance * total).all()) return total.matrix();
    }
    sums += y;
    stepped.noalias() = q * terms;
    terms = (terms + stepped) * Real(0.5);
  }
  return std::nullopt;
}

}  // namespace sojourn::detail
