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

/// Sixteen random streams side by side, stepped in whatever vector registers there are. The words
/// are the same for every width of register.
class RandomBlocks {
 public:
  explicit RandomBlocks(Random seeds) {
    for (auto& part : state_)
      for (auto& word : part) word = seeds();
  }

  /// The size must be a multiple of 32.
  void fill(std::span<std::uint32_t> out) {
    constexpr std::size_t width = sizeof(Words) / 8;
    // Two registers at a time, since each step must wait for the one before it.
    for (std::size_t first = 0; first < streams; first += 2 * width) {
      std::array<Words, 4> left = load(first), right = load(first + width);
      for (std::size_t at = 2 * first; at < out.size(); at += 2 * streams) {
        const Words low = xoshiro_step(left), high = xoshiro_step(right);
        std::memcpy(&out[at], &low, sizeof(Words));
        std::memcpy(&out[at + 2 * width], &high, sizeof(Words));
      }
      store(left, first);
      store(right, first + width);
    }
  }

 private:
  static constexpr std::size_t streams = 16;
#if defined(__AVX512F__)
  using Words [[gnu::vector_size(64)]] = std::uint64_t;
#elif defined(__AVX2__)
  using Words [[gnu::vector_size(32)]] = std::uint64_t;
#else
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
#endif

  [[nodiscard]] std::array<Words, 4> load(std::size_t first) const {
    std::array<Words, 4> words;
    for (std::size_t k = 0; k < 4; ++k) std::memcpy(&words[k], &state_[k][first], sizeof(Words));
    return words;
  }
  void store(const std::array<Words, 4>& words, std::size_t first) {
    for (std::size_t k = 0; k < 4; ++k) std::memcpy(&state_[k][first], &words[k], sizeof(Words));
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
    std::vector<double> weights(std::size_t{1} << shift_);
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
