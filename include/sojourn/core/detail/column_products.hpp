#pragma once
#include <algorithm>
#include <concepts>
#include <cstddef>

#include <sojourn/core/detail/packet.hpp>
#include <sojourn/core/types.hpp>

// A' W B for tall matrices and a diagonal W, which is the inner loop of every regression.
namespace sojourn::detail {

/// The diagonal of W from the first row that is used, or `nullptr` for the identity.
template <class W>
concept RowWeights = std::same_as<W, std::nullptr_t> || std::convertible_to<W, const double*>;

/// Adds to the tile of `sum` that is `height` x 2 from (i, j), as far as it exists. The tile stays
/// in registers over the `count` rows, which fill whole packets.
template <int height, RowWeights W>
void add_products_tile(Matrix<>& sum, Index i, Index j, const Matrix<>& a, const Matrix<>& b,
                       Index first, W weights, Index count) {
  const auto column = [&](const Matrix<>& m, Index c) {
    return &m(first, std::min(c, m.cols() - 1));
  };
  const double* across[] = {column(b, j), column(b, j + 1)};
  const double* down[] = {column(a, i), column(a, i + 1), column(a, i + 2), column(a, i + 3)};
  Packet<double> tile[height][2]{};
  for (Index r = 0; r < count; r += packet_size<double>) {
    Packet<double> left = load_packet(across[0] + r);
    Packet<double> right = load_packet(across[1] + r);
    if constexpr (!std::same_as<W, std::nullptr_t>) {
      left *= load_packet(weights + r);
      right *= load_packet(weights + r);
    }
#pragma GCC unroll 4
    for (int t = 0; t < height; ++t) {
      const Packet<double> values = load_packet(down[t] + r);
      tile[t][0] += left * values;
      tile[t][1] += right * values;
    }
  }
#pragma GCC unroll 8
  for (int t = 0; t < 2 * height; ++t)
    if (i + t / 2 < sum.rows() && j + t % 2 < sum.cols())
      sum(i + t / 2, j + t % 2) += packet_sum<double>(tile[t / 2][t % 2]);
}

/// sum += A' W B, over `count` rows from the `first`, which should fit in the cache. If B is A,
/// only the lower half is made.
template <RowWeights W>
void add_column_products(Matrix<>& sum, const Matrix<>& a, const Matrix<>& b, Index first,
                         W weights, Index count) {
  const Index whole = count - count % packet_size<double>;
  for (Index i = 0; i < a.cols(); i += 4)  // A may be far wider than B, so it is read once
    for (Index j = 0; j < b.cols(); j += 2) {
      const Index top = &a == &b ? std::max(i, j) : i;
      const Index height = std::min(i + 4, a.cols()) - top;
      if (height <= 0) break;
      if (height > 2)
        add_products_tile<4>(sum, top, j, a, b, first, weights, whole);
      else
        add_products_tile<2>(sum, top, j, a, b, first, weights, whole);
    }
  for (Index j = 0; j < b.cols(); ++j)
    for (Index r = whole; r < count; ++r) {
      double factor = b(first + r, j);
      if constexpr (!std::same_as<W, std::nullptr_t>) factor *= weights[r];
      for (Index i = &a == &b ? j : 0; i < a.cols(); ++i) sum(i, j) += factor * a(first + r, i);
    }
}

inline void mirror_lower_half(Matrix<>& square) {
  for (Index j = 0; j < square.cols(); ++j)
    for (Index i = 0; i < j; ++i) square(i, j) = square(j, i);
}

template <RowWeights W = std::nullptr_t>
[[nodiscard]] Matrix<> column_products(const Matrix<>& a, const Matrix<>& b, W weights = nullptr) {
  constexpr Index block = 512;
  Matrix<> sum = Matrix<>::Zero(a.cols(), b.cols());
  for (Index first = 0; first < a.rows(); first += block) {
    add_column_products(sum, a, b, first, weights, std::min(block, a.rows() - first));
    if constexpr (!std::same_as<W, std::nullptr_t>) weights += std::min(block, a.rows() - first);
  }
  if (&a == &b) mirror_lower_half(sum);
  return sum;
}

}  // namespace sojourn::detail
