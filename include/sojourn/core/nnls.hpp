#pragma once
#include <cmath>
#include <utility>

#include <sojourn/core/detail/active_set.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

template <RealNumber Real = double>
struct NnlsSolution {
  Vector<Real> x{};
  Real residual = 0;  ///< The Euclidean norm of A x - b.
  bool converged = false;
};

/// The x >= 0 that minimises |A x - b|.
template <class Left, class Right>
  requires RealNumber<typename Left::Scalar>
[[nodiscard]] NnlsSolution<typename Left::Scalar> nnls(const Eigen::MatrixBase<Left>& a,
                                                       const Eigen::MatrixBase<Right>& b) {
  using Real = typename Left::Scalar;
  using std::frexp, std::ldexp;
  require(a.rows() == b.size(), "nnls: A has ", a.rows(), " rows and b has ", b.size());
  const Index unknowns = a.cols();
  if (a.rows() == 0) return {Vector<Real>::Zero(unknowns), 0, true};
  Matrix<Real> system(a.rows(), unknowns + 1);
  system.leftCols(unknowns) = a;
  system.col(unknowns) = b.reshaped().template cast<Real>();
  if (!system.allFinite())
    for (Index i = 0; i < a.rows(); ++i)
      require(system.row(i).allFinite(), "nnls: A and b must be finite, but row ", i + 1,
              " is not");

  // Each column is measured in a power of two near its size, so that no square leaves the range.
  Vector<Real> units(unknowns + 1);
  for (Index j = 0; j <= unknowns; ++j) {
    int exponent = 0;
    frexp(system.col(j).cwiseAbs().maxCoeff(), &exponent);
    units(j) = ldexp(Real(1), exponent - 1);
    system.col(j) /= units(j);
  }
  detail::ActiveSet<Real> search(std::move(system));
  const bool converged = search.solve();
  const Vector<Real> x = (search.x() * units(unknowns)).cwiseQuotient(units.head(unknowns));
  return {x, search.residual() * units(unknowns), converged && x.allFinite()};
}

}  // namespace sojourn
