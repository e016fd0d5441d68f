#pragma once
#include <cmath>

#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// v A - wanted: how far one step of A takes the law v from the law that is wanted.
[[nodiscard]] inline Vector<> residual(const Matrix<>& a, const Vector<>& v,
                                       const Vector<>& wanted) {
  Vector<> r(a.cols());
  for (Index j = 0; j < a.cols(); ++j) r[j] = dot_entries(&a(0, j), v.data(), v.size()) - wanted[j];
  return r;
}

[[nodiscard]] inline double residual_norm(const Matrix<>& a, const Vector<>& v,
                                          const Vector<>& wanted) {
  const Vector<> r = residual(a, v, wanted);
  return std::sqrt(dot_entries(r.data(), r.data(), r.size()));
}

}  // namespace sojourn::detail
