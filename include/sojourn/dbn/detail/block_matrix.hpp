#pragma once
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/reachable.hpp>

namespace sojourn::dbn::detail {

/// A sparse matrix of transitions, stored by rows in blocks of neighbouring columns, so that a
/// product with it is vector arithmetic.
struct BlockRows {
  static constexpr std::size_t width = 4;

  BlockRows() = default;
  BlockRows(const Reachable& reachable, Slice slice) {
    const std::size_t rows = slice == Slice::first ? 1 : reachable.keys.size();
    std::vector<Reachable::Arc> sorted;
    const auto by_state = [](const auto& a, const auto& b) { return a.to < b.to; };
    if (slice == Slice::later) chances.reserve(reachable.arcs.size() * 3 / 2);
    for (std::size_t row = 0; row < rows; ++row) {
      auto arcs = reachable.exits(slice, row);
      if (slice == Slice::first) {  // its nodes may branch in another order than that of the keys
        sorted.assign(arcs.begin(), arcs.end());
        std::sort(sorted.begin(), sorted.end(), by_state);
        arcs = sorted;
      }
      const std::size_t begin = columns.size();
      for (const auto& arc : arcs) {
        const auto column = static_cast<std::uint32_t>(arc.to / width * width);
        if (columns.size() == begin || columns.back() != column) columns.push_back(column);
      }
      chances.resize(columns.size() * width);
      std::size_t block = begin;
      for (const auto& arc : arcs) {
        block += arc.to - columns[block] >= width ? 1 : 0;
        chances[block * width + arc.to % width] = arc.chance;
      }
      starts.push_back(static_cast<std::uint32_t>(columns.size()));
      lowest.push_back(columns[begin]);
      highest.push_back(std::max(columns.back(), row > 0 ? highest.back() : 0));
    }
    for (std::size_t row = rows - 1; row > 0; --row)
      lowest[row - 1] = std::min(lowest[row - 1], lowest[row]);
  }

  [[nodiscard]] std::size_t rows() const { return starts.size() - 1; }

  /// out += x M, where only the `listed` rows of x have mass.
  template <Scalar S>
  void push(const S* x, std::span<const std::uint32_t> listed, S* out) const {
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
  void pull(const S* x, std::span<const std::uint32_t> listed, S* out) const {
    for (const std::size_t row : listed) {
      SumOfProducts<S, width> sum;
      for (std::size_t b = starts[row], end = starts[row + 1]; b < end; ++b)
        sum.add(x + columns[b], &chances[b * width]);
      out[row] = sum.total();
    }
  }

  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    const auto end = columns.begin() + starts[row + 1];
    const auto block = std::lower_bound(columns.begin() + starts[row], end, column / width * width);
    if (block == end || *block > column) return 0;
    return chances[to_size(block - columns.begin()) * width + column % width];
  }

  std::vector<std::uint32_t> starts{0};  ///< The first block of each row.
  std::vector<std::uint32_t> columns;    ///< The first column of each block.
  Numbers<double> chances;
  std::vector<std::uint32_t> lowest;   ///< The least of `columns` in each row and those after it.
  std::vector<std::uint32_t> highest;  ///< The greatest in each row and those before it.
};

/// The same blocks by columns. A product then keeps its sums in registers, and takes two thirds of
/// the time; but it cannot skip the rows without mass.
struct BlockColumns {
  static constexpr std::size_t width = BlockRows::width;

  BlockColumns() = default;
  explicit BlockColumns(const BlockRows& matrix) : starts(matrix.highest.back() / width + 2) {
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
        Lanes<width>::Map(&chances[place * width]) = Lanes<width>::Map(&matrix.chances[b * width]);
      }
  }

  /// The number of blocks in the columns from `begin` to before `end`.
  [[nodiscard]] std::size_t blocks(std::size_t begin, std::size_t end) const {
    return starts[end / width] - starts[begin / width];
  }

  /// out = x M, in those columns.
  void multiply(const double* x, std::size_t begin, std::size_t end, double* out) const {
    using Block = Lanes<width>;
    for (std::size_t j = begin / width; j < end / width; ++j) {
      Block even = Block::Zero(), odd = Block::Zero();
      for (std::size_t b = starts[j]; b < starts[j + 1]; b += 2) {
        even += x[rows[b]] * Block::Map(&chances[b * width]);
        odd += x[rows[b + 1]] * Block::Map(&chances[(b + 1) * width]);
      }
      Block::Map(out + j * width) = even + odd;
    }
  }

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> rows;
  Numbers<double> chances;
};

}  // namespace sojourn::dbn::detail
