#pragma once
#include <cmath>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

inline void check_group(const MatrixView& group, const char* test, const char* which) {
  require(group.rows() >= 2, test, ": the ", which, " group needs 2 rows or more, and has ",
          group.rows());
  for (Index j = 0; j < group.cols(); ++j)
    for (Index i = 0; i < group.rows(); ++i)
      require(std::isfinite(group(i, j)), test, ": row ", i + 1, ", column ", j + 1, " of the ",
              which, " group is ", group(i, j));
}

/// The standardised rows of two groups, and what stays the same when their labels are shuffled.
/// A labelling is a vector with 1 for each row of the first group and 0 for the others.
struct TwoGroups {
  Matrix<> rows;
  Matrix<> total_scatter;
  Vector<> labels;  ///< The labelling observed.
  double first_size;
  double second_size;

  TwoGroups(const Matrix<>& first, const Matrix<>& second, const char* test)
      : first_size(static_cast<double>(first.rows())),
        second_size(static_cast<double>(second.rows())) {
    require(first.cols() == second.cols() && first.cols() > 0, test, ": the groups have ",
            first.cols(), " and ", second.cols(), " measures; they need the same ones");
    check_group(first, test, "first");
    check_group(second, test, "second");
    const Index count = first.rows() + second.rows();
    require(count >= first.cols() + 2, test, ": ", first.cols(), " measures need ",
            first.cols() + 2, " rows or more, and there are ", count);
    rows.resize(count, first.cols());
    rows << first, second;
    standardise(rows);
    total_scatter = gram(rows);
    labels.setZero(count);
    labels.head(first.rows()).setOnes();
  }

  [[nodiscard]] double size() const { return first_size + second_size; }

  /// n1 n2 / n: the scatter between the groups is this times d d'.
  [[nodiscard]] double contrast_weight() const { return first_size * second_size / size(); }

  /// d, the first group's mean less the second's. The rows sum to zero, so one sum gives both.
  [[nodiscard]] Vector<> difference(const Vector<>& labelling) const {
    return rows.transpose() * labelling / contrast_weight();
  }
};

}  // namespace sojourn::detail
