#pragma once
#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::egps::detail {

/// Some of a table's rows, one bit for each.
class RowSet {
 public:
  RowSet() = default;

  template <std::predicate<Index> Member>
  RowSet(Index rows, const Member& is_member) {
    words_.reserve(to_size(rows / width + 1));
    for (Index first = 0; first < rows; first += width) {
      std::uint64_t word = 0;
      for (Index bit = 0; bit < std::min(width, rows - first); ++bit)
        word |= static_cast<std::uint64_t>(is_member(first + bit)) << bit;
      words_.push_back(word);
    }
  }

  [[nodiscard]] bool contains(Index row) const {
    return ((words_[to_size(row) / width] >> (to_size(row) % width)) & 1U) != 0;
  }

  [[nodiscard]] Index size() const {
    Index count = 0;
    for (const std::uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  /// How many rows are in one of the sets alone.
  [[nodiscard]] Index differences(const RowSet& other) const {
    Index count = 0;
    for (std::size_t i = 0; i < words_.size(); ++i)
      count += std::popcount(words_[i] ^ other.words_[i]);
    return count;
  }

  [[nodiscard]] std::vector<Index> indices() const {
    std::vector<Index> rows(to_size(size()));
    auto next = rows.begin();
    for (Index first = 0; std::uint64_t word : words_) {
      for (; word != 0; word &= word - 1) *next++ = first + std::countr_zero(word);
      first += width;
    }
    return rows;
  }

  RowSet& operator&=(const RowSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }
  RowSet& operator-=(const RowSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
    return *this;
  }
  friend RowSet operator&(RowSet a, const RowSet& b) {
    a &= b;
    return a;
  }
  friend bool operator==(const RowSet&, const RowSet&) = default;

 private:
  static constexpr Index width = 64;
  std::vector<std::uint64_t> words_;
};

}  // namespace sojourn::egps::detail
