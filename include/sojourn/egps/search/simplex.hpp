#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::egps::detail {

/// A simplex tableau. Row i says: its basic variable = the last entry - the others . the nonbasic
/// variables. The last row is the objective.
class Tableau {
 public:
  static constexpr double negligible = 1e-10;

  explicit Tableau(Matrix<> entries)
      : entries_(std::move(entries)), names_(to_size(entries_.rows() + entries_.cols())) {
    std::iota(names_.begin(), names_.end(), 0);
  }

  /// Makes a variable of either sign basic. Its row then constrains nothing, and is cleared.
  void eliminate_free(Index column) {
    Index largest = 0;
    if (entries_.col(column).cwiseAbs().maxCoeff(&largest) <= negligible) {
      entries_.col(column).setZero();
      return;
    }
    if (entries_(largest, column) < 0) entries_.col(column) *= -1.0;
    const Index row = leaving(column);
    pivot(row, column);
    entries_.row(row).setZero();
  }

  /// The maximum of a bounded objective, by Bland's rule, which cannot cycle.
  double maximise() {
    for (Index column = entering(); column >= 0; column = entering()) {
      const Index row = leaving(column);
      if (row < 0) break;
      pivot(row, column);
    }
    return entries_(objective(), constants());
  }

 private:
  [[nodiscard]] Index objective() const { return entries_.rows() - 1; }
  [[nodiscard]] Index constants() const { return entries_.cols() - 1; }
  Index& nonbasic(Index column) { return names_[to_size(column)]; }
  Index& basic(Index row) { return names_[to_size(entries_.cols() + row)]; }

  Index entering() {
    Index best = -1;
    for (Index j = 0; j < constants(); ++j)
      if (entries_(objective(), j) < -negligible && (best < 0 || nonbasic(j) < nonbasic(best)))
        best = j;
    return best;
  }

  Index leaving(Index column) {
    Index best = -1;
    double least = infinity;
    for (Index i = 0; i < objective(); ++i) {
      if (entries_(i, column) <= negligible) continue;
      const double ratio = std::max(0.0, entries_(i, constants())) / entries_(i, column);
      if (best < 0 || ratio < least || (ratio == least && basic(i) < basic(best))) {
        least = ratio;
        best = i;
      }
    }
    return best;
  }

  void pivot(Index row, Index column) {
    Vector<> factors = entries_.col(column);
    const double element = std::exchange(factors[row], 0.0);
    entries_.col(column).setZero();
    entries_(row, column) = 1.0;
    for (Index j = 0; j < entries_.cols(); ++j) {
      entries_(row, j) /= element;
      entries_.col(j) -= entries_(row, j) * factors;
    }
    std::swap(basic(row), nonbasic(column));
  }

  Matrix<> entries_;
  std::vector<Index> names_;
};

/// The linear programme: maximise t <= 1 over x, subject to normals x + t <= offsets.
[[nodiscard]] inline double greatest_slack(const Matrix<>& normals, const Vector<>& offsets) {
  const Index faces = normals.rows();
  const Vector<> sizes = normals.cwiseAbs().colwise().maxCoeff();
  const Index free = (sizes.array() > 0).count();
  const double start = std::min(1.0, offsets.minCoeff());  // x = 0 is feasible with this t

  Matrix<> entries = Matrix<>::Zero(faces + 2, free + 2);
  for (Index j = 0, column = 0; j < normals.cols(); ++j)
    if (sizes[j] > 0) entries.col(column++).head(faces) = normals.col(j) / sizes[j];
  for (Index i = 0; i <= faces; ++i) {
    entries(i, free) = 1.0;
    entries(i, free + 1) = (i < faces ? offsets[i] : 1.0) - start;
  }
  entries(faces + 1, free) = -1.0;

  Tableau tableau(std::move(entries));
  for (Index j = 0; j < free; ++j) tableau.eliminate_free(j);
  return start + tableau.maximise();
}

}  // namespace sojourn::egps::detail
