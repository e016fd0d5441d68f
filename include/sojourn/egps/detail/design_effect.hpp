#pragma once
#include <algorithm>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps::detail {

[[nodiscard]] inline Vector<> sums_by_subject(const Samples& samples, const Array<>& values) {
  Vector<> sums = Vector<>::Zero(samples.subjects());
  for (Index i = 0; i < values.size(); ++i) sums[samples.subject(i)] += values[i];
  return sums;
}

/// How many rows tell as much as one independent row, of the weights of `columns` in a regression:
/// the variance of the scores, column times residual, summed by subject over that row by row (Rao
/// and Scott, 1981). It is near 1 if each visit is fresh evidence, and the number of visits if they
/// are copies.
[[nodiscard]] inline double design_effect(const Samples& samples, const MatrixView& columns,
                                          const Array<>& residuals) {
  if (!samples.has_repeats()) return 1.0;
  double by_subject = 0.0, by_row = 0.0;
  for (const auto column : columns.colwise()) {
    const Array<> scores = column.array() * residuals;
    by_subject += sums_by_subject(samples, scores).squaredNorm();
    by_row += scores.square().sum();
  }
  return by_row > 0 ? std::max(1.0, by_subject / by_row) : 1.0;
}

}  // namespace sojourn::egps::detail
