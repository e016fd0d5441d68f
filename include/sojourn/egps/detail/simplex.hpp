#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>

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
  void eliminate_free(Index variable) {
    const auto [least, greatest] = extremes(column(entries_, variable));
    const bool absent = std::max(-least, greatest) <= negligible;
    if (absent || -least > greatest)
      for (double& entry : column(entries_, variable)) entry = absent ? 0.0 : -entry;
    if (absent) return;
    const Index row = leaving(variable);
    pivot(row, variable);
    for (Index j = 0; j < entries_.cols(); ++j) entries_(row, j) = 0.0;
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
    Vector<> factors = scaled(1.0, column(entries_, variable));
    const double element = std::exchange(factors[row], 0.0);
    std::ranges::fill(column(entries_, variable), 0.0);
    entries_(row, variable) = 1.0;
    for (Index j = 0; j < entries_.cols(); ++j) {
      entries_(row, j) /= element;
      add_to(column(entries_, j), -entries_(row, j), numbers(factors));
    }
    std::swap(basic(row), nonbasic(variable));
  }

  Matrix<> entries_;
  std::vector<Index> names_;
};

/// The linear programme: maximise t <= 1 over x, subject to normals x + t <= offsets.
[[nodiscard]] inline double greatest_slack(const Matrix<>& normals, const Vector<>& offsets) {
  const Index faces = normals.rows();
  Vector<> sizes = zeros(normals.cols());
  for (Index j = 0; j < normals.cols(); ++j)
    for (const double entry : column(normals, j)) sizes[j] = std::max(sizes[j], std::abs(entry));
  const Index free = nonzeros(numbers(sizes));
  const double start = std::min(1.0, extremes(numbers(offsets)).first);  // feasible with x = 0

  Matrix<> entries = zeros(faces + 2, free + 2);
  for (Index j = 0, k = 0; j < normals.cols(); ++j)
    if (sizes[j] > 0)
      add_to(column(entries, k++).first(to_size(faces)), 1 / sizes[j], column(normals, j));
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
