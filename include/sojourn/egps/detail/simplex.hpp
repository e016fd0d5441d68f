#pragma once
#include <algorithm>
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
    std::ranges::iota(names_, 0);
  }

  /// Makes a variable of either sign basic. Its row then constrains nothing, and is cleared.
  void eliminate_free(Index variable) {
    auto column = entries_.col(variable);
    if (column.isZero(negligible)) {
      column.setZero();
      return;
    }
    if (-column.minCoeff() > column.maxCoeff()) column = -column;
    const Index row = leaving(variable);
    pivot(row, variable);
    entries_.row(row).setZero();
  }

  /// The maximum of a bounded objective, by Bland's rule, which cannot cycle.
  double maximise() {
    for (Index variable = entering(); variable >= 0; variable = entering()) {
      const Index row = leaving(variable);
      if (row < 0) break;
      pivot(row, variable);
    }
    return entries_(objective(), constants());
  }

 private:
  [[nodiscard]] Index objective() const { return entries_.rows() - 1; }
  [[nodiscard]] Index constants() const { return entries_.cols() - 1; }
  Index& nonbasic(Index variable) { return names_[to_size(variable)]; }
  Index& basic(Index row) { return names_[to_size(entries_.cols() + row)]; }

  Index entering() {
    Index best = -1;
    for (Index j = 0; j < constants(); ++j)
      if (entries_(objective(), j) < -negligible && (best < 0 || nonbasic(j) < nonbasic(best)))
        best = j;
    return best;
  }

  Index leaving(Index variable) {
    Index best = -1;
    double least = infinity;
    for (Index i = 0; i < objective(); ++i) {
      if (entries_(i, variable) <= negligible) continue;
      const double ratio = std::max(0.0, entries_(i, constants())) / entries_(i, variable);
      if (best < 0 || ratio < least || (ratio == least && basic(i) < basic(best))) {
        least = ratio;
        best = i;
      }
    }
    return best;
  }

  void pivot(Index row, Index variable) {
    Vector<> factors = entries_.col(variable);
    const double element = std::exchange(factors[row], 0.0);
    entries_.col(variable) = Vector<>::Unit(entries_.rows(), row);
    const Eigen::RowVectorXd solved = entries_.row(row) / element;
    entries_.noalias() -= factors * solved;
    entries_.row(row) = solved;
    std::swap(basic(row), nonbasic(variable));
  }

  Matrix<> entries_;
  std::vector<Index> names_;
};

/// The linear programme: maximise t <= 1 over x, subject to normals x + t <= offsets.
[[nodiscard]] inline double greatest_slack(const Matrix<>& normals, const Vector<>& offsets) {
  const Index faces = normals.rows();
  const Vector<> sizes = normals.cwiseAbs().colwise().maxCoeff();
  const Index free = (sizes.array() > 0).count();
  const double start = std::min(1.0, offsets.minCoeff());  // feasible with x = 0

  // The columns are each x that occurs, t - start, and the constants. The rows are the faces,
  // t <= 1, and the objective.
  Matrix<> entries = Matrix<>::Zero(faces + 2, free + 2);
  for (Index j = 0, k = 0; j < normals.cols(); ++j)
    if (sizes[j] > 0) entries.col(k++).head(faces) = normals.col(j) / sizes[j];
  entries.col(free) << Vector<>::Ones(faces + 1), -1.0;
  entries.col(free + 1) << offsets.array() - start, 1.0 - start, 0.0;

  Tableau tableau(std::move(entries));
  for (Index j = 0; j < free; ++j) tableau.eliminate_free(j);
  return start + tableau.maximise();
}

}  // namespace sojourn::egps::detail
