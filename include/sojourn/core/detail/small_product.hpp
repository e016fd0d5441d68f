#pragma once
#include <algorithm>
#include <concepts>

#include <sojourn/core/detail/simd.hpp>
#include <sojourn/core/types.hpp>

// C += A B. Recursive elimination makes mostly tiny products, where Eigen's set-up costs more than
// the arithmetic: at size 8 this is twice as fast. Large products are Eigen's.
namespace sojourn::detail {

/// Any block of a row-major matrix, or a map of one.
template <RealNumber Real>
using RowBlock = Eigen::Ref<RowMatrix<Real>>;
template <RealNumber Real>
using ConstRowBlock = Eigen::Ref<const RowMatrix<Real>>;

inline namespace SOJOURN_SIMD {

/// C += A B for the tile of C from (i, j), which stays in registers.
template <int Rows, int Columns, std::floating_point Real>
[[gnu::always_inline]] inline void add_product_tile(RowBlock<Real>& c, const ConstRowBlock<Real>& a,
                                                    const ConstRowBlock<Real>& b, Index i,
                                                    Index j) {
  constexpr int width = std::min(Columns, simd_width<Real>);
  constexpr int across = Columns / width;
  const Index a_stride = a.outerStride(), b_stride = b.outerStride(), c_stride = c.outerStride();
  const Real* const left = a.data() + i * a_stride;
  const Real* const right = b.data() + j;
  Real* const corner = c.data() + i * c_stride + j;
  Simd<Real, width> sums[std::size_t{Rows} * across];
#pragma GCC unroll 8
  for (Index r = 0; r < Index{Rows} * across; ++r)
    sums[r] = simd_load<Real, width>(corner + r / across * c_stride + r % across * width);
  for (Index k = 0; k < a.cols(); ++k) {
#pragma GCC unroll 8
    for (Index r = 0; r < Index{Rows} * across; ++r)
      sums[r] += left[r / across * a_stride + k] *
                 simd_load<Real, width>(right + k * b_stride + r % across * width);
  }
#pragma GCC unroll 8
  for (Index r = 0; r < Index{Rows} * across; ++r)
    simd_store<Real, width>(corner + r / across * c_stride + r % across * width, sums[r]);
}

/// C += A B from column j on, `Columns` at a time; then the rest, at half of that.
template <int Columns, std::floating_point Real>
void add_product_strips(RowBlock<Real>& c, const ConstRowBlock<Real>& a,
                        const ConstRowBlock<Real>& b, Index j) {
  constexpr int height = Columns > 2 * simd_width<Real> ? 2 : 4;  // eight registers of sums
  for (; j + Columns <= c.cols(); j += Columns) {
    Index i = 0;
    for (; i + height <= c.rows(); i += height)
      add_product_tile<height, Columns, Real>(c, a, b, i, j);
    for (; i < c.rows(); ++i) add_product_tile<1, Columns, Real>(c, a, b, i, j);
  }
  if constexpr (Columns > 1)
    if (j < c.cols()) add_product_strips<Columns / 2, Real>(c, a, b, j);
}

/// C += A B, where C overlaps neither.
template <RealNumber Real = double>
void add_product(RowBlock<Real> c, const ConstRowBlock<Real>& a, const ConstRowBlock<Real>& b) {
  eigen_assert(c.rows() == a.rows() && a.cols() == b.rows() && b.cols() == c.cols());
  if constexpr (std::floating_point<Real>) {
    constexpr Index large = 48;
    // SSE2 has no broadcasting load, so there a wider tile spreads the cost of each entry of A.
    constexpr int columns = simd_width<Real> > 1 ? std::max(2 * simd_width<Real>, 8) : 2;
    if (std::min({c.rows(), c.cols(), a.cols()}) >= large)
      c.noalias() += a * b;
    else
      add_product_strips<columns, Real>(c, a, b, 0);
  } else {
    for (Index i = 0; i < a.rows(); ++i)
      for (Index k = 0; k < a.cols(); ++k) c.row(i) += a(i, k) * b.row(k);
  }
}

}  // namespace SOJOURN_SIMD
}  // namespace sojourn::detail
