#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <sojourn/core/alias_table.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn::detail {

/// Eight random streams side by side, stepped in whatever vector registers there are. The words are
/// the same for every width of register.
class RandomBlocks {
 public:
  explicit RandomBlocks(Random seeds) {
    for (auto& part : state_)
      for (auto& word : part) word = seeds();
  }

  /// The size must be a multiple of 16.
  void fill(std::span<std::uint32_t> out) {
    for (std::size_t first = 0; first < streams; first += sizeof(Words) / 8) {
      std::array<Words, 4> state;
      for (std::size_t k = 0; k < 4; ++k) std::memcpy(&state[k], &state_[k][first], sizeof(Words));
      for (std::size_t at = 2 * first; at < out.size(); at += 2 * streams) {
        const Words words = xoshiro_step(state);
        std::memcpy(&out[at], &words, sizeof(Words));
      }
      for (std::size_t k = 0; k < 4; ++k) std::memcpy(&state_[k][first], &state[k], sizeof(Words));
    }
  }

 private:
  static constexpr std::size_t streams = 8;
#if defined(__AVX512F__)
  using Words [[gnu::vector_size(64)]] = std::uint64_t;
#elif defined(__AVX2__)
  using Words [[gnu::vector_size(32)]] = std::uint64_t;
#else
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
#endif

  std::array<std::array<std::uint64_t, streams>, 4> state_{};
};

/// The alias tables of a chain's rows, packed so that a step takes 32 random bits and no branch.
/// Each cell's chance is therefore rounded to a multiple of 2^-32.
class StepTable {
 public:
  /// State k of the table is `order[k]` of the chain. No transition may leave `order`.
  StepTable(const Chain<>& chain, const std::vector<Index>& order) {
    const SparseRows<>& matrix = chain.matrix();
    std::vector<std::uint32_t> place(to_size(chain.size()));
    for (std::uint32_t k = 0; k < order.size(); ++k) place[to_size(order[k])] = k;
    cells_.reserve(to_size(matrix.nonZeros()));
    for (const Index state : order) {
      const std::span<const int> targets = Pattern(matrix)[state];
      const AliasTable table({matrix.valuePtr() + matrix.outerIndexPtr()[state], targets.size()});
      rows_.push_back({std::uint64_t{cells_.size()} << 32, targets.size()});
      for (std::size_t k = 0; k < targets.size(); ++k) {
        const AliasTable::Cell cell = table.cells()[k];
        cells_.push_back(
            {static_cast<std::uint32_t>(std::min(cell.keep * 0x1p32 + 0.5, 0x1p32 - 1)),
             {place[to_size(targets[to_size(cell.alias)])], place[to_size(targets[k])]}});
      }
    }
  }

  /// A random point in the row of `state`: a cell, and 32 bits of a fraction of it.
  [[nodiscard]] std::uint64_t locate(std::uint32_t state, std::uint32_t bits) const {
    return rows_[state].start + bits * rows_[state].length;
  }

  /// The next state.
  [[nodiscard]] std::uint32_t pick(std::uint64_t position) const {
    const Cell& cell = cells_[position >> 32];
    return cell.next[static_cast<std::uint32_t>(position) < cell.keep ? 1 : 0];
  }

 private:
  struct Row {
    std::uint64_t start, length;
  };
  struct Cell {
    std::uint32_t keep;
    std::array<std::uint32_t, 2> next;  ///< The alias, and the cell's own state.
  };

  std::vector<Row> rows_;
  std::vector<Cell> cells_;
};

}  // namespace sojourn::detail
