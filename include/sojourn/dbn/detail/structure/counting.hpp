#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

// Counting, which is nearly all the work of a search for arcs.
namespace sojourn::dbn::detail {

/// The state of a variable, counted from 0.
using Code = std::uint8_t;

/// Rows without gaps, by column. Each real row may stand `copies` times, with its gaps filled anew.
struct CodedRows {
  std::vector<std::vector<Code>> columns{};
  std::vector<std::size_t> widths{};  ///< The number of states of each column.
  double copies = 1;

  [[nodiscard]] std::size_t size() const { return columns.front().size(); }
  [[nodiscard]] double weight() const { return static_cast<double>(size()) / copies; }

  /// The number of joint settings of some columns.
  [[nodiscard]] std::size_t cells(std::span<const std::size_t> set) const {
    std::size_t product = 1;
    for (const std::size_t column : set) product *= widths[column];
    return product;
  }

  /// Every `step`-th row.
  [[nodiscard]] CodedRows thinned(std::size_t step) const {
    CodedRows fewer{.widths = widths, .copies = 1};
    for (const auto& column : columns) {
      auto& kept = fewer.columns.emplace_back();
      for (std::size_t row = 0; row < column.size(); row += step) kept.push_back(column[row]);
    }
    return fewer;
  }
};

/// The most settings of a node and its parents, which are numbered in 16 bits.
inline constexpr std::size_t most_family_cells = 65'536;

/// Rows are taken so many at a time, since a loop of fixed length is vectorised.
inline constexpr std::size_t counted_block = 512;

/// Calls visit(first, cells) for each block of rows. `cells` holds each row's joint setting of the
/// columns in `set`, the last of which varies fastest.
template <std::invocable<std::size_t, std::span<const std::uint16_t>> Visit>
void for_each_block(const CodedRows& rows, std::span<const std::size_t> set, const Visit& visit) {
  constexpr std::size_t block = counted_block;
  std::array<Code, block> codes{};
  for (std::size_t first = 0; first < rows.size(); first += block) {
    const std::size_t count = std::min(block, rows.size() - first);
    std::array<std::uint16_t, block> cells{};
    for (const std::size_t column : set) {
      const auto width = static_cast<std::uint16_t>(rows.widths[column]);
      std::copy_n(&rows.columns[column][first], count, codes.begin());
      for (std::size_t i = 0; i < block; ++i)
        cells[i] = static_cast<std::uint16_t>(cells[i] * width + codes[i]);
    }
    visit(first, std::span<const std::uint16_t>(cells.data(), count));
  }
}

/// The weight of the rows in each joint setting of `set`.
[[nodiscard]] inline std::vector<double> cell_counts(const CodedRows& rows,
                                                     std::span<const std::size_t> set) {
  std::vector<double> counts(rows.cells(set));
  for_each_block(rows, set, [&](std::size_t, std::span<const std::uint16_t> cells) {
    for (const std::uint16_t cell : cells) counts[cell] += 1;
  });
  for (double& count : counts) count /= rows.copies;
  return counts;
}

/// The same for a node's table.
[[nodiscard]] inline std::vector<double> family_counts(const CodedRows& rows, std::size_t node,
                                                       std::vector<std::size_t> parents) {
  parents.push_back(node);
  return cell_counts(rows, parents);
}

/// For each parameter.
[[nodiscard]] inline double bic_penalty(double rows) { return std::log(std::max(rows, 2.0)) / 2; }

/// The greatest log-likelihood of a full table, whose rows have `width` counts each.
[[nodiscard]] inline double full_log_likelihood(const std::vector<double>& counts, Index width) {
  double sum = 0;
  for (const auto& row :
       RowMatrix<>::Map(counts.data(), std::ssize(counts) / width, width).rowwise())
    for (const double total = row.sum(); const double count : row)
      if (count > 0) sum += count * std::log(count / total);
  return sum;
}

/// Crosses a set of columns with every other column, in one pass over the rows.
///
/// A row is kept as flags, one in each byte: slot 0 is always set, and each state but a column's
/// first has a slot. Adding a row to the sums of its cell then counts 32 states at a time. The cell
/// of the commonest states is skipped, and found from the totals.
class CrossCounter {
 public:
  explicit CrossCounter(const CodedRows& rows) : rows_(&rows) {
    for (const std::size_t width : rows.widths) slots_.push_back(slots_.back() + width - 1);
    chunks_ = (slots_.back() + chunk_slots - 1) / chunk_slots;
    constexpr std::size_t most_bytes = 2'000'000'000;
    require<LimitError>(rows.size() * slots() <= most_bytes, "the search is limited to ",
                        most_bytes, " rows times states; use fewer columns or bins");
    flags_.resize(rows.size() * chunks_);
    set_flags();
    add_rows({}, 1, totals_);
    for (std::size_t column = 0; column < rows.widths.size(); ++column)
      commonest_.push_back(commonest_state(column));
  }

  [[nodiscard]] std::size_t slots() const { return chunks_ * chunk_slots; }

  /// The slot of a column's second state. Its later states follow.
  [[nodiscard]] std::size_t slot(std::size_t column) const { return slots_[column]; }

  /// Fills `table` with `slots()` counts for each joint setting of `set`.
  void count(std::span<const std::size_t> set, std::vector<std::uint32_t>& table) {
    std::size_t skipped = 0;
    for (const std::size_t column : set)
      skipped = skipped * rows_->widths[column] + commonest_[column];
    add_rows(set, skipped, table);
    rest_ = totals_;
    for (std::size_t start = 0; start < table.size(); start += slots())
      if (table[start] > 0)
        for (std::size_t k = 0; k < rest_.size(); ++k) rest_[k] -= table[start + k];
    std::ranges::copy(rest_, &table[skipped * slots()]);
  }

 private:
  static constexpr std::size_t chunk_slots = 32;

  struct alignas(32) Chunk {
    std::array<std::uint64_t, chunk_slots / 8> words{};
  };

  void set_flags() {
    constexpr std::size_t block = 256;  // so many rows stay in the cache
    const std::size_t size = rows_->size(), width = slots();
    auto* const flags = reinterpret_cast<unsigned char*>(flags_.data());
    for (std::size_t first = 0; first < size; first += block) {
      const std::size_t end = std::min(size, first + block);
      for (std::size_t column = 0; column < rows_->widths.size(); ++column) {
        const Code* const codes = rows_->columns[column].data();
        const std::size_t before = slots_[column] - 1;
        for (std::size_t row = first; row < end; ++row) {
          const std::size_t slot = (before + codes[row]) * static_cast<std::size_t>(codes[row] > 0);
          flags[row * width + slot] = 1;
        }
      }
      for (std::size_t row = first; row < end; ++row) flags[row * width] = 1;
    }
  }

  [[nodiscard]] std::size_t commonest_state(std::size_t column) const {
    std::vector<std::uint32_t> counts{totals_[0]};
    for (std::size_t k = slots_[column]; k < slots_[column + 1]; ++k) {
      counts.push_back(totals_[k]);
      counts[0] -= totals_[k];
    }
    return static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
  }

  void add_rows(std::span<const std::size_t> set, std::size_t skipped,
                std::vector<std::uint32_t>& table) {
    const std::size_t count = rows_->cells(set);
    table.assign(count * slots(), 0);
    sums_.resize(std::max(sums_.size(), count * chunks_));
    room_.assign(count, UINT8_MAX);
    for_each_block(*rows_, set, [&](std::size_t first, std::span<const std::uint16_t> cells) {
      std::array<std::uint16_t, counted_block> kept;
      std::size_t size = 0;
      for (std::size_t i = 0; i < cells.size(); ++i) {  // with no branch to mispredict
        kept[size] = static_cast<std::uint16_t>(i);
        size += cells[i] != skipped ? 1 : 0;
      }
      constexpr std::array adders{&CrossCounter::add_block<0>, &CrossCounter::add_block<1>,
                                  &CrossCounter::add_block<2>, &CrossCounter::add_block<3>};
      (this->*adders[chunks_ < adders.size() ? chunks_ : 0])(&flags_[first * chunks_], cells.data(),
                                                             {kept.data(), size}, table);
    });
    for (std::size_t cell = 0; cell < count; ++cell)
      if (room_[cell] < UINT8_MAX) carry(cell, table);
  }

  /// A number of chunks that is known when compiling doubles the speed; 0 stands for any.
  template <std::size_t Chunks>
  void add_block(const Chunk* flags, const std::uint16_t* cells,
                 std::span<const std::uint16_t> kept, std::vector<std::uint32_t>& table) {
    const std::size_t chunks = Chunks > 0 ? Chunks : chunks_;
    Chunk* const sums = sums_.data();
    std::uint32_t* const room = room_.data();
    for (const std::size_t row : kept) {
      const std::size_t cell = cells[row];
      for (std::size_t k = 0; k < chunks; ++k)
        add(sums[cell * chunks + k], flags[row * chunks + k]);
      if (--room[cell] == 0) carry(cell, table);
    }
  }

  /// No byte overflows, so eight are added as one word.
  static void add(Chunk& sum, const Chunk& row) {
    const auto &a = sum.words, &b = row.words;
    const Chunk both{{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}};
    sum = both;
  }

  /// Moves a cell's sums to the table, before a byte is full.
  void carry(std::size_t cell, std::vector<std::uint32_t>& table) {
    for (std::size_t k = 0; k < chunks_; ++k) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, chunk_slots>>(
          std::exchange(sums_[cell * chunks_ + k], {}));
      std::uint32_t* const counts = &table[cell * slots() + k * chunk_slots];
      for (std::size_t i = 0; i < chunk_slots; ++i) counts[i] += bytes[i];
    }
    room_[cell] = UINT8_MAX;
  }

  const CodedRows* rows_;
  std::vector<std::size_t> slots_{1};
  std::size_t chunks_ = 0;
  std::vector<Chunk> flags_, sums_;
  std::vector<std::uint32_t> room_;  // for each cell, the rows that its bytes can still take
  std::vector<std::uint32_t> totals_, rest_;
  std::vector<std::size_t> commonest_;
};

}  // namespace sojourn::dbn::detail
