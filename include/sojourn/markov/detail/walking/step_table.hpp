#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <sojourn/core/alias_table.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn::detail {

/// Sixteen random streams side by side, so that a compiler can step several in one instruction.
class RandomBlocks {
 public:
  explicit RandomBlocks(Random seeds) {
    for (auto& part : state_)
      for (auto& word : part) word = seeds();
  }

  /// The size must be a multiple of 32.
  void fill(std::span<std::uint32_t> out) {
    for (; out.size() >= 8 * streams; out = out.subspan(8 * streams)) draw<4>(out.data());
    for (; !out.empty(); out = out.subspan(2 * streams)) draw<1>(out.data());
  }

 private:
  static constexpr std::size_t streams = 16;

  /// Several words from each stream at once spare most loads and stores of its state.
  template <std::size_t Words>
  void draw(std::uint32_t* __restrict out) {
    auto& [a, b, c, d] = state_;
    for (std::size_t k = 0; k < streams; ++k) {
      std::array stream{a[k], b[k], c[k], d[k]};
#pragma GCC unroll 4
      for (std::size_t word = 0; word < Words; ++word) {
        const std::uint64_t bits = xoshiro_step(stream);
        std::memcpy(out + 2 * (word * streams + k), &bits, sizeof bits);
      }
      a[k] = stream[0];
      b[k] = stream[1];
      c[k] = stream[2];
      d[k] = stream[3];
    }
  }

  std::array<std::array<std::uint64_t, streams>, 4> state_{};
};

/// The alias tables of a chain's rows, packed so that a step takes 32 random bits and no branch.
/// Each cell's chance is therefore rounded to a multiple of 2^-32; a zero stays zero.
class StepTable {
 public:
  /// State k of the table is `order[k]` of the chain. No transition may leave `order`.
  StepTable(const Chain<>& chain, const std::vector<Index>& order) {
    std::vector<std::uint32_t> place(to_size(chain.size()));
    std::size_t transitions = 0;
    for (std::uint32_t k = 0; k < order.size(); ++k) {
      place[to_size(order[k])] = k;
      transitions += Pattern(chain.matrix())[order[k]].size();
    }
    const std::size_t width = std::bit_ceil(order.size());
    const bool square = width * order.size() <= std::max<std::size_t>(8 * transitions, 4096);
    shift_ = std::countr_zero(width);
    for (const Index state : order) {
      const std::span<const int> targets = Pattern(chain.matrix())[state];
      const std::span chances(chain.matrix().valuePtr() + chain.matrix().outerIndexPtr()[state],
                              targets.size());
      std::vector<std::uint32_t> next(targets.size());
      for (std::size_t k = 0; k < next.size(); ++k) next[k] = place[to_size(targets[k])];
      square ? add_square_row(next, chances) : add_sparse_row(next, chances);
    }
  }

  /// Takes `lanes` walks on side by side, so that one's wait for memory is another's turn to work.
  /// `path` holds their states and then random bits. Each entry of bits becomes the state that
  /// follows the one `lanes` places before it.
  void walk(std::span<std::uint32_t> path, std::size_t lanes) const {
    const auto take_steps = [&](const auto& step) {
      const std::uint32_t* const from = path.data();
      std::uint32_t* const to = path.data() + lanes;
      const std::size_t steps = path.size() - lanes;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < steps; ++i) to[i] = step(from[i], to[i]);
    };
    if (square_.empty()) {
      take_steps(
          [rows = rows_.data(), cells = cells_.data()](std::uint32_t state, std::uint32_t bits) {
            const std::uint64_t position = rows[state].start + bits * rows[state].length;
            const Cell& cell = cells[position >> 32];
            return cell.next[static_cast<std::uint32_t>(position) < cell.keep ? 1 : 0];
          });
    } else {
      const std::uint32_t width = 1U << shift_, low = width - 1;
      take_steps([=, cells = square_.data()](std::uint32_t state, std::uint32_t bits) {
        const std::uint32_t cell = cells[std::size_t{state} * width + (bits & low)];
        return ((bits | low) < cell ? bits : cell) & low;
      });
    }
  }

 private:
  /// A cell for every state, up to a power of two. The low bits of a draw choose the cell, and the
  /// high bits are compared with the cell's own; its low bits are its alias.
  void add_square_row(std::span<const std::uint32_t> next, std::span<const double> chances) {
    std::vector<double> weights(1UZ << shift_);
    for (std::size_t k = 0; k < next.size(); ++k) weights[next[k]] = chances[k];
    const AliasTable table(weights);
    const double whole = 0x1p32 / static_cast<double>(weights.size());
    for (std::uint32_t k = 0; k < weights.size(); ++k) {
      const AliasTable::Cell cell = table.cells()[k];
      const double keep = cell.keep * whole + 0.5;
      square_.push_back(keep >= whole ? k
                                      : (static_cast<std::uint32_t>(keep) << shift_) |
                                            static_cast<std::uint32_t>(cell.alias));
    }
  }

  /// A cell for each transition. A draw times the row's length is a cell and a fraction of it.
  void add_sparse_row(std::span<const std::uint32_t> next, std::span<const double> chances) {
    const AliasTable table(chances);
    rows_.push_back({std::uint64_t{cells_.size()} << 32, next.size()});
    for (std::size_t k = 0; k < next.size(); ++k) {
      const AliasTable::Cell cell = table.cells()[k];
      cells_.push_back({static_cast<std::uint32_t>(std::min(cell.keep * 0x1p32 + 0.5, 0x1p32 - 1)),
                        {next[to_size(cell.alias)], next[k]}});
    }
  }

  struct Row {
    std::uint64_t start, length;
  };
  struct Cell {
    std::uint32_t keep;
    std::array<std::uint32_t, 2> next;  ///< The alias, and the cell's own state.
  };

  int shift_ = 0;
  std::vector<std::uint32_t> square_;  ///< For a small or dense chain; else the next two serve.
  std::vector<Row> rows_;
  std::vector<Cell> cells_;
};

}  // namespace sojourn::detail
