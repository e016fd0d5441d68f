#pragma once
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/reachable.hpp>

namespace sojourn::dbn::detail {

/// The arcs of a stage as a sparse matrix, stored by rows in blocks of neighbouring columns, so
/// that a product with it is vector arithmetic.
struct BlockRows {
  static constexpr std::size_t width = 4;

  explicit BlockRows(const Stage& stage) {
    const std::size_t rows = stage.sources.size();
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t begin = columns.size();
      for (const Arc& arc : stage.exits(row)) {
        const auto column = static_cast<std::uint32_t>(arc.to / width * width);
        if (columns.size() == begin || columns.back() != column) columns.push_back(column);
      }
      starts.push_back(static_cast<std::uint32_t>(columns.size()));
      lowest.push_back(columns[begin]);
      highest.push_back(std::max(columns.back(), row > 0 ? highest.back() : 0));
    }
    for (std::size_t row = rows - 1; row > 0; --row)
      lowest[row - 1] = std::min(lowest[row - 1], lowest[row]);

    chances.resize(columns.size() * width);
    for (std::size_t row = 0; row < rows; ++row) {
      std::size_t block = starts[row];
      for (const Arc& arc : stage.exits(row)) {
        block += arc.to - columns[block] >= width ? 1 : 0;
        chances[block * width + arc.to % width] = arc.chance;
      }
    }
  }

  [[nodiscard]] std::size_t rows() const { return starts.size() - 1; }

  /// Up to the end of the last block.
  [[nodiscard]] std::size_t padded_columns() const { return highest.back() + width; }

  /// out += x M, where only the `listed` rows of x have mass.
  template <Scalar S>
  void premultiply(const S* x, std::span<const std::uint32_t> listed, S* out) const {
    const std::uint32_t* const places = columns.data();
    const double* const values = chances.data();
    for (const std::size_t row : listed) {
      const S from = x[row];
#pragma GCC unroll 2
      for (std::size_t b = starts[row], end = starts[row + 1]; b < end; ++b)
        add_scaled<width>(out + places[b], values + b * width, from);
    }
  }

  /// out = M x, in the `listed` rows.
  template <Scalar S>
  void postmultiply(const S* x, std::span<const std::uint32_t> listed, S* out) const {
    for (const std::size_t row : listed) {
      SumOfProducts<S, width> sum;
      for (std::size_t b = starts[row], end = starts[row + 1]; b < end; ++b)
        sum.add(x + columns[b], &chances[b * width]);
      out[row] = sum.total();
    }
  }

  std::vector<std::uint32_t> starts{0};  ///< The first block of each row.
  std::vector<std::uint32_t> columns;    ///< The first column of each block.
  Numbers<double> chances;
  std::vector<std::uint32_t> lowest;   ///< The least of `columns` in each row and those after it.
  std::vector<std::uint32_t> highest;  ///< The greatest in each row and those before it.
};

/// The same blocks by columns. A product then keeps its sums in registers, and takes half the
/// time; but it cannot skip the rows without mass.
struct BlockColumns {
  static constexpr std::size_t width = BlockRows::width;

  explicit BlockColumns(const BlockRows& matrix) : starts(matrix.padded_columns() / width + 1) {
    for (const std::size_t column : matrix.columns) ++starts[column / width + 1];
    for (std::uint32_t& count : starts) count += count % 2;  // blocks go in pairs
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    rows.resize(starts.back());
    chances.resize(rows.size() * width);
    std::vector<std::uint32_t> next = starts;
    for (std::uint32_t row = 0; row < matrix.rows(); ++row)
      for (std::size_t b = matrix.starts[row]; b < matrix.starts[row + 1]; ++b) {
        const std::size_t place = next[matrix.columns[b] / width]++;
        rows[place] = row;
        FixedArray<width>::Map(&chances[place * width]) =
            FixedArray<width>::Map(&matrix.chances[b * width]);
      }
  }

  /// The number of blocks in the columns from `begin` to before `end`.
  [[nodiscard]] std::size_t blocks(std::size_t begin, std::size_t end) const {
    return starts[end / width] - starts[begin / width];
  }

  /// out = x M, in those columns.
  void multiply(const double* x, std::size_t begin, std::size_t end, double* out) const {
    using Block = FixedArray<width>;
    using Aligned = Eigen::Map<const Block, std::min(EIGEN_MAX_ALIGN_BYTES, 16)>;
    const std::uint32_t *const first = rows.data(), *const ends = starts.data() + 1;
    const std::uint32_t* row = first + starts[begin / width];
    const double* block = chances.data() + starts[begin / width] * width;
    for (std::size_t j = begin / width; j * width < end; ++j) {
      Block even = Block::Zero(), odd = Block::Zero();
      for (const std::uint32_t* const last = first + ends[j]; row != last;
           row += 2, block += 2 * width) {
        even += Aligned(block) * x[row[0]];  // in this order, as in `add_scaled`
        odd += Aligned(block + width) * x[row[1]];
      }
      Block::Map(out + j * width) = even + odd;
    }
  }

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> rows;
  Numbers<double> chances;
};

}  // namespace sojourn::dbn::detail
